"""Detectors that released versions saved must open whole. tests/saved/make.py writes them."""

import json
import pkgutil
import shutil
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import ODD, TICKETS, clusters
from scipy.special import logsumexp

import tadl
from tadl.component import Component, settings_of
from tadl.models import Model
from tadl.models.fusion.views import VIEWS
from tadl.settings import parts, presets
from tadl.storage import registry, tree
from tadl.storage.migrations import FORMAT, default_settings
from tadl.text.preparation import Preparer

SAVED = Path(__file__).with_name("saved")


ADAPTED_AGAIN = SAVED / "format1/fusion_adapted"


@pytest.mark.parametrize(
    "folder", sorted({*SAVED.glob("format*/*")} - {ADAPTED_AGAIN}), ids=lambda path: str(path.relative_to(SAVED))
)
def test_a_released_detector_gives_the_same_results(folder, tmp_path):
    expected, detector = json.loads((folder / "expected.json").read_text()), tadl.load(folder)
    tolerance = 1e-2 if torch.cuda.is_available() else 1e-3
    scores = detector.decision_function(expected["texts"])
    np.testing.assert_allclose(scores, expected["scores"], atol=tolerance * np.ptp(expected["scores"]))
    assert detector.threshold == expected["threshold"]
    assert detector.p_values(expected["texts"]).tolist() == expected["p_values"]
    assert detector.predict(expected["texts"]).tolist() == expected["flags"]
    assert bool(detector.explain(expected["texts"][:1])[0].nearest) == detector.keep_text
    detector.save(tmp_path)
    np.testing.assert_array_equal(tadl.load(tmp_path).decision_function(expected["texts"]), scores)


def test_an_adapted_detector_of_format_1_keeps_its_flags_and_its_first_stage(tmp_path):
    """Its second stage is fitted again, so the scores move."""
    expected, detector = json.loads((ADAPTED_AGAIN / "expected.json").read_text()), tadl.load(ADAPTED_AGAIN)
    scores = detector.decision_function(expected["texts"])
    assert np.corrcoef(scores, expected["scores"])[0, 1] > 0.95
    assert detector.predict(expected["texts"]).tolist() == expected["flags"]
    detector.save(tmp_path)
    np.testing.assert_array_equal(tadl.load(tmp_path).decision_function(expected["texts"]), scores)

    model, normal = detector.pipeline_.model_, detector.reference_.passages
    old = tree.read(ADAPTED_AGAIN / tree.TREE, ADAPTED_AGAIN / tree.ARRAYS).state["pipeline_"].state["model_"]
    learner, (mean, scale) = old.state["views_"]["known"].state["learner_"].state, model.scales_["known"]
    likeness = logsumexp((normal.vectors - learner["mean_"]) @ learner["trend_slopes_"], 1)
    views = model.views(normal)
    np.testing.assert_allclose(views["known"], (likeness - mean) / scale, atol=1e-4)
    one_class = np.logaddexp(views["meaning"] + 0.2 * views["wording"], views["form"] - 1.75)
    np.testing.assert_allclose(model.score(normal), one_class + 0.35 * np.logaddexp(0, 2 * views["known"] - 3))


@pytest.mark.parametrize("name", ["fusion", "fusion_adapted", "fusion_private", "knn", "date"])
def test_a_detector_of_format_1_takes_verdicts_and_tests_for_drift(name, tmp_path):
    detector = tadl.load(SAVED / "format1" / name)
    detector.update(normal=ODD[:2], anomalies=[TICKETS[200], *ODD[2:6]]).save(tmp_path)
    better = tadl.load(tmp_path)
    assert better.predict([*ODD[:3], TICKETS[200]]).tolist() == [0, 0, 1, 1]
    np.testing.assert_array_equal(better.undo().p_values(ODD), detector.p_values(ODD))
    assert detector.drift(ODD).p_value < detector.drift(TICKETS[60:90]).p_value


def test_every_model_has_a_fixture_in_the_current_format():
    trees = [json.loads(path.read_text())["detector"] for path in SAVED.glob(f"format{FORMAT}/*/detector.json")]
    saved = {tree["state"]["pipeline_"]["state"]["model_"]["$class"] for tree in trees}
    assert saved == {presets.load("model", name)["_target_"].rpartition(".")[2] for name in presets.names("model")}


def test_the_registry_and_the_format_know_every_class_and_setting():
    for module in pkgutil.walk_packages(tadl.__path__, "tadl."):
        import_module(module.name)
    ours = {cls for cls in registry._descendants(Component) if cls.__module__.startswith("tadl.")}
    bases = {base for cls in ours for base in cls.__bases__} - {Preparer, tadl.Transformer}
    registered = {registry.class_named(name) for name in registry.CLASSES}
    assert registered == ours - bases - (set(VIEWS.values()) - registered)  # a view is found by its file too
    for cls in registered:
        assert default_settings(cls, FORMAT).keys() == settings_of(cls).keys()


def edited(folder, tmp_path, edit, as_if_saved=False):
    copy = shutil.copytree(folder, tmp_path / "edited")
    contents = json.loads((copy / "detector.json").read_text())
    edit(contents["detector"]["state"]["pipeline_"]["state"]["model_"])
    if as_if_saved:
        contents["tree_sha256"] = tree._tree_checksum(contents["detector"])
    (copy / "detector.json").write_text(json.dumps(contents))
    return copy


