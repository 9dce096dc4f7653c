"""Training and evaluating from the command line."""

import json
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ODD, ROOT, TICKETS, read_csv, write_csv
from hydra import compose, initialize_config_dir
from hypothesis import given
from hypothesis import strategies as st
from omegaconf import OmegaConf
from sklearn import metrics as reference

import tadl
from tadl.cli import COMMANDS
from tadl.settings import presets
from tadl.settings.config import configure
from tadl.settings.overrides import parse
from tadl.settings.parts import PARTS
from tadl.workflows import metrics

MAIL = [
    ["subject", "body", "kind"],
    *(["a short note", text, "ham"] for text in TICKETS),
    *(["hello there you", text, "spam"] for text in ODD),
]


@given(st.lists(st.tuples(st.integers(-20, 20), st.booleans()), min_size=2, max_size=60))
def test_metrics_equal_scikit_learns_on_large_tied_scores(pairs):
    scores, labels = map(np.array, zip(*pairs, (3, True), (3, False), strict=True))
    measured, (false, true, _) = (
        metrics.measure(scores * 1e6, labels),
        reference.roc_curve(labels, scores, drop_intermediate=False),
    )
    expected = {
        "auroc": reference.roc_auc_score(labels, scores),
        "aupr_out": reference.average_precision_score(labels, scores),
        "aupr_in": reference.average_precision_score(~labels, -scores),
        "aupr_out_trapezoid": reference.auc(*reference.precision_recall_curve(labels, scores)[1::-1]),
        "fpr_at_95_tpr": false[np.argmax(true >= 0.95)],
    }
    assert {key: measured[key] for key in expected} == pytest.approx(expected, abs=1e-6)


def test_the_bootstrap_interval_has_the_width_of_theory():
    labels = np.arange(1000) >= 500
    interval = metrics.auroc_interval(np.random.default_rng(0).normal(size=1000), labels)
    assert interval["auroc_high"] - interval["auroc_low"] == pytest.approx(3.92 * (1001 / 12 / 500**2) ** 0.5, rel=0.15)


def test_the_printed_folder_evaluates_to_the_same_metrics(cli, data_dir):
    printed = cli("train", "model=date", "data=agnews", "normal_class=2", "trainer.max_epochs=1")
    assert "normal class 2 = business" in printed
    folder = Path(printed.split("run=")[-1].strip())
    assert {"config.yaml", "metrics.json", "test_scores.csv", "scores.png", "logs"} < {
        path.name for path in folder.iterdir()
    }
    trained = json.loads((folder / "metrics.json").read_text())
    (folder / "metrics.json").unlink()
    assert "AUPR-out (anomaly positive)" in subprocess.check_output(
        [sys.executable, ROOT / "evaluate.py", f"run={folder}"], text=True
    )
    assert json.loads((folder / "metrics.json").read_text()) == trained and metrics.NAMES.keys() < trained.keys()
    assert tadl.load(folder).clean == "english"


def test_test_labels_change_no_weight_threshold_or_objective(cli, data_dir):
    arguments = ["train", "model=ae", "encoder=tfidf", "data=agnews", "validation=0.2"]
    cli(*arguments, "out=first")
    test = pd.read_parquet(data_dir / "agnews/test.parquet")
    test.assign(label=np.roll(test.label, 1)).to_parquet(data_dir / "agnews/test.parquet")
    subprocess.check_call([sys.executable, "-m", "tadl", *arguments, "out=second"])
    first, second = (json.loads(Path(run, "metrics.json").read_text()) for run in ("first", "second"))
    assert first["val_auroc"] == second["val_auroc"] and first["auroc"] != second["auroc"]
    assert Path("first/detector.json").read_text() == Path("second/detector.json").read_text()


