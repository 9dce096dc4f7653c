"""A researcher's own classes and data, with tadl merely installed."""

import shutil
import subprocess
import sys
import warnings
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ODD, TICKETS, clusters, write_csv

import tadl
from tadl.models import Model
from tadl.transforms import Transform

MODULE = """
from pathlib import Path

import numpy as np

from tadl.encoders import Encoder
from tadl.models import Model
from tadl.transforms import Transform

Path("imported").touch()


class Kth(Model):
    k: int = 1

    def fit(self, batch, context):
        self.bank_ = batch.vectors

    def score(self, batch):
        return np.sort(np.linalg.norm(batch.vectors[:, None] - self.bank_, axis=2))[:, self.k - 1]


class Length(Model):
    reads = "texts"
    power: float

    def fit(self, batch, context):
        pass

    def score(self, batch):
        return np.array([len(text) ** self.power for text in batch.texts])


class Letters(Encoder):
    alphabet: str = "aeiou"

    def encode(self, texts):
        return np.array([[1 + text.count(letter) for letter in self.alphabet] for text in texts], np.float32)


class Root(Transform):
    def transform(self, vectors):
        return np.sqrt(vectors)
"""
MAIL = pd.DataFrame({"Body": TICKETS + ODD, "Kind": ["ham"] * len(TICKETS) + ["spam"] * len(ODD)})


@pytest.fixture
def mine(cli, monkeypatch):
    """The module `mine`, in the working folder alone."""
    Path("mine.py").write_text(MODULE)
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder])
    yield
    sys.modules.pop("mine", None)


def installed_tadl(*arguments):
    """The console script, which does not have the working folder on its path."""
    return subprocess.run([Path(sys.executable).with_name("tadl"), *arguments], capture_output=True, text=True)


def test_own_parts_train_and_their_run_loads_only_when_the_user_names_the_module(mine, cli):
    parts = ["model=mine.Kth", "model.k=3", "encoder=mine.Letters", "encoder.alphabet=abc", "transform=mine.Root"]
    assert "Next: tadl evaluate module=mine run=run" in installed_tadl("train", *parts, "out=run").stdout
    trained = Path("run/metrics.json").read_text()
    Path("imported").unlink()
    refused = installed_tadl("evaluate", "run=run")
    assert refused.returncode == 2 and "module=mine" in refused.stderr and not Path("imported").exists()
    assert installed_tadl("evaluate", "run=run", "module=mine").returncode == 0
    assert Path("run/metrics.json").read_text() == trained

    Path("code").mkdir()
    shutil.move("mine.py", "code")
    pipeline = tadl.load("run", module="code/mine.py").pipeline_
    assert (pipeline.model_.k, pipeline.encoder_.alphabet) == (3, "abc")
    MAIL.to_csv("mail.csv", index=False)
    assert "Scored 270" in cli("score", "run=run", "data=mail.csv", "module=mine", "report=report.html")


def test_a_yaml_file_names_a_class_beside_it_or_changes_a_preset(mine, cli):
    Path("lab").mkdir()
    shutil.move("mine.py", "lab")
    Path("lab/kth.yaml").write_text("_target_: mine.Kth")
    Path("near.yml").write_text("defaults: [knn]\nmethod: mean")
    assert "module=lab/mine.py" in cli("train", "model=lab/kth.yaml", "model.k=2", "encoder=tfidf", "out=run")
    assert "module=" not in cli("train", "model=near.yml", "model.k=2", "encoder=tfidf", "out=run")
    assert repr(tadl.load("run").pipeline_.model_) == "KNN(k=2, method='mean')"
    detector = tadl.Detector(Path("lab/kth.yaml"), **{"model.k": 4})
    Path("lab/kth.yaml").unlink()
    assert detector.get_params()["model__k"] == 4


def test_own_models_run_in_grids_and_sweeps_and_again_when_edited(mine, cli):
    grid = ["train", "-m", "model=mine.Kth,knn", "model.k=1,3", "encoder=tfidf", "out=grid"]
    cli(*grid)
    aurocs = pd.read_csv("grid/results.csv").auroc
    np.testing.assert_allclose(aurocs[:2], aurocs[2:], atol=0.01)
    Path("mine.py").write_text(f"{MODULE}\nEDITED = True")
    assert "2 done before, 2 to run" in cli(*grid)
    Path("a.yaml").write_text(
        "method: grid\nmetric: {name: test_auroc_oracle}\n"
        "parameters: {model: {value: mine.Length}, model.power: {values: [-1, 1]}}"
    )
    cli("sweep", "a.yaml", "out=sweep")
    assert pd.read_csv("sweep/results.csv").auroc.sum() == pytest.approx(1)


