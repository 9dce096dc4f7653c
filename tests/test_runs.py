"""No file is lost, and no text is left where it should not be."""

import os
import shutil
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from conftest import ODD, ROOT, TICKETS, clusters, read_csv, write_csv
from safetensors.numpy import load_file

import tadl
from tadl.storage import runs, tree

LABELLED = [["text", "kind"], *([text, "ham"] for text in TICKETS[:120]), *([text, "spam"] for text in ODD)]
LABELS = ["data.label_column=kind", "normal_class=ham"]


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file()}


def test_saving_over_a_run_drops_only_the_records_of_another_detector(run, tmp_path):
    folder = shutil.copytree(run, tmp_path / "run")
    (folder / "evaluations/mail").mkdir(parents=True)
    own, stale = folder / "evaluations/mail/notes.txt", folder / "evaluations/mail/metrics.json"
    own.touch(), stale.touch()
    write_csv(folder / "evaluations/mail/test_scores.csv", [["label", "score"]])
    (folder / "metrics.json").write_text("the user's own")
    tadl.load(folder).save(folder)
    assert own.exists() and stale.exists() and (folder / "config.yaml").exists()
    tadl.Detector().fit(TICKETS[:50]).save(folder)
    assert own.exists() and not stale.exists() and not (folder / "config.yaml").exists()
    assert (folder / "metrics.json").exists()


def test_text_is_saved_with_a_notice_or_left_out(tmp_path, capsys):
    for keep_text in (True, False):
        tadl.Detector(keep_text=keep_text).fit(TICKETS).save(tmp_path)
        assert ("holds the training text" in capsys.readouterr().out) == keep_text
        assert any(TICKETS[3].encode() in path.read_bytes() for path in tmp_path.iterdir()) == keep_text
        assert bool(tadl.load(tmp_path).explain(ODD[:1])[0].nearest) == keep_text


def test_saving_loses_nothing(run, tmp_path, monkeypatch):
    detector, notes = tadl.load(run), tmp_path / "run/notes.txt"
    detector.save(notes.parent)
    notes.write_text("mine")
    with pytest.raises(tadl.TadlError, match="not a tadl run"):
        detector.save(tmp_path)
    detector.save(notes.parent)

    def full_disk(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(tree, "save_file", full_disk)
    with pytest.raises(tadl.TadlError, match="No space left"):
        detector.save(notes.parent)
    assert notes.read_text() == "mine" and list(tmp_path.iterdir()) == [notes.parent]
    assert tadl.load(notes.parent).threshold == detector.threshold


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("arrays.safetensors", lambda data: data[:-9] + b"123456789", "damaged"),
        ("detector.json", lambda data: data[:500], "damaged"),
        ("detector.json", lambda data: data.replace(b'"format": 2', b'"format": 99'), "newer tadl"),
        ("detector.json", lambda data: data.replace(b'"Fusion"', b'"os.system"'), "damaged"),
    ],
)
def test_a_damaged_or_newer_run_gives_one_message(run, tmp_path, file, damage, message):
    tadl.load(run).save(tmp_path)
    (tmp_path / file).write_bytes(damage((tmp_path / file).read_bytes()))
    with pytest.raises(tadl.TadlError, match=message):
        tadl.load(tmp_path)


class Killed(BaseException):
    pass


def test_a_kill_at_any_step_of_replacing_leaves_one_whole_run_and_the_users_files(run, tmp_path, monkeypatch):
    old, new = tadl.load(run), tadl.Detector().fit(TICKETS[:50])
    outcomes = []
    for steps in count():
        folder = shutil.copytree(run, tmp_path / str(steps))
        (folder / "notes.txt").write_text("mine")
        remaining = iter(range(steps))

        def dying(step, remaining=remaining):
            def call(*arguments, **options):
                if next(remaining, None) is None:  # and so is every later step, such as those that would tidy up
                    raise Killed
                return step(*arguments, **options)

            return call

        with monkeypatch.context() as patch:
            for name in ("rename", "replace", "rmdir", "unlink"):
                patch.setattr(Path, name, dying(getattr(Path, name)))
            patch.setattr(shutil, "rmtree", dying(shutil.rmtree))
            patch.setattr(runs, "locked", lambda folder: open(os.devnull))  # noqa: PTH123, SIM115
            try:
                new.save(folder)
                break
            except Killed:
                pass
        is_new = {old.threshold: False, new.threshold: True}[tadl.load(folder).threshold]
        assert runs.locate(folder, "config.yaml").exists() != is_new and (folder / "notes.txt").read_text() == "mine"
        outcomes.append(is_new)
        new.save(folder)
        assert files_in(folder) == {"detector.json", "arrays.safetensors", "notes.txt"}
    assert outcomes == sorted(outcomes) and set(outcomes) == {False, True}


