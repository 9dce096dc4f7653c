"""The docs' commands and examples, the long ones at a tiny size."""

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

from tadl.experiments.jobs import Runner

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "bash")], ids=lambda page: page.name)
def test_commands_run(page, cli, data_dir, monkeypatch):
    mail = pd.DataFrame({"body": TICKETS + ODD, "kind": ["ham"] * len(TICKETS) + ["spam"] * len(ODD)})
    files = {"tickets": mail[:190], "new": mail[200:250], "today": mail[200:250], "mail": mail, "labelled": mail[200:]}
    for name, rows in files.items():
        rows.to_csv(f"{name}.csv", index=False)
    mail[:190].to_excel("last-month.xlsx", index=False)
    Path("known-bad.txt").write_text("\n".join(ODD[-5:]), encoding="utf-8")
    run = Runner.run
    monkeypatch.setattr(Runner, "run", lambda self, jobs: run(self, jobs[:2]))
    monkeypatch.setenv("RAY_worker_niceness", "0")
    for line in "".join(blocks(page, "bash")).splitlines():
        line = re.sub(r"^python (\w+)\.py", r"tadl \1", line)
        if line.startswith("tadl "):
            smaller = line if "benchmark" in line else line.replace("encoder=xlmr", "encoder=minilm")
            arguments = shlex.split(smaller, comments=True)[1:]
            assert cli(*arguments, *["trainer.max_steps=3"] * (arguments[0] in ("train", "sweep", "benchmark")))


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"normal_texts": TICKETS[:190], "texts": [TICKETS[200], ODD[0]], "known_bad": ODD[-3:]}
    exec("".join(blocks(page, "python")), names)
    assert names["detector"].predict(names["texts"]).tolist() == [0, 1]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_guide_adds_a_method_and_a_data_set(tmp_path):
    for folder in ("tadl", "configs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    guide = ROOT / "docs/extending.md"
    paths = re.findall(r"`((?:tadl|configs)/\w+/(?:centroid|tickets)\.\w+)`", guide.read_text(encoding="utf-8"))
    for path, text in zip(paths, blocks(guide, "py") + blocks(guide, "yaml"), strict=True):
        (tmp_path / path).write_text(text)
    (tmp_path / "sets/tickets").mkdir(parents=True)
    labels = ["billing", "delivery"] * (len(TICKETS) // 2) + ["spam"] * len(ODD)
    pd.DataFrame({"text": TICKETS + ODD, "label": labels}).to_parquet(tmp_path / "sets/tickets/all.parquet")
    script = (
        "import tadl; from tadl.cli import main\n"
        "assert main(['train', 'model=centroid', 'model.norm=1', 'data=tickets', 'out=run']) == 0\n"
        "assert isinstance(tadl.load('run').pipeline_.model_, tadl.Centroid)"
    )
    subprocess.check_call([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | {"TADL_DATA_DIR": "sets"})
    assert pd.read_json(tmp_path / "run/metrics.json", typ="series").auroc > 0.8
