"""Files as people save them, in and out of `tadl score`."""

import io
import json
import sys
import zipfile
from itertools import product
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from conftest import ODD, TICKETS, read_csv, texts_of, write_csv
from hypothesis import given
from hypothesis import strategies as st

import tadl
from tadl.data import reader
from tadl.data.writer import defuse

TEXTS = [*TICKETS[:8], 'The café sent "crème brûlée"; I asked for tea, twice', "NA", "Two lines\nin one cell"]
ROWS = [["id", "Message", "tag"], *([f"{number:03}", text, "NA"] for number, text in enumerate(TEXTS))]


def write_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


LAYOUTS = {
    "clean": ROWS,
    "title": [["Ticket export, March"], [], *ROWS],
    "padded title": [["Tickets", "", ""], ["", "", ""], *ROWS],
    "two-cell title": [["Exported", "2026-03-01"], *ROWS],
    "groups above the header": [["Details", "", "Values"], *ROWS],
    "blank rows": [[], *ROWS[:4], [], ["", "", ""], *ROWS[4:], []],
    "unknown names": [["Export"], ["nr", "Kundentext", "art"], *ROWS[1:]],
    "no header": ROWS[1:],
    "repeated header": [*ROWS[:5], ROWS[0], *ROWS[5:]],
    "trailing separator": [[*row, ""] for row in ROWS],
    "one column": [["TEXT"], [], *([text] for text in TEXTS)],
    "one column, trailing separator": [["text", ""], *([text, ""] for text in TEXTS)],
    "one column, title": [["Ticket export"], ["text"], *([text] for text in TEXTS)],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("separator", [",", ";", "\t", "|", "xlsx"])
def test_layouts_and_separators(layout, separator, tmp_path):
    if separator == "xlsx":
        assert texts_of(write_workbook(tmp_path / "a.XLSX", tickets=LAYOUTS[layout])) == TEXTS
    else:
        assert texts_of(write_csv(tmp_path / "a.csv", LAYOUTS[layout], delimiter=separator)) == TEXTS


@pytest.mark.parametrize(
    ("encoding", "ending"),
    [*product(["utf-8-sig", "utf-16", "cp1252"], ["\n", "\r\n"]), ("utf-8", "\r"), ("mac-roman", "\r")],
)
def test_encodings_and_line_endings(encoding, ending, tmp_path):
    assert texts_of(write_csv(tmp_path / "a.csv", ROWS[:-1], encoding, lineterminator=ending)) == TEXTS[:-1]


def test_an_accent_deep_in_a_large_file(tmp_path):
    rows = [["text"], *[[TICKETS[0]]] * 20_000, ["The café is closed, naïvely"]]
    assert texts_of(write_csv(tmp_path / "a.csv", rows, "cp1252"))[-1] == rows[-1][0]


@pytest.mark.parametrize("name", ["a.txt", "a.log", "a.csv"])
def test_typed_lines_keep_their_commas_and_quotes(name, tmp_path):
    lines = ["Hello, is anyone there, please", '"Urgent" my screen is 5" wide', "one, two, three"]
    (tmp_path / name).write_text("text\n" * (name == "a.csv") + "\n\n".join(lines))
    assert texts_of(tmp_path / name) == lines


def test_a_nearly_empty_column_is_not_taken_for_the_text(tmp_path):
    rows = [["Issue", "Comment"], *([text, "Called the customer back" * (at < 2)] for at, text in enumerate(TICKETS))]
    with pytest.raises(tadl.TadlError, match="one of: Issue, Comment"):
        texts_of(write_csv(tmp_path / "a.csv", rows))


def test_other_formats(tmp_path, monkeypatch):
    frame = pd.DataFrame(ROWS[1:], columns=ROWS[0])
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    frame.to_json(tmp_path / "a.json", orient="records", indent=2)
    frame.to_json(tmp_path / "columns.json")
    (tmp_path / "api.json").write_text(json.dumps({"message": "ok", "tickets": frame.to_dict("records")}, indent=1))
    write_csv(tmp_path / "excel.txt", ROWS, "utf-16", delimiter="\t")
    (tmp_path / "folder").mkdir()
    for number, text in enumerate(TEXTS):
        (tmp_path / "folder" / f"{number:02}.txt").write_text(text, encoding="utf-8")
    (tmp_path / "folder/.DS_Store").write_bytes(b"\0\1")
    for path in tmp_path.iterdir():
        assert texts_of(path) == TEXTS, path
    for source in (tmp_path / "a.jsonl", write_csv(tmp_path / "a.csv", ROWS)):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(source.read_bytes())))
        reader._standard_input.cache_clear()
        assert texts_of("-") == TEXTS


@given(st.lists(st.text('ab ,;"\n\té|', min_size=1).map(str.strip).filter(bool), min_size=1, max_size=8))
def test_any_texts_survive_a_csv(tmp_path_factory, texts):
    path = write_csv(tmp_path_factory.mktemp("csv") / "a.csv", [["id", "text"], *enumerate(texts)])
    assert texts_of(path, encoding="utf-8") == texts


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("", "holds no records"),
        ("id,text\n", "holds no records"),
        ("question,answer\nwhere is my parcel,it is on its way\n", "one of: question, answer"),
        ("id,text\n1,hello, world\n", "Record 1 .* more cells"),
        ('id,text\n1,"never closed\n2,next\n', "line 2 .* stray quote"),
        ("My order is late\nThe lamp is broken\n", "header or a record"),
        ("text\n" + "a" * 2_000_001, "over 2,000,000 characters"),
    ],
    ids=range(7),
)
def test_an_ambiguous_or_bad_file_names_its_cause(contents, message, tmp_path):
    (tmp_path / "a.csv").write_text(contents)
    with pytest.raises(tadl.TadlError, match=message):
        texts_of(tmp_path / "a.csv")


