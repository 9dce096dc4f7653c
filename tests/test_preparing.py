"""Text in its wrapping: markup, boilerplate, mail and chat. The wrappers are model-written."""

import gzip
import html
import json
import mailbox
import random
import textwrap
from collections import Counter
from email.message import EmailMessage
from pathlib import Path

import numpy as np
import pytest
from conftest import ODD, TICKETS, read_csv, texts_of, write_csv
from hypothesis import given
from hypothesis import strategies as st

import tadl
from tadl.settings import presets
from tadl.settings.config import configure
from tadl.text.checks import canonical
from tadl.text.markup import without_colours, without_html
from tadl.text.preparation import Unwrapper
from tadl.text.records import said, users_turns
from tadl.text.replies import without_replies
from tadl.text.variables import without_stamps
from tadl.workflows.run_config import new_detector

TRAIN, NEW = TICKETS[:190], TICKETS[190:] + ODD[:12]
NOTICE = (
    "This message is private and meant for its addressee alone. If you are somebody else, please delete it and let us "
    "know. The shop takes no blame for viruses, and nothing written here makes a contract."
)
PROMPT = "You answer for a small shop. Be short, be kind, and never make up a delivery date or promise any refund."
NAMES = ["Ada", "Bo", "Cy", "Di", "Eli", "Fay", "Gus", "Hal", "Ivy", "Jo"]


def chat(text, draw):
    turns = [("system", PROMPT), ("user", [{"type": "text", "text": text}]), ("assistant", draw.choice(ODD))]
    return [{"role": role, "content": content} for role, content in turns]


WRAPPERS = {
    "footer": lambda text, draw: f"{text}\n\nKind regards\n\n{NOTICE}",
    "footer on the same line": lambda text, draw: f"{text} {NOTICE}",
    "footer at any width": lambda text, draw: f"{text}\n\n{textwrap.fill(NOTICE, draw.randrange(40, 90))}",
    "signature": lambda text, draw: (
        f"Hello team,\n\n{text}\n\nBest wishes,\n{draw.choice(NAMES)} Doe\n+1 555 {draw.randrange(9999)}"
    ),
    "form": lambda text, draw: f"### Problem\n{text}\n\n### Browser\nFirefox {draw.randrange(99)}\n- [x] I looked",
    "prompt": lambda text, draw: f"{PROMPT}\nQuestion: {text}",
    "page": lambda text, draw: f"<html><style>p {{margin: 0}}</style><body><p>{html.escape(text)}</p><p>&nbsp;</p>",
    "escaped page": lambda text, draw: html.escape(f"<div><b>{html.escape(text)}</b></div>"),
    "reply": lambda text, draw: f"{text}\n\nOn 3 May 2027, help@example.com\nwrote:\n> {draw.choice(ODD[:3])}\n> Yours",
    "outlook": lambda text, draw: f"{text}\n\nFrom: Help\nSent: Monday 9:15\nTo: Me\n\n{draw.choice(ODD)}",
    "chat": chat,
    "chat as JSON": lambda text, draw: json.dumps({"id": 3, "messages": chat(text, draw)}),
    "transcript": lambda text, draw: f"System: {PROMPT}\nUser: {text}\nAssistant: {draw.choice(ODD)}",
    "timed transcript": lambda text, draw: f"[09:00:01] Agent: {draw.choice(ODD[:3])}\n[09:00:05] Customer: {text}",
    "llama": lambda text, draw: f"<s>[INST] <<SYS>>{PROMPT}<</SYS>> {text} [/INST] {draw.choice(ODD)}",
    "whatsapp": lambda text, draw: f"[4/03/2027, 09:10:11] {draw.choice(NAMES)} Doe: {text}",
    "one line": lambda text, draw: f"Hello team, {text} Thanks, {draw.choice(NAMES)} Doe",
    "contact form": lambda text, draw: f"Name: {draw.choice(NAMES)} {draw.choice(NAMES)}\nMessage: {text}",
    "addressed": lambda text, draw: f"{text}\n\nThis note was sent to {draw.choice(NAMES)} {draw.choice(NAMES)}.",
    "business card": lambda text, draw: (
        f"{text}\n\nRegards,\n{draw.choice(NAMES)}\nHead of {draw.choice(NAMES)} Sales | {draw.choice(NAMES)} Ltd"
    ),
    "colours": lambda text, draw: f"\x1b[1;32m{text}\x1b[0m",
}


def wrapped(texts, wrap, seed=0):
    draw = random.Random(seed)
    return [wrap(text, draw) if draw.random() < 0.4 else text for text in texts]


@pytest.fixture(scope="module")
def plain_scores():
    return tadl.Detector(encoder="static").fit(TRAIN).decision_function(NEW)


@pytest.mark.parametrize("name", WRAPPERS)
def test_wrapped_texts_score_as_plain_ones(name, plain_scores):
    detector = tadl.Detector(encoder="static").fit(wrapped(TRAIN, WRAPPERS[name]))
    scores = detector.decision_function(wrapped(NEW, WRAPPERS[name], seed=1))
    assert np.mean(abs(scores - plain_scores) < 0.15) > 0.95


