"""`Detector` as Python users expect it: tables, scikit-learn's and PyOD's conventions, and signatures."""

import ast
import copy
import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from conftest import ODD, ROOT, TICKETS, clusters, word_salad
from scipy.stats import ks_2samp
from sklearn.base import clone, is_outlier_detector
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import estimator_checks_generator
from sklearn.utils.validation import check_is_fitted

import tadl
from tadl.settings import parts

NOT_APPLYING = {
    "check_do_not_raise_errors_in_init_or_set_params": "a wrong setting is refused at once, before any text is loaded",
    "check_outliers_train": "flags are 0 and 1, and higher is stranger, as in PyOD",
    "check_outliers_fit_predict": "the same",
}
# These want an error in scikit-learn's own words. test_detector.py checks that such input is refused in tadl's.
WORDED = ["complex_data", "dtype_object", "estimators_empty_data_messages", "fit2d_1sample", "fit2d_predict1d"]
NOT_APPLYING |= {f"check_{name}": "wording" for name in [*WORDED, "n_features_in_after_fitting"]}
VECTORS = tadl.Detector("knn", "none", false_alarm_rate=0.3, **{"model.k": 2})
CHECKS = [check for _, check in estimator_checks_generator(VECTORS) if check.func.__name__ not in NOT_APPLYING]


@pytest.mark.filterwarnings("ignore:y is ignored")
@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.func.__name__)
def test_scikit_learns_own_checks(check):
    check(VECTORS)


def test_assess_gives_a_table_with_the_index_of_its_series(run):
    detector, texts = (
        tadl.load(run),
        pd.Series([TICKETS[200], ODD[0], "asdkjh qwpoeiru zxmcnv lkjasd 99812"], index=["a", "b", "b"]),
    )
    table = detector.assess(texts)
    assert list(table) == ["score", "p_value", "anomaly", "reason"] and table.index.equals(texts.index)
    np.testing.assert_array_equal(table.score, detector.decision_function(texts))
    np.testing.assert_array_equal(table.p_value, detector.p_values(texts))
    assert table.anomaly.tolist() == detector.predict(texts).tolist() == [0, 1, 1]
    assert table.reason.tolist() == ["", "unusual meaning", "unusual form"]
    assert detector.assess(texts, false_alarm_rate=0.99).anomaly.all() and list(detector.assess([])) == list(table)


def test_each_kind_of_flag_has_its_reason(tmp_path):
    informed = tadl.Detector().fit(TICKETS, anomalies=ODD[:3], unlabelled=[*ODD[3:], *word_salad(20, 0)])
    informed.save(tmp_path)
    texts = [ODD[0], f"{ODD[0]} Really", *ODD[3:]]
    table = tadl.load(tmp_path).assess(texts)
    assert table.reason[:2].tolist() == ["matches a known anomaly", "like a known anomaly"]
    plain = tadl.Detector().fit(TICKETS, anomalies=ODD[:3]).assess(texts)
    assert (table.reason == plain.reason)[table.anomaly & plain.anomaly].all() and table.anomaly.mean() > 0.5
    assert tadl.Detector("knn", "tfidf").fit(TICKETS).assess(["zzz qqq"]).reason[0] == "no known word"


def test_a_long_text_has_the_reason_of_its_worst_passage():
    detector = tadl.Detector(encoder=tadl.Transformer(max_tokens=32)).fit(TICKETS, anomalies=ODD[:1])
    texts = [" ".join([*TICKETS[:3], f"{ODD[0]} Really", *TICKETS[3:6]])]
    assert detector.assess(texts, false_alarm_rate=0.99).reason[0] == "like a known anomaly"


def test_rank_has_the_form_of_assess():
    texts = pd.Series(TICKETS + ODD[:4])[::-1]
    table = tadl.rank(texts, false_alarm_rate=0.02)
    assert list(table) == ["score", "p_value", "anomaly", "reason", "copies"] and table.index.equals(texts.index)
    assert table.anomaly.sum() == 4 and (table.anomaly == (table.reason != "")).all()
    np.testing.assert_allclose(table.p_value, table.score.rank(ascending=False, method="max") / len(texts))


