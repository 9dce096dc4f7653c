"""`Detector.drift` and `tadl drift`."""

import json
from dataclasses import asdict
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ODD, TICKETS, clusters, repetitive, write_csv
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import hypergeom

import tadl
from tadl.compute.statistics import hypergeometric_tail
from tadl.data.periods import periods_of

CENTRES = np.random.default_rng(7).normal(size=(12, 24)) * 1.5
DISHES = ["soup", "stew", "risotto", "curry", "pie", "gravy", "pasta", "chili", "tart", "broth", "ragout", "paella"]
STEPS = ["Simmer the onions in butter for a", "Chop garlic and fry it slowly to start your"]
RECIPES = [f"{step} {dish}" for step in STEPS for dish in DISHES]


def mixture(counts, seed):
    """So many rows round each centre."""
    random, centres = np.random.default_rng(seed), CENTRES[np.arange(len(counts)).repeat(counts)]
    return (centres + random.normal(size=centres.shape)).astype(np.float32)


@given(st.integers(2, 400), st.floats(0, 1), st.floats(0, 1))
def test_the_tail_is_never_below_scipys_and_near_it_where_it_is_small(total, marked, draws):
    marked, draws = round(marked * total), round(draws * total)
    hits = np.arange(max(0, draws + marked - total), min(draws, marked) + 1)
    ours, exact = (
        hypergeometric_tail(hits, np.full_like(hits, draws), marked, total),
        hypergeom.sf(hits - 1, total, marked, draws),
    )
    assert (ours >= exact * (1 - 1e-9)).all() and (ours <= 1.3 * exact + 1e-300)[exact < 0.01].all()


@pytest.mark.parametrize("model", ["fusion", "lof"])
def test_unchanged_batches_have_valid_p_values(model):
    p_values = []
    for seed in range(40):
        detector = tadl.Detector(model, "none", seed=seed).fit(clusters(200, seed)[0])
        p_values += [detector.drift(clusters(80, 100 + 4 * seed + each)[0]).p_value for each in range(4)]
    assert np.mean(np.array(p_values) <= 0.05) <= 0.07 and 0.05 < np.mean(np.array(p_values) <= 0.3) <= 0.35


@pytest.mark.parametrize("options", [{}, {"model": "lof"}, {"keep_text": False}], ids=str)
def test_repeats_are_no_drift(options, cached_vectors):
    texts = repetitive(1000, seed=1)
    detector = tadl.Detector(**options).fit(texts[:600])
    assert not detector.drift(texts[600:], level=0.01).drifted
    assert not detector.drift([*texts[600:800], *["my cat has eaten the invoice"] * 4], level=0.01).drifted
    assert detector.drift([*texts[600:800], *["my cat has eaten the invoice"] * 60]).drifted


def test_topics_that_are_new_growing_and_shrinking_come_with_their_shares():
    detector = tadl.Detector(encoder="none").fit(mixture([0, 20, 180, *[100] * 8], seed=0))
    drift = detector.drift(mixture([15, 30, 3, *[31] * 4, *[32] * 4], seed=1))
    shares = {topic.change: (topic.share_then, topic.share_now) for topic in drift.topics}
    assert drift.drifted and drift.p_value < 1e-4 and len(drift.topics) == 3
    for change, expected in {"new": (0, 0.05), "growing": (0.02, 0.1), "shrinking": (0.18, 0.01)}.items():
        assert shares[change] == pytest.approx(expected, rel=0.3, abs=0.011)


def test_tiny_batches_and_bad_input(run):
    detector = tadl.load(run)
    assert not detector.drift(TICKETS[200:201]).drifted and not detector.drift(TICKETS[:190]).drifted
    for arguments, options, cause in [([], {}, "no text"), (ODD, {"level": 5}, "level=5"), ("one", {}, "sequence")]:
        with pytest.raises(tadl.TadlError, match=cause):
            detector.drift(arguments, **options)


def test_texts_that_are_all_sent_several_times_are_no_drift():
    detectors = [tadl.Detector("knn", "none").fit(clusters(300, seed)[0]) for seed in range(200)]
    alarms = [each.drift(clusters(25, 1000 + seed)[0].repeat(6, 0)).drifted for seed, each in enumerate(detectors)]
    assert np.mean(alarms) <= 0.07


def test_one_text_beside_a_small_reference_is_seldom_drift():
    detector = tadl.load(Path(__file__).with_name("saved") / "format2/knn")
    assert min(detector.drift([text]).p_value for text in TICKETS[60:100]) > 1 / 60


