"""Every record and cell of a table comes out, or the file is refused by name."""

import json
import random
from datetime import date, datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest
from conftest import TICKETS, read_csv, write_csv
from python_calamine import CalamineWorkbook

import tadl
from tadl.data import formats
from tadl.data.layout import as_text, distinct_names
from tadl.data.reader import open_table
from tadl.data.writer import SUFFIXES, write_rows
from tadl.settings.config import data_config

AWKWARD = ["comment", "text", "Cancel order", "Thanks", "NA", '"my card is late', 'a screen of 27"', "a, b; c | d"]
AWKWARD += ["Zoë's café", "Order_x0020_Date", "<r>bold</r>", "007", ""]


def read(path, **settings):
    table = open_table(data_config(str(path)) | settings)
    return table.columns, [[*map(as_text, row)] for row in table.rows()]


def random_table(draw, folder):
    """Writes a table in some layout. Returns its path, the settings given with it, and its records."""
    columns = {
        "id": lambda at: str(at + 1),
        "type": lambda at: draw.choice(["bug", "comment", "text", "review"]),
        "Notes": lambda at: draw.choice(["", "", "called back", "1234567890123456789"]),
        "Notes ": lambda at: draw.choice(["", "urgent"]),
    }
    chosen = draw.sample(sorted(columns), draw.randint(0, 4))
    name, at = draw.choice(["text", "Message", "feedback", "Kundentext"]), draw.randint(0, len(chosen))
    header = [each.strip() for each in [*chosen[:at], name, *chosen[at:]]]
    kind = draw.choice(["csv", "csv", "tsv", "bare tsv", "xlsx", "jsonl", "parquet"])
    texts = AWKWARD + TICKETS[:30] + ["two\nlines, one cell"] * 2 * (kind != "bare tsv")
    records = []
    for number in range(draw.choice([3, 8, 40])):
        cells = [columns[each](number) for each in chosen]
        records.append([*cells[:at], draw.choice(texts), *cells[at:]])
    records.append([*records[-1][:at], TICKETS[40], *records[-1][at + 1 :]])
    path = folder / f"table.{kind.split()[-1]}"
    if kind in ("jsonl", "parquet"):
        frame = pd.DataFrame(records, columns=distinct_names(header))
        frame.to_parquet(path) if kind == "parquet" else frame.to_json(path, orient="records", lines=True)
        return path, {"text_column": name}, records

    records = [record for record in records if any(record)]  # a blank row is no record
    # A file that starts like this is, byte for byte, one with a header.
    seems_headed = (
        ["text"] in records[1:2] or {"text", "comment"} & set(records[0]) and not set(TICKETS) & set(records[0])
    )
    has_header = draw.random() < 0.75 or bool(seems_headed)
    rows = [header, *records] if has_header else [*records]
    if has_header and draw.random() < 0.3:
        rows.insert(0, draw.choice([["Ticket export"], ["Exported", "2031-03-01"][: len(header)]]))
        settings = draw.choice([{}, {"text_column": name}, {"header": 2}])
    else:
        settings = draw.choice([{}, {"header": has_header}, {"text_column": name} if has_header else {}])
    for _ in range(draw.randint(0, 2)):
        rows.insert(draw.randint(0, len(rows)), [])
    if kind == "xlsx":
        write_rows(path, rows[0], rows[1:])
    elif kind == "bare tsv":
        path.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
    else:
        separator = "\t" if kind == "tsv" else draw.choice(",;|")
        write_csv(path, rows, draw.choice(["utf-8", "utf-8-sig", "utf-16"]), delimiter=separator)
    return path, settings, records


def without_trailing_blanks(rows):
    return ["\0".join(row).rstrip("\0") for row in rows]


def test_every_record_and_cell_comes_out_or_is_refused_by_name(tmp_path):
    outcomes = []
    for seed in range(500):
        draw = random.Random(seed)
        path, settings, records = random_table(draw, tmp_path)
        try:
            columns, rows = read(path, **settings)
        except tadl.TadlError as error:
            assert path.name in str(error) and "data." in str(error), (seed, error)
            outcomes.append("refused")
            continue
        assert without_trailing_blanks(rows) == without_trailing_blanks(records), (seed, settings, path.read_bytes())
        out = tmp_path / f"out{draw.choice(SUFFIXES)}"
        write_rows(out, [*columns, "said"], ([*row, "some words here"] for row in rows))
        assert [row[:-1] for row in read(out, text_column="said")[1]] == rows, (seed, out)
        outcomes.append("read")
    assert outcomes.count("read") > 0.75 * len(outcomes)


