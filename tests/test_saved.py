"""Detectors that released versions saved must open whole. tests/saved/make.py writes them."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

import tadl
from tadl import presets
from tadl.storage.migrations import FORMAT

SAVED = Path(__file__).with_name("saved")


@pytest.mark.parametrize("folder", sorted(SAVED.glob("format*/*")), ids=lambda path: str(path.relative_to(SAVED)))
def test_a_released_detector_gives_the_same_results(folder):
    expected, detector = json.loads((folder / "expected.json").read_text()), tadl.load(folder)
    tolerance = 1e-2 if torch.cuda.is_available() else 1e-3
    scores = detector.decision_function(expected["texts"])
    np.testing.assert_allclose(scores, expected["scores"], atol=tolerance * np.ptp(expected["scores"]))
    assert detector.threshold == expected["threshold"]
    assert detector.explain(expected["texts"][:1])[0].nearest


def test_every_model_has_a_fixture_in_the_current_format():
    trees = [json.loads(path.read_text())["detector"] for path in SAVED.glob(f"format{FORMAT}/*/detector.json")]
    saved = {tree["state"]["pipeline_"]["state"]["model_"]["$class"] for tree in trees}
    assert saved == {presets.load("model", name)["_target_"].rpartition(".")[2] for name in presets.names("model")}
