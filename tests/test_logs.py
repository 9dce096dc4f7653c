"""Logs: their templates, their files, groups of flags, and streams. The lines are model-written."""

import bz2
import gzip
import json
import random
import signal
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ODD, TICKETS, corpora, needs_corpora, read_csv, write_csv

import tadl
from tadl.data import traces
from tadl.grouping import names
from tadl.text.language import stop_words
from tadl.text.logs import templates_of_log
from tadl.text.templates import Templates

FAULTS = ["FATAL disk has no space left", "ERROR the certificate has expired", "INFO GET /cart gave 500 in 31 ms"]
STAMPS = {
    "iso": lambda at: at.isoformat(timespec="milliseconds") + "Z",
    "syslog": lambda at: f"{at:%b} {at.day:2} {at:%X} web-{at.month:x}f3 shop[{at.month}]:",
    "apache": lambda at: f"[{at:%a %b %d %X %Y}]",
    "access": lambda at: f"[{at:%d/%b/%Y:%X} +0100]",
    "twelve hours": lambda at: f"{at.month}/{at.day}/{at.year} {at:%I:%M:%S %p}",
    "epoch": lambda at: str(int(at.timestamp() * 1000)),
    "spring": lambda at: f"{at:%F %X},{at.second} {at.month} ---",
    "chinese": lambda at: f"{at.year}年{at.month}月{at.day}日 {at:%X}",
    "french": lambda at: f"{'lun. 4 mars' if at.month == 3 else 'dim. 28 novembre'} {at:%Y %X}",
    "colours": lambda at: f"\x1b[2m{at:%y%m%d %H%M%S}\x1b[0m",
}
JAVA = "java.lang.IllegalStateException: closed\n\tat a.B.run(B.java:2)\nCaused by: a.Oops: no\n\t... 3 more"
PYTHON = 'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n    go()\nKeyError: 3'


def messages(count, seed):
    draw = random.Random(seed)
    forms = [
        lambda: f"INFO GET /cart gave 200 in {draw.randrange(5, 900)} ms",
        lambda: f"INFO the session of {''.join(draw.choices('aeioudklmnrst', k=6))} was opened",
        lambda: f"DEBUG job {draw.getrandbits(32):08x}-{draw.getrandbits(16):04x} left the queue",
        lambda: f"INFO peer 10.{seed}.0.1 sent {draw.randrange(900)} {draw.choice(['KB', 'MB'])}",
        lambda: "DEBUG nothing to do",
    ]
    return [draw.choice(forms)() for _ in range(count)]


def stamped(lines, later=False, stamp=STAMPS["iso"]):
    start = datetime(2032, 11, 28, 15) if later else datetime(2031, 3, 4, 9)
    return [f"{stamp(start + timedelta(seconds=7 * at))} {line}" for at, line in enumerate(lines)]


def write_log(path, lines):
    Path(path).parent.mkdir(exist_ok=True)
    content = "".join(f"{line}\n" for line in lines).encode()
    Path(path).write_bytes({".gz": gzip.compress, ".bz2": bz2.compress}.get(Path(path).suffix, bytes)(content))
    return path


@pytest.fixture(scope="module")
def log_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("log") / "run"
    tadl.Detector().fit(stamped(messages(400, 0))).save(folder)
    return folder


@pytest.mark.parametrize("form", STAMPS)
def test_only_the_faults_are_flagged_whatever_the_time_looks_like(form):
    detector = tadl.Detector(encoder="static").fit(stamped(messages(400, 0), stamp=STAMPS[form]))
    table = detector.assess(stamped(messages(200, 1) + FAULTS, True, STAMPS[form]))
    assert table.reason.tolist() == [""] * 200 + ["a new template"] * 2 + ["a new value in a known template"]


@pytest.mark.parametrize(
    ("values", "like", "unlike"),
    [
        (["200"], "200", "500"),
        (["200", "200", "304"], "304", "404"),
        (["0"], "0", "7"),
        (["1", "2", "3", "4"], "5", "137"),
        ([str(number) for number in range(100, 400)], "12000", "12000000"),
        (["code ORA-00000"], "code ORA-00000", "code ORA-00600"),
        (["TCP_MISS/200"], "TCP_MISS/200", "TCP_MISS/503"),
        ([f"{number}ms" for number in range(99)], "400ms", "9000000ms"),
        (["started", "stopped"], "stopped", "crashed"),
        ([first + last for first in ("ann", "bo", "kit") for last in ("ley", "son", "ka", "x")], "zebra", "CRASH"),
        (["10.0.0.1"], "mail.example.org", "nobody"),
    ],
)
def test_a_place_takes_only_values_like_its_own(values, like, unlike):
    lines = [
        f"the sync of this folder gave {value}" for value in [like, unlike, *random.Random(0).choices(values, k=300)]
    ]
    templates = Templates().fit(lines[2:], with_names=True)
    assert templates.mask(lines[0]) == templates.mask(lines[2]) != templates.mask(lines[1])


