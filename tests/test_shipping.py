"""A detector in a request path: what it imports and touches, and the bundle that moves."""

import copy
import json
import multiprocessing
import os
import pickle
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import threading
import venv
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
import wordfreq
from conftest import ODD, ROOT, TICKETS, read_csv, tiny_model, write_csv
from packaging.requirements import Requirement
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules

import tadl
from tadl.compute import parallel
from tadl.storage import hub
from tadl.text import language

TEXTS = TICKETS[190:210] + ODD[:10]
ON_CPU = {"trainer": {"accelerator": "cpu"}}


def test_training_and_scoring_by_default_import_no_torch(tmp_path):
    write_csv(tmp_path / "a.csv", [["text"], *([text] for text in TICKETS)])
    script = f"""
import sys, tadl, tadl.cli
assert tadl.cli.main(["train", "data=a.csv", "out=run", "trainer.accelerator=cpu"]) == 0
assert tadl.cli.main(["score", "run=run", "data=a.csv", "report=a.html"]) == 0
tadl.load("run").explain({TEXTS[:2]})
assert not {{"torch", "transformers", "lightning"}} & sys.modules.keys()
"""
    subprocess.check_call([sys.executable, "-c", script], cwd=tmp_path)


@pytest.mark.parametrize("options", [{}, {"encoder": "static"}, {"model": "knn", "transform": "zca"}], ids=str)
def test_a_saved_run_asks_no_hub_and_its_calls_open_no_file_or_thread(options, tmp_path, monkeypatch):
    tadl.Detector(**options).fit(TICKETS[:190]).save(tmp_path)
    hub._snapshot.cache_clear()
    touched = []
    monkeypatch.setattr(socket.socket, "connect", lambda *_: touched.append("network"))
    detector = tadl.load(tmp_path)
    detector.predict(TEXTS)
    monkeypatch.setattr(sqlite3, "connect", lambda *_, **__: touched.append("cache"))
    monkeypatch.setattr(Path, "open", lambda *_, **__: touched.append("file"))
    monkeypatch.setattr(threading.Thread, "start", lambda *_: touched.append("thread"))
    detector.assess(ODD[10:]), detector.explain(ODD[:1])
    assert not touched


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr(parallel, "cores", lambda: 2)


def test_threads_share_a_detector(two_cores):
    detector = tadl.Detector(**ON_CPU).fit(TICKETS[:190], anomalies=ODD[-3:], unlabelled=TICKETS[190:] + ODD[:5])
    calls = [TEXTS[at : at + 1 + at % 7] for at in range(len(TEXTS))] * 4
    expected, unused = [*map(detector.decision_function, calls)], pickle.loads(pickle.dumps(detector))
    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_array_equal(np.hstack([*pool.map(unused.decision_function, calls)]), np.hstack(expected))


def test_a_forked_worker_scores(bundle, two_cores):
    detector, context = tadl.load(bundle), multiprocessing.get_context("fork")
    expected = detector.decision_function(TEXTS)
    worker = context.Process(target=lambda: np.testing.assert_array_equal(detector.decision_function(TEXTS), expected))
    worker.daemon = True
    worker.start()
    worker.join(60)
    assert worker.exitcode == 0


def test_an_error_on_any_core_reaches_the_caller(two_cores):
    assert parallel.map_on_cores(str, range(100)) == [*map(str, range(100))]
    for bad in range(10):
        with pytest.raises(ZeroDivisionError):
            parallel.map_on_cores(lambda number, bad=bad: np.ones(10**5).sum().item() / (number - bad), range(10))


def test_word_frequencies_equal_wordfreqs():
    assert set(language._word_lists()) == set(wordfreq.available_languages("small"))
    assert all(language.frequencies(each) == wordfreq.get_frequency_dict(each, "small") for each in ("en", "hi"))


def bare_python(folder, packages):
    """An environment with only tadl, these packages and what they require."""
    venv.create(folder, symlinks=True)
    [site], pending, linked = folder.glob("lib/*/site-packages"), list(packages), set()
    while pending:
        if (distribution := metadata.distribution(Requirement(pending.pop().strip('"')).name)).name not in linked:
            linked.add(distribution.name)
            for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
                (site / top).is_symlink() or (site / top).symlink_to(distribution.locate_file(top))
            required = map(Requirement, distribution.requires or [])
            pending += [each.name for each in required if not each.marker or each.marker.evaluate({"extra": ""})]
    (site / "tadl.pth").write_text(str(ROOT))
    assert not {"torch", "transformers", "onnx", "scikit-learn"} & linked
    return folder / "bin/python"


