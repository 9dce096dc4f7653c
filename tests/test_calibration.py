"""The false-alarm rate: with repeats, templates and copies, by leave-one-out, and after adapting."""

import random

import numpy as np
import pandas as pd
import pytest
from conftest import ODD, TICKETS, clusters, corpora, needs_corpora, read_csv, repetitive, word_salad
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import sem

import tadl
from tadl.batch import Scores
from tadl.calibration.assessment import assess
from tadl.calibration.conformal import Calibration
from tadl.calibration.duplicates import near_duplicate_groups
from tadl.calibration.holdout import draw
from tadl.estimator import fit_setup
from tadl.settings import presets


def assert_within_rate(rates, rate=0.05):
    """The rate is promised on average over training sets. A true mean at the rate fails once in 200 seeds."""
    assert np.mean(rates) <= rate + 2.6 * sem(rates)
    assert sem(rates) < rate / 8, "too few fits to notice a fault"


@given(st.lists(st.integers(0, 30), min_size=19, max_size=200), st.floats(0.05, 0.9))
def test_a_score_is_over_the_threshold_exactly_when_its_p_value_is_small(held_out, rate):
    calibration, scores = Calibration(np.sort(held_out).astype(float)), np.arange(-1, 32, 0.5)
    np.testing.assert_array_equal(scores > calibration.threshold(rate), calibration.p_values(scores) <= rate + 1e-12)


@pytest.mark.parametrize("tied", [-0.37, 0.37, 3e8])
def test_a_last_bit_from_another_cpu_does_not_flag_a_tied_score(tied):
    found = assess(
        Scores.of([np.nextafter(tied, np.inf), tied + abs(tied) / 1e9]), Calibration(np.full(99, tied)), 0.05
    )
    assert found.flags.tolist() == [False, True]


@given(st.lists(st.integers(80, 101), min_size=1, max_size=50), st.sampled_from([5, 10, 20]))
def test_a_false_discovery_rate_flags_by_the_step_up_rule(scores, percent):
    found = assess(Scores.of([*scores, np.nan]), Calibration(np.arange(1.0, 100)), 0.05, percent / 100)
    hundredths = np.round(100 * found.p_values[:-1])  # whole numbers, so that a tie with the rule's line is exact
    passing = [p for rank, p in enumerate(np.sort(hundredths), 1) if p * len(scores) <= percent * rank]
    assert found.flags.tolist() == [*(hundredths <= max(passing, default=0)), False]


@pytest.mark.parametrize("model", ["fusion", "knn", "gmm"])
def test_the_rate_holds_on_average_over_small_training_sets(model):
    fresh = clusters(1000, seed=999)[0]
    rates = [
        tadl.Detector(model, "none", seed=seed).fit(clusters(99, seed)[0]).predict(fresh).mean() for seed in range(60)
    ]
    assert np.mean(rates) == pytest.approx(0.05, abs=0.015)


@pytest.mark.parametrize(
    "suffixes", [[""] * 6, ["", " #1", " #22", " thanks", "!", " (ref 9)"]], ids=["copies", "near copies"]
)
@pytest.mark.parametrize("model", ["fusion", "lof"])
def test_copies_do_not_raise_the_false_alarm_rate(model, suffixes):
    train = [text + suffix for text in word_salad(200, seed=0) for suffix in suffixes]
    assert tadl.Detector(model).fit(train).predict(word_salad(300, seed=1)).mean() < 0.11


def test_log_templates_are_not_flagged_and_a_new_one_is_found():
    def log_lines(count, seed):
        draw = random.Random(seed)
        forms = ["GET /items/{} returned 200 in {} ms", "user {} signed in from host {}", "flushed {} rows to shard {}"]
        return [draw.choice(forms).format(draw.randrange(9999), draw.randrange(999)) for _ in range(count)]

    detector = tadl.Detector().fit(log_lines(400, 0))
    assert not detector.predict(log_lines(400, 1)).any()
    assert detector.predict(["disk 3 failed with error 5"]).all()


@pytest.mark.parametrize("model", ["fusion", "knn", "gmm"])
def test_a_line_that_training_saw_again_and_again_is_not_flagged(model):
    heartbeat = "GET /healthz 200 OK"
    detector = tadl.Detector(model).fit(TICKETS + [heartbeat] * 30)
    assert detector.predict([heartbeat, ODD[0]]).tolist() == [0, 1]
    assert all(row < len(TICKETS) for row, _ in detector.suspects_)