@pytest.mark.parametrize("header", [None, True])
def test_a_value_that_is_also_a_name_is_no_header(header, tmp_path):
    rows = [["id", "type", "words"], *([str(at), kind, TICKETS[at]] for at, kind in enumerate(["bug", "comment"] * 3))]
    assert read(write_csv(tmp_path / "a.csv", rows), header=header) == (rows[0], rows[1:])


def test_a_first_line_that_may_be_a_record_gets_a_question_and_the_answer_is_obeyed(tmp_path):
    rows = [["Refund please"], [TICKETS[0]], ["Refund please"], ["message"], [TICKETS[1]]]
    path = write_csv(tmp_path / "a.csv", rows)
    with pytest.raises(tadl.TadlError, match="header or a record: Refund please"):
        read(path)
    assert read(path, header=False)[1] == rows and read(path, header=True)[1] == rows[1:]


@pytest.mark.parametrize(
    "rows",
    [
        [["", "Wortlaut"], ["0", "my card is late"], ["1", "where is it"]],
        [["Wortlaut"], ["my card is late"], ["Hi, message"], ["close my account"]],
        [["Customer words", ""], ["my card is late", ""], ["message", ""]],
    ],
)
def test_a_stated_header_is_the_first_row(rows, tmp_path):
    (tmp_path / "a.csv").write_text("".join(",".join(row) + "\n" for row in rows))
    assert len(read(tmp_path / "a.csv", header=True)[1]) == len(rows) - 1


def test_one_bare_quote_does_not_split_a_quoted_cell(tmp_path):
    (tmp_path / "a.tsv").write_text('id\ttext\n1\ta screen of 5" wide\n2\t"two\nlines"\n')
    assert read(tmp_path / "a.tsv")[1] == [["1", 'a screen of 5" wide'], ["2", "two\nlines"]]


@pytest.mark.parametrize(("name", "separator"), [("a.tsv", "\t"), ("a.csv", ",")])
def test_stray_quotes_that_pair_up_swallow_no_record(name, separator, tmp_path):
    rows = [["a", '"it has not come'], ["b", "where is my parcel"], ["c", 'the screen of 27"'], ["d", "it is broken"]]
    (tmp_path / name).write_text("".join(separator.join(row) + "\n" for row in [["id", "text"], *rows]))
    with pytest.raises(tadl.TadlError, match="line 2 .* joins 3 lines"):
        read(tmp_path / name)
    assert read(tmp_path / name, quoted=False)[1] == rows and len(read(tmp_path / name, quoted=True)[1]) == 2


@pytest.mark.parametrize("suffix", [".jsonl", ".parquet", ".csv"])
def test_a_record_with_only_an_empty_text_keeps_its_place(suffix, cli, run):
    write_rows(Path(f"a{suffix}"), ["text"], [[TICKETS[0]], [None], [""], [TICKETS[1]]])
    assert "empty text, and no score: 2" in cli("score", f"run={run}", f"data=a{suffix}")
    assert [bool(row["score"]) for row in read_csv("a-scored.csv")] == [True, False, False, True]


def test_repeated_columns_keep_their_cells(cli, run):
    write_csv("a.csv", [["Label", "Label", "text", "Label.1", "score", "score"], ["a", "b", TICKETS[0], "c", "d", "e"]])
    for name, load in {"b.jsonl": lambda path: pd.read_json(path, lines=True), "b.parquet": pd.read_parquet}.items():
        cli("score", f"run={run}", "data=a.csv", f"out={name}")
        assert load(name).iloc[0, :6].tolist() == ["a", "b", TICKETS[0], "c", "d", "e"]


