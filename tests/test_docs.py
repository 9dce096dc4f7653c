"""The docs' commands and examples, the long ones at a tiny size."""

import gzip
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from conftest import ODD, ROOT, TICKETS

from tadl.experiments import plan
from tadl.experiments.jobs import Runner

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def files(page):
    """The blocks that have a file's path as their title."""
    return dict(re.findall(r'^```\w+ title="(.*?)"\n(.*?)^```', page.read_text(encoding="utf-8"), re.M | re.S))


GUIDE = files(ROOT / "docs/extending.md")


def is_planned(point):
    """The papers' suites have tens of thousands of jobs, and planning them all takes a minute."""
    return point.overrides.get("seed", 0) == 0 and point.overrides.get("encoder") not in ("e5", "llama", "qwen3")


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "bash")], ids=lambda page: page.name)
def test_commands_run(page, cli, data_dir, monkeypatch):
    mail = pd.DataFrame({"body": TICKETS + ODD, "kind": ["ham"] * len(TICKETS) + ["spam"] * len(ODD)})
    tables = {"tickets": mail[:190], "new": mail[200:250], "today": mail[200:250], "mail": mail, "labelled": mail[200:]}
    tables["queues"] = mail[:190].assign(queue=mail.body.str.contains("order"))
    for name, rows in tables.items():
        rows.to_csv(f"{name}.csv", index=False)
    verdicts = mail[200:250].assign(verdict=mail.kind.map({"ham": "normal", "spam": "anomaly"}))
    verdicts.to_csv("reviewed.csv", index=False)
    mail.assign(created=pd.date_range("2027-01-04", periods=len(mail), freq="h")).to_csv("quarter.csv", index=False)
    mail[:190].to_excel("last-month.xlsx", index=False)
    Path("app.log").write_text("".join(f"09:00:{at:02} job {at} is done\n" for at in range(60)))
    Path("last-week.log.gz").write_bytes(gzip.compress(Path("app.log").read_bytes()))
    Path("known-bad.txt").write_text("\n".join(ODD[-5:]), encoding="utf-8")
    for path, text in files(page).items():
        if "/" not in path:
            Path(path).write_text(text)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    run, points = Runner.run, plan.grid_points
    monkeypatch.setattr(Runner, "run", lambda self, jobs: run(self, jobs[:2]))
    monkeypatch.setattr(plan, "grid_points", lambda *grid: [*filter(is_planned, points(*grid))])
    monkeypatch.setenv("RAY_worker_niceness", "0")
    for line in "".join(blocks(page, "bash")).splitlines():
        line = re.sub(r"^python (\w+)\.py", r"tadl \1", line)
        if line.startswith("tadl "):
            smaller = line.replace("encoder=xlmr", "encoder=xlmr encoder.source=sentence-transformers/all-MiniLM-L6-v2")
            arguments = shlex.split(smaller, comments=True)[1:]
            assert cli(*arguments, *["trainer.max_steps=3"] * (arguments[0] in ("train", "sweep", "benchmark")))


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"normal_texts": TICKETS[:190], "texts": [TICKETS[200], ODD[0]], "known_bad": ODD[-3:]}
    names["queues"] = ["order" in text for text in TICKETS[:190]]
    exec("".join(blocks(page, "python")), names)
    assert names["detector"].predict(names["texts"]).tolist() == [0, 1]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_guides_model_with_gradients_learns(cli, monkeypatch):
    Path("learner.py").write_text(GUIDE["masked.py"])
    monkeypatch.setattr(sys, "path", sys.path.copy())
    cli("train", "model=learner.Masked", "out=run")
    losses, trained = pd.read_csv("run/logs/masked/metrics.csv")["masked/loss"], Path("run/metrics.json").read_text()
    assert losses.iloc[-1] < losses.iloc[0] / 2 and json.loads(trained)["auroc"] > 0.8
    cli("evaluate", "run=run", "module=learner")
    assert Path("run/metrics.json").read_text() == trained


@pytest.fixture
def checkout(tmp_path):
    """Runs Python in a copy of the repository."""
    for folder in ("tadl", "configs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    environment = os.environ | {"TADL_DATA_DIR": "sets"}
    return lambda script: subprocess.check_call([sys.executable, "-c", script], cwd=tmp_path, env=environment)


def test_the_guide_adds_a_method_and_a_data_set(checkout, tmp_path):
    (tmp_path / "tadl/models/centroid.py").write_text(GUIDE["mymethods.py"])
    for path in ("configs/model/centroid.yaml", "configs/data/tickets.yaml"):
        (tmp_path / path).write_text(GUIDE[path])
    (tmp_path / "sets/tickets").mkdir(parents=True)
    labels = ["billing", "delivery"] * (len(TICKETS) // 2) + ["spam"] * len(ODD)
    pd.DataFrame({"text": TICKETS + ODD, "label": labels}).to_parquet(tmp_path / "sets/tickets/all.parquet")
    checkout(
        "import tadl; from tadl.cli import main\n"
        "assert main(['train', 'model=centroid', 'model.norm=1', 'data=tickets', 'out=run']) == 0\n"
        "assert isinstance(tadl.load('run').pipeline_.model_, tadl.Centroid)"
    )
    assert pd.read_json(tmp_path / "run/metrics.json", typ="series").auroc > 0.8


def test_a_view_takes_one_new_file_and_one_line_of_yaml(checkout, tmp_path, run):
    view, preset = "tadl/models/fusion/views/digits.py", "configs/model/fusion.yaml"
    assert GUIDE[preset].count("\n") == 1
    (tmp_path / view).write_text(GUIDE[view])
    (tmp_path / preset).write_text((ROOT / preset).read_text() + GUIDE[preset])
    texts = [TICKETS[200], f"{TICKETS[200]} 12 34 56 78 90 12"]
    checkout(f"import tadl; tadl.Detector().fit({TICKETS[:190]}).save('run')")
    checkout(
        f"import tadl; texts, detector, earlier = {texts}, tadl.load('run'), tadl.load({str(run)!r})\n"
        "for each in (detector, detector.adapt(texts)):\n"
        "    assert each.assess(texts).reason.tolist() == ['', 'unusual digits']\n"
        "why, without = detector.explain(texts)[1], earlier.decision_function(texts)[1]\n"
        "assert abs(why.score - without - 0.5 * why.views['digits']) < 1e-6"
    )
