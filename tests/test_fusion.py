"""The default model: its learner, categories, and the variation that it passes over."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ODD, TICKETS, clusters, read_csv, word_salad
from hypothesis import given
from hypothesis import strategies as st
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import roc_auc_score

import tadl
from tadl.batch import Batch
from tadl.compute.statistics import unit_length
from tadl.models.learner import Learner
from tadl.text.categories import Categories
from tadl.text.plain import plain

QUEUES = ["Orders" if "order" in text else "Account" if "account" in text else None for text in TICKETS]


def test_the_learner_is_a_kernel_ridge_and_leaves_whole_groups_out():
    vectors, targets = clusters(90)[0], np.random.default_rng(0).normal(size=(60, 2))
    groups = np.r_[np.arange(60), np.arange(15), 100 + np.arange(15)]  # sampled, in a sampled group, and neither
    batch, ours = Batch(np.arange(90), groups, vectors=vectors), Learner(sharpness=2, trend=0.3, penalty=0.5)
    left_out = np.concatenate([*ours.fit(batch, np.arange(60), lambda _: targets)])

    directions = unit_length(vectors - vectors[:60].mean(0))
    cosines = directions @ directions[:60].T
    kernel = np.exp(2 * (cosines - 1)) + 0.3 * cosines
    for row in [0, 59, 60, 74, 75]:
        rest = np.flatnonzero(groups[:60] != groups[row])
        theirs = KernelRidge(0.5, kernel="precomputed").fit(kernel[np.ix_(rest, rest)], targets[rest])
        np.testing.assert_allclose(left_out[row], theirs.predict(kernel[[row]][:, rest])[0], atol=1e-4)
    np.testing.assert_allclose(np.concatenate([*ours.predict(batch)])[75:], left_out[75:], atol=1e-5)


def test_a_word_that_one_other_text_holds_does_not_help_a_left_out_text():
    """A new text gets nothing from such a word, as it is not kept."""
    texts, rows = ["zebra a", "zebra b", "yak c", "yak d", "yak e", "f", "g"], np.arange(7)
    batch, targets = Batch(rows, rows, texts, np.eye(7, dtype=np.float32)), (rows[:, None] < 5).astype(float)
    with_words, without = (next(Learner(words=each).fit(batch, rows, lambda _: targets)) for each in (1, 0))
    assert with_words[2] > without[2] + 0.1 and with_words[0] < without[0] + 0.05


def overlapping_kinds(count, seed):
    """Twelve kinds that no clustering finds, and anomalies halfway between two of them."""
    random, centres = np.random.default_rng(seed), np.random.default_rng(0).normal(size=(12, 8))
    kinds, others = random.integers(12, size=(2, count))
    noise = np.c_[0.25 * random.normal(size=(count, 8)), 2 * random.normal(size=(count, 8))]
    between = (centres[kinds] + centres[(kinds + 1 + others % 11) % 12]) / 2
    return np.pad(centres[kinds], [(0, 0), (0, 8)]) + noise, kinds, np.pad(between, [(0, 0), (0, 8)]) + noise


@pytest.mark.parametrize("blank", [0, 0.4])
def test_categories_sharpen_the_score_and_are_predicted(blank):
    (train, kinds, _), (normal, true_kinds, odd) = overlapping_kinds(900, 1), overlapping_kinds(400, 2)
    labels = np.where(np.random.default_rng(0).random(900) < blank, np.nan, kinds)
    without, told = (tadl.Detector(encoder="none").fit(train, categories=each) for each in (None, labels))
    areas = [
        roc_auc_score(np.arange(800) >= 400, each.decision_function(np.r_[normal, odd])) for each in (without, told)
    ]
    assert areas[1] > areas[0] + 0.03
    assert (told.assess(normal).category == true_kinds).mean() > 0.85
    assert "category" not in without.assess(normal)


def test_a_rare_category_outlives_sampling(monkeypatch):
    monkeypatch.setattr("tadl.models.fusion.views.doubt.MOST_SAMPLED", 40)
    rare = clusters(1, seed=5)[0] - 6 + 0.1 * np.random.default_rng(0).normal(size=(4, 16))
    detector = tadl.Detector(encoder="none").fit(np.r_[clusters(2000)[0], rare[:3]], categories=[0] * 2000 + [1] * 3)
    assert detector.assess(rare[3:]).category.tolist() == [1]


def test_categories_survive_saving_adapting_and_untidy_spelling(tmp_path):
    untidy = [
        f" {queue.upper()} " if queue == "Orders" and row % 3 == 0 else queue or "" for row, queue in enumerate(QUEUES)
    ]
    texts = ["Where is my order?", "I cannot log in to my account"]
    tidy = tadl.Detector().fit(TICKETS, categories=pd.Series(QUEUES, dtype="category"))
    tadl.Detector(keep_text=False).fit(TICKETS, categories=untidy).save(tmp_path)
    pd.testing.assert_frame_equal(tadl.load(tmp_path).assess(texts), tidy.assess(texts))
    for detector in (tidy, tidy.adapt(texts[:1] + ODD), tadl.load(tmp_path).adapt(ODD)):
        assert detector.assess(texts).category.tolist() == ["Orders", "Account"]


@pytest.mark.parametrize(
    ("model", "categories", "message"),
    [
        ("fusion", QUEUES[1:], "239 labels for 240 texts"),
        ("fusion", "queue", "a label for each text"),
        ("fusion", [None] * 240, "Every category is blank"),
        ("fusion", [["a", "b"]] * 240, "is several"),
        ("fusion", TICKETS, "its own category"),
        ("knn", QUEUES, "need model=fusion"),
    ],
)
def test_bad_categories_name_their_cause(model, categories, message):
    with pytest.raises(tadl.TadlError, match=message):
        tadl.Detector(model).fit(TICKETS, categories=categories)


def test_a_category_is_one_however_it_is_typed():
    categories = Categories.of(["Orders", "Orders", "orders.", "Ｏｒｄｅｒｓ", ".", ""], 6)
    assert categories.names == [".", "Orders"] and categories.numbers.tolist() == [1, 1, 1, 1, 0, -1]


def test_copies_vote_on_their_category():
    texts = ["Where is my order?", "I cannot log in to my account"]
    detector = tadl.Detector().fit(
        TICKETS * 4, categories=[None] * 240 + ["Wrong"] * 240 + [q or "-" for q in QUEUES] * 2
    )
    assert detector.assess(texts).category.tolist() == ["Orders", "Account"]


def test_a_category_column_is_learnt_and_scored(cli):
    pd.DataFrame({"Queue": QUEUES, "Body": TICKETS}).to_csv("tickets.csv", index=False)
    Path("new.csv").write_text("body,category\nWhere is my order?,mine\n,\nPlease close my account,mine\n,x\n")
    assert "Account, Orders" in cli("train", "data=tickets.csv", "data.category_column=queue", "out=run")
    cli("score", "run=run", "data=new.csv", "out=scored.csv")
    rows = read_csv("scored.csv")
    assert [row["category"] for row in rows if row["body"] or row["input_category"]] == ["Orders", "Account", ""]


def test_a_named_set_passes_its_classes_but_not_those_of_hidden_anomalies(cli, data_dir):
    labels = [queue or "Other" for queue in QUEUES] + ["Spam"] * len(ODD)
    for name in ("shop", "desk"):
        (data_dir / name).mkdir()
        pd.DataFrame({"text": TICKETS + ODD, "label": labels}).to_parquet(data_dir / name / "all.parquet")
    job = ["data=shop", "normal_class=Orders,Account,Other", "contamination=0.02"]
    assert "Account, Orders, Other\n" in cli("train", *job, "data.category_column=label", "out=run")
    assert "category_column: label" in Path("run/config.yaml").read_text()
    cli("benchmark", "suite=quick", "method=fusion", "data=shop,desk", job[1], "data.category_column=label")
    assert "shop, desk: The fit was given the class of each" in Path("results/results.md").read_text()


def test_ordinary_variation_does_not_change_a_score(run):
    text = "i can't find my parcel, can you help"
    forms = [
        text.upper(),
        "I can’t find my parcel, can you help?",
        *(text + end for end in (", ref TXN-88213-QZ", " TXN-88213-QZ", " (ticket #40917)", ". Case no. 12-34-56.")),
        *(text + end for end in (" Ref:48213977", " ref.48213977", " Ref: 4821", ". My reference number is AB-48213.")),
        f"Order 5512987: {text}",
    ]
    scores = tadl.load(run).decision_function([text, *forms])
    np.testing.assert_allclose(scores, scores[0], atol=1e-5)


@pytest.mark.parametrize(
    "text",
    [
        "songs of the 1990s from 2014",
        "refund $1,200.50 or $50000",
        "call 0800123123 or 87066",
        "see http://example.org/claim?id=123456",
        "send it to 1a1zp1ep5qgefi2dmptftl5slmv7divfna",
        "我的订单12345678还没到",
        "1234567",
    ],
)
def test_numbers_that_are_no_lone_reference_are_kept(text):
    assert plain(text) == text


def test_a_reference_has_no_weight_in_an_explanation(run):
    weights = dict(tadl.load(run).explain(["the volcano is late, ref TXN-88213"])[0].words)
    assert weights["volcano"] > 0 and weights["ref"] == weights["txn"] == weights["88213"] == 0


def test_copies_with_a_reference_do_not_vouch_for_each_other():
    texts = [" ".join(text.split()[:5]) for text in TICKETS[:120] if not re.search(r"\d", text)]
    copies = [f"{text}. Order number: {48210000 + 7919 * row}" for row, text in enumerate(texts)]
    census = tadl.Detector().fit(texts + copies).reference_.census
    assert (np.diff(census.groups[census.entries].reshape(2, -1), axis=0) == 0).all()


def test_a_known_anomaly_is_matched_in_any_letter_case():
    known = TICKETS[1]
    detector = tadl.Detector().fit([*TICKETS, known.upper()], anomalies=[known])
    assert set(detector.assess([known.upper(), f"{known.lower()}!"]).reason) == {"matches a known anomaly"}


def test_an_adapted_batch_keeps_its_scores_in_capitals_and_its_odd_words(run):
    spam = [f"WIN a free {prize} now, text CLAIM to get it" for prize in ("car", "trip", "phone", "watch", "ring")]
    batch = TICKETS[190:] + spam + ODD
    adapted = tadl.load(run).adapt(batch)
    assert adapted.screening_.contrast_.gain_ > 0
    assert adapted.assess([text.upper() for text in batch]).equals(adapted.assess(batch))
    assert all(each.words[0][1] > 0 for each in adapted.explain(spam + ODD[:10]))


def test_a_reference_takes_no_word_with_it_but_its_label():
    assert plain("Card lost, please block AB12345") == "card lost please block"
    assert plain("My order 1234567 is late") == "my order is late"


@given(st.text(min_size=1).filter(str.strip))
def test_no_text_is_empty_in_its_plain_form(text):
    assert plain(text).strip()


def test_gibberish_is_found_by_its_form_and_capitals_only_if_read_verbatim(run):
    gibberish = ["xkqz vvrtp qqwzx jjkl", "WIN $$$ NOW!!! txt 80085 or 0906 170 1461"]
    assert tadl.load(run).assess(gibberish).anomaly.all() and tadl.load(run).explain(gibberish)[0].view == "form"
    shouted = [text.upper() for text in TICKETS[190:]]
    assert tadl.Detector(**{"model.verbatim": True}).fit(TICKETS[:190]).predict(shouted).mean() > 0.9


def test_short_texts_are_allowed_for():
    def texts(count, seed):
        lengths = np.random.default_rng(seed).choice([2, 40], count, p=[0.15, 0.85])
        words = iter(" ".join(word_salad(count * 5, seed)).split())
        return [" ".join(next(words) for _ in range(length)) for length in lengths]

    short = [text for text in texts(1500, 1) if len(text.split()) == 2]
    allowed, not_allowed = (
        tadl.Detector(encoder="static", **options).fit(texts(800, 0)).predict(short).mean()
        for options in ({}, {"model.uses.allowance": None})
    )
    assert allowed < not_allowed - 0.1


def test_a_batch_with_no_anomalies_changes_little():
    train, batch = np.split(clusters(1400)[0], [1000])
    detector, probes = tadl.Detector(encoder="none").fit(train), np.r_[clusters(300, seed=1)]
    assert np.corrcoef(detector.decision_function(probes), detector.adapt(batch).decision_function(probes))[0, 1] > 0.99


def test_copies_of_the_training_texts_in_a_batch_do_not_raise_the_threshold():
    generator = np.random.default_rng(0)
    train = generator.normal(size=(80, 24))[generator.integers(80, size=160)] + 0.3 * generator.normal(size=(160, 24))
    detector, odd = tadl.Detector(encoder="none").fit(train), 2 * generator.normal(size=(100, 24))
    assert detector.adapt(train).predict(odd).mean() > detector.predict(odd).mean() - 0.1 > 0.5
