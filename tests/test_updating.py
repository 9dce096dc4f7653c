"""`Detector.update` and `tadl update`."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ODD, TICKETS, clusters, read_csv, word_salad, write_csv
from sklearn.metrics import roc_auc_score

import tadl
from tadl.encoders.transformer import Transformer

LOG = [f"09:{at // 60:02}:{at % 60:02} job {at} is done" for at in range(200)] + ["09:05:00 disk 3 is slow"] * 2


@pytest.fixture(scope="module")
def detector(run):
    return tadl.load(run)


@pytest.fixture
def own_run(cli, run):
    return Path(shutil.copytree(run, "run"))


def hidden_kind(count, seed):
    """Normal rows, and rows that differ from them in one direction by less than a one-class score can see."""
    normal, odd = clusters(count, seed, width=32)[0], clusters(count // 10, seed + 100, width=32)[0]
    odd[:, 0] += 4
    return normal, odd


@pytest.mark.parametrize("options", [{}, {"model": "knn"}, {"model": "lof"}], ids=str)
def test_rounds_of_verdicts_cut_the_error_and_keep_the_rate(options):
    (train, _), (normal, odd), (later, later_odd) = (hidden_kind(count, count) for count in (1500, 500, 3000))
    detector, batch = tadl.Detector(encoder="none", **options).fit(train), np.vstack([normal, odd])
    unread, test = np.arange(len(batch)), np.vstack([later, later_odd])

    def error():
        return 1 - roc_auc_score(np.arange(len(test)) >= len(later), detector.decision_function(test))

    before = error()
    for _ in range(5):
        rows, unread = np.split(unread[np.argsort(-detector.decision_function(batch[unread]))], [10])
        detector = detector.update(normal=batch[rows[rows < len(normal)]], anomalies=batch[rows[rows >= len(normal)]])
        assert detector.predict(later).mean() < 0.07
    assert error() < before * 2 / 3
    assert options or detector.predict(later).mean() > 0.03


def test_an_adapted_detector_keeps_its_rate_whichever_step_comes_first():
    (train, known), (normal, odd), (later, later_odd) = (hidden_kind(count, count) for count in (1500, 500, 3000))
    detector, batch = tadl.Detector(encoder="none").fit(train), np.vstack([normal, odd])
    first, second = (
        detector.adapt(batch).update(anomalies=known[:20]),
        detector.update(anomalies=known[:20]).adapt(batch),
    )
    np.testing.assert_array_equal(first.p_values(later), second.p_values(later))
    assert first.predict(later).mean() < 0.075 and first.predict(later_odd).mean() > detector.predict(later_odd).mean()


def test_clearing_some_texts_of_a_new_kind_clears_the_rest_and_sets_no_threshold():
    (train, others), random = clusters(1000), np.random.default_rng(0)
    new_kind = (3 * random.normal(size=16) + random.normal(size=(200, 16))).astype(np.float32)
    detector = tadl.Detector(encoder="none").fit(train)
    better = detector.update(normal=new_kind[:15])
    assert detector.predict(new_kind[15:]).mean() > 0.9 > 0.2 > better.predict(new_kind[15:]).mean()
    assert better.threshold == pytest.approx(detector.threshold, abs=0.1)
    assert better.predict(others).mean() > 0.9 * detector.predict(others).mean()


@pytest.mark.parametrize("model", ["fusion", "lof"])
def test_marking_a_few_ordinary_texts_does_not_hide_the_outliers(model):
    detector = tadl.Detector(model).fit(TICKETS[:190])
    for start in range(190, 230, 10):
        for count in (2, 5):
            better = detector.update(anomalies=TICKETS[start : start + count])
            assert better.predict(ODD).sum() >= 0.75 * detector.predict(ODD).sum()


def test_a_later_verdict_replaces_an_earlier_one_and_the_others_stay(detector, tmp_path):
    ticket, odd, unchanged = TICKETS[200], ODD[0], detector.decision_function(ODD)
    first = detector.update(normal=[odd, ODD[1]], anomalies=pd.Series([ticket]))
    first.save(tmp_path)
    second = tadl.load(tmp_path).update(anomalies=iter([f" {odd.upper()}"]))
    assert first.predict([odd, ODD[1], ticket]).tolist() == [0, 0, 1]
    assert second.predict([odd, ODD[1], ticket], false_alarm_rate=0.01).tolist() == [1, 0, 1]
    np.testing.assert_array_equal(second.undo().p_values(ODD), first.p_values(ODD))
    np.testing.assert_array_equal(second.undo().undo().decision_function(ODD), unchanged)
    np.testing.assert_array_equal(detector.decision_function(ODD), unchanged)


def test_a_verdict_overrules_what_the_fit_was_told():
    detector = tadl.Detector().fit(TICKETS[:100] + ["Thanks, bye"] * 20, anomalies=ODD[:3])
    better = detector.update(normal=ODD[:1], anomalies=["Thanks, bye"])
    assert better.predict([*ODD[:3], "Thanks, bye"]).tolist() == [0, 1, 1, 1]


def test_only_new_texts_are_encoded(detector, monkeypatch):
    first, read, ids = detector.update(anomalies=ODD[:3]), [], Transformer._ids
    monkeypatch.setattr(Transformer, "_ids", lambda self, texts: read.extend(texts) or ids(self, texts))
    first.update(normal=TICKETS[200:202], anomalies=ODD[:4])
    assert len(read) == 3


def test_bad_verdicts_are_refused(detector):
    for arguments, cause in [
        ({}, "Give the reviewed texts"),
        ({"normal": ODD[:2], "anomalies": [ODD[1].upper()]}, r"normal\[1\] and anomalies\[0\]"),
        ({"normal": ODD[0]}, "sequence of texts"),
        ({"anomalies": [ODD[0], " "]}, "position 1 is blank"),
    ]:
        with pytest.raises(tadl.TadlError, match=cause):
            detector.update(**arguments)
    with pytest.raises(tadl.TadlError, match="no update to undo"):
        detector.update(normal=[], anomalies=[]).undo()
    with pytest.raises(tadl.TadlError, match="calibration=0"):
        tadl.Detector(calibration=0).fit(TICKETS[:30]).update(normal=ODD)


@pytest.mark.parametrize("from_the_start", [True, False])
def test_a_detector_without_text_learns_and_keeps_none(from_the_start, tmp_path):
    salad, secrets = word_salad(100, seed=0), [f"zanzibar {text}" for text in word_salad(20, seed=1)]
    detector = tadl.Detector(keep_text=not from_the_start).fit(salad)
    detector.update(anomalies=secrets[:10]).set_params(keep_text=False).save(tmp_path)
    better = tadl.load(tmp_path).update(normal=["quagmire"])
    assert better.predict(secrets[10:]).mean() > max(0.7, detector.predict(secrets[10:]).mean())
    better.save(tmp_path)
    for contents in (pickle.dumps(better), *(path.read_bytes() for path in tmp_path.iterdir())):
        assert b"zanzibar" not in contents and b"quagmire" not in contents


def test_in_a_log_a_verdict_settles_a_template_but_spares_a_common_one():
    detector = tadl.Detector().fit(LOG)
    reviewed = ["10:00:00 cache 7 was warmed", "10:00:01 disk 3 is slow", "10:00:02 job 666 is done"]
    later = [
        "11:00:00 cache 9 was warmed",
        "11:00:01 disk 5 is slow",
        "11:00:02 job 666 is done",
        "11:00:03 job 7 is done",
    ]
    better = detector.update(normal=reviewed[:1], anomalies=reviewed[1:])
    assert better.predict(later).tolist() == [0, 1, 1, 0]
    assert detector.predict(later).tolist() == better.undo().predict(later).tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl"])
def test_the_command_reads_a_scored_file_that_a_person_has_marked(cli, own_run, suffix):
    texts = ["@shop you are all idiots", "- the volcano erupted", *ODD[:4], TICKETS[200]]
    write_csv("new.csv", [["id", "Body"], *enumerate(texts)])
    cli("score", "run=run", "data=new.csv", "out=scored.csv")
    table = pd.read_csv("scored.csv").assign(
        **{" Verdict": ["ANOMALY", " Normal.", "false alarm", "", "?", "normal?", 1]}
    )
    writers = {"csv": {"sep": ";"}, "xlsx": {}, "jsonl": {"orient": "records", "lines": True}}
    write = {"csv": table.to_csv, "xlsx": table.to_excel, "jsonl": table.to_json}[suffix]
    write(f"marked.{suffix}", index=False, **writers[suffix])

    records = {path: path.read_bytes() for path in own_run.glob("*.[yc]*")}
    assert "4 verdicts (2 normal, 2 anomalous)" in cli("update", "run=run", f"data=marked.{suffix}")
    expected = tadl.load("run").undo().update(normal=texts[1:3], anomalies=[texts[0], texts[-1]])
    np.testing.assert_array_equal(tadl.load("run").decision_function(texts), expected.decision_function(texts))
    assert "already" in cli("update", "run=run", f"data=marked.{suffix}")
    assert "no verdicts" in cli("update", "run=run", "undo=true")
    cli("score", "run=run", "data=new.csv", "out=again.csv")
    assert read_csv("again.csv") == read_csv("scored.csv")
    assert len(records) == 2 and records == {path: path.read_bytes() for path in records}


def test_the_command_refuses_what_it_cannot_be_sure_of_and_changes_nothing(cli, own_run):
    before = (own_run / "detector.json").read_bytes()
    for rows, cause in [
        ([["text", "note"], [ODD[0], "normal"]], "no column verdict"),
        ([["text", "verdict"], [ODD[0], ""]], "is empty"),
        ([["text", "verdict"], [ODD[0], "normal"], [ODD[1], "yes"]], "Record 2 of"),
        ([["text", "verdict"], [ODD[0], "-1"]], "verdict '-1'"),
        ([["text", "verdict"], [ODD[0], "normal"], ["", "normal"]], "no text"),
        ([["text", "verdict"], [ODD[0], "anomaly"], [ODD[1], ""], [ODD[0], "normal"]], "Records 1 and 3"),
    ]:
        assert cause in cli("update", "run=run", f"data={write_csv('a.csv', rows)}", fails=True)
    assert "no update to undo" in cli("update", "run=run", "undo=true", fails=True)
    assert "either" in cli("update", "run=run", "undo=true", "data=a.csv", fails=True)
    assert (own_run / "detector.json").read_bytes() == before


def test_an_update_to_another_folder_keeps_a_bundles_encoder_and_the_files_privacy(cli, bundle):
    Path(write_csv("a.csv", [["text", "verdict"], [ODD[0], "normal"]])).chmod(0o600)
    cli("update", f"run={bundle}", "data=a.csv", "out=better")
    assert [tadl.load(each).predict(ODD[:1]) for each in (bundle, "better")] == [1, 0]
    assert [*Path("better").glob("encoder-*")] and Path("better/config.yaml").exists()
    assert Path("better/detector.json").stat().st_mode & 0o077 == 0