@pytest.mark.parametrize(
    ("name", "contents", "rows"),
    [
        ("a.jsonl", '{"note": "it is late", "tags": ["a"]}', [["it is late", '["a"]']]),
        ("a.jsonl", '{"text": "it is late", "tag": "a", "tag": "b"}', [["it is late", "a", "b"]]),
        ("a.json", '{"id": {"0": 1, "1": 2}, "text": {"1": "two", "0": "one"}}', [["1", "one"], ["2", "two"]]),
        ("a.txt", "Sorry, text, not call\nwhere is it\n", [["Sorry, text, not call"], ["where is it"]]),
    ],
)
def test_other_guesses_that_would_lose_cells(name, contents, rows, tmp_path):
    (tmp_path / name).write_text(contents)
    assert read(tmp_path / name)[1] == rows


def test_a_workbook_opens_with_the_cells_as_they_were(tmp_path):
    texts = ["bad \uffff char", "Order_x0020_Date", "a\r\nb \x07", " =1+1", "<r><t>x</t></r>", "{=1+1}"]
    others = [12, 0.25, True, date(2031, 3, 1), datetime(2031, 3, 1, 9, 30)]
    cells = [*texts, *others, 1234567890123456789, float("inf"), "cut \ud83d"]
    write_rows(path := tmp_path / "a.xlsx", ["text"], [[cell] for cell in cells])
    expected = [*texts, *others, "1234567890123456789", "inf", "cut ?"]
    ours = [row[0] for row in open_table(data_config(str(path))).rows()]
    assert ours[: len(texts)] == texts and "f" not in {row[0].data_type for row in openpyxl.load_workbook(path).active}
    assert [row[0] for row in CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()][2:] == expected[1:]


def test_half_an_emoji_stops_no_output(cli, run):
    Path("a.jsonl").write_text('{"text": "cut emoji \\ud83d", "id": 1234567890123456789, "x": NaN}\n')
    for suffix in SUFFIXES:
        cli("score", f"run={run}", "data=a.jsonl", f"out=b{suffix}")
        assert read(f"b{suffix}")[1][0][1] == "1234567890123456789"
    assert json.loads(Path("b.jsonl").read_text()).items() >= {"text": "cut emoji \ud83d", "x": None}.items()


@pytest.mark.parametrize("line", ["Zoë met José at the café", "我的订单还没有到", "где мой заказ"])
@pytest.mark.parametrize("place", [0, 30, 5000])
def test_one_cut_character_in_utf8_is_named_by_its_line(line, place, tmp_path):
    lines = [line.encode()] * 5001
    lines[place] = line.encode()[:-1]
    (tmp_path / "a.log").write_bytes(b"\n".join(lines) + b"\n")
    with pytest.raises(tadl.TadlError, match=f"Line {place + 1} of .*a.log has bytes that are not UTF-8"):
        read(tmp_path / "a.log")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("注文がまだ届きません", "cp932"), ("我的订单还没有到", "gbk"), ("\x1b[31mERROR\x1b[0m it is down", "ascii")],
)
def test_tiny_files_in_other_encodings(text, encoding, tmp_path):
    (tmp_path / "a.csv").write_text(f"text\n{text}\n", encoding)
    assert read(tmp_path / "a.csv")[1] == [[text]]


@pytest.mark.parametrize("nested", [False, True])
def test_a_parquet_file_that_unpacks_to_gigabytes_is_refused(nested, tmp_path):
    column = pyarrow.DictionaryArray.from_arrays(pyarrow.array([0] * 20_000), ["word " * 200_000])
    column = pyarrow.ListArray.from_arrays([0, 20_000], column) if nested else column
    pyarrow.parquet.write_table(pyarrow.table({"text": column}), tmp_path / "a.parquet", store_schema=False)
    with pytest.raises(tadl.TadlError, match="unpacks to over 1 GB"):
        read(tmp_path / "a.parquet")


def test_so_is_one_whose_texts_share_their_starts(tmp_path):
    options = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY", "compression": "zstd"}
    column = pyarrow.chunked_array([pyarrow.array(["word " * 200_000] * 40)] * 30)
    pyarrow.parquet.write_table(pyarrow.table({"text": column}), tmp_path / "a.parquet", **options)
    with pytest.raises(tadl.TadlError, match="unpacks to"):
        formats.parquet_schema(tmp_path / "a.parquet")
