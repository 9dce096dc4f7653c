"""Long documents, extra data, ranking and explanations."""

import numpy as np
import pandas as pd
import pytest
from conftest import ODD, TICKETS, clusters, word_salad
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

import tadl
from tadl.pipeline import Pipeline
from tadl.text.passages import cut
from tadl.text.words import WORD


def auroc(detector, normal, odd):
    scores = detector.decision_function([*normal, *odd])
    return roc_auc_score(np.arange(len(scores)) >= len(normal), scores)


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
        (lambda: tadl.Detector("knn", "none").fit(np.eye(30) * 1j), "matrix of real numbers"),
        (lambda: tadl.Detector("knn", "none").fit(np.full((30, 2), {})), "matrix of real numbers"),
        (lambda: tadl.Detector("knn", "none").fit(np.ones((30, 0))), "matrix of real numbers"),
        (lambda: tadl.Detector("knn", "none").fit(np.eye(30)).predict(np.ones(30)), "matrix of real numbers"),
        (lambda: tadl.Detector("knn", "none").fit(np.ones((1, 3))), "and there are 1"),
        (lambda: tadl.Detector("knn", "none").fit(sparse.eye_array(100_000)), "too large to make dense"),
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
    spans = cut(text, [match.span() for match in WORD.finditer(text)], window)
    assert [word for start, end in spans for word in WORD.findall(text[start:end])] == WORD.findall(text)


def test_an_odd_ending_is_found_and_pointed_to_but_length_alone_is_not_odd():
    def documents(count, seed):
        salad, lengths = iter(word_salad(count * 70, seed)), np.random.default_rng(seed).integers(25, 70, count)
        return sorted((". ".join(next(salad) for _ in range(length)) for length in lengths), key=len)

    detector, fresh = tadl.Detector().fit(documents(60, 0)), documents(30, 1)
    tampered = [f"{text}\n{' '.join(ODD[5:11])}" for text in fresh[::3]]
    assert auroc(detector, fresh, tampered) > 0.95
    assert auroc(detector, fresh[:15], fresh[15:]) < 0.75
    [why], [reason] = detector.explain(tampered[-1:]), detector.assess(tampered[-1:]).reason
    assert why.passage[1] > len(fresh[27]) + 50 and reason == detector.pipeline_.model_.reason_for(why.view)


def test_truncation_reports_its_count():
    detector = tadl.Detector("knn", tadl.Transformer(max_tokens=64, truncate=True)).fit(TICKETS)
    with pytest.warns(UserWarning, match="1 of the texts were cut at 64 tokens"):
        detector.decision_function([" ".join(TICKETS), "short"])


def hidden_cluster(count, seed):
    """Anomalies that resemble each other, and are no farther from the normal rows than those are apart."""
    return (clusters(1, seed=5)[0] + 0.5 + 0.6 * np.random.default_rng(seed).normal(size=(count, 16))).astype(
        np.float32
    )


def test_a_batch_helps_and_keeps_the_rate_for_itself_and_later_texts(tmp_path):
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


@pytest.mark.parametrize("model", ["gmm", "ocsvm"])
def test_a_file_ranks_itself_as_a_clean_fit_would_and_copies_do_not_hide_each_other(model):
    odd, normal = clusters(400, seed=1)[1][:8] * 2, clusters(400)[0]
    scores = tadl.rank(np.r_[normal, np.tile(odd, (6, 1))], model=model, encoder="none").score.to_numpy()
    clean = tadl.Detector(model, "none", calibration=0).fit(normal)
    assert spearmanr(scores[:408], clean.decision_function(np.r_[normal, odd])).statistic > 0.95
    assert scores[400:].min() > np.quantile(scores[:400], 0.99)
    once = tadl.rank(np.r_[normal, odd], model=model, encoder="none").score
    np.testing.assert_array_equal(scores[:400], once[:400])
    assert (scores[400:408] > once[400:]).all()


@pytest.mark.parametrize("judge", [tadl.rank, lambda texts, model: tadl.Detector(model).fit(texts).decision_scores_])
def test_no_text_is_judged_by_a_fit_that_saw_it_or_a_near_copy(judge, monkeypatch):
    fit, score, judged = tadl.OCSVM.fit, Pipeline.score, []

    def noting_fit(self, batch, context):
        self.seen = {text.rstrip("!") for text in batch.texts}
        fit(self, batch, context)

    def checking_score(self, texts):
        assert not self.model_.seen & {text.rstrip("!") for text in texts}
        judged.extend(texts)
        return score(self, texts)

    monkeypatch.setattr(tadl.OCSVM, "fit", noting_fit)
    monkeypatch.setattr(Pipeline, "score", checking_score)
    texts = [*TICKETS[:100], *(text + "!" * count for text in ODD[:5] for count in range(1, 4))]
    judge(texts, model="ocsvm")
    assert set(judged) == set(texts)


def test_tickets_are_ranked_below_odd_texts():
    scores = tadl.rank(TICKETS + ODD[5:10] * 6).score
    assert roc_auc_score(np.arange(len(scores)) >= len(TICKETS), scores) > 0.95
    once, four_times = (tadl.rank(TICKETS + ODD[5:10] * copies).score[: len(TICKETS) + 5] for copies in (1, 4))
    np.testing.assert_array_equal(four_times, once)


def test_copies_do_not_raise_an_ordinary_text():
    once = tadl.rank(TICKETS).score
    assert tadl.rank(TICKETS + [TICKETS[once.argsort()[80]]] * 10).score[: len(TICKETS)].equals(once)


@pytest.mark.parametrize("in_batch", [True, False])
def test_an_adapted_detector_weighs_words_with_its_own_score(run, in_batch):
    text = "My parcel has not arrived and the volcano is late"
    detector = tadl.load(run).adapt(TICKETS[190:] + ODD + [text] * in_batch)
    [explanation] = detector.explain([text])
    whole, shorter = detector.decision_function([text, "My parcel has not arrived and the is late"])
    assert explanation.score == pytest.approx(whole, abs=1e-5)  # the learner's products are in float32
    [as_later_text] = detector.scorer_.score([text], recall=False).values
    assert (as_later_text == pytest.approx(whole, abs=1e-5)) != in_batch  # the batch's own texts are left out
    assert dict(explanation.words)["volcano"] == pytest.approx(as_later_text - shorter, abs=1e-5)


def test_the_top_word_matters_more_than_the_others(run):
    detector = tadl.load(run)
    [explanation] = detector.explain(["My parcel has not arrived and the volcano is late"])
    assert explanation.words[0][0] == "volcano" and explanation.view in explanation.views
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
