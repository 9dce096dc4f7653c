"""The tuned encoder, and the baselines against their formulas and their peers."""

import copy
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from conftest import ODD, TICKETS, as_on_a_gpu, clusters, tiny_language_model, tiny_transformer, word_salad, write_csv
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn.covariance import LedoitWolf
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import tadl
from tadl.batch import Batch
from tadl.component import Context
from tadl.data.splits import load_split
from tadl.settings.config import configure
from tadl.training import packed, padded

QUEUES = ["order", "account", "delivery"] * 100
MARKED = [f"{queue} {text}" for queue, text in zip(QUEUES, word_salad(300, seed=0), strict=True)]


def batch_of(vectors=None, texts=(), categories=()):
    rows = np.arange(len(texts) or len(vectors))
    vectors = np.empty((0, 0)) if vectors is None else vectors
    return Batch(rows, rows, list(texts), vectors, categories=np.array(categories, int))


def auroc(detector, normal, odd):
    scores = np.append(detector.decision_function(normal), detector.decision_function(odd))
    return roc_auc_score(np.arange(len(scores)) >= len(normal), scores)


def test_mahalanobis_is_the_least_distance_under_one_covariance():
    normal, odd = clusters(400)
    categories = np.where(np.arange(400) < 20, -1, 2 * (normal[:, 0] > 0))  # with blanks, and a gap
    model = tadl.Mahalanobis()
    model.fit(batch_of(normal, categories=categories), Context())
    means = {kind: normal[categories == kind].mean(0) for kind in (0, 2)}
    within = LedoitWolf().fit(np.vstack([normal[categories == kind] - mean for kind, mean in means.items()]))
    distances = np.array([within.mahalanobis(odd - mean) for mean in means.values()])
    np.testing.assert_allclose(model.score(batch_of(odd)), distances.min(0), rtol=1e-3)
    assert model.categorise(batch_of(odd)).tolist() == (2 * distances.argmin(0)).tolist()


@pytest.mark.parametrize("kinds", [2, 4])
def test_softmax_and_energy_are_those_of_scikit_learns_classifier(kinds):
    normal, odd = clusters(400)
    categories, mean, spread = normal[:, :kinds].argmax(1), normal.mean(0), np.sqrt(normal.var(0).sum())
    classifier = LogisticRegression(C=10, max_iter=300).fit((normal - mean) / spread, categories)
    scores = {}
    for rule in ("msp", "energy"):
        model = tadl.Softmax(rule=rule)
        model.fit(batch_of(normal, categories=categories), Context())
        scores[rule] = model.score(batch_of(odd))
    log_chances = classifier.predict_log_proba((odd - mean) / spread)
    np.testing.assert_allclose(scores["msp"], -log_chances.max(1), atol=1e-4)
    np.testing.assert_allclose(scores["energy"], -logsumexp(log_chances - log_chances.mean(1)[:, None], 1), atol=1e-3)


def test_deep_svdd_shrinks_its_sphere_round_a_fixed_centre_and_has_no_bias():
    (normal, odd), fresh = clusters(600), clusters(200, seed=1)[0]
    short, long = (tadl.Detector(tadl.DeepSVDD(epochs=epochs), "none").fit(normal) for epochs in (1, 100))
    first, last = short.pipeline_.model_, long.pipeline_.model_
    np.testing.assert_array_equal(first.centre_, last.centre_)
    assert abs(last.centre_).min() >= np.float32(0.1) and not any("bias" in name for name in last.net.state_dict())
    assert long.threshold < short.threshold / 2 and auroc(long, fresh, odd) > 0.9


