"""Parity with PyOD and scikit-learn, and the vectors that trouble detectors."""

import numpy as np
import pytest
from conftest import clusters
from hypothesis import given
from hypothesis import strategies as st
from pyod.models.auto_encoder import AutoEncoder
from pyod.models.gmm import GMM
from pyod.models.hbos import HBOS
from pyod.models.iforest import IForest
from pyod.models.knn import KNN
from pyod.models.lof import LOF
from pyod.models.lunar import LUNAR
from pyod.models.ocsvm import OCSVM
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

import tadl
from tadl.compute.neighbours import Index
from tadl.models import ocsvm

TRAIN, _ = clusters(600)
TEST = np.concatenate(clusters(400, seed=1))
LABELS = np.arange(len(TEST)) >= 400


def scores(model, train=TRAIN, test=TEST):
    return tadl.Detector(model, "none", calibration=0).fit(train).decision_function(test)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("knn", KNN()),
        (tadl.KNN(k=3, method="mean"), KNN(n_neighbors=3, method="mean")),
        ("lof", LOF()),
        ("gmm", GMM()),
        ("ocsvm", OCSVM()),
        (tadl.OCSVM(kernel="linear", nu=0.2), OCSVM(kernel="linear", nu=0.2)),
        (tadl.OCSVM(kernel="poly", gamma="scale"), OCSVM(kernel="poly", gamma="scale")),
        (tadl.OCSVM(gamma="diameter"), OCSVM(gamma=cdist(TRAIN, TRAIN).max() ** -2)),
        (tadl.PyOD(name="hbos", options={"n_bins": 7}), HBOS(n_bins=7)),
    ],
    ids=lambda each: str(each)[:24],
)
def test_scores_equal_pyods(ours, theirs):
    expected = theirs.fit(TRAIN.astype(float)).decision_function(TEST.astype(float))
    np.testing.assert_allclose(scores(ours), expected, rtol=1e-4, atol=1e-3)


def test_isolation_forest_equals_pyods_up_to_its_offset():
    forest = IForest(random_state=0).fit(TRAIN)
    np.testing.assert_allclose(scores("iforest"), -forest.detector_.score_samples(TEST), rtol=1e-6)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(["ae"], AutoEncoder(verbose=0)), (["lunar", tadl.LUNAR(max_rows=100)], LUNAR(random_state=0))],
    ids=["ae", "lunar"],
)
def test_networks_rank_as_pyods_do(ours, theirs):
    expected = theirs.fit(TRAIN).decision_function(TEST)
    for actual in map(scores, ours):
        assert roc_auc_score(LABELS, actual) == pytest.approx(roc_auc_score(LABELS, expected), abs=0.02)
        assert spearmanr(actual, expected).statistic > 0.85


def test_a_large_ocsvm_takes_libsvms_own_kernel(monkeypatch):
    precomputed = scores("ocsvm")
    monkeypatch.setattr(ocsvm, "MOST_PRECOMPUTED", 10)
    np.testing.assert_allclose(scores("ocsvm"), precomputed, atol=1e-2)


def test_cosine_knn_matches_brute_force_and_takes_a_zero_vector():
    model = tadl.KNN(metric="cosine")
    np.testing.assert_allclose(scores(model), np.sort(cdist(TEST, TRAIN, "cosine"))[:, 4], atol=1e-5)
    assert np.isfinite(scores(model, test=np.zeros((1, 16)))).all()


def test_lof_does_not_explode_beside_copies():
    train = np.concatenate([TRAIN, np.repeat(TRAIN[:1], 60, 0)])
    near_copy, far = scores("lof", train, np.stack([TRAIN[0] + 0.05, TRAIN[0] + 4]))
    assert near_copy < 1.5 < far


def test_gmm_takes_float32_with_repeats_and_constant_columns():
    train = np.repeat(TRAIN[:10], 20, 0) * 1000
    train[:, :4] = 7
    assert np.isfinite(scores("gmm", train)).all()


@pytest.mark.parametrize("model", ["fusion", "knn", "lof", "gmm", "iforest", "ocsvm", "ae", "lunar"])
def test_identical_rows_give_an_error_or_equal_finite_scores(model):
    same = np.ones((50, 4))
    with pytest.raises(tadl.TadlError, match="copies count once"):
        tadl.Detector(model, "none").fit(same)
    result = scores(model, same, same)
    assert np.isfinite(result).all() and np.ptp(result) < 1e-6


def test_a_pyod_detector_that_depends_on_its_batch_is_refused():
    with pytest.raises(tadl.TadlError, match="alone and in a batch"):
        scores(tadl.PyOD(name="ECOD"))
    with pytest.raises(tadl.TadlError, match="Did you mean HBOS"):
        tadl.PyOD(name="HBOSS")


def test_a_pyod_detector_that_needs_pickle_is_not_saved(tmp_path):
    detector = tadl.Detector(tadl.PyOD(name="AutoEncoder", options={"epoch_num": 1, "verbose": 0}), "none").fit(TRAIN)
    with pytest.raises(tadl.TadlError, match="without pickle"):
        detector.save(tmp_path / "run")
    assert not list(tmp_path.iterdir())


@given(rows=st.integers(8, 200), k=st.integers(1, 8), tile=st.integers(1, 300), offset=st.sampled_from([0, 1000]))
def test_the_search_is_exact_at_any_tile_size_and_offset(rows, k, tile, offset):
    bank, queries = TRAIN[:rows] + offset, TEST[:20] + offset
    distances, _ = Index(tile=tile).fit(bank).search(queries, k)
    np.testing.assert_allclose(distances, np.sort(cdist(queries, bank))[:, :k], rtol=1e-3)


def test_the_search_passes_over_a_group():
    groups = np.arange(len(TRAIN)) // 3
    _, rows = Index().fit(TRAIN, groups).search_own(np.arange(len(TRAIN)), 5)
    expected = np.where(groups[:, None] == groups, np.inf, cdist(TRAIN, TRAIN)).argsort(1)[:, :5]
    np.testing.assert_array_equal(rows, expected)


def test_cells_find_nearly_the_exact_neighbours():
    bank, _ = clusters(5000)
    exact, approximate = (Index(exact_rows=limit).fit(bank).search(TEST, 5)[1] for limit in (None, 1000))
    assert 0.95 < (exact == approximate).mean() < 1