def test_a_new_route_is_not_taken_for_a_name():
    routes = [f"/{first}{last}" for first in ("cart", "shop", "help", "user") for last in ("s", "ing", "/list")]
    lines = stamped(
        [
            f'"GET {route} HTTP/1.1" 200 served from the cache'
            for route in routes * 20 + [f"/p/{text.split()[-1].strip('.?')}" for text in TICKETS] + ["/.env"]
        ]
    )
    templates = Templates().fit(lines[:-1], with_names=True)
    assert templates.mask(lines[-1]) not in set(map(templates.mask, lines[:-1]))


def test_prose_is_no_log_even_with_times_and_copies():
    assert templates_of_log(stamped(messages(60, 0)), seed=0)
    for texts in (TICKETS, stamped(TICKETS), stamped(TICKETS * 6), TICKETS + ["ping 1 ok"] * 5000):
        assert templates_of_log(texts, seed=0) is None


@pytest.mark.parametrize("model", ["fusion", "knn", "gmm", "lof"])
def test_a_log_of_one_template(model):
    lines = stamped([f"INFO GET /cart gave 200 in {time} ms" for time in range(100, 200)])
    assert tadl.Detector(model, "static").fit(lines).predict(stamped(FAULTS) + lines[:2]).tolist() == [1, 1, 1, 0, 0]
    assert tadl.rank(lines + FAULTS[:1], model=model, encoder="static").anomaly.tolist() == [False] * 100 + [True]


@pytest.mark.parametrize("model", ["fusion", "gmm"])
def test_the_rate_holds_where_new_templates_are_common(model):
    rates = []
    for seed in range(12):
        lines = stamped(random.Random(seed).sample(messages(1000, seed) + TICKETS[:200], 1200))
        detector = tadl.Detector(model, "static", seed=seed).fit(lines[:600])
        assert detector.pipeline_.is_log
        rates.append(detector.predict(lines[600:]).mean())
    assert 0.025 < np.mean(rates) < 0.05 + 2.6 * np.std(rates, ddof=1) / np.sqrt(len(rates))


def test_a_burst_ranks_above_a_heartbeat():
    lines = messages(1000, 0)
    lines[::40], lines[500:500] = ["TRACE xq zzv ping"] * 25, [FAULTS[0]] * 25
    flags = tadl.rank(stamped(lines), encoder="static").anomaly
    assert {lines[row] for row in np.flatnonzero(flags)} == {FAULTS[0]}


def test_the_lines_of_a_start_up_do_not_raise_the_threshold():
    detector = tadl.Detector(encoder="static").fit(stamped(TICKETS[:50] + messages(400, 0)))
    assert detector.predict(stamped(TICKETS[50:80], later=True)).all()


def test_known_templates_are_not_encoded_and_new_ones_once(log_run, monkeypatch):
    detector, encoded = tadl.load(log_run), []
    encode = detector.pipeline_.encoder_.encode_with_middle
    monkeypatch.setattr(
        detector.pipeline_.encoder_, "encode_with_middle", lambda texts: encoded.extend(texts) or encode(texts)
    )
    detector.predict(stamped(messages(500, 1) + [f"ERROR shard {number} is gone" for number in range(50)], True))
    assert len(encoded) == 1


def test_a_new_value_is_what_explains_its_line(log_run):
    line = stamped(FAULTS[2:], stamp=STAMPS["colours"])[0]
    [found] = tadl.load(log_run).explain([line])
    assert found.words[0][0] == "500" and line[slice(*found.passage)].endswith(FAULTS[2])


def test_a_log_takes_categories_and_a_batch():
    lines = messages(300, 0)
    levels = [line.split()[0] for line in lines]
    detector = tadl.Detector().fit(stamped(lines), categories=levels, unlabelled=stamped(FAULTS))
    assert detector.assess(stamped(lines, later=True)).category.tolist() == levels
    assert detector.predict(stamped(FAULTS)).all() and not detector.labels_.any()