def test_a_labelled_file_and_then_another(cli):
    path = write_csv("epoch=3, données (1).csv", MAIL)
    cli("train", f"data={path}", "data.label_column=kind", "normal_class=ham", "out=run", "keep_text=false")
    own = Path("run/metrics.json").read_text()
    assert json.loads(own)["auroc"] > 0.95
    assert not any(text[:30].encode() in file.read_bytes() for file in Path("run").iterdir() for text in TICKETS)
    write_csv("other.csv", [MAIL[0], *MAIL[-50:]])
    assert "20 normal and 30 anomalous" in cli("evaluate", "run=run", "data=other.csv")
    assert Path("run/metrics.json").read_text() == own and len(read_csv("run/evaluations/other/test_scores.csv")) == 50
    assert "needs both classes" in cli("evaluate", "run=run", "data=other.csv", "normal_class=ham,spam", fails=True)
    write_csv(path, MAIL[:-1])
    assert "has changed since training" in cli("evaluate", "run=run", fails=True)


def test_evaluating_spares_other_results_and_notices_training_texts(cli, run):
    write_csv("a.csv", [["text", "kind"], *([text, "ham"] for text in TICKETS[180:200]), [ODD[0], "spam"]])
    labelled = ["evaluate", f"run={run}", "data=a.csv", "data.label_column=kind", "normal_class=ham"]
    assert "10 of these texts were trained on" in cli(*labelled, "out=mine")
    assert "left alone" in cli(*labelled, f"out={run}", fails=True)
    assert "left alone" in cli("train", "-m", "seed=0,1", f"out={run}", fails=True)


def test_known_anomalies_come_as_a_file_and_suspects_are_listed(cli):
    write_csv("a.csv", [["text"], *zip([*TICKETS, ODD[0]])])
    Path("bad.txt").write_text("\n".join(ODD[1:5]))
    assert "record 241" in cli("train", "data=a.csv", "anomalies=bad.txt", "out=run")
    assert read_csv("run/suspects.csv")[0]["text"] == ODD[0] and tadl.load("run").explain(ODD[1:2])[0].view == "known"
    assert "no test split" in cli("evaluate", "run=run", fails=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train data=agnews normal_class=7", "world (0), sports (1), business (2), scitech (3)"),
        ("train data=agnew", "Did you mean agnews"),
        ("train data=missing.csv", "no file or folder missing.csv"),
        ("train data=massive_intent data.language=xx", "Choices: en, fr"),
        ("train model=dat", "Did you mean date"),
        ("train modle=date", "Did you mean model"),
        ("train model=cvdd model.head=3", "Did you mean model.heads"),
        ("train model=cvdd model.heads=0", "greater than 0"),
        ("train model=cvdd model.heads=1,2", "Add -m"),
        ("train model=ocsvm model.kernel=cubic", "'rbf', 'linear' or 'poly'"),
        ("train model=ae trainer.precision=7", "trainer.* settings"),
        ("train false_alarm_rate=2", "less than 1"),
        ("train contamination=0.5", "can be spared"),
        ("train out=sets", "not a tadl run"),
        ("train tickets.csv", "not key=value"),
        ("evaluate", "run="),
        ("evaluate run=sets", "not a tadl run"),
        ("score run=x data=sets/agnews/test.parquet model=knn", "Unknown key 'model'"),
        ("benchmark suite=slow", "quick"),
        ("trian", "Did you mean train"),
    ],
)
def test_a_mistake_gives_one_short_message(arguments, message, cli, data_dir):
    assert message in cli(*arguments.split(), fails=True)
    assert not list(Path().glob("runs/*"))


def test_help_list_and_a_mistyped_key_do_not_import_torch():
    script = (
        "import sys; from tadl.cli import main\n"
        "assert [main(['--help']), main(['score', '-h']), main(['list']), main(['train', 'model.kk=1']), "
        "main(['score', 'dta=x'])] == [0, 0, 0, 2, 2]\n"
        "assert 'torch' not in sys.modules"
    )
    assert "fusion" in subprocess.check_output([sys.executable, "-c", script], text=True)


def test_scoring_imports_neither_lightning_nor_scikit_learn(run, tmp_path):
    write_csv(tmp_path / "a.csv", MAIL[:5])
    script = f"import sys; from tadl.cli import main; sys.exit(main(['score', 'run={run}', 'data=a.csv'])"
    script += " or 'lightning' in sys.modules or 'sklearn' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", script], cwd=tmp_path) == 0


