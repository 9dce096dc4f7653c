"""`tadl serve` beside PyOD behind the same server, under clients that each send one text at a time.

    python benchmarks/service.py [seconds for tadl, by default 600]

The clients share the machine with the server. No text is sent twice before all have been sent.
"""

import asyncio
import json
import os
import pickle
import socket
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import workloads

import tadl

CLIENTS, PEER_SECONDS, START_SECONDS = 8, 60, 120


def serve_peer(path, port, together):
    """PyOD's usual route, or with `together`, one that also gathers waiting requests as tadl's does."""
    import uvicorn
    from fastapi import FastAPI

    from tadl.web.answering import Answerer
    from tadl.web.schemas import Question

    detector, app = pickle.loads(Path(path).read_bytes()), FastAPI()

    def answers(questions):
        scores = detector.decision_function([question.texts[0] for question in questions]).tolist()
        return [{"results": [{"score": score, "anomaly": bool(score > detector.threshold_)}]} for score in scores]

    def alone(question: Question):
        return answers([question])[0]

    async def gathered(question: Question):
        return await answerer.answer(question, None)

    answerer = Answerer(SimpleNamespace(detector=None), nearest=0)
    answerer._answers = lambda _, questions: answers(questions)
    answers([Question(texts=["warm up"])])
    app.post("/score")(gathered if together == "together" else alone)
    uvicorn.run(app, port=int(port), log_level="warning")


async def client(port, texts, turns, until, log):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    while (started := time.perf_counter()) < until:
        row = next(turns) % len(texts)
        body = json.dumps({"texts": [texts[row]]}).encode()
        head = (
            f"POST /score HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
        )
        writer.write(f"{head}\r\n\r\n".encode() + body)
        headers = await reader.readuntil(b"\r\n\r\n")
        answer = json.loads(await reader.readexactly(int(headers.split(b"content-length:")[1].split()[0])))
        log.append((row, time.perf_counter() - started, answer["results"][0]["score"]))
    writer.close()


async def load(port, texts, seconds):
    log, turns, until = [], count(), time.perf_counter() + seconds
    await asyncio.gather(*(client(port, texts, turns, until, log) for _ in range(CLIENTS)))
    return log


def megabytes(process, field):
    return int(Path(f"/proc/{process.pid}/status").read_text().split(f"{field}:")[1].split()[0]) / 1024


def wait_for(port):
    for _ in range(START_SECONDS):
        with socket.socket() as probe:
            if not probe.connect_ex(("127.0.0.1", port)):
                return
        time.sleep(1)
    raise SystemExit("The server did not start.")


def measure(arguments, texts, expected, seconds):
    """`arguments` makes the server's command line from a port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    quiet = os.environ | {"TQDM_DISABLE": "1"}
    with subprocess.Popen([sys.executable, *arguments(port)], env=quiet, stdout=subprocess.DEVNULL) as server:
        try:
            wait_for(port)
            log = asyncio.run(load(port, texts, seconds / 10))
            early = megabytes(server, "VmRSS")
            log += asyncio.run(load(port, texts, seconds * 9 / 10))
            late, peak = megabytes(server, "VmRSS"), megabytes(server, "VmHWM")
        finally:
            server.terminate()
    rows, waits, scores = np.array(log).T
    return {
        "requests a second": len(log) / seconds,
        "median ms": 1000 * np.median(waits),
        "p99 ms": 1000 * np.quantile(waits, 0.99),
        "MB after a tenth": early,
        "MB at the end": late,
        "peak MB": peak,
        "most from the library": abs(scores - expected[rows.astype(int)]).max(),
    }


def main(seconds=600):
    from pyod.models.embedding import EmbeddingOD

    train, texts = workloads.load("short_usual")[0], workloads.load("short_large")[1]
    ours, peer = tadl.Detector().fit(train), EmbeddingOD.for_text("fast").fit(train)
    our_scores, peer_scores = ours.decision_function(texts), peer.decision_function(texts)
    with tempfile.TemporaryDirectory() as folder:
        ours.export(f"{folder}/bundle")
        Path(folder, "peer").write_bytes(pickle.dumps(peer))
        serve = ["-m", "tadl", "serve", f"run={folder}/bundle"]
        rows = {"tadl": measure(lambda port: [*serve, f"port={port}"], texts, our_scores, float(seconds))}
        for way in ("alone", "together"):
            rows[f"PyOD fast, {way}"] = measure(
                lambda port, way=way: [__file__, "--peer", f"{folder}/peer", str(port), way],
                texts,
                peer_scores,
                PEER_SECONDS,
            )
    print(pd.DataFrame(rows).T.to_markdown(floatfmt=".4g"))


if __name__ == "__main__":
    serve_peer(*sys.argv[2:]) if sys.argv[1:2] == ["--peer"] else main(*sys.argv[1:])