def test_a_logs_new_template_is_named():
    lines = [f"09:{at // 60:02}:{at % 60:02} {'job' if at % 3 else 'backup'} {at} is done" for at in range(600)]
    detector = tadl.Detector().fit(lines[:300])
    assert not detector.drift(lines[300:]).drifted
    [topic] = detector.drift(lines[300:] + [f"10:00:{at:02} kernel panic on node {at}" for at in range(30)]).topics
    assert topic.change == "new" and "panic" in topic.words and topic.share_now == pytest.approx(30 / 330)


def test_python_and_both_commands_give_one_result(cli, run, capsys):
    texts = TICKETS[190:] + RECIPES
    write_csv("a.csv", [["text"], *zip([*texts, ""])])
    drift = tadl.load(run).drift(texts)
    assert drift.topics[0].change == "new" and set(drift.topics[0].examples) <= set(RECIPES)
    assert str(drift.topics[0]) in cli("score", f"run={run}", "data=a.csv", "summary=s.json")
    assert json.loads(Path("s.json").read_text())["drift"] == asdict(drift)
    result = json.loads(cli("drift", f"run={run}", "data=a.csv", "out=-"))
    assert result["drifted"] and result["periods"][0].items() >= asdict(drift).items()
    with pytest.raises(SystemExit, match="3"):
        cli("drift", f"run={run}", "data=a.csv", "exit_status=3")
    write_csv("calm.csv", [["text"], *zip(TICKETS[190:])])
    assert "No drift" in cli("drift", f"run={run}", "data=calm.csv", "exit_status=3")


def test_each_period_has_a_row_and_all_share_the_level(cli, run):
    weeks = {"2027-01-18": TICKETS[215:] + RECIPES, "2027-01-06T23:00:00+01:00": TICKETS[190:215], "": ODD[:2]}
    write_csv("a.csv", [["text", "Created"], *([text, day] for day, texts in weeks.items() for text in texts)])
    printed = cli("drift", f"run={run}", "data=a.csv", "data.time_column=created", "out=a.json")
    calm, shifted = json.loads(Path("a.json").read_text())["periods"]
    assert "no time: 2." in printed and "1 of 2 weeks" in printed
    assert (calm["start"], calm["texts"], calm["drifted"], shifted["drifted"]) == ("2027-01-04", 25, False, True)
    assert shifted["p_value"] == 2 * tadl.load(run).drift(weeks["2027-01-18"], level=0.025).p_value
    for arguments, cause in [
        (["every=day"], "needs the times"),
        (["data.time_column=created", "every=fortnight"], "not valid"),
        (["data.time_column=when"], "Unknown column"),
        (["report=a.csv"], "end in .html"),
    ]:
        assert cause in cli("drift", f"run={run}", "data=a.csv", *arguments, fails=True)


@pytest.mark.parametrize(
    "cells",
    [
        ["2027-02-03", "2027-02-13 10:00"],
        [datetime(2027, 2, 3, 9), pd.Timestamp("2027-02-14 01:00+05:00")],
        ["03/02/2027 09:15", "13/02/2027"],
        ["2/3/27 9:15 PM", "2/13/27 1:00 AM"],
        ["03.02.2027", "13.02.2027"],
        ["2027/02/03", "13/02/2027"],
        ["Wed, 03 Feb 2027 10:00:00 +0100", "February 13, 2027"],
        ["03/Feb/27 9:15 AM", "13/Feb/27 9:15 AM"],
        ["03/Feb/2027:10:00:00 +0000", "13/Feb/2027:10:00:00 +0000"],
        [46421, 46431.5],
        [20270203, 20270213],
        [1801656000, 1802520000.5],
        ["1801656000000", "1802520000000"],
    ],
    ids=str,
)
def test_times_as_people_save_them(cells):
    assert periods_of([*cells, None], "day", None, Path("a")).fillna("").tolist() == ["2027-02-03", "2027-02-13", ""]


def test_times_that_are_unclear_are_named():
    for cells, cause in [
        (["03/02/2027"], "day_first"),
        (["13/02/2027", "02/13/2027"], "one order"),
        (["2027-02-03", "soon"], "Record 2"),
        (["10:15"], "10:15"),
        (["Jan 4 10:00:00.2012"], "Jan 4"),
        (["27-01-04"], "all of the year"),
    ]:
        with pytest.raises(tadl.TadlError, match=cause):
            periods_of(cells, "day", None, Path("a"))
    assert periods_of(["03/02/2027"], "month", False, Path("a")).tolist() == ["2027-03"]