def test_own_models_reach_rays_workers(mine, monkeypatch):
    monkeypatch.setenv("RAY_worker_niceness", "0")
    done = installed_tadl("train", "-m", "model=mine.Length", "model.power=1,2", "launcher=ray", "out=grid")
    assert "2 of 2 jobs are done" in done.stdout, done.stderr


def test_an_added_model_takes_its_settings_and_leaves_the_others_theirs(mine, cli):
    suite = ["benchmark", "suite=quick", "task=tickets", "method=knn,mine.Kth", "add=mine.Kth", "model.k=1,5"]
    cli(*suite)
    done = pd.read_csv("results/results.csv").query("status == 'done'").set_index("method")
    assert list(done.index) == ["knn", "mine.Kth k=1", "mine.Kth k=5"] and np.isnan(done["model.k"]["knn"])
    assert "| mine.Kth k=5" in Path("results/results.md").read_text()


@pytest.mark.parametrize(
    ("choices", "column"),
    [("suite=quick method=knn", "method"), ("suite=fihey2026 method=knn post=none encoder=mine.Letters", "encoder")],
)
def test_an_added_encoder_joins_the_suites_encoders_or_else_its_methods(choices, column, mine, cli):
    MAIL.to_csv("mail.csv", index=False)
    data = ["data=mail.csv", "data.label_column=kind", "normal_class=ham"]
    cli("benchmark", *choices.split(), *data, "add=mine.Letters", "encoder.alphabet=abc")
    done = pd.read_csv("results/results.csv").query("status == 'done'")
    assert done[done[column] == "mine.Letters"]["encoder.alphabet"].tolist() == ["abc"]


def test_two_modules_of_one_name_are_not_taken_for_each_other(mine, cli):
    for folder in ("v1", "v2"):
        Path(folder).mkdir()
        Path(folder, "mine.py").write_text(MODULE)
        Path(folder, "kth.yaml").write_text("_target_: mine.Kth")
    Path("mine.py").unlink()
    assert "Rename yours" in cli("benchmark", "add=v1/kth.yaml,v2/kth.yaml", fails=True)


class Centred(Model):
    def fit(self, batch, context):
        self.mean_ = batch.vectors.mean(0)

    def score(self, batch):
        return np.linalg.norm(batch.vectors - self.mean_, axis=1)


NUMBERS = count()


def variant(base=Centred, **members):
    return type("Variant", (base,), members | {"__module__": f"variant{next(NUMBERS)}"})