def test_the_stage_is_saved_without_text_announced_and_can_be_turned_off(cli):
    write_csv("old.csv", [["text"], *zip(wrapped(TRAIN, WRAPPERS["footer"]))])
    write_csv("new.csv", [["text"], [ODD[3]], [f"{ODD[3]}\n{NOTICE}"]])
    for options, is_on in ((["keep_text=false"], True), (["prepare=false"], False)):
        assert ("Set aside: recurring passages" in cli("train", "data=old.csv", "out=run", *options)) == is_on
        assert not is_on or b"addressee" not in b"".join(path.read_bytes() for path in Path("run").iterdir())
        cli("score", "run=run", "data=new.csv", "out=out.csv")
        bare, with_footer = read_csv("out.csv")
        assert (bare["score"] == with_footer["score"]) == is_on and with_footer["text"].endswith(NOTICE)


def test_a_papers_data_set_is_read_as_it_is():
    assert [new_detector(configure({"data": name})).prepare for name in ("agnews", "sample")] == [False, True]
    assert not any(presets.load("suite", name)["base"]["prepare"] for name in ("breidenstein2024", "fihey2026"))


def test_a_text_of_nothing_but_wrapping_is_scored_and_an_error_page_is_odd():
    page = "<html><head><title>502 Bad Gateway</title></head><body><h1>502 Bad Gateway</h1><hr>nginx</body></html>"
    detector = tadl.Detector().fit(wrapped(TRAIN, WRAPPERS["footer"]))
    assert detector.predict([NOTICE, page, "<html><script>go()</script></html>"]).all()


def test_a_notice_with_a_name_filled_in_is_no_boilerplate():
    notices = [f"{NOTICE} {first} {last}" for first in NAMES for last in NAMES[:3]]
    pipeline = tadl.Detector(encoder="static").fit(TRAIN + notices).pipeline_
    assert pipeline.prepare(notices + TRAIN) == notices + TRAIN


def test_an_explanation_points_into_the_original():
    odd = "The volcano erupted twice last winter"
    detector = tadl.Detector().fit(wrapped(TRAIN, WRAPPERS["footer"]))
    texts = [f"{odd}\n{NOTICE}", f'<p title="volcano">The <b>volcano</b> erupted twice last winter</p><p>{NOTICE}</p>']
    for text, found in zip(texts, detector.explain(texts), strict=True):
        assert found.text == text and found.excerpt == odd
        assert text[slice(*found.passage)].replace("<b>", "").replace("</b>", "") == odd
        assert {word for word, _ in found.words} == set(odd.lower().split())


@pytest.mark.parametrize(
    "text",
    [
        "Why is my <div> wider than its parent?",
        "if a < b and c > d & so on",
        "hello <script>alert(1)</script>",
        "It fails with:\n> disk full\nWhat now?",
        "FW: look\n\nFrom: Prince\nSent: Monday 9:15\n\nSend me gold",
        "It failed.\nFrom: savings\nSent: 500 pounds\nTo: my mother\nIt never arrived",
        "System: Android 14\nProblem: it crashes\nUser: bob",
        "My card fails\n--\nand my house was robbed",
        "Call 07700 900123 before 10:30 on 3 May",
    ],
)
def test_what_only_looks_like_wrapping_stays(text):
    assert without_stamps(without_replies(users_turns(without_html(without_colours(text))))) == text


@pytest.mark.parametrize(
    "stamp", ["2027-01-05T09:00:01.5Z", "05/01/2027, 09:15", "Tue Jan  5 09:00:01 2027", "1799139601", "270105 090001"]
)
def test_prose_loses_its_timestamp(stamp):
    assert without_stamps(f"{stamp} where are my 2 lamps") == "where are my 2 lamps"


UNWRAPPER = Unwrapper()
UNWRAPPER.fit(wrapped(TRAIN, WRAPPERS["footer"]), [], 0, Counter())


@given(
    st.lists(st.sampled_from(["<p>", "</p>", "<!--", "&lt;", "\n>", "\x1b[", '[{"', "\0", "9:", "a ", "\ud83d", "é"]))
)
def test_any_mix_of_markup_leaves_something_to_score(pieces):
    assert UNWRAPPER.unwrap(canonical("".join(pieces) + "x")).strip()


def test_typed_text_keeps_the_brackets_that_are_no_tags():
    assert without_html("I typed <b>hi</b>: a<b and c>d, <bo@x.org>") == "I typed hi: a<b and c>d, <bo@x.org>"


def test_deep_nesting_keeps_its_text():
    assert without_html("<div>" * 100_000 + "deep" + "</div>" * 100_000) == "deep"
    assert said(json.loads("[" * 500 + '"deep"' + "]" * 500)) is None


