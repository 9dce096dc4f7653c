import numpy as np
import pytest
import torch
from conftest import clusters
from sklearn.decomposition import PCA

import tadl
from tadl.component import Context, build
from tadl.compute.statistics import anisotropy
from tadl.settings import presets

ROWS = clusters(400)[0] + 5


def fit(name, rows=ROWS, **settings):
    transform = build("transform", name, **({"epochs": 3} if name == "flow" else {}) | settings)
    transform.fit(rows, Context())
    return transform


def test_zca_whitens_symmetrically():
    zca = fit("zca")
    np.testing.assert_allclose(np.cov(zca.transform(ROWS).T), np.eye(16), atol=1e-3)
    np.testing.assert_allclose(zca.rows_, zca.rows_.T, atol=1e-6)
    assert anisotropy(ROWS) > 0.7 and abs(anisotropy(zca.transform(ROWS))) < 0.01


def test_pca_equals_scikit_learns_up_to_signs():
    expected = PCA(0.95, whiten=True).fit_transform(ROWS.astype(float))
    np.testing.assert_allclose(np.abs(fit("pca").transform(ROWS)), np.abs(expected), atol=2e-3)


def test_zeroing_removes_the_dimensions_that_stand_out():
    rows = clusters(400, width=64)[0]
    rows[:, 5] -= 100
    for transform in (fit("zero_sigma", rows), fit("zero_top", rows, count=1)):
        assert np.flatnonzero(~transform.transform(rows).any(0)).tolist() == [5]


@pytest.mark.parametrize("name", presets.names("transform"))
def test_few_wide_rows_stay_finite_and_scoring_changes_nothing(name, tmp_path):
    train, unseen = np.random.default_rng(0).normal(size=(2, 20, 384)).astype(np.float32)
    options = {"transform.epochs": 2} if name == "flow" else {}
    detector = tadl.Detector("knn", "none", name, calibration=0, **options).fit(train)
    first = detector.decision_function(unseen)
    assert np.abs(detector.pipeline_.transform_.transform(unseen)).max() < 100
    detector.decision_function(unseen * 50)
    detector.save(tmp_path)
    np.testing.assert_array_equal(tadl.load(tmp_path).decision_function(unseen), first)


@pytest.mark.parametrize("width", [16, 11])
def test_the_flow_is_invertible_and_its_log_determinant_matches_autograd(width):
    glow = fit("flow", ROWS[:, :width].copy()).net.cpu().double()
    rows = torch.from_numpy(ROWS[:3, :width]).double() / 5
    torch.testing.assert_close(glow.inverse(glow(rows)), rows)
    for row in rows:
        jacobian = torch.autograd.functional.jacobian(lambda point: glow(point[None])[0], row)
        torch.testing.assert_close(glow.log_determinant(), torch.linalg.slogdet(jacobian).logabsdet)


def test_a_negative_flow_loss_is_accepted(tmp_path):
    flow = build("transform", "flow", epochs=2)
    flow.fit(ROWS / 1000 + 1, Context(workdir=tmp_path))
    assert np.genfromtxt(tmp_path / "logs/flow/metrics.csv", delimiter=",", names=True)["flowloss"].max() < 0
