"""Saves a tiny detector of each kind in the current format. Those that exist are released, and stay as they are.

PYTHONPATH=tests python tests/saved/make.py
"""

import json
import tempfile
from pathlib import Path

import pandas as pd
from conftest import tiny_model

import tadl
from tadl.storage.migrations import FORMAT

sample = pd.concat(pd.read_csv(Path(tadl.__file__).parent / f"data/sample/{name}.csv") for name in ("train", "test"))
normal, odd = (sample.text[sample.label == label].tolist() for label in ("ticket", "odd"))
words, minilm = tadl.PPMI(dimensions=8, min_count=1), tadl.Transformer(precision="float32")
date = {"tokenizer": "wordpiece", "hidden": 16, "layers": 1, "window": 16, "epochs": 2}
sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "max_position_embeddings": 64}
bert, llama = (tiny_model(tempfile.mkdtemp(), kind, tie_word_embeddings=True, **sizes) for kind in ("bert", "llama"))
EXPORTED = ("fate", "likelihood", "fusion_tuned")  # with their tiny random models, which no hub has
DETECTORS = {
    "fusion": (tadl.Detector("fusion", minilm), {}),
    "fusion_adapted": (tadl.Detector("fusion", minilm), {"unlabelled": normal[-20:] + odd[:6], "anomalies": odd[-3:]}),
    "fusion_categories": (tadl.Detector("fusion", minilm), {"categories": ["order" in text for text in normal[:60]]}),
    "fusion_static": (tadl.Detector("fusion", tadl.Static(dimensions=4)), {}),
    "fusion_log": (tadl.Detector("fusion", minilm), {}),
    "fusion_wrapped": (tadl.Detector("fusion", minilm), {}),
    "fusion_updated": (tadl.Detector("fusion", minilm), {}),
    "date": (tadl.Detector(tadl.DATE(**date)), {}),
    "cvdd": (tadl.Detector(tadl.CVDD(attention_size=8), words), {}),
    "lunar": (tadl.Detector(tadl.LUNAR(epochs=3), words), {}),
    "ae": (tadl.Detector(tadl.AutoEncoder(hidden=[4]), words, "variance"), {}),
    "knn": (tadl.Detector("knn", words, tadl.Flow(epochs=2, hidden=4)), {}),
    "lof": (tadl.Detector("lof", words, "zca"), {}),
    "gmm": (tadl.Detector("gmm", words, "pca"), {}),
    "iforest": (tadl.Detector(tadl.IForest(trees=5), words, tadl.ZeroTop(count=1)), {}),
    "ocsvm": (tadl.Detector("ocsvm", tadl.FastText(dimensions=8, epochs=20, min_count=1), clean="english"), {}),
    "lsa": (tadl.Detector("lsa", tadl.TfIdf(max_words=40)), {}),
    "tonmf": (tadl.Detector("tonmf", tadl.TfIdf(max_words=40, weighting="count")), {}),
    "pyod": (tadl.Detector("pyod", words), {}),
    "mahalanobis": (tadl.Detector("mahalanobis", words), {"categories": ["order" in text for text in normal[:60]]}),
    "energy": (tadl.Detector("energy", words), {}),
    "svdd": (tadl.Detector(tadl.DeepSVDD(hidden=[4]), words), {}),
    "fate": (tadl.Detector(tadl.FATE(source=bert, attention_size=4)), {"anomalies": odd[-3:]}),
    "likelihood": (tadl.Detector(tadl.LikelihoodRatio(source=llama, lr=0.01)), {}),
    "fusion_tuned": (tadl.Detector("fusion", tadl.Tuned(source=bert, precision="float32", lr=0.01)), {}),
    "prompt": (tadl.Detector(tadl.Prompt(normal="a complaint", source="google/flan-t5-small")), {}),
}
FORMS = {
    "fusion_log": lambda at, text: f"09:00:{at:02} {normal[at % 3] if at else text} {500 if text in odd else 200}",
    "fusion_wrapped": lambda at, text: f"<p>{text}</p><p>Sent from the help page of our shop</p>",
}


def formed(name, texts):
    return [FORMS[name](at, text) if name in FORMS else text for at, text in enumerate(texts)]


for name, (detector, extras) in DETECTORS.items():
    if not (folder := Path(__file__).with_name(f"format{FORMAT}") / name).exists():
        detector.fit(formed(name, normal[:60]), **extras)
        if name == "fusion_updated":
            detector = detector.update(normal=odd[:2], anomalies=odd[2:5]).update(anomalies=normal[-1:])
        if name in EXPORTED:
            role = "encoder" if name == "fusion_tuned" else "model"
            part = detector.pipeline_.parts[role]
            part.source = part.source_ = getattr(detector, role).source = "tiny/random"  # and not a temporary folder
        (detector.export if name in EXPORTED else detector.save)(folder)
        texts = formed(name, normal[-3:] + normal[60:63] + odd[4:8])
        expected = {
            "texts": texts,
            "scores": detector.decision_function(texts).tolist(),
            "p_values": detector.p_values(texts).tolist(),
            "flags": detector.predict(texts).tolist(),
            "threshold": detector.threshold,
        }
        (folder / "expected.json").write_text(json.dumps(expected))
