"""The inputs of speed.py, and what each side does with them. Each workload imports only what it needs."""

import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
ROUNDS = 3  # of a workload that is short


def load(name):
    """Normal training rows, test rows and the test labels."""
    from tasks import rows_of

    from tadl.component import Context, build
    from tadl.data.splits import load_split
    from tadl.settings.config import configure
    from tadl.text.checks import as_texts
    from tadl.text.cleaning import clean

    def split(rows, normal, train, test):
        rows, held = rows[test:], rows[:test]
        labels = ~held.label.isin(normal).to_numpy()
        return as_texts(rows.text[rows.label.isin(normal)][:train]), as_texts(held.text), labels

    kind, _, size = name.partition("_")
    if kind in ("short", "twenty"):
        rows = rows_of("clinc150")
        sizes = {"small": (700, 300), "usual": (2000, 1000), "large": (9000, 3000), "": (2000, 20)}[size]
        return split(rows, sorted(set(rows.label))[:100], *sizes)
    if kind == "long":  # about 200 tokens, which neither side cuts
        rows = rows_of("yelp")
        return split(
            rows[rows.text.str.len().between(700, 950) & rows.label.isin(["1", "4", "5"])], ["4", "5"], 300, 150
        )
    if kind == "misc":
        job = load_split(configure({"data": "20newsgroups", "normal_class": "misc"}), "english")
        train, test = ([clean(text, "english") for text in texts] for texts in (job.train, job.test.texts))
        return train, test, job.test.anomalous
    news = rows_of("agnews")
    if kind == "medium":
        return split(news, ["sports"], *{"small": (700, 300), "large": (3000, 1000)}[size])
    if kind == "business":
        train, test, labels = split(news, ["business"], 6846, 1000)
        return [clean(text, "english") for text in train], [clean(text, "english") for text in test], labels
    encoder = build("encoder", "minilm")
    encoder.fit([], Context())
    if kind == "tokens":
        train, test, labels = split(news, ["business"], 3000, 1000)
        return encoder.encode_tokens(train), encoder.encode_tokens(test), labels
    rows = pd.concat(map(rows_of, ["clinc150", "stackoverflow", "banking77"])).sample(frac=1, random_state=0)
    normal = sorted(set(rows.label))
    train, test, labels = split(
        rows, set(normal) - set(normal[::4]), *{"small": (1000, 300), "large": (30000, 4000)}[size]
    )
    return encoder.encode(train), encoder.encode(test), labels


def timed(work):
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def _imported(with_torch=False):
    """tadl, with the libraries that it imports on first use."""
    names = ["tadl.detector", "tadl.encoders.transformer", "tadl.compute.bert", "huggingface_hub._snapshot_download"]
    names += ["scipy.linalg", "scipy.sparse.csgraph", "scipy.special"]
    for name in names + ["tadl.training", "transformers.models.bert.modeling_bert"] * with_torch:
        import_module(name)
    return import_module("tadl")


def _by_neighbours(vectors, seconds, count):
    """An encoder's AUROC is that of the fifth neighbour, which is not timed."""
    distances = np.sort(2 - 2 * vectors[count:] @ vectors[:count].T, 1)
    return distances[:, 4], seconds, f"{len(vectors) / seconds:,.0f} texts/s"


def encode(train, test):
    from tadl.component import Context, build

    encoder = build("encoder", "minilm")
    encoder.fit([], Context())
    encoder.encode(["warm up"])
    return _by_neighbours(*timed(lambda: encoder.encode(train + test)), len(train))


def peer_encode(train, test):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(MINILM)
    model.encode(["warm up"])
    return _by_neighbours(*timed(lambda: model.encode(train + test)), len(train))


def detect(train, test, encoder=None, model="fusion"):
    tadl = _imported()
    once = timed(lambda: tadl.Detector("knn", encoder).fit([f"so {text[:100]}" for text in train[:30]]))[1]
    remark = f"after {once:.1f} s to make the encoder, once"
    return *timed(lambda: tadl.Detector(model, encoder).fit(train).decision_function(test)), remark


def peer_detect(train, test, quality):
    import sentence_transformers  # noqa: F401
    import transformers.models.bert.modeling_bert  # noqa: F401
    from pyod.models import embedding, knn, lunar  # noqa: F401

    return timed(lambda: embedding.EmbeddingOD.for_text(quality).fit(train).decision_function(test))


def _one_at_a_time(detector, test):
    """The median seconds of a call."""
    seconds = [timed(lambda text=text: detector.predict([text]))[1] for text in test * ROUNDS]
    return detector.decision_function(test), np.median(seconds), f"p99 {1000 * np.quantile(seconds, 0.99):.1f} ms"


def one_text(train, test):
    return _one_at_a_time(_imported().Detector().fit(train), test)


