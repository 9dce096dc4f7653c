"""Calibration, long documents, extra data, explanations and saving."""

import random
import shutil

import numpy as np
import pandas as pd
import pytest
from conftest import ODD, TICKETS, clusters, word_salad
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control
from sklearn.metrics import roc_auc_score

import tadl
from tadl import windows
from tadl.calibration.conformal import Calibration, discovery_cutoff
from tadl.calibration.families import find_families
from tadl.ranking import score_within
from tadl.storage import tree
from tadl.text import WORD


def auroc(detector, normal, odd):
    scores = detector.decision_function([*normal, *odd])
    return roc_auc_score(np.arange(len(scores)) >= len(normal), scores)


@given(st.lists(st.integers(0, 30), min_size=19, max_size=200), st.floats(0.05, 0.9))
def test_a_score_is_over_the_threshold_exactly_when_its_p_value_is_small(held_out, rate):
    calibration, scores = Calibration(np.sort(held_out).astype(float)), np.arange(-1, 32, 0.5)
    np.testing.assert_array_equal(scores > calibration.threshold(rate), calibration.p_values(scores) <= rate + 1e-12)


@given(st.lists(st.floats(1e-4, 1), min_size=1, max_size=50))
def test_benjamini_hochberg_equals_scipys(values):
    p_values = np.array(values) ** 3
    np.testing.assert_array_equal(
        p_values <= discovery_cutoff(p_values, 0.13), false_discovery_control(p_values) <= 0.13
    )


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


def test_log_templates_keep_the_rate_and_a_new_one_is_found():
    def log_lines(count, seed):
        draw = random.Random(seed)
        forms = ["GET /items/{} returned 200 in {} ms", "user {} signed in from host {}", "flushed {} rows to shard {}"]
        return [draw.choice(forms).format(draw.randrange(9999), draw.randrange(999)) for _ in range(count)]

    detector = tadl.Detector().fit(log_lines(400, 0))
    assert 0.015 < detector.predict(log_lines(400, 1)).mean() < 0.09
    assert detector.predict(["disk 3 failed with error 5"]).all()


@pytest.mark.parametrize("model", ["fusion", "knn", "gmm"])
def test_a_line_that_training_saw_again_and_again_is_not_flagged(model):
    heartbeat = "GET /healthz 200 OK"
    detector = tadl.Detector(model).fit(TICKETS + [heartbeat] * 30)
    assert detector.predict([heartbeat, ODD[0]]).tolist() == [0, 1]
    assert all(row < len(TICKETS) for row, _ in detector.suspects_)


@pytest.mark.parametrize(
    "stamp",
    [
        "2031-06-03T11:22:33.123Z",
        "2031/06/03 11:22:33,5",
        "Jun  3 11:22:33",
        "03/Jun/2031:11:22:33 +0200",
        "2031-06-03",
    ],
)
def test_a_timestamp_does_not_change_a_score(run, stamp):
    scores = tadl.load(run).decision_function([TICKETS[200], f"{stamp} {TICKETS[200]}", stamp])
    assert scores[0] == pytest.approx(scores[1]) and scores[2] > scores[0]


def test_saving_over_a_run_drops_only_the_records_of_another_detector(run, tmp_path):
    folder = shutil.copytree(run, tmp_path / "run")
    (folder / "evaluations/mail").mkdir(parents=True)
    own, stale = folder / "evaluations/mail/notes.txt", folder / "evaluations/mail/metrics.json"
    own.touch(), stale.touch()
    tadl.load(folder).save(folder)
    assert own.exists() and stale.exists() and (folder / "config.yaml").exists()
    tadl.Detector().fit(TICKETS[:50]).save(folder)
    assert own.exists() and not stale.exists() and not (folder / "config.yaml").exists()


def test_families_join_near_copies_only():
    families = find_families(["Order 12 is late again today", "order 977 is late again today!", "The lamp is broken"])
    assert families[0] == families[1] != families[2]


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
    fitted = detector.pipeline.normal.texts
    assert len(detector.reference_) == 30 and len(fitted) == 140 and len({text[:-2] for text in fitted}) == 70