def test_a_run_can_be_loaded_at_every_moment_of_being_replaced(tmp_path):
    def save_all(detectors):
        for detector in detectors:
            detector.save(tmp_path)

    detectors = [tadl.Detector("gmm", "none").fit(clusters(100, seed)[0]) for seed in range(2)]
    detectors[0].save(tmp_path)
    seen = set()
    with ThreadPoolExecutor(1) as pool:
        for turns in (detectors, detectors[::-1]):  # a slow reader may see only the last one that is saved
            saving, is_saved = pool.submit(save_all, turns * 50), False
            while not is_saved:
                is_saved = saving.done()
                seen.add(tadl.load(tmp_path).threshold)
            saving.result()
    assert seen == {each.threshold for each in detectors}


def test_a_run_without_its_arrays_can_be_trained_again(cli, run):
    (shutil.copytree(run, Path("run")) / "arrays.safetensors").unlink()
    assert "fit again" in cli("evaluate", "run=run", fails=True)
    cli("train", "out=run")


@pytest.mark.parametrize("own", ["", "logs/mine.txt", "checkpoints/mine.ckpt"])
def test_the_users_own_partial_folder_is_left_alone(own, cli):
    (Path("run.partial") / own).parent.mkdir(parents=True, exist_ok=True)
    Path("run.partial", own).touch() if own else Path("run.partial").mkdir()
    cli("train", "model=ae", "encoder=tfidf", "out=run")
    assert sorted(os.listdir()) == ["run", "run.partial"] and files_in("run.partial") == {own} - {""}  # noqa: PTH208


def test_a_second_training_into_one_folder_is_refused(cli, tmp_path):
    arguments = ["model=ae", "encoder=ppmi", "model.epochs=100000", "out=run"]
    with subprocess.Popen([sys.executable, ROOT / "train.py", *arguments]) as first:
        try:
            while first.poll() is None and not (checkpoints := list(tmp_path.glob("run.partial/checkpoints/*.ckpt"))):
                time.sleep(0.05)
            assert "Another tadl command is writing" in cli("train", "out=run", fails=True)
            assert checkpoints[0].exists()
        finally:
            first.kill()
    cli("train", "out=run")


@pytest.mark.parametrize("names", [("app.log.1", "app.log.2"), ("jan/t.txt", "feb/t.txt"), ("t.txt", "t.log")])
def test_a_default_name_replaces_only_the_same_inputs_result(names, cli, run):
    def score(name, text):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
        return cli("score", f"run={run}", f"data={name}").split("Wrote ")[-1].strip()

    first, second, again = score(names[0], TICKETS[0]), score(names[1], TICKETS[1]), score(names[0], TICKETS[2])
    assert first == again == f"{Path(names[0]).stem}-scored.csv"
    assert [read_csv(path)[0]["text"] for path in (first, second)] == [TICKETS[2], TICKETS[1]]
    Path(first).write_text("edited by hand")
    assert score(names[0], TICKETS[2]) not in (first, second) and Path(first).read_text() == "edited by hand"


def test_evaluations_of_files_with_one_name_are_both_kept(cli, run):
    shutil.copytree(run, "run")
    for month, rows in {"jan": LABELLED, "feb": [LABELLED[0], *LABELLED[-50:]]}.items():
        Path(month).mkdir()
        write_csv(f"{month}/t.csv", rows)
    for month in ("jan", "feb", "jan"):
        cli("evaluate", "run=run", f"data={month}/t.csv", *LABELS)
    assert sorted(len(read_csv(path)) for path in Path().glob("run/evaluations/*/test_scores.csv")) == [50, 150]