def test_a_moved_bundle_scores_in_the_documented_bare_environment(bundle, run, tmp_path):
    scoring, serving = re.findall(r"^pip install (\w.*)", (ROOT / "docs/serving.md").read_text(), re.M)
    python, home = bare_python(tmp_path / "bare", scoring.split()), tmp_path / "home"
    home.mkdir()
    shutil.copytree(bundle, tmp_path / "moved")
    texts = [*TEXTS, " ".join(TICKETS), f"<p>{TEXTS[0]}</p>"]
    write_csv(tmp_path / "a.csv", [["id", "text"], *enumerate(texts)], delimiter=";")
    options = {"cwd": tmp_path, "env": {"HOME": str(home), "HF_HUB_OFFLINE": "1", "PATH": os.defpath}}
    script = f"import tadl; it = tadl.load('moved'); it.explain(['hi']); print(it.assess({texts}).score.tolist())"
    expected = tadl.load(run).decision_function(texts)
    np.testing.assert_allclose(
        json.loads(subprocess.check_output([python, "-c", script], **options)), expected, atol=0.02
    )

    python = bare_python(tmp_path / "more", [*scoring.split(), *serving.split()])
    subprocess.check_call([python, "-m", "tadl", "score", "run=moved", "data=a.csv", "false_alarm_rate=0.1"], **options)
    np.testing.assert_allclose(
        [float(row["score"]) for row in read_csv(tmp_path / "a-scored.csv")], expected, atol=0.02
    )
    subprocess.check_call([python, "-c", "import tadl.workflows.serving"], **options)
    refusal = subprocess.run([python, "-m", "tadl", "train", "model=ae"], capture_output=True, text=True, **options)
    assert refusal.returncode == 2 and "torch" in refusal.stderr and not [*home.iterdir()]


@pytest.mark.parametrize("kind", ["xlm-roberta", "electra", "dense"])
def test_a_bundle_outlives_its_local_encoder_and_is_saved_with_it(kind, tmp_path, cli):
    folder = tiny_model(tmp_path / "model", kind.replace("dense", "bert"))
    if kind == "dense":
        SentenceTransformer(
            modules=[modules.Transformer(folder), modules.Pooling(32, "cls"), modules.Dense(32, 8)]
        ).save(folder)
    detector = tadl.Detector("knn", folder, **ON_CPU).fit(TICKETS[:190])
    detector.save("run")
    cli("export", "run=run", "out=bundle", "keep_text=false")
    shutil.rmtree(folder)
    copy.deepcopy(tadl.load(Path("bundle").rename("moved"))).save("again")
    shutil.rmtree("moved")
    loaded, saved = tadl.load("again"), Path("again/detector.json").read_text()
    shutil.rmtree("again")
    np.testing.assert_array_equal(loaded.decision_function(TEXTS), detector.decision_function(TEXTS))
    assert TICKETS[0] not in saved


def test_a_bundle_holds_a_prompted_model(tmp_path, monkeypatch):
    detector = tadl.load(ROOT / "tests/saved/format1/prompt")
    detector.export(tmp_path)
    expected = detector.decision_function(TEXTS[:3])
    monkeypatch.setattr(hub, "_snapshot", None)
    np.testing.assert_array_equal(tadl.load(tmp_path).decision_function(TEXTS[:3]), expected)


def test_a_damaged_bundle_is_refused_and_a_new_run_removes_its_encoder(bundle, cli):
    [graph] = shutil.copytree(bundle, Path("run")).glob(f"*/{hub.GRAPH}")
    with graph.open("r+b") as file:
        file.seek(10**7)
        file.write(b"damage")
    assert "missing or damaged" in cli("export", "run=run", "out=other", fails=True) and not Path("other").exists()
    assert "the run itself" in cli("export", "run=run", "out=./run", fails=True)
    Path("run/encoder").mkdir()
    tadl.Detector("knn", "tfidf").fit(TICKETS).save("run")
    assert [*Path("run").glob("encoder*")] == [Path("run/encoder")]


def test_int8_of_format_1_runs_in_float32(tmp_path):
    run = shutil.copytree(ROOT / "tests/saved/format1/fusion", tmp_path / "run")
    tree = run / "detector.json"
    tree.write_text(tree.read_text().replace('"precision_": "float32"', '"precision_": "int8"'))
    assert '"int8"' in tree.read_text() and tadl.load(run).pipeline_.encoder_.precision_ == "float32"