def test_fate_has_the_scores_and_the_loss_of_pytextads():
    from pytextad import FATE

    texts, is_anomaly = TICKETS[:8] + ODD[:8], torch.arange(16) >= 8
    peer = FATE(tiny_transformer(), mask_padding=True, n_epochs=0, n_ref=4_000_000, device="cpu").fit(texts)
    ours = tadl.FATE(source=tiny_transformer())
    ours.net, ours.data = ours.network().eval(), packed([*map(np.array, ours._ids(texts))]) | {"is_anomaly": is_anomaly}
    ours.net.attend[0].weight, ours.net.attend[2].weight = peer.net_.W1.weight, peer.net_.W2.weight
    ids, real = padded(torch.arange(16), ours.data)
    np.testing.assert_allclose(ours.net(ids, real)[0].detach(), peer.decision_function(texts), atol=1e-5)
    assert ours.loss(torch.arange(16)).item() == pytest.approx(peer._loss(ids, real, is_anomaly.float()).item(), 2e-3)


def test_fate_learns_from_known_anomalies():
    fate = tadl.FATE(source=tiny_transformer(), lr=3e-3)
    detector = tadl.Detector(fate).fit(TICKETS[:150], anomalies=ODD[:10])
    assert auroc(detector, TICKETS[150:], ODD[:10]) > 0.95


def test_the_likelihood_ratio_is_that_of_transformers_own_losses():
    model = tadl.LikelihoodRatio(source=tiny_language_model(), lr=3e-3, epochs=3)
    detector = tadl.Detector(model).fit(TICKETS[:150])
    model, texts = detector.pipeline_.model_, [TICKETS[200], ODD[0]]
    sequences = [torch.tensor([ids], device=model.tuned.device) for ids in model._ids(texts)]
    expected = [(model.tuned(ids, labels=ids).loss - model._untuned(ids, labels=ids).loss).item() for ids in sequences]
    np.testing.assert_allclose(model.score(batch_of(texts=texts)), expected, atol=1e-4)
    assert auroc(detector, TICKETS[150:], ODD) > 0.7


@cache
def tuned():
    encoder = tadl.Tuned(source=tiny_transformer(), lr=3e-3, epochs=8, precision="float32")
    return tadl.Detector(encoder=encoder).fit(MARKED[:200], categories=QUEUES[:200])


def test_tuning_learns_the_categories_of_unseen_texts():
    def separation(detector):
        vectors, queues = detector.pipeline_.encoder_.encode(MARKED[200:]), np.array(QUEUES[200:])
        return roc_auc_score((queues[:, None] == queues).ravel(), (vectors @ vectors.T).ravel())

    frozen = tadl.Detector("knn", tiny_transformer()).fit(TICKETS[:200])
    assert separation(tuned()) > separation(frozen) + 0.15
    assert set(tuned().assess(MARKED[200:]).category) == set(QUEUES)


@pytest.mark.parametrize("model", ["gmm", tadl.KNN(k=1)], ids=["held out", "left out"])
def test_the_threshold_is_set_on_texts_that_tuning_never_saw(model, monkeypatch):
    seen, fit, texts = [], tadl.Tuned.fit, word_salad(200, seed=0)
    monkeypatch.setattr(tadl.Tuned, "fit", lambda self, texts, context: seen.extend(texts) or fit(self, texts, context))
    detector = tadl.Detector(model, tadl.Tuned(source=tiny_transformer(), epochs=1, precision="float32")).fit(texts)
    unseen = [text for text in texts if text not in seen]
    if model == "gmm":
        expected = detector.decision_function(unseen)
    else:  # the model has them all, so a text's nearest is itself
        encode = detector.pipeline_.encoder_.encode
        expected = np.sort(cdist(encode(unseen), encode(texts)))[:, 1]
    np.testing.assert_allclose(detector.reference_.scores_, np.sort(expected), atol=1e-3)
    assert len(unseen) == 40 and np.isfinite(detector.decision_scores_).all()


@pytest.mark.parametrize("write", ["save", "export"])
def test_a_tuned_encoder_is_saved_in_the_run(write, tmp_path, monkeypatch):
    monkeypatch.setenv("TADL_CACHE_GB", "0")
    getattr(tuned(), write)(tmp_path / "run")
    loaded = tadl.load(tmp_path / "run")
    np.testing.assert_allclose(loaded.decision_function(ODD), tuned().decision_function(ODD), atol=1e-3)