def test_constant_calibration_scores_warn_and_flag_nothing():
    rows = np.eye(40)
    with pytest.warns(UserWarning, match="one score"):
        detector = tadl.Detector("knn", "none").fit(rows)
    assert not detector.predict(rows).any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tadl.Detector(contamination=0.1), "Use false_alarm_rate"),
        (lambda: tadl.Detector(false_alarm_rate=5), "less than 1"),
        (lambda: tadl.Detector("lunnar"), "Did you mean lunar"),
        (lambda: tadl.Detector("date", "minilm"), "Leave the encoder out"),
        (lambda: tadl.Detector("prompt"), "needs a description"),
        (lambda: tadl.Detector().predict(ODD), "not fitted"),
        (lambda: tadl.Detector().fit("one text"), "sequence of texts"),
        (lambda: tadl.Detector().fit(["a", None]), "position 1 is missing"),
        (lambda: tadl.Detector().fit(pd.Series(["a", "b", np.nan])), "position 2 is missing"),
        (lambda: tadl.Detector().fit(["a", " \n"]), "position 1 is blank"),
        (lambda: tadl.Detector().fit(["a" * 2_000_001]), "over 2,000,000 characters"),
        (lambda: tadl.Detector("knn", "none").fit([[1, 2], [np.nan, 0]]), "position 1 is not finite"),
        (lambda: tadl.Detector("knn", "none").fit(np.eye(30)).predict(np.eye(3)), "3 columns, but the fit had 30"),
        (lambda: tadl.Detector("knn").fit(TICKETS, anomalies=ODD), "need model=fusion"),
        (lambda: tadl.Detector("knn").fit(TICKETS, unlabelled=ODD), "needs model=fusion"),
        (lambda: tadl.Detector("knn", calibration=0).fit(TICKETS).predict(ODD), "scores only"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(tadl.TadlError, match=message):
        call()


def test_names_and_objects_share_their_defaults():
    assert repr(tadl.Detector(tadl.CVDD(heads=5))) == repr(tadl.Detector("cvdd", **{"model.heads": 5}))


@given(st.text("ab .\n", min_size=1, max_size=400), st.integers(1, 30))
def test_passages_cover_every_word_once(text, window):
    spans = windows.cut(text, [match.span() for match in WORD.finditer(text)], window)
    assert [word for start, end in spans for word in WORD.findall(text[start:end])] == WORD.findall(text)


def test_an_odd_ending_is_found_and_pointed_to_but_length_alone_is_not_odd():
    def documents(count, seed):
        salad, lengths = iter(word_salad(count * 70, seed)), np.random.default_rng(seed).integers(25, 70, count)
        return sorted((". ".join(next(salad) for _ in range(length)) for length in lengths), key=len)

    detector, fresh = tadl.Detector().fit(documents(60, 0)), documents(30, 1)
    tampered = [f"{text}\n{' '.join(ODD[5:11])}" for text in fresh[::3]]
    assert auroc(detector, fresh, tampered) > 0.95
    assert auroc(detector, fresh[:15], fresh[15:]) < 0.75
    assert detector.explain(tampered[-1:])[0].passage[1] > len(fresh[27]) + 50


def test_truncation_reports_its_count():
    detector = tadl.Detector("knn", tadl.Transformer(max_tokens=64, truncate=True)).fit(TICKETS)
    with pytest.warns(UserWarning, match="1 of the texts were cut at 64 tokens"):
        detector.decision_function([" ".join(TICKETS), "short"])


def hidden_cluster(count, seed):
    """Anomalies that resemble each other, and are no farther from the normal rows than those are apart."""
    return (clusters(1, seed=5)[0] + 0.5 + 0.6 * np.random.default_rng(seed).normal(size=(count, 16))).astype(
        np.float32
    )


def test_a_batch_helps_and_both_hold_outs_keep_the_rate(tmp_path):
    batch_rates, later_rates, gains = [], [], []
    for seed in range(8):
        train, normal, later = np.split(clusters(2200, seed)[0], [1000, 1600])
        odd = hidden_cluster(70, seed)
        plain = tadl.Detector(encoder="none", seed=seed).fit(train)
        adapted = tadl.Detector(encoder="none", seed=seed).fit(train, unlabelled=np.r_[normal, odd])
        gains.append(auroc(adapted, normal, odd) - auroc(plain, normal, odd))
        batch_rates.append(adapted.predict(normal).mean())
        later_rates.append(adapted.predict(later).mean())
    assert np.mean(gains) > 0.1
    assert [np.mean(batch_rates), np.mean(later_rates)] == pytest.approx([0.05, 0.05], abs=0.02)
    adapted.save(tmp_path)
    mixed = np.r_[odd, later]
    np.testing.assert_array_equal(tadl.load(tmp_path).p_values(mixed), adapted.p_values(mixed))
    np.testing.assert_array_equal(plain.adapt(np.r_[normal, odd]).p_values(mixed), adapted.p_values(mixed))


def test_known_anomalies_sharpen_without_blinding():
    train, (normal, scattered) = clusters(800)[0], clusters(800, seed=1)
    plain, informed = (
        tadl.Detector(encoder="none").fit(train, anomalies=known) for known in (None, hidden_cluster(10, 0))
    )
    assert auroc(informed, normal, hidden_cluster(80, 1)) > auroc(plain, normal, hidden_cluster(80, 1)) + 0.05
    assert auroc(informed, normal, scattered) > auroc(plain, normal, scattered) - 0.02
    assert informed.predict(normal).mean() == pytest.approx(0.05, abs=0.03)


def test_anomalies_in_the_training_text_are_listed_as_suspects():
    suspects = [position for position, _ in tadl.Detector().fit(TICKETS + ODD[:8]).suspects_]
    assert sum(position >= len(TICKETS) for position in suspects) >= 6


@pytest.mark.parametrize(("model", "least"), [("fusion", 0.95), ("ocsvm", 0.8)])
def test_a_file_ranks_itself_and_copies_do_not_hide_each_other(model, least):
    scores = score_within(tadl.Detector(model), TICKETS + ODD[5:10] * 6)
    assert roc_auc_score(np.arange(len(scores)) >= len(TICKETS), scores) > least
    np.testing.assert_array_equal(scores[: len(TICKETS) + 5], score_within(tadl.Detector(model), TICKETS + ODD[5:10]))


def test_the_top_word_matters_more_than_the_others(run):
    detector = tadl.load(run)
    [explanation] = detector.explain(["My parcel has not arrived and the volcano is late"])
    assert explanation.words[0][0] == "volcano" and explanation.view in ("meaning", "wording", "form")
    assert explanation.score - explanation.words[0][1] == pytest.approx(
        detector.decision_function(["My parcel has not arrived and the is late"])[0]
    )


@pytest.mark.parametrize("model", ["date", "cvdd"])
def test_date_and_cvdd_weigh_each_token(model):
    [explanation] = tadl.Detector(model, trainer={"max_steps": 2}).fit(TICKETS).explain(["my order is late"])
    assert {"my", "order", "is", "late"} <= dict(explanation.tokens).keys()
    assert all(0 < weight < 1 for _, weight in explanation.tokens)


def test_the_prompt_sees_what_it_is_told():
    detector = tadl.Detector(tadl.Prompt(normal="a positive review", source="google/flan-t5-small")).fit(TICKETS[:40])
    praise, blame = detector.decision_function(["A wonderful film, I loved it.", "A dreadful film, I hated it."])
    assert blame > praise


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
        ("detector.json", lambda data: data.replace(b'"Fusion"', b'"os.system"'), "uses the class os.system"),
    ],
)
def test_a_damaged_or_newer_run_gives_one_message(run, tmp_path, file, damage, message):
    tadl.load(run).save(tmp_path)
    (tmp_path / file).write_bytes(damage((tmp_path / file).read_bytes()))
    with pytest.raises(tadl.TadlError, match=message):
        tadl.load(tmp_path)