def peer_one_text(train, test):
    from pyod.models.embedding import EmbeddingOD

    return _one_at_a_time(EmbeddingOD.for_text("fast").fit(train), test)


def vectors(train, test, model):
    detector = _imported(model not in ("knn", "lof")).Detector(model, "none")
    return timed(lambda: detector.fit(train).decision_function(test))


def peer_vectors(train, test, model):
    import torch._dynamo  # noqa: F401 (torch's optimisers import it on first use)
    from pyod.models import auto_encoder, knn, lof, lunar, ocsvm

    kinds = {"knn": knn.KNN, "lof": lof.LOF, "ae": auto_encoder.AutoEncoder, "ocsvm": ocsvm.OCSVM, "lunar": lunar.LUNAR}
    detector = kinds[model]()
    return timed(lambda: (detector.fit(train), detector.decision_function(test))[1])


def date(train, test):
    detector = _imported(with_torch=True).Detector("date")
    _, seconds = timed(lambda: detector.fit(train))
    passes = detector.pipeline_.model_.epoch_count() * len(detector.reference_.passages)
    return detector.decision_function(test), seconds, f"{passes / seconds:,.0f} training texts/s"


def peer_date(train, test):
    """Its default of 20 epochs takes hours, so one epoch on a tenth of the texts is timed and scaled up."""
    from pytextad import DATE

    sample = train[: len(train) // 10]
    detector = DATE(n_epochs=1)
    seconds = timed(lambda: detector.fit(sample))[1] - timed(lambda: detector.decision_function(sample))[1]
    remark = (
        f"{len(sample) / seconds:,.0f} training texts/s; seconds are scaled to 20 epochs; AUROC is of the short run"
    )
    return detector.decision_function(test), seconds * 20 * len(train) / len(sample), remark


def peer_whole_date(train, test):
    from pytextad import DATE

    detector = DATE()
    _, seconds = timed(lambda: detector.fit(train))
    return detector.decision_function(test), seconds


def cvdd(train, test):
    from types import SimpleNamespace

    from tadl.batch import Batch
    from tadl.component import Context

    def batch(tokens):
        return Batch(np.arange(len(tokens)), np.arange(len(tokens)), [""] * len(tokens), tokens=tokens)

    model = _imported(with_torch=True).CVDD()
    _, seconds = timed(lambda: model.fit(batch(train), Context(encoder=SimpleNamespace(tokens=str.split))))
    return (
        model.score(batch(test)),
        seconds,
        f"{model.epochs * min(len(train), model.max_batches * model.batch_size) / seconds:,.0f} training texts/s",
    )


def peer_cvdd(train, test):
    import torch._dynamo  # noqa: F401
    from pytextad import CVDD

    detector = CVDD()
    _, seconds = timed(lambda: detector.fit(train))
    return (
        detector.decision_function(test),
        seconds,
        f"{detector.n_epochs * len(train) / seconds:,.0f} training texts/s",
    )


def _run(arguments):
    """A new process's seconds and peak megabytes. Its parent must be small, as the peak starts from the parent's."""
    measure = "import resource, subprocess, sys, time; started = time.perf_counter(); "
    measure += "subprocess.run(sys.argv[1:], check=True); "
    measure += "print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    printed = subprocess.check_output([sys.executable, "-c", measure, sys.executable, *arguments], text=True)
    return [*map(float, printed.splitlines()[-1].split())]


def _time_commands(train, test, fit, score, only):
    for name, texts in (("train", train), ("test", test)):
        pd.DataFrame({"text": texts}).to_csv(f"{name}.csv", index=False)
    fitting, scoring = _run(fit), np.median([_run(score) for _ in range(ROUNDS if only else 1)], 0)
    seconds, peak = scoring if only else (fitting[0] + scoring[0], max(fitting[1], scoring[1]))
    return pd.read_csv("scored.csv").score, seconds, "", peak


def commands(train, test, only=None):
    fit, score = "-m tadl train data=train.csv out=run", "-m tadl score run=run data=test.csv out=scored.csv"
    return _time_commands(train, test, fit.split(), score.split(), only)


def peer_commands(train, test, only=None):
    start = "import pickle, pandas as pd; from pyod.models.embedding import EmbeddingOD\n"
    Path("fit.py").write_text(
        start + "detector = EmbeddingOD.for_text('fast').fit(pd.read_csv('train.csv').text.tolist())\n"
        "pickle.dump(detector, open('peer.pkl', 'wb'))"
    )
    Path("score.py").write_text(
        start + "rows = pd.read_csv('test.csv'); detector = pickle.load(open('peer.pkl', 'rb'))\n"
        "rows.assign(score=detector.decision_function(rows.text.tolist())).to_csv('scored.csv')"
    )
    return _time_commands(train, test, ["fit.py"], ["score.py"], only)