def test_torch_and_the_graph_run_the_same_tuned_weights(monkeypatch):
    encoder = tuned().pipeline_.encoder_
    exact = encoder.encode(ODD)
    as_on_a_gpu(monkeypatch)
    np.testing.assert_allclose(copy.deepcopy(encoder).encode(ODD), exact, atol=1e-4)


@pytest.mark.parametrize("model", ["cvdd", "msp", "lof"])
def test_tuning_gives_its_categories_to_any_model_and_shares_no_cached_vector(model):
    encoder = tadl.Tuned(source=tiny_transformer(), epochs=1, lr=1e-3)
    by_queue, by_length = (
        tadl.Detector(model, encoder).fit(TICKETS[:80], categories=labels[:80]).reference_.scores_
        for labels in (QUEUES, [len(text) > 60 for text in TICKETS])
    )
    assert not np.allclose(by_queue, by_length)


@pytest.fixture
def clinc(data_dir):
    (data_dir / "clinc150").mkdir()
    labels = ["oos" if row % 4 == 0 else f"intent{row % 3}" for row in range(200)]
    for seed, split in enumerate(("train", "test")):
        rows = pd.DataFrame({"text": word_salad(200, seed), "label": labels})
        rows.to_parquet(data_dir / f"clinc150/{split}.parquet")
    return pd.read_parquet(data_dir / "clinc150/train.parquet")


def test_clinc150_tests_on_what_is_out_of_scope_and_gives_its_intents_to_those_that_learn_from_them(clinc, cli):
    assert "intent0, intent1, intent2" in cli("train", "data=clinc150", "encoder=tfidf", "model=mahalanobis")
    printed = cli("train", "data=clinc150", "encoder=tfidf", "model=knn", "out=run")
    assert "150 normal and 50 anomalous" in printed and "categories" not in printed
    assert "150 normal and 50 anomalous" in cli("evaluate", "run=run") and Path("run/metrics.json").exists()


def test_a_file_tests_on_every_anomaly_that_the_fit_is_not_given(tmp_path):
    rows = [*((text, "ok") for text in TICKETS[:100]), *((text, "odd") for text in ODD)]
    path = write_csv(tmp_path / "a.csv", [("text", "kind"), *rows])
    job = {"data": str(path), "data.label_column": "kind", "normal_class": "ok", "data.category_column": "auto"}
    split = load_split(configure(job | {"known_anomalies": 10}), None, uses_categories=True)
    tested = np.array(split.test.texts)[split.test.anomalous].tolist()
    assert len(split.known) == 10 and sorted(split.known + tested) == sorted(ODD)
    assert set(split.categories) == {"ok"}


def test_a_stray_category_is_not_what_a_classifier_learns():
    plain, with_stray = (
        tadl.Detector("msp", "tfidf").fit(TICKETS, categories=each) for each in (None, ["b"] + ["a"] * 239)
    )
    np.testing.assert_allclose(with_stray.decision_function(ODD), plain.decision_function(ODD))
    assert set(with_stray.assess(ODD).category) == {"a"}


def test_known_anomalies_come_from_the_training_rows_anew_for_each_seed(clinc, cli):
    job = {"data": "clinc150", "known_anomalies": 5, "contamination": 0.2}
    first, again, other = (load_split(configure(job | {"seed": seed}), None) for seed in (0, 0, 1))
    assert first.known == again.known != other.known and len(first.known) == 5
    assert set(first.known) <= set(clinc.text[clinc.label == "oos"]) - {*first.train, *first.test.texts}
    assert "the 50 that can be spared" in cli("train", "data=clinc150", "known_anomalies=51", fails=True)
    cli("train", "data=clinc150", "encoder=tfidf", "known_anomalies=5", "out=run")
    assert "known" in tadl.load("run").pipeline_.model_.views_