@needs_corpora
@pytest.mark.parametrize("system", ["bgl", "hadoop", "linux", "openstack"])
def test_a_real_log_split_by_time(system):
    rows = pd.read_parquet(f"{corpora}/loghub_{system}/all.parquet")
    train, later = rows[:1000].query("label == 'normal'"), rows[1000:]
    flags = tadl.Detector().fit(train.text).assess(later.text).anomaly
    is_known = later.template.isin(train.template)
    assert flags[is_known].mean() <= 0.03 and flags[~is_known].groupby(later.template).mean().mean() >= 0.75
    assert flags[later.label == "alert"].all()


@pytest.mark.parametrize(
    "records",
    [
        stamped(["INFO a", f"ERROR b\n{JAVA}", "INFO c"]),
        stamped([f"ERROR b\n{PYTHON}\nDuring handling of the above exception:\n{PYTHON}", "INFO c"]),
        stamped(["ERROR b\nTypeError: x\n    at go (/a/b.js:1:2)", "ERROR c\ngoroutine 1 [running]:\nmain.go()"]),
        [*stamped(["INFO a"]), "panic: nil\n[signal SIGSEGV]\ngoroutine 1 [running]:\nmain.go()", *stamped(["INFO b"])],
        ["03-04 09:00:00 E App: a.Oops\n03-04 09:00:00 E App: \tat a.B.c(B.java:1)", "03-04 09:00:01 I App: up"],
        ["INFO a", f"ERROR b\n{JAVA}", "INFO c"],
        ["starting", PYTHON, "done"],
        ["A ticket", "  an indented one", "  at last, at 10:30", "Error: my lamp is dark"],
    ],
)
def test_a_stack_trace_is_one_record(records):
    assert list(traces.records("\n".join(records).splitlines(keepends=True))) == records


def test_packed_logs_and_folders_give_their_lines(cli, log_run):
    lines = stamped(messages(60, 1) + [f"{FAULTS[0]}\n{JAVA}"], later=True)
    (
        write_log("logs/app.log", lines[:2]),
        write_log("logs/app.log.1.gz", lines[2:4]),
        write_log("logs/syslog", lines[4:]),
    )
    for path in (write_log("a.log.gz", lines), write_log("a.bz2", lines), "logs"):
        assert "Flagged 1 " in cli("score", f"run={log_run}", f"data={path}", "out=out.csv")
        assert [row["text"] for row in read_csv("out.csv")] == lines
    assert "Scored 3 texts" in cli("score", f"run={log_run}", "data=logs", "data.format=files")
    Path("logs/wtmp").write_bytes(b"\xff\x07" + bytes(99))
    assert "no text: wtmp" in cli("score", f"run={log_run}", "data=logs")


def test_a_file_that_expands_or_is_cut_is_refused(cli, log_run):
    Path("bomb.log.gz").write_bytes(gzip.compress(b"a\n" * 2**25))
    assert "times its size" in cli("score", f"run={log_run}", "data=bomb.log.gz", fails=True)
    Path("cut.log.gz").write_bytes(Path(write_log("a.gz", messages(500, 0))).read_bytes()[:-99])
    assert "Cannot read" in cli("score", f"run={log_run}", "data=cut.log.gz", fails=True)


def json_log(lines, pid):
    records = [{"time": 10**12 + at, "pid": pid, "host": f"node{'x' * pid}"} for at in range(len(lines))]
    return [
        json.dumps(each | {"level": 30, "msg": line, "res": {"status": 200}})
        for each, line in zip(records, lines, strict=True)
    ]


def test_a_json_log_is_judged_by_its_level_message_and_outcome(cli):
    cli("train", f"data={write_log('old.log', json_log(messages(300, 0), pid=1))}", "out=run", "encoder=static")
    lines = json_log(messages(50, 1), pid=2)
    odd = [lines[0].replace(": 200}", ": 503}"), lines[0].replace('"level": 30', '"level": 50'), "Segmentation fault"]
    for path in (write_log("new.log", lines + odd), write_log("logs/new.log", lines + odd).partition("/")[0]):
        cli("score", "run=run", f"data={path}", "out=out.csv")
        assert [row["anomaly"] for row in read_csv("out.csv")] == ["0"] * 50 + ["1"] * 3