def test_groups_join_near_copies_only():
    texts = ["Order 12 is late again today", "order 977 is late again today!", "The lamp is broken"]
    groups = near_duplicate_groups(texts, np.ones(3))
    assert groups[0] == groups[1] != groups[2]


def test_too_few_texts_says_how_many_are_needed():
    tadl.Detector().fit(TICKETS[:19])
    with pytest.raises(tadl.TadlError, match="at least 19 distinct"):
        tadl.Detector().fit(TICKETS[:18] * 5)
    with pytest.raises(tadl.TadlError, match="at least 38 distinct"):
        tadl.Detector("gmm").fit(TICKETS[:30])
    with pytest.raises(tadl.TadlError, match="at least 999 held-out"):
        tadl.Detector().fit(TICKETS).predict(ODD, false_alarm_rate=0.001)


def test_held_out_texts_and_their_near_copies_stay_out_of_the_fit():
    texts = [text + suffix for text in word_salad(100, seed=0) for suffix in (" 1", " 2")]
    detector = tadl.Detector("knn", "tfidf", calibration=0.3).fit(texts)
    fitted = detector.reference_.passages.texts
    assert len(detector.reference_.scores_) == 30 and len(fitted) == 140 and len({text[:-2] for text in fitted}) == 70


def test_constant_calibration_scores_warn_and_flag_nothing():
    rows = np.eye(40)
    with pytest.warns(UserWarning, match="one score"):
        detector = tadl.Detector("knn", "none").fit(rows)
    assert not detector.predict(rows).any()


