"""Wrapped text: what the wrapping costs with and without the stage that removes it, and what the stage costs.

python benchmarks/wrapping.py [accuracy] [cleaning] [overhead]
"""

import html
import json
import logging
import os
import random
import sys
import textwrap
import time
import warnings
from collections import Counter

import pandas as pd
from tasks import auroc, draw, rows_of, task_named

import tadl
from tadl.messages import log
from tadl.text.preparation import Unwrapper

WRAPPED_SHARE = 1 / 3
FOOTER = (
    "This message is private and meant for its addressee alone. If you are somebody else, please delete it and let us "
    "know. The company takes no blame for viruses, and nothing that is written here makes a contract."
)
PROMPT = "You answer for a bank. Be short, be kind, and never ask for a password or promise a refund."
WRAPPERS = {
    "none": lambda text, other: text,
    "footer": lambda text, other: f"{text}\n\nKind regards\n\n{textwrap.fill(FOOTER, 50 + len(other) % 30)}",
    "HTML": lambda text, other: f"<html><style>p {{margin: 0}}</style><body><p>{html.escape(text)}</p></body></html>",
    "reply": lambda text, other: f"{text}\n\nOn 3 May 2027, help@example.com wrote:\n> {other}",
    "chat": lambda text, other: json.dumps(
        [{"role": role, "content": said} for role, said in (("system", PROMPT), ("user", text), ("assistant", other))]
    ),
}
BANNERS = [
    "We use cookies to give you the best experience on our website. By continuing to browse, you agree to our use of "
    "cookies. Accept all. Manage preferences.",
    "We use cookies to improve your experience. Click Accept to agree to our cookie policy.",
    "This site uses cookies. By continuing to use this site you accept our privacy policy and terms of use.",
    "Accept cookies to continue reading. We and our partners store and access information on your device.",
]


def accuracy():
    """AUROC on CLINC150 out of scope, with a third of all the texts wrapped."""
    split, rows = draw(task_named("CLINC150 out of scope")), {}
    for name, wrap in WRAPPERS.items():
        chance = random.Random(0)
        train, normal, odd = (
            [wrap(text, chance.choice(split.train)) if chance.random() < WRAPPED_SHARE else text for text in texts]
            for texts in (split.train, split.normal, split.odd.text)
        )
        detectors = {f"prepare={on}": tadl.Detector(prepare=on).fit(train) for on in (True, False)}
        rows[name] = {key: auroc(each.decision_function, normal, odd) for key, each in detectors.items()}
    return pd.DataFrame(rows).T


def cleaning():
    """Ranks among 1,000 news items, of 30 copies of a banner, 8 of a notice, and the least odd of 10 garbled items."""
    news, hindi, rows = rows_of("agnews").text[:1000].tolist(), rows_of("massive_hi").text.tolist(), {}
    garbled = [" ".join(hindi[at : at + 3]).encode().decode("cp1252", "replace") for at in range(0, 30, 3)]
    for number, banner in enumerate(BANNERS, 1):
        table = tadl.rank(news + [banner] * 30 + ["Please enable JavaScript to view this page."] * 8 + garbled)
        ranks = table.score.rank(ascending=False, method="min")
        rows[number] = {"banner": ranks[1000], "notice": ranks[1030], "garbled": ranks[1038:].max()}
        rows[number]["flagged of 48"] = table.anomaly[1000:].sum()
    return pd.DataFrame(rows).T


def overhead():
    """The stage's own time (%) over the rest of a fit and a scoring of plain text."""
    rows = {}
    for name in ("Banking77", "AG News business", "20NG comp", "IMDb"):
        split, stage = draw(task_named(name)), Unwrapper()
        started = time.perf_counter()
        stage.fit(split.train, [], 0, Counter())
        stage.prepare(split.normal)
        own = time.perf_counter() - started
        for encoder, cache_gb in (("auto", "0"), ("static", "4")):  # static caches its table, and no text's vector
            os.environ["TADL_CACHE_GB"] = cache_gb
            tadl.Detector(encoder=encoder).fit(split.train[:50])  # loads it
            started = time.perf_counter()
            tadl.Detector(encoder=encoder, prepare=False).fit(split.train).predict(split.normal)
            rows.setdefault(name, {})[encoder] = 100 * own / (time.perf_counter() - started)
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    log.setLevel(logging.WARNING)
    warnings.simplefilter("ignore")
    for measure in (accuracy, cleaning, overhead):
        if measure.__name__ in (sys.argv[1:] or [measure.__name__]):
            print(f"{measure.__doc__}\n\n{measure().to_markdown(floatfmt='.1f')}\n", flush=True)