def test_a_flood_reads_as_a_few_findings(cli, log_run):
    flood = [f"ERROR the shard {number} is out of reach" for number in range(300)]
    names_flood = [f"WARN locked the account of {line.split()[4]} again" for line in messages(200, 2) if "sess" in line]
    write_log("new.log", stamped(messages(50, 1) + FAULTS[:1] + flood + names_flood, later=True))
    printed = cli("score", f"run={log_run}", "data=new.log", "out=out.csv", "summary=s.json", "report=r.html")
    groups, rows = json.loads(Path("s.json").read_text())["groups"], read_csv("out.csv")
    assert [group["size"] for group in groups] == [300, len(names_flood) - 2, 1, 1, 1]
    assert groups[0] == {
        "group": 1,
        "size": 300,
        "first_record": 52,
        "name": "error, shard, reach",
        "example": rows[51]["text"],
    }
    assert all((row["group"] != "") == (row["anomaly"] == "1") for row in rows)
    assert printed.index("error, shard, reach") < printed.index("Scored")
    assert Path("r.html").read_text().count("<article") < 30


def test_prose_flags_are_grouped_by_topic_and_named(cli, run):
    verbs, places = ["erupts", "smokes", "rumbles"], ["Chile", "Iceland", "Java", "Sicily"]
    volcanoes = [f"The volcano {verb} again in {place}" for verb in verbs for place in places] * 10
    matches = [f"The goalkeeper of {place} saved a penalty in the football final" for place in places]
    write_csv("new.csv", [["text"], *zip(volcanoes + matches)])
    cli("score", f"run={run}", "data=new.csv", "summary=s.json", "false_discovery_rate=0.1")
    first, second = json.loads(Path("s.json").read_text())["groups"]
    assert (first["size"], second["size"]) == (120, 4) and "volcano" in first["name"] and "goalkeeper" in second["name"]
    assert not stop_words("en") & {word for name in names([[text] for text in ODD]) for word in name.split(", ")}


def test_a_name_has_no_stop_words_of_its_own_language():
    assert names([["Der Zug nach Hamburg"], ["Le chat sur le canapé"]]) == ["zug, hamburg", "chat, canapé"]


def streaming(run, *arguments):
    command = [sys.executable, "-m", "tadl", "score", f"run={run}", "data=-", "out=-", *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0)


def test_a_stream_answers_while_it_is_open_and_loses_nothing_to_ctrl_c(log_run):
    lines = stamped([*messages(2, 1), f"{FAULTS[0]}\n{JAVA}", FAULTS[1]], later=True)
    with streaming(log_run) as process:
        answers = []
        for line in lines[:3]:
            process.stdin.write(line.encode() + b"\n\n")
            answers.append(json.loads(process.stdout.readline()))
        process.stdin.write(f"{lines[3]}\n{lines[3]}".encode() + b"\xff\n")
        answers.append(json.loads(process.stdout.readline()))
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130 and b"Scored 5 texts, and flagged 3" in process.stderr.read()
        assert json.loads(process.stdout.read())["text"] == lines[3] + "\ufffd"
    assert [answer["text"] for answer in answers] == lines
    assert [answer["group"] for answer in answers] == [None, None, 1, 2]
    assert [answer["score"] for answer in answers] == pytest.approx(tadl.load(log_run).decision_function(lines))


@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_a_stream_gives_the_rows_of_a_file(kind, cli, run, monkeypatch, capsys):
    rows = pd.DataFrame({"score": ["a", "b", "c", "d"], "text": [TICKETS[200], "", 'Two, "lines"\n\nhere', ODD[0]]})
    rows.to_csv("a.csv", index=False), rows.to_json("a.jsonl", orient="records", lines=True)
    from_file = cli("score", f"run={run}", f"data=a.{kind}", "out=-")
    with Path(f"a.{kind}").open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        streamed = cli("score", f"run={run}", "data=-", "out=-")
    for one, other in zip(streamed.splitlines(), from_file.splitlines(), strict=True):
        # A file numbers its groups by size, and a stream as they come.
        one, other = (row | {"group": bool(row["group"])} for row in map(json.loads, (one, other)))
        assert one == pytest.approx(other, abs=1e-5)
    assert [json.loads(line)["input_score"] for line in from_file.splitlines()] == [*"abcd"]
    assert "needs all the records" in cli("score", f"run={run}", "data=-", "out=-", "report=r.html", fails=True)
