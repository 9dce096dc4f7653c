"""`tadl serve`, as a process of its own on a free local port."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection

import numpy as np
import pandas as pd
import pytest
from conftest import ODD, TICKETS, clusters

import tadl
from tadl.web import schemas

pytestmark = pytest.mark.xdist_group("service")
TEXTS = TICKETS[190:215] + ODD[:15]


class Service:
    def __init__(self, process, port):
        self.process, self.port = process, port

    def ask(self, path, body=None, headers=()):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        data = json.dumps(body) if isinstance(body, dict) else body
        connection.request("GET" if body is None else "POST", path, data, dict(headers))
        response = connection.getresponse()
        text = response.read().decode()
        return response.status, json.loads(text) if "json" in response.headers["content-type"] else text

    def results(self, texts, **options):
        status, answer = self.ask("/score", {"texts": texts, **options})
        assert status == 200, answer
        return answer["results"]

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.communicate(timeout=60)[0]


@contextmanager
def serving(run, *arguments, **variables):
    command = [sys.executable, "-m", "tadl", "serve", f"run={run}", "port=0", *arguments]
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "PYTHONUNBUFFERED"))}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "env": inherited | variables}
    with subprocess.Popen(command, **options) as process:
        try:
            line = process.stdout.readline()
            assert line.startswith("Serving"), line + process.stdout.read()
            yield Service(process, int(re.search(r":(\d+)/score", line)[1]))
        finally:
            process.kill()


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture(scope="module")
def service(bundle):
    with serving(bundle) as started:
        yield started


def test_requests_at_once_each_get_the_librarys_results(service, bundle):
    expected = tadl.load(bundle).assess(TEXTS)
    requests = [[text] for text in TEXTS] + [[" "], TEXTS * 3, [], ["fine", ""]] * 3
    order = np.random.default_rng(0).permutation(len(requests))
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda at: service.ask("/score", {"texts": requests[at]}), order)
        answers = [answer for _, answer in sorted(zip(order, answers, strict=True))]
    singles, (blank, many, none, later_blank) = answers[: len(TEXTS)], answers[-4:]
    for results in ([answer["results"][0] for _, answer in singles], many[1]["results"][-len(TEXTS) :]):
        pd.testing.assert_frame_equal(pd.DataFrame(results), expected, atol=1e-4)
    assert none == (200, {"results": []}) and blank[0] == 422 and "position 1 is blank" in later_blank[1]["detail"]


def test_an_explanation_quotes_training_text_only_if_the_owner_says_so(service, bundle):
    expected = tadl.load(bundle).explain(ODD[:1], nearest=2)[0]
    why = service.results(ODD[:1], explain=True)[0]["explanation"]
    assert (why["words"][0][0], why["view"], why["nearest"]) == (expected.words[0][0], expected.view, [])
    with serving(bundle, "nearest=2", "false_alarm_rate=0.5") as quoting:
        assert quoting.results(ODD[:1], explain=True)[0]["explanation"]["nearest"] == expected.nearest
        assert all(each["anomaly"] == (each["p_value"] <= 0.5) for each in quoting.results(TEXTS))


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ("secret", 422, "Invalid JSON"),
        (b'{"texts": ["secret \xff"]}', 422, "UTF-8"),
        ('{"texts": ["secret \\ud800"]}', 422, "Invalid JSON"),
        ("[" * 100_000, 422, "Invalid JSON"),
        ({"text": "secret"}, 422, "text"),
        ({"texts": "secret"}, 422, "texts: Input should be a valid array"),
        ({"texts": ["secret", None]}, 422, "texts[1]"),
        ({"texts": ["secret"], "nearest": 3}, 422, "nearest"),
        ({"texts": ["secret"], "false_alarm_rate": 0.0001}, 422, "needs at least 9,999"),
        ({"texts": ["secret" * 400_000]}, 422, "over 2,000,000 characters"),
        ({"texts": ["secret"] * 1001}, 413, "up to 1,000 texts"),
        ({"texts": ["secret"] * 51, "explain": True}, 413, "up to 50 texts"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_told_its_cause_and_is_not_quoted(service, body, status, cause):
    found, answer = service.ask("/score", body)
    assert found == status and cause in answer["detail"] and "secret" not in answer["detail"]


def test_a_large_body_is_refused_before_its_end(service):
    piece = b"x" * (schemas.MOST_BYTES + 1)
    for framing in (b"Content-Length: 9999999999\r\n\r\n", b"Transfer-Encoding: chunked\r\n\r\nfffffff\r\n" + piece):
        with socket.create_connection(("127.0.0.1", service.port), timeout=60) as connection:
            connection.sendall(b"POST /score HTTP/1.1\r\nHost: localhost\r\n" + framing)
            assert connection.recv(1000).startswith(b"HTTP/1.1 413")


def test_a_large_request_keeps_its_order_and_stops_when_its_client_leaves(service, bundle):
    texts = [" ".join(TICKETS[at : at + 10]) for at in range(90)]
    scores = [each["score"] for each in service.results(texts)]
    np.testing.assert_allclose(scores, tadl.load(bundle).decision_function(texts), atol=1e-4)
    assert "position 90 is blank" in service.ask("/score", {"texts": [*texts, ""]})[1]["detail"]
    connection = HTTPConnection("127.0.0.1", service.port)
    connection.request("POST", "/score", json.dumps({"texts": texts[:50], "explain": True}))
    connection.close()
    eventually(lambda: 'tadl_requests_total{status="400"} 1' in service.ask("/metrics")[1])


def test_a_local_service_answers_only_to_local_names(service):
    names = {"localhost": 200, "LOCALHOST:80": 200, "[::1]:80": 200, "example.org": 400, "localhost.example.org": 400}
    assert {name: service.ask("/health", headers={"Host": name})[0] for name in names} == names


def test_it_describes_and_counts_itself(service):
    def counted():
        return dict(re.findall(r"^(tadl_\S+) (.*)", service.ask("/metrics")[1], re.M))

    flags, before = sum(each["anomaly"] for each in service.results(TEXTS)), counted()
    service.results(TEXTS)
    gained = {name: float(value) - float(before[name]) for name, value in counted().items()}
    assert (gained["tadl_texts_total"], gained["tadl_anomalies_total"]) == (len(TEXTS), flags)
    assert gained['tadl_requests_total{status="200"}'] == gained["tadl_request_seconds_count"] == 1
    route = service.ask("/openapi.json")[1]["paths"]["/score"]["post"]
    assert route["requestBody"]["content"]["application/json"]["schema"]["properties"]["texts"]["maxItems"] == 1000
    assert "swagger" in service.ask("/docs")[1]


def test_a_token_guards_scores_and_metrics(bundle, cli):
    assert "TADL_TOKEN" in cli("serve", f"run={bundle}", "host=0.0.0.0", fails=True)
    with serving(bundle, TADL_TOKEN="right") as guarded:
        for given, status in {"": 401, "Bearer wrong": 401, "Bearer é": 401, "right": 401, "bearer right": 200}.items():
            assert guarded.ask("/score", {"texts": ["a"]}, {"Authorization": given})[0] == status
            assert guarded.ask("/metrics", None, {"Authorization": given})[0] == status
        assert guarded.ask("/health")[0] == 200
        for given, status in {"Bearer right": 200, "Bearer ": 400}.items():
            assert guarded.ask("/metrics", None, {"Authorization": given, "Host": "example.org"})[0] == status


def test_what_cannot_be_served_is_named(service, bundle, cli):
    tadl.Detector("knn", "none").fit(clusters(100)[0]).save("vectors")
    assert "reads vectors" in cli("serve", "run=vectors", fails=True)
    assert "already in use" in cli("serve", f"run={bundle}", f"port={service.port}", fails=True)
    assert "port=http is not valid" in cli("serve", f"run={bundle}", "port=http", fails=True)


def test_it_moves_to_a_new_run_and_outlasts_a_damaged_one(bundle, tmp_path):
    run, done, seen = shutil.copytree(bundle, tmp_path / "run"), threading.Event(), []
    new = tadl.Detector(calibration=0).fit(TICKETS[:100], categories=["order" in text for text in TICKETS[:100]])

    def keep_asking():
        while not done.is_set():
            seen.append("category" in service.results(["my secret parcel"])[0])

    with serving(run) as service, ThreadPoolExecutor(1) as pool:
        asking = pool.submit(keep_asking)
        try:
            eventually(lambda: seen)
            new.export(run)
            eventually(lambda: seen[-1] or asking.done())
            for path in [path for path in run.rglob("*") if path.is_file()]:
                path.write_bytes(b"damaged")
            eventually(lambda: not service.ask("/health")[1]["is_current"])
            assert service.results(TEXTS[:1])[0]["p_value"] is None
        finally:
            done.set()
        asking.result()
        assert seen == sorted(seen) and not seen[0] and seen[-1]

        tadl.load(bundle).save(run)
        eventually(lambda: service.ask("/health")[1]["is_current"])
        assert service.results(TEXTS[:1])[0]["p_value"] and len([*run.glob("encoder-*")]) == 1
        printed = service.stop()
    assert "the earlier run stays in use" in printed and "secret" not in printed


def test_sigterm_lets_a_request_finish_and_requests_write_nothing(bundle, tmp_path):
    body = json.dumps({"texts": [f"{text} {at}" for at in range(20) for text in TEXTS]}).encode()
    with serving(bundle, HOME=str(tmp_path), XDG_CACHE_HOME=str(tmp_path), TMPDIR=str(tmp_path)) as service:
        connection = HTTPConnection("127.0.0.1", service.port, timeout=60)
        connection.request("POST", "/score?secret", body[:-1], {"Content-Length": len(body)})
        service.results(TEXTS[:30], explain=True)  # by now the first request has been read
        service.process.send_signal(signal.SIGTERM)
        time.sleep(0.5)
        connection.send(body[-1:])
        assert len(json.load(connection.getresponse())["results"]) == 800
        assert service.process.communicate(timeout=60)[0] == "Stopped.\n" and service.process.returncode == 0
    assert not [*tmp_path.iterdir()]