def test_workbooks_that_are_ambiguous_damaged_or_bombs(tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", March=ROWS, April=ROWS[:3])
    assert texts_of(path, sheet="april") == TEXTS[:2]
    with pytest.raises(tadl.TadlError, match="data.sheet to one of: March, April"):
        texts_of(path)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("xl/padding.xml", bytes(101_000_000))
    with pytest.raises(tadl.TadlError, match="unpacks to"):
        texts_of(path)
    path.write_text("not a workbook")
    with pytest.raises(tadl.TadlError, match="Cannot read"):
        texts_of(path)


def test_rows_pass_through_in_order_and_flags_follow_from_the_printed_threshold(cli, run):
    rows = [*ROWS, [], ["098", " ", "empty"], ["099", ODD[0], "-5"]]
    printed = cli(
        "score", f"run={run}", f"data={write_csv('données (1).csv', rows, 'cp1252', delimiter=';')}", "out=out.csv"
    )
    scored, threshold = read_csv("out.csv"), float(printed.split("Threshold: ")[1].split()[0])
    assert [[*row.values()][:3] for row in scored] == [row for row in rows[1:] if row]
    assert [*scored.pop(-2).values()][3:] == [""] * 5 and "empty text, and no score: 1" in printed
    assert [float(row["score"]) for row in scored] == tadl.load(run).decision_function([*TEXTS, ODD[0]]).tolist()
    assert [row["anomaly"] for row in scored] == [str(int(float(row["score"]) > threshold)) for row in scored]
    assert scored[-1]["anomaly"] == "1"


def test_rates_change_at_scoring_time_and_a_shift_is_named(cli, run):
    detector, texts = tadl.load(run), TICKETS[190:] + ODD
    write_csv("new.csv", [["text"], *zip(texts)])
    for key in ("false_alarm_rate", "false_discovery_rate"):
        printed = cli("score", f"run={run}", "data=new.csv", f"{key}=0.1")
        assert [int(row["anomaly"]) for row in read_csv("new-scored.csv")] == detector.predict(
            texts, **{key: 0.1}
        ).tolist()
        assert "has shifted" in printed
    write_csv("calm.csv", [["text"], *zip(TICKETS[190:])])
    assert "has shifted" not in cli("score", f"run={run}", "data=calm.csv")
    cli("score", f"run={run}", "data=new.csv", "adapt=true")
    assert [float(row["p_value"]) for row in read_csv("new-scored.csv")] == detector.adapt(texts).p_values(
        texts
    ).tolist()


def test_without_a_run_the_file_is_ranked_against_itself(cli):
    write_csv("a.csv", [["text"], *zip(TICKETS + ODD[:6])])
    assert "against itself" in cli("score", "data=a.csv", "report=a.html")
    assert sum(row["anomaly"] == "1" for row in read_csv("a-scored.csv")[-6:]) >= 5


@pytest.mark.parametrize(
    ("cell", "safe"),
    [("=1+1", False), (" @SUM(A1)", False), ("-2+3", False), ("+cmd", False), ("-1.5", True), ("a=b", True)],
)
def test_only_would_be_formulas_are_escaped(cell, safe):
    assert defuse(cell) == (cell if safe else f"'{cell}")


def test_text_stays_text_in_every_output(cli, run):
    text = "=HYPERLINK(1) \x1b[2J\x07 win $$$ now"
    write_csv("a.csv", [["score", "text"], ["007", text]])
    for suffix in ("csv", "xlsx", "jsonl", "parquet"):
        assert "\x1b" not in cli("score", f"run={run}", "data=a.csv", f"out=b.{suffix}")
    assert read_csv("b.csv")[0].items() >= {"input_score": "007", "text": f"'{text}", "anomaly": "1"}.items()
    assert openpyxl.load_workbook("b.xlsx").active["B2"].data_type == "s" and texts_of("b.xlsx") == [text]
    assert json.loads(Path("b.jsonl").read_text())["text"] == pd.read_parquet("b.parquet").text[0] == text


def test_a_failure_leaves_the_input_and_the_old_output(cli, run, tmp_path):
    write_csv("a.csv", [["id", "text"], *[[1, "fine"]] * 2000, [2, "one", "too many"]])
    Path("out.csv").write_text("old")
    assert "is the input" in cli("score", f"run={run}", "data=a.csv", "out=./a.csv", fails=True)
    assert "Record 2001" in cli("score", f"run={run}", "data=a.csv", "out=out.csv", fails=True)
    assert Path("out.csv").read_text() == "old" and len(list(tmp_path.iterdir())) == 2


def test_vectors_come_in_files_too(cli):
    rows = np.random.default_rng(0).normal(size=(60, 4))
    np.save("normal.npy", rows)
    pd.DataFrame({"embedding": [*rows[:2], rows[0] + 20]}).to_parquet("new.parquet")
    cli("train", "data=normal.npy", "encoder=none", "out=run")
    cli("score", "run=run", "data=new.parquet", "report=report.html")
    assert [row["anomaly"] for row in read_csv("new-scored.csv")] == ["0", "0", "1"]


def test_ranking_flags_tied_copies_and_passes_over_a_heartbeat(cli):
    write_csv("a.csv", [["text"], *([text] for text in TICKETS[:100] + [ODD[0]] * 12 + ["Health check OK"] * 100)])
    cli("score", "data=a.csv")
    flagged = {row["text"] for row in read_csv("a-scored.csv") if row["anomaly"] == "1"}
    assert ODD[0] in flagged and "Health check OK" not in flagged