def own_init(self, k=3):
    Model.__init__(self)
    self.k = k


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (lambda: {"model": variant(__init__=own_init)(k=5)}, "Variant.k is no setting"),
        (lambda: {"model": variant(tadl.KNN, __init__=own_init)()}, "own __init__"),
        (lambda: {"model": variant(reads="text")}, "reads=text is not valid"),
        (lambda: {"model": variant(score=lambda self, batch: 1.0)}, "Return one each"),
        (lambda: {"model": variant(score=lambda self, batch: np.arange(len(batch)))}, "alone and in a batch"),
        (lambda: {"transform": variant(Transform, transform=lambda self, rows: rows.T)}, "a NumPy row for each"),
        (lambda: {"model": variant(mean_=0, state=lambda self: {})}, "its scores would change"),
        (lambda: {"model": variant(state=lambda self: {})}, "no attribute 'mean_'"),
    ],
)
def test_a_mistake_in_a_class_is_named_and_not_saved(parts, message, tmp_path):
    with pytest.raises(tadl.TadlError, match=message):
        tadl.Detector(encoder="none", **parts()).fit(clusters(100)[0]).save(tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_rounding_is_not_taken_for_a_score_that_depends_on_its_batch():
    def nearest(self, batch):
        rounding = 1e-6 * len(batch)
        return np.linalg.norm(batch.vectors[:, None] - self.bank_, axis=2).min(1) + rounding

    model = variant(fit=lambda self, batch, context: setattr(self, "bank_", batch.vectors), score=nearest)
    assert tadl.Detector(model, "none", calibration=0.02, false_alarm_rate=0.4).fit(clusters(200)[0]).threshold > 1


def test_code_that_has_changed_since_the_save_is_noticed(tmp_path, monkeypatch):
    tadl.Detector(Centred, "none").fit(clusters(100)[0]).save(tmp_path)
    with warnings.catch_warnings(action="error"):
        tadl.load(tmp_path)
    monkeypatch.setattr(Centred, "score", lambda self, batch, score=Centred.score: 2 * score(self, batch))
    with pytest.warns(UserWarning, match="Centred gives other scores"):
        tadl.load(tmp_path)


def test_a_subclass_of_the_default_model_keeps_its_own_score():
    raised = variant(tadl.Fusion, score=lambda self, batch: tadl.Fusion.score(self, batch) + 100)
    rows, odd = clusters(100)
    own, plain = (tadl.Detector(model, "none", calibration=0.3).fit(rows) for model in (raised, "fusion"))
    np.testing.assert_allclose(own.decision_function(odd), plain.decision_function(odd) + 100)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("model=mien.Kth", "no module mien"),
        ("model=mine.Kht", "Did you mean Kth"),
        ("model=mine.py", "model=mine.ClassName"),
        ("model=mine.Root", "inherit tadl.models.Model"),
        ("model=mine.Kth model.kk=2", "Did you mean model.k"),
        ("model=mine.Length", "power has no default"),
        ("model=broken.Kth", "NameError: name 'oops' is not defined (broken.py, line 2)"),
        ("model=random.Kth", "has the same name as the module"),
        ("model=my-own.Kth", "hyphen"),
        ("model=missing.yaml", "Cannot read model=missing.yaml"),
        ("model=bare.yaml", "names no class"),
        ("model.uses.meening={}", "Did you mean meaning"),
    ],
)
def test_a_mistake_in_naming_a_class_gives_one_short_message(arguments, message, mine, cli):
    Path("broken.py").write_text("import numpy\noops")
    Path("random.py").write_text(MODULE)
    Path("bare.yaml").write_text("k: 3")
    assert message in cli("train", *arguments.split(), fails=True)


@pytest.mark.parametrize("name", ["mail.xlsx", "mail.jsonl", "mail.csv"])
def test_a_suite_runs_on_the_users_file(name, cli):
    MAIL.to_excel("mail.xlsx", index=False)
    MAIL.to_json("mail.jsonl", orient="records", lines=True)
    MAIL.to_csv("mail.csv", sep=";", index=False)
    cli("benchmark", "suite=quick", f"data={name}", "data.label_column=kind", "method=knn,lsa")
    done = pd.read_csv("results/results.csv").query("status == 'done'")
    assert done.task.tolist()[:2] == ["mail ham"] * 2 and done.auroc.iloc[0] > 0.9
    assert "mail ham" in Path("results/results.md").read_text()


@pytest.mark.parametrize(
    "choices", ["suite=fihey2026 encoder=auto", "suite=breidenstein2024 grid=defaults method=fusion,lsa seed=0"]
)
def test_a_papers_suite_on_other_data_shows_no_published_figure(choices, cli):
    MAIL.to_csv("mail.csv", index=False)
    cli("benchmark", *choices.split(), "data=mail.csv", "data.label_column=kind", "normal_class=ham")
    page = Path("results/results.md").read_text()
    assert "fusion" in page and "on mail.csv" in page and "published figure" not in page


def test_a_folder_under_the_data_dir_may_hold_any_format(cli, data_dir):
    (data_dir / "mail").mkdir()
    rows = MAIL.rename(columns={"Kind": "Label"})
    rows.loc[1:9, "Label"] = "HAM"
    rows[::2].to_excel(data_dir / "mail/Train.xlsx", index=False)
    write_csv(data_dir / "mail/test.tsv", [["Exported today"], list(rows), *rows[1::2].values], delimiter="\t")
    assert "120 normal and 15 anomalous" in cli("train", "data=mail", "normal_class=ham", "model=knn")
    assert "mail" in cli("list")


def test_a_view_can_be_dropped_or_weighted_from_python_and_the_command_line(cli):
    dropped = [f"model.uses.{view}" for view in ("sparsity", "syntax", "centre", "doubt", "form", "allowance")]
    cli("train", *(f"{key}=null" for key in dropped), "model.uses.meaning.weight=2", "out=run")
    in_python = tadl.Detector(**dict.fromkeys(dropped), **{"model.uses.meaning.weight": 2}).fit(TICKETS)
    for detector in (tadl.load("run"), in_python):
        [why] = detector.explain(ODD[:1])
        assert why.score == pytest.approx(2 * why.views.pop("meaning") + 0.4 * why.views.pop("wording"))
        assert not why.views