@pytest.mark.parametrize("repeated", [12, 100], ids=["few texts repeat", "many texts repeat"])
@pytest.mark.parametrize("model", ["fusion", "knn", "gmm", "ocsvm"])
def test_the_rate_holds_with_zipf_repeats_templates_and_copies(model, repeated):
    rates = []
    for seed in range(24):
        texts = repetitive(1000, seed, repeated)
        copies = [1, 1, 2, 6][seed // 3 % 4]
        rates.append(tadl.Detector(model, "static", seed=seed).fit(texts[:500] * copies).predict(texts[500:]).mean())
    assert_within_rate(rates)
    assert np.mean(rates) > 0.01


def test_adapting_keeps_the_rate_with_repeats():
    rates = []
    for seed in range(30):
        train, batch, later = np.split(
            np.array(repetitive(1600, seed, repeated=[12, 100][seed % 2]), object), [600, 1200]
        )
        adapted = tadl.Detector(encoder="static", seed=seed).fit(train, unlabelled=batch)
        rates.append([adapted.predict(batch).mean(), adapted.predict(later).mean()])
    for column in np.transpose(rates):
        assert_within_rate(column)


@pytest.mark.parametrize("mode", ["alone", "categories", "known", "batch"])
def test_each_mode_keeps_the_rate_on_a_small_set_of_many_topics(mode):
    """There a training text is often its neighbours' nearest, and would make them look normal."""
    rates = []
    for seed in range(60):
        generator = np.random.default_rng(seed)
        centres, topics = generator.normal(size=(150, 24)), generator.integers(150, size=1500)
        train, batch, later = np.split(centres[topics] + 0.4 * generator.normal(size=(1500, 24)), [237, 1100])
        extras = {
            "categories": {"categories": topics[:237] % 40},
            "known": {"anomalies": generator.normal(size=(10, 24))},
            "batch": {"unlabelled": batch},
        }
        detector = tadl.Detector(encoder="none", seed=seed).fit(train, **extras.get(mode, {}))
        rates.append([detector.predict(batch).mean(), detector.predict(later).mean()])
    for column in np.transpose(rates):
        assert_within_rate(column)


@needs_corpora
@pytest.mark.parametrize("system", ["healthapp", "openstack", "spark"])
def test_random_halves_of_a_real_log(system):
    lines = pd.read_parquet(f"{corpora}/loghub_{system}/all.parquet").text.sample(frac=1, random_state=0)
    assert tadl.Detector(encoder="static").fit(lines[:1000]).predict(lines[1000:]).mean() <= 0.05


@pytest.mark.parametrize("model", ["fusion", "gmm"])
def test_a_copied_file_gives_the_same_detector(model):
    texts = repetitive(600, seed=3)
    once, six_times = (tadl.Detector(model, "static").fit(texts[:400] * copies) for copies in (1, 6))
    np.testing.assert_array_equal(once.p_values(texts), six_times.p_values(texts))


def test_a_heartbeat_does_not_spend_the_other_texts_rate():
    plain, beating = (tadl.Detector().fit(TICKETS[:190] + ["ping ok"] * count) for count in (0, 5000))
    assert len(beating.reference_.scores_) == len(plain.reference_.scores_)
    assert beating.threshold == pytest.approx(plain.threshold, abs=0.3)


def stamped_log(count, seed, day):
    generator = random.Random(seed)
    names = ["".join(generator.choices("aeioubdklmnrst", k=6)) for _ in range(count)]
    forms = [
        lambda: f"INFO GET /items/{generator.randrange(9999)} returned 200 in {generator.randrange(10, 999)} ms",
        lambda: f"INFO worker {generator.randrange(16)} is healthy",
        lambda: f"INFO session opened for user {generator.choice(names)}",
        lambda: f"DEBUG job {generator.getrandbits(32):08x}-{generator.getrandbits(16):04x} left the queue",
        lambda: "DEBUG nothing to do",
    ]
    return [f"2031-03-{day} 09:{at % 60:02}:{at % 59:02} {generator.choice(forms)()}" for at in range(count)]


@pytest.mark.parametrize("model", ["fusion", "knn", "gmm"])
def test_familiar_templates_are_not_flagged_on_a_later_day(model):
    detector = tadl.Detector(model).fit(stamped_log(500, 0, day=10))
    assert not detector.predict(stamped_log(300, 1, day=25)).any()
    assert detector.predict(["2031-03-25 09:00:00 FATAL disk 3 has no space left"]).all()


def test_a_template_does_not_hide_a_new_status_or_a_huge_value():
    lines = [f"INFO GET /items/7731 returned {status} in {time} ms" for status, time in [(500, 831), (200, 10**9)]]
    requests = [line for line in stamped_log(1000, 0, day=10) if "GET" in line]
    assert tadl.Detector().fit(requests).predict(lines).all()


@pytest.mark.parametrize("model", ["fusion", "gmm"])
def test_a_log_of_only_a_few_distinct_lines(model):
    lines = random.Random(0).choices([f"INFO {text}" for text in TICKETS[:8]], k=600)
    detector = tadl.Detector(model).fit(lines)
    assert not detector.predict(lines).any() and detector.predict(ODD).mean() > 0.9


def test_faults_rank_first_in_a_log_with_no_run(cli, tmp_path):
    faults = ["FATAL disk 3 has no space left", "ERROR the certificate has expired"]
    rarer = [f"INFO backup {number} is complete" for number in range(7)]
    (tmp_path / "app.log").write_text("\n".join(stamped_log(300, 0, day=10) + rarer + faults))
    cli("score", "data=app.log")
    rows = sorted(read_csv("app-scored.csv"), key=lambda row: -float(row["score"]))
    assert {row["text"] for row in rows[:2]} == set(faults)
    assert 2 <= sum(row["anomaly"] == "1" for row in rows) <= 0.05 * len(rows)


def test_an_odd_text_that_repeats_a_few_times_is_familiar_but_still_a_suspect():
    detector = tadl.Detector().fit(TICKETS + [ODD[0]] * 9)
    assert not detector.predict(ODD[:1]).any() and len(TICKETS) in dict(detector.suspects_)


@pytest.mark.parametrize("rate", [0.05, 0.005])
def test_a_known_anomaly_is_flagged_though_it_was_given_as_normal(rate, tmp_path):
    offers = [f"Claim your {number} free spins before midnight" for number in range(100, 120)]
    detector = tadl.Detector(false_alarm_rate=rate)
    detector.fit(TICKETS + [ODD[0]] * 20 + offers, anomalies=[ODD[0], TICKETS[5], offers[0]]).save(tmp_path)
    probes = [ODD[0], TICKETS[5], "Claim your 555 free spins before midnight"]
    for each in (detector, tadl.load(tmp_path), detector.adapt(word_salad(50, 0)) if rate == 0.05 else detector):
        assert each.predict(probes).all()
    assert {5, len(TICKETS)} <= dict(detector.suspects_).keys()


@pytest.mark.parametrize("model", ["fusion", "knn", "gmm"])
def test_a_few_copies_count_as_often_as_they_will_be_flagged(model):
    """Each of these texts is a fresh text's twin, too rare to be familiar, and together they are 13% of all."""
    train = TICKETS[:190] + ODD[:7] * 4
    assert tadl.Detector(model, "static").fit(train).predict(ODD[:7] * 4).sum() <= 0.05 * len(train)


def test_slow_requests_do_not_condemn_the_quick_ones():
    def requests(count, seed, times):
        generator = random.Random(seed)
        return [f"request {generator.randrange(10**6)} took {generator.choice(times)} ms" for _ in range(count)]

    quick, slow = range(100, 200), range(800, 999)
    detector = tadl.Detector().fit(TICKETS[:190] + requests(150, 0, quick), anomalies=requests(6, 1, slow))
    assert detector.predict(TICKETS[190:] + requests(40, 2, quick)).mean() < 0.15


@pytest.mark.parametrize("model", ["fusion", "knn", "gmm"])
def test_small_templates_leave_the_threshold_low(model):
    def notices(seed):
        generator = random.Random(seed)
        forms = ["Flight LH{} boards at gate {} in zone {}", "Oven {} bakes tray {} of rack {}", "Goal {}: {} to {}"]
        numbers = [(generator.randrange(100, 999), generator.randint(1, 6), generator.randint(1, 4)) for _ in range(45)]
        return [forms[at % 3].format(*each) for at, each in enumerate(numbers)]

    plain, mixed = (tadl.Detector(model).fit(TICKETS[:190] + more) for more in ([], notices(0)))
    assert mixed.predict(ODD[4:]).mean() > plain.predict(ODD[4:]).mean() - 0.15
    assert mixed.predict(notices(1)).mean() < 0.3


def test_one_bad_line_does_not_condemn_a_common_template():
    bad = "INFO GET /items/666 returned 200 in 50 ms"
    detector = tadl.Detector().fit(stamped_log(1000, 0, day=10), anomalies=[bad])
    assert detector.predict([bad]).all() and detector.predict(stamped_log(500, 1, day=11)).mean() < 0.08


@given(st.lists(st.integers(0, 30), min_size=2, max_size=40).filter(any), st.integers(1, 50), st.integers(0, 99))
def test_a_group_is_drawn_in_proportion_to_its_weight(weights, count, seed):
    groups, weights = np.arange(len(weights)) // 2, np.array(weights, float)
    drawn = np.bincount(groups[draw(groups, weights, count, seed)], minlength=groups.max() + 1)
    assert np.abs(drawn - np.bincount(groups, weights) * count / weights.sum()).max() < 1 + 1e-9


LEAVING_OUT = [
    name for name in presets.names("model") if name != "prompt" and fit_setup(tadl.Detector(name))[0].can_leave_out
]


@pytest.mark.parametrize("name", LEAVING_OUT)
def test_leave_one_out_equals_a_refit_without_the_text(name):
    """Of fusion, for the views that leave a text out exactly. The tests of rates above cover the others."""
    texts = [*TICKETS[:150], f"{TICKETS[0]} please", *ODD[:3]]
    inexact = dict.fromkeys(f"model.uses.{view}" for view in ("sparsity", "centre", "doubt", "allowance"))
    options = inexact | {"model.distrust": 0} if name == "fusion" else {}
    detector = tadl.Detector(name, **options).fit(texts)
    model, normal = detector.pipeline_.model_, detector.reference_.passages
    for row in [0, 1, 2, 77, 150, 151, 153]:
        rest = [text for text, group in zip(texts, normal.groups, strict=True) if group != normal.groups[row]]
        refit = tadl.Detector(name, **options).fit(rest).pipeline_.model_
        # A view's mean, scale and weights are only its unit, and the same for every text, left out or new.
        if name == "fusion":
            refit.scales_ = model.scales_
            for view, fitted in model.views_.items():
                units = {"average_", "ranks_", "unit_", "margin_", "gain_"} & vars(fitted).keys()
                vars(refit.views_[view]).update({key: getattr(fitted, key) for key in units})
        rows = np.array([row])
        np.testing.assert_allclose(model.score_left_out(normal, rows), refit.score(normal.take(rows)), atol=1e-5)