def test_no_output_replaces_an_input(cli):
    for name in ("train.csv", "test_scores.csv", "known.csv"):
        write_csv(name, LABELLED if name != "known.csv" else [LABELLED[0], LABELLED[-1]])
    cli("train", "data=train.csv", "anomalies=known.csv", "out=run")
    os.link("train.csv", "alias.csv")
    before = {name: Path(name).read_bytes() for name in files_in(".")}
    for arguments in [
        *(f"score run=run data=test_scores.csv out={name}" for name in ("train.csv", "alias.csv", "known.csv")),
        "score run=run data=train.csv out=run/suspects.csv",
        "evaluate run=run data=test_scores.csv out=. " + " ".join(LABELS),
        "train data=run/suspects.csv out=run",
    ]:
        assert "Choose another out=" in cli(*arguments.split(), fails=True)
    assert {name: Path(name).read_bytes() for name in files_in(".")} == before


def holds_text(folder):
    return any(text[:30].encode() in Path(folder, name).read_bytes() for name in files_in(folder) for text in TICKETS)


@pytest.mark.parametrize("how", ["train", "save", "unset"])
def test_no_text_stays_in_a_run_that_is_replaced_without_it(how, cli):
    write_csv("a.csv", LABELLED)
    cli("train", "data=a.csv", "out=run")
    cli("evaluate", "run=run", "data=a.csv", *LABELS)
    if how == "train":
        cli("train", "data=a.csv", "out=run", "keep_text=false")
        assert "keep_text: false" in Path("run/config.yaml").read_text()
    elif how == "save":
        tadl.Detector(keep_text=False).fit([row[0] for row in LABELLED[1:]]).save("run")
    else:
        detector = tadl.load("run")
        detector.keep_text = False
        detector.save("run")
    assert not holds_text("run") and Path("run/config.yaml").exists() == (how == "train")


def test_what_one_text_alone_holds_cannot_be_read_back(tmp_path):
    secret = "密码是青龙白虎 pin 4096-XQZJ"
    tadl.Detector(encoder="minilm", keep_text=False).fit([secret, *TICKETS]).save(tmp_path)
    keys = tadl.load(tmp_path).pipeline_.model_.views_["form"].counts_[0].keys_
    triples = ["".join(chr(key >> shift & 0x1FFFFF) for shift in (42, 21, 0)) for key in keys.tolist()]
    assert triples == sorted(triples) and "ord" in triples
    assert not {"密码是", "青龙白", "096", "XQZ"} & set(triples)


@pytest.mark.parametrize(("model", "encoder"), [("knn", "tfidf"), ("lsa", "counts")])
def test_a_bag_of_words_is_not_spelt_out(model, encoder, tmp_path):
    kept, private = (tadl.Detector(model, encoder, keep_text=keep).fit(TICKETS) for keep in (True, False))
    private.save(tmp_path)
    assert "parcel" not in (tmp_path / "detector.json").read_text()
    rows = [len(array) for array in load_file(tmp_path / "arrays.safetensors").values() if array.ndim == 2]
    assert (len(kept.reference_.passages) in rows) == (model == "knn")
    np.testing.assert_array_equal(tadl.load(tmp_path).decision_function(ODD), kept.decision_function(ODD))


def modes(*paths):
    return {stat.S_IMODE(Path(path).stat().st_mode) for path in paths}


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
def test_text_is_no_more_readable_than_its_source(mode, cli):
    umask = os.umask(0o022)
    try:
        for name in ("a.csv", "public.csv", "scored.xlsx"):
            write_csv(name, LABELLED)
        Path("a.csv").chmod(mode)
        cli("train", "out=run")
        cli("train", "data=a.csv", *LABELS, "out=run")
        cli("evaluate", "run=run", "data=a.csv", "out=tested")
        cli("score", "run=run", "data=a.csv", "out=scored.xlsx")
        cli("score", "run=run", "data=public.csv", "report=report.html")
        tadl.load("run").save("copy")
    finally:
        os.umask(umask)
    made = [*Path("run").iterdir(), *Path("copy").iterdir(), "tested/test_scores.csv", "scored.xlsx", "report.html"]
    assert modes(*made) == {mode} and modes("public-scored.csv") == {0o644}


def test_a_closed_folder_counts_as_its_files_mode(cli):
    Path("closed").mkdir(0o700)
    cli("train", f"data={write_csv('closed/a.csv', LABELLED)}", "out=run")
    assert modes(*Path("run").iterdir()) == {0o600}