def test_a_clone_keeps_every_setting_and_nothing_fitted():
    detector = tadl.Detector("cvdd_paper", seed=3, **{"model.epochs": 1, "trainer.max_steps": 2}).fit(TICKETS)
    twin = clone(detector)
    assert twin.get_params() == detector.get_params() and twin.get_params()["encoder__min_count"] == 3
    with pytest.raises(NotFittedError, match="not fitted"):
        twin.predict(ODD)
    check_is_fitted(twin.fit(TICKETS))
    np.testing.assert_array_equal(twin.decision_function(ODD), detector.decision_function(ODD))


def test_a_loaded_detector_clones_and_names_its_encoder(run):
    detector = tadl.load(run)
    assert "all-MiniLM-L6-v2" in repr(detector) and "MiniLM" not in repr(clone(detector))
    np.testing.assert_array_equal(clone(detector).fit(TICKETS[:190]).p_values(ODD), detector.p_values(ODD))


def test_set_params_reaches_the_parts_and_a_refused_change_changes_nothing():
    detector = tadl.Detector("cvdd").set_params(model__heads=2)
    assert detector.get_params()["model__heads"] == 2
    with pytest.raises(tadl.TadlError, match="Did you mean heads"):
        detector.set_params(seed=1, model__head=3)
    assert detector.seed == 0 and detector.set_params(model="cvdd_paper").get_params()["model__heads"] == 2
    assert detector.set_params(model="lsa").get_params()["encoder__weighting"] == "count"


@pytest.mark.filterwarnings("ignore:y is ignored")
def test_it_is_a_step_of_a_pipeline_and_of_a_search():
    lower = FunctionTransformer(lambda texts: [text.lower() for text in texts])
    pipeline = make_pipeline(lower, tadl.Detector()).fit(TICKETS[:190], detector__anomalies=[ODD[1].lower()])
    assert is_outlier_detector(pipeline) and pipeline.predict([TICKETS[200], ODD[0]]).tolist() == [0, 1]
    assert make_pipeline(TfidfVectorizer(), tadl.Detector("knn", "none")).fit_predict(TICKETS).mean() <= 0.05

    normal, odd = clusters(300)
    labels, folds = np.arange(330) >= 300, [(np.arange(200), np.arange(200, 330))]
    search = GridSearchCV(
        tadl.Detector("knn", "none"), {"model__k": [150, 3]}, scoring="roc_auc", cv=folds, refit=False
    )
    assert search.fit(np.r_[normal, odd], labels).best_params_ == {"model__k": 3}
    assert cross_val_predict(VECTORS, normal, np.arange(300) % 2, method="decision_function").shape == (300,)


def test_labels_given_to_fit_are_not_silently_ignored():
    with pytest.warns(UserWarning, match="y is ignored"):
        tadl.Detector("knn", "none").fit(clusters(40)[0], np.arange(40) % 2)


@pytest.mark.parametrize(
    ("model", "options"),
    [("fusion", {}), ("fusion", {"calibration": 0.3}), ("fusion", {"transform": "zca"}), ("knn", {}), ("gmm", {})]
    + [("lof", {}), ("ocsvm", {}), ("ae", {})],
    ids=str,
)
def test_training_texts_score_as_fresh_ones_do(model, options):
    train, fresh = clusters(400, width=64)[0], clusters(1000, seed=1, width=64)[0]
    detector = tadl.Detector(model, "none", **options)
    labels, scores = detector.fit_predict(train), detector.decision_scores_
    assert ks_2samp(scores, detector.decision_function(fresh)).statistic < 0.2
    np.testing.assert_array_equal(labels, scores > detector.threshold_)
    assert 0 < labels.mean() < 0.12


