"""What every model must do. A new preset under configs/model is picked up here."""

import copy
import json
import os
import pickle
import shutil
import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch
from conftest import ODD, TICKETS, as_on_a_gpu, tiny_language_model, tiny_transformer, word_salad
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

import tadl
from tadl.data.splits import Labelled
from tadl.settings import presets
from tadl.storage.cache import in_use as cache_in_use
from tadl.workflows.results import Evaluation

pytestmark = pytest.mark.xdist_group("contract")
SMALL = {
    "date": {"model.epochs": 3, "model.tokenizer": "wordpiece", "model.lr": 3e-4},
    "date_paper": {
        "model.epochs": 1,
        "model.tokenizer": "wordpiece",
        "model.layers": 1,
        "model.hidden": 64,
        "model.window": 24,
    },
    "cvdd_paper": {"model.epochs": 5},
    "fate": {"model.epochs": 1},
    "likelihood": {"model.lr": 3e-3},
    "lunar": {"model.epochs": 30},
    "lunar_original": {"model.epochs": 30},
    "prompt": {"model.normal": "a customer's complaint"},
}
TINY = {"fate": tiny_transformer, "likelihood": tiny_language_model, "prompt": tiny_language_model}
NORMAL, FRESH = word_salad(300, seed=0), word_salad(300, seed=1)
PROBE = TICKETS[:6] + ODD[:5] + [" ".join(TICKETS[:40]), "qwpoeiru", "😀 !!!"]
MODELS = presets.names("model")
every_model = pytest.mark.parametrize("name", MODELS)


def new(name, **options):
    source = {"model.source": TINY[name]()} if name in TINY else {}
    return tadl.Detector(name, **SMALL.get(name, {}) | source | options)


@cache
def fitted(name):
    return new(name).fit(NORMAL)


def assert_same(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-5)


@every_model
def test_a_score_does_not_depend_on_its_batch(name, monkeypatch):
    detector = fitted(name)
    monkeypatch.setenv("TADL_CACHE_GB", "0")
    together = detector.decision_function(PROBE)
    assert together.shape == (len(PROBE),) and np.isfinite(together).all() and np.ptp(together) > 0
    assert_same([detector.decision_function([text])[0] for text in PROBE], together)
    assert_same(detector.decision_function(ODD + PROBE[::-1])[len(ODD) :], together[::-1])


@every_model
def test_a_seed_repeats_and_another_fit_changes_nothing(name):
    before = fitted(name).decision_function(PROBE)
    new(name, seed=1).fit(TICKETS[:60])
    assert_same(fitted(name).decision_function(PROBE), before)
    np.testing.assert_array_equal(new(name, seed=0).fit(NORMAL).decision_function(PROBE), before)


@every_model
def test_an_unknown_option_is_named_before_training(name):
    with pytest.raises(tadl.TadlError, match="option 'n_neighbours'"):
        new(name, **{"model.n_neighbours": 3})


@every_model
def test_the_threshold_is_set_on_texts_that_score_as_fresh_ones_do(name):
    """Leave-one-out scores are checked against refits in test_calibration.py."""
    detector = fitted(name)
    if not detector.pipeline_.can_leave_out:
        unseen = sorted(set(NORMAL) - set(detector.reference_.passages.texts))
        assert_same(detector.reference_.scores_, np.sort(detector.decision_function(unseen)))
    with cache_in_use():  # no fit has seen these, so the cache only saves time
        assert ks_2samp(detector.reference_.scores_, detector.decision_function(FRESH)).pvalue > 0.001


@every_model
def test_what_was_given_many_times_is_not_flagged(name):
    notices = [f"Zebra quark {number} has entered the volcano" for number in range(100, 130)]
    detector = new(name).fit(NORMAL[:60] + [ODD[0]] * 7 + notices[:10])
    assert not detector.predict([ODD[0], *notices]).any()


@every_model
def test_a_used_detector_can_be_copied_and_pickled(name):
    scores = fitted(name).decision_function(PROBE)
    for twin in (copy.deepcopy(fitted(name)), pickle.loads(pickle.dumps(fitted(name)))):
        assert_same(twin.decision_function(PROBE), scores)


@pytest.mark.parametrize("name", ["knn", "cvdd", "date", "date_paper", *TINY])  # each way to run a network
def test_a_gpus_padded_batches_change_no_score(name, monkeypatch):
    detector = new(name, encoder=tadl.Transformer()).fit(NORMAL) if name in ("knn", "cvdd") else fitted(name)
    exact = detector.decision_function(PROBE + ODD)
    as_on_a_gpu(monkeypatch)
    np.testing.assert_allclose(copy.deepcopy(detector).decision_function(PROBE + ODD), exact, atol=1e-4 * np.ptp(exact))