def mail(subject, text, kind):
    message = EmailMessage()
    message["From"], message["Subject"], message["Message-ID"] = "a@example.org", subject, "<1@example.org>"
    if kind == "html":
        message.set_content(f"<p>{html.escape(text)}</p><style>p {{}}</style>", subtype="html")
    else:
        message.set_content(text, charset="latin-1" if kind == "base64" else "utf-8", cte=kind)
    message.add_attachment("not to be read", filename="notes.txt")
    return message


def test_each_mail_is_a_row_wherever_it_is_kept(tmp_path):
    bodies = ["Où est ma théière?", "From now on, café & tea", "My lamp is dark"]
    mails = [mail("Réclamation", *each) for each in zip(bodies, ["base64", "html", "8bit"], strict=True)]
    (tmp_path / "emls").mkdir()
    box, maildir = mailbox.mbox(tmp_path / "Inbox"), mailbox.Maildir(tmp_path / "maildir")
    for number, message in enumerate(mails):
        box.add(message), maildir.add(message)
        (tmp_path / f"emls/{number}.EML").write_bytes(bytes(message).replace(b"\n", b"\r\n"))
    box.close()
    (tmp_path / "old.mbox.gz").write_bytes(gzip.compress((tmp_path / "Inbox").read_bytes()))
    for name in ("Inbox", "old.mbox.gz", "emls", "maildir"):
        assert sorted(texts_of(tmp_path / name)) == sorted(f"Réclamation\n\n{body}" for body in bodies)
    assert texts_of(tmp_path / "emls/1.EML", text_column="body") == bodies[1:2]


def test_a_malformed_mail_keeps_its_text(tmp_path):
    headers = b"From: <<\nDate: never\nSubject: =?nope?q?hi?=\nContent-Type: text/plain; charset=nope\n"
    (tmp_path / "a.eml").write_bytes(headers + "\nFrom here, café".encode())
    assert texts_of(tmp_path / "a.eml") == ["hi\n\nFrom here, café"]


@pytest.mark.parametrize(
    ("record", "column", "text"),
    [
        ({"id": 1, "messages": chat("Hi there", random.Random(0))}, None, "Hi there"),
        ({"conversations": [{"from": "human", "value": "a"}, {"from": "gpt", "value": "b"}] * 2}, None, "a\na"),
        ({"text": [{"type": "bold", "text": "Wh"}, "at now?"]}, None, "What now?"),
        ({"messages": [{"role": "user", "content": [{"type": "tool_result", "content": "a"}, "b"]}]}, None, "b"),
        (
            {"title": "t", "mapping": {"1": {"message": {"author": {"role": "user"}, "content": {"parts": ["a"]}}}}},
            None,
            "a",
        ),
        ({"event": {"Body": {"text": "deep"}}}, "event.body.text", "deep"),
        ({"notes": [{"said": "a"}, {"said": "b"}]}, "notes.said", "a\nb"),
        ({"notes": ["a", "b"], "title": "t"}, "[title, notes.1]", "t\n\nb"),
        ({"title": "t", "a,b": "whole", "a": None}, "a,title", "t"),
        ({"title": "t", "a,b": "whole"}, "a,b", "whole"),
    ],
)
def test_the_text_of_a_structured_record(record, column, text, tmp_path):
    for copies in (1, 2):
        (tmp_path / "a.jsonl").write_text(f"{json.dumps(record)}\n" * copies)
        if copies > 1 or not column:
            assert texts_of(tmp_path / "a.jsonl", text_column=column) == [text] * copies


def test_joined_columns_are_remembered_and_a_wrong_key_is_named(cli):
    rows = [["Subject", "Body", "meta"], *([text[:20], text[20:], '{"a": 1}'] for text in TRAIN)]
    cli("train", f"data={write_csv('a.csv', rows)}", "data.text_column=subject,body", "out=run", "encoder=static")
    assert "Text column of a.csv: subject,body" in cli("score", "run=run", "data=a.csv")
    assert "holds no b" in cli("score", "run=run", "data=a.csv", "data.text_column=meta.b", fails=True)
    assert "Did you mean Body" in cli("score", "run=run", "data=a.csv", "data.text_column=subject,Bodi", fails=True)


def test_prose_that_recurs_is_ranked_by_what_it_says():
    banner = "We use cookies to improve your visit. Accept all cookies or manage your preferences."
    variants = [f"Enable JavaScript in the browser settings to watch video clip number {at}" for at in range(20)]
    table = tadl.rank(TICKETS + [banner] * 22 + variants, false_alarm_rate=0.2)
    assert table.anomaly[len(TICKETS) :].all()
    assert table.copies.tolist() == [1] * len(TICKETS) + [22] * 22 + [1] * 20


def test_garbled_texts_do_not_vouch_for_each_other():
    garbled = ["".join(random.Random(seed).choices(["Ã¤", "Â¥", "à¤", " "], k=40)) for seed in range(6)]
    assert set(tadl.rank(TICKETS + garbled).score.nlargest(6).index) == set(range(len(TICKETS), len(TICKETS) + 6))