@pytest.mark.parametrize("model", ["fusion", "gmm"])
def test_training_scores_follow_the_given_order_and_the_verdicts(model):
    texts = [ODD[0], *TICKETS, ODD[0], *[ODD[1]] * 6]
    detector = tadl.Detector(model).fit(texts, anomalies=[TICKETS[7]] if model == "fusion" else None)
    assert detector.decision_scores_[0] == detector.decision_scores_[-7] and len(detector.labels_) == len(texts)
    assert detector.labels_[[0, -1, 8]].tolist() == [1, 0, model == "fusion"]


def test_without_calibration_copies_do_not_vouch_for_each_other():
    detector = tadl.Detector(calibration=0).fit([ODD[0], ODD[0], *TICKETS])
    assert detector.decision_scores_[0] > np.quantile(detector.decision_scores_, 0.95)
    assert not hasattr(detector, "labels_")


def test_training_scores_are_refused_once_the_callers_matrix_has_changed():
    rows = clusters(100)[0]
    detector = tadl.Detector("gmm", "none").fit(rows)
    rows[7] = 0
    with pytest.raises(tadl.TadlError, match="change its input"):
        _ = detector.decision_scores_


def test_an_adapted_detectors_training_scores_are_in_its_own_unit():
    train, batch = np.split(clusters(1200)[0], [800])
    adapted = tadl.Detector(encoder="none").fit(train).adapt(batch)
    assert adapted.labels_.mean() == pytest.approx(0.05, abs=0.015)


def test_training_scores_outlive_saving_where_they_can(tmp_path):
    rows = clusters(100)[0]
    leaving_out, holding_out = (tadl.Detector(model, "none").fit(rows) for model in ("knn", "gmm"))
    leaving_out.save(tmp_path)
    np.testing.assert_array_equal(tadl.load(tmp_path).decision_scores_, leaving_out.decision_scores_)
    holding_out.save(tmp_path)
    with pytest.raises(tadl.TadlError, match="once before you save"):
        _ = tadl.load(tmp_path).labels_
    scores = pickle.loads(pickle.dumps(holding_out)).decision_scores_
    np.testing.assert_array_equal(holding_out.decision_scores_, scores)
    holding_out.save(tmp_path)
    np.testing.assert_array_equal(tadl.load(tmp_path).decision_scores_, scores)


@pytest.mark.parametrize("model", ["fusion", "gmm"])
def test_a_pickle_holds_no_text_if_none_is_kept(model):
    private, plain = (tadl.Detector(model, keep_text=keep).fit(TICKETS) for keep in (False, True))
    pickled = pickle.dumps(private)
    assert not any(text.encode() in pickled for text in TICKETS) and TICKETS[0].encode() in pickle.dumps(plain)
    np.testing.assert_array_equal(private.labels_, plain.labels_)
    assert TICKETS[0].encode() not in pickle.dumps(copy.copy(plain).set_params(keep_text=False))
    assert plain.explain(ODD[:1])[0].nearest


@pytest.mark.parametrize("name", sorted(parts.exported()))
def test_a_public_class_has_its_settings_in_its_signature_and_a_docstring(name):
    cls = getattr(tadl, name)
    defaults = {key: parameter.default for key, parameter in inspect.signature(cls).parameters.items()}
    assert defaults == {key: value for key, value in parts.declaring(cls).items() if key[0] != "_"}
    described = " ".join(base.__doc__ or "" for base in cls.__mro__)
    assert cls.__doc__ and [key for key in defaults if key not in described] == []


def test_the_stub_names_what_tadl_exports():
    stub = ast.parse((ROOT / "tadl/__init__.pyi").read_text())
    for line in stub.body[:-1]:
        assert getattr(tadl, line.names[0].name).__module__ == line.module
    assert {"Detector", "load", "rank", "Fusion"} <= {line.names[0].name for line in stub.body[:-1]}