@pytest.mark.parametrize("group", [*PARTS, "data"])
def test_presets_compose_as_hydra_would_compose_them(group):
    with initialize_config_dir(str(presets.ROOT), version_base=None):
        for name in presets.names(group):
            assert presets.load(group, name) == OmegaConf.to_container(compose("config", [f"{group}='{name}'"]))[group]


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_its_own_help(command, cli):
    text = cli(command, "--help")
    assert text == cli("help", command) == cli(command, "out=x", "-h") != cli("--help")
    assert set(re.findall(r"^  tadl (\w+)", text, re.M)) == {command} and text.partition("\n")[0] in cli()


@pytest.mark.parametrize("arguments", ["evaluate", "score run=x", "score"])
def test_help_names_every_key_that_a_command_takes(arguments, cli):
    keys = cli(*arguments.split(), "zzz=1", fails=True).split("Choices: ")[1].strip(".\n").split(", ")
    assert [key for key in keys if not re.search(rf"\b{key}[=.]", cli(*arguments.split(), "--help"))] == []


def test_the_version_is_the_installed_one(cli):
    assert cli("--version") == f"tadl {tadl.__version__}\n" == f"tadl {version('tadl')}\n"


def test_values_follow_hydras_grammar():
    config = configure(
        parse(
            [
                "model=ae",
                "model.hidden=[8,4]",
                "model.lr=1e-4",
                "seed=3",
                "out=runs/${seed}",
                "model.max_batches=None",
                "+trainer.benchmark=true",
            ]
        )
    )
    assert config["model"].items() >= {"lr": 1e-4, "max_batches": None}.items() and config["model"]["hidden"] == [8, 4]
    assert config["out"] == "runs/3" and config["trainer"]["benchmark"] is True
    assert configure({"model": "date_paper", "data": "20newsgroups"})["model"]["masks"] == 25


def test_the_wheel_trains_outside_the_checkout(tmp_path):
    subprocess.check_call(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", tmp_path / "site", ROOT]
    )
    script = "import sys; sys.path.insert(0, 'site'); from tadl import cli; from tadl.settings import presets;"
    script += "print(presets.ROOT); sys.exit(cli.main(['train']))"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert "site/tadl/configs" in printed and "AUROC" in printed
    for name in ("web/templates/report.html", "web/templates/review.js", "py.typed", "__init__.pyi"):
        assert (tmp_path / "site/tadl" / name).exists()


def test_a_summary_holds_what_was_printed_and_the_file_has_reasons(cli, run):
    write_csv("a.csv", [["text", "reason"], *([text, "mine"] for text in [*TICKETS[190:], *ODD, ""])])
    printed = cli("score", f"run={run}", "data=a.csv", "out=b.csv", "summary=s.json")
    summary, rows = json.loads(Path("s.json").read_text()), read_csv("b.csv")
    expected = tadl.load(run).assess(TICKETS[190:] + ODD)
    assert [row["reason"] for row in rows] == [*expected.reason, ""] and rows[0]["input_reason"] == "mine"
    counts = {"scored": 80, "empty": 1, "flagged": expected.anomaly.sum(), "expected_by_chance": 4, "shifted": True}
    assert summary.items() >= counts.items() and f"Threshold: {summary['threshold']!r}" in printed
    cli("score", f"run={run}", "data=a.csv", "false_discovery_rate=0.001", "summary=s.json")
    assert json.loads(Path("s.json").read_text()).items() >= {"flagged": 0, "threshold": None}.items()
    assert "run's own files" in cli("score", f"run={run}", "data=a.csv", f"summary={run}/detector.json", fails=True)
    assert "end in .json" in cli("score", "data=a.csv", "summary=a.csv", fails=True)


def test_a_reader_that_closes_the_output_does_not_cost_the_fit(cli, monkeypatch):
    def closed(*_):
        raise BrokenPipeError

    monkeypatch.setattr("tqdm.tqdm.write", closed)
    cli("train", "out=run")
    assert tadl.load("run").predict(ODD).any()