@every_model
def test_flags_and_p_values_follow_from_the_scores(name, cached_vectors):
    detector, texts = fitted(name), FRESH[:50] + ODD
    scores, p_values = detector.decision_function(texts), detector.p_values(texts)
    np.testing.assert_array_equal(detector.predict(texts), scores > detector.threshold)
    assert (np.diff(p_values[scores.argsort()]) <= 0).all() and 0 < p_values.min() <= p_values.max() <= 1


# These are too small here to learn, or ask another question than likeness to the training text.
@pytest.mark.parametrize("name", sorted(set(MODELS) - {"date_paper", "lsa", "tonmf", "cvdd_paper", *TINY}))
def test_higher_is_stranger(name, cached_vectors):
    scores = fitted(name).decision_function(FRESH + ODD)
    assert roc_auc_score(np.arange(len(scores)) >= len(FRESH), scores) > 0.7


@every_model
def test_evaluation_is_on_raw_scores_and_needs_both_classes(name):
    test = Labelled(FRESH[:40] + ODD, np.arange(70) >= 40)
    expected = roc_auc_score(test.anomalous, fitted(name).decision_function(test.texts))
    assert Evaluation.of(fitted(name), test).metrics["auroc"] == pytest.approx(expected, abs=1e-6)
    with pytest.raises(tadl.TadlError, match="AUROC needs both classes"):
        Evaluation.of(fitted(name), Labelled(ODD, np.ones(len(ODD), bool)))


@every_model
def test_a_series_with_gaps_scores_like_its_list(name):
    series = pd.Series(PROBE)[::-2]
    assert_same(fitted(name).decision_function(series), fitted(name).decision_function(series.tolist()))
    assert fitted(name).predict([]).shape == (0,)


@every_model
def test_explain_gives_words_and_nearest_normal_texts(name):
    [explanation] = fitted(name).explain([f"{NORMAL[0]} zebra"])
    weights = [weight for _, weight in explanation.words]
    assert "zebra" in dict(explanation.words) and weights == sorted(weights, reverse=True)
    assert explanation.nearest and set(explanation.nearest) <= set(NORMAL)


def test_moved_folders_give_the_same_results_in_a_new_process(tmp_path):
    for name in MODELS:
        fitted(name).save(tmp_path / "here" / name)
    shutil.move(tmp_path / "here", tmp_path / "there")
    assert {path.name for path in (tmp_path / "there").glob("*/*")} == {"detector.json", "arrays.safetensors"}
    script = (
        "import json, pathlib, sys, tadl; texts = json.load(sys.stdin)\n"
        "runs = {path.name: tadl.load(path) for path in pathlib.Path('there').iterdir()}\n"
        "print(json.dumps({name: [run.decision_function(texts).tolist(), run.predict(texts).tolist()] "
        "for name, run in runs.items()}))"
    )
    on_cpu = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "empty"), "CUDA_VISIBLE_DEVICES": ""}
    printed = subprocess.check_output(
        [sys.executable, "-c", script], input=json.dumps(PROBE), cwd=tmp_path, env=on_cpu, text=True
    )
    for name in MODELS:
        scores, flags = json.loads(printed)[name]
        if torch.cuda.is_available():  # fitted there in half precision, and loaded on the CPU
            spread = fitted(name).decision_function(FRESH).std()
            np.testing.assert_allclose(scores, fitted(name).decision_function(PROBE), atol=0.1 * spread)
        else:
            assert_same(scores, fitted(name).decision_function(PROBE))
            assert flags == fitted(name).predict(PROBE).tolist()


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("name", ["date", "cvdd", "lunar", "ae"])
def test_networks_live_on_the_gpu(name):
    assert fitted(name).pipeline_.model_.device.type == "cuda"


@every_model
def test_verdicts_hold_keep_the_rate_and_can_be_undone(name, cached_vectors):
    detector = fitted(name)
    cleared, confirmed = ODD[:3], [FRESH[0], *ODD[3:8]]
    better = detector.update(normal=cleared, anomalies=confirmed)
    assert better.predict(cleared + confirmed).tolist() == [0] * 3 + [1] * 6
    assert better.predict(FRESH[1:]).mean() <= max(0.08, detector.predict(FRESH).mean() + 0.03)
    assert_same(better.undo().decision_function(cleared + confirmed), detector.decision_function(cleared + confirmed))


@every_model
def test_drift_is_found_where_there_is_some(name, cached_vectors):
    detector, recipes = fitted(name), [f"simmer onions in butter and garlic {text}" for text in word_salad(30, seed=2)]
    assert not detector.drift(FRESH[:80], level=0.01).drifted
    [topic, *_] = detector.drift(FRESH[:60] + recipes).topics
    assert topic.change == "new" and "onions" in topic.words