@pytest.mark.parametrize(("version", "distrust"), [(1, 0.1), (FORMAT, 0.25)])
def test_a_missing_setting_has_its_formats_value_and_not_todays(version, distrust, tmp_path, monkeypatch):
    folder = edited(
        SAVED / f"format{version}/fusion", tmp_path, lambda model: model["settings"].clear(), as_if_saved=True
    )
    monkeypatch.setitem(parts.declaring(tadl.Fusion), "k", 3)
    model = tadl.load(folder).pipeline_.model_
    assert tadl.Fusion().k == 3 and (model.k, model.distrust) == (32, distrust)


@pytest.mark.parametrize("version", [1, FORMAT])
@pytest.mark.parametrize(
    "edit",
    [
        lambda model: model["state"].update(left_over_=model["state"].pop("left_out_")),
        lambda model: model["state"]["scales_"].update(meening=model["state"]["scales_"].pop("meaning")),
        lambda model: model["settings"].update(kk=model["settings"].pop("k")),
        lambda model: model.update(stat=model.pop("state")),
    ],
    ids=["state", "nested", "setting", "node"],
)
def test_a_changed_key_is_damage(version, edit, tmp_path):
    with pytest.raises(tadl.TadlError, match="is damaged"):
        tadl.load(edited(SAVED / f"format{version}/fusion", tmp_path, edit))


@pytest.mark.parametrize("route", ["setting", "state", "part", "class"])
def test_a_saved_file_cannot_choose_code_to_import(route, tmp_path, monkeypatch):
    folder = shutil.copytree(SAVED / f"format{FORMAT}/gmm", tmp_path / "run")
    (folder / "planted.py").write_text("open('imported', 'w')")
    monkeypatch.chdir(folder)
    contents, part = json.loads((folder / "detector.json").read_text()), {"_target_": "planted.X", "_folders_": ["."]}
    root = contents["detector"]
    parts = root["state"]["pipeline_"]["state"]
    place, key, value = {
        "setting": (root["settings"], "model", part),
        "state": (root["state"], "_part_settings", {"model": part}),
        "part": (parts, "model_", part),
        "class": (parts["model_"], "$class", "planted.X"),
    }[route]
    place[key] = value
    (folder / "detector.json").write_text(json.dumps(contents | {"tree_sha256": tree._tree_checksum(root)}))
    with pytest.raises(tadl.TadlError, match="uses the class planted.X" if route == "class" else None):
        tadl.load(folder)
    assert not Path("imported").exists()


def test_a_changed_value_is_damage(tmp_path):
    with pytest.raises(tadl.TadlError, match="is damaged"):
        tadl.load(edited(SAVED / f"format{FORMAT}/fusion", tmp_path, lambda model: model["settings"].update(k=3)))


def test_a_format_1_detector_adapts_and_loses_the_order_of_its_text():
    detector = tadl.load(SAVED / "format1/fusion")
    assert detector.adapt(TICKETS[100:] + ODD).predict(ODD).mean() > 0.5
    assert (np.diff(detector.pipeline_.model_.views_["form"].counts_[0].keys_) > 0).all()


class GMM(Model):
    """A user's class that has the name of one of tadl's, and every kind of state."""

    regularisation: "float" = 7.0

    def fit(self, batch, context):
        self.centre_ = torch.from_numpy(batch.vectors.mean(0)).bfloat16()
        self.gains_ = {1: 2.0, (2, 3): 4.0, "$array": 1.0}

    def score(self, batch):
        return (torch.from_numpy(batch.vectors) - self.centre_).norm(dim=1).numpy() * self.gains_[1] * self.gains_[2, 3]


def test_a_users_class_stays_itself(tmp_path):
    rows, detector = clusters(100)[0], tadl.Detector(GMM(), "none")
    detector.fit(rows).save(tmp_path)
    loaded = tadl.load(tmp_path)
    assert type(loaded.pipeline_.model_) is GMM and loaded.pipeline_.model_.regularisation == 7
    assert type(tadl.load(SAVED / "format1/gmm").pipeline_.model_) is tadl.GMM
    np.testing.assert_array_equal(loaded.decision_function(rows), detector.decision_function(rows))


def test_a_users_class_in_format_1_is_known_by_its_state(tmp_path):
    folder = edited(SAVED / "format1/gmm", tmp_path, lambda model: model.update(state={"centre_": 0}))
    assert type(tadl.load(folder).pipeline_.model_) is GMM


def test_a_class_that_moves_keeps_its_saved_name(monkeypatch):
    monkeypatch.setattr("tadl.models.lof.Renamed", type("Renamed", (tadl.LOF,), {}), raising=False)
    monkeypatch.setitem(registry.CLASSES, "LOF", "tadl.models.lof.Renamed")
    assert type(tadl.load(SAVED / "format1/lof").pipeline_.model_).__name__ == "Renamed"


def test_a_setting_with_no_default_and_state_that_cannot_be_saved_are_named(tmp_path):
    class Needy(GMM):
        radius: float

    with pytest.raises(tadl.TadlError, match="radius has no default"):
        Needy()
    detector = tadl.Detector(Needy(radius=1), "none").fit(clusters(100)[0])
    detector.pipeline_.model_.seen_ = {1, 2}
    with pytest.raises(tadl.TadlError, match="Needy.seen_, which holds a set"):
        detector.save(tmp_path / "run")
    assert not list(tmp_path.iterdir())
