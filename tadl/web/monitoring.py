"""A service's figures, for Prometheus."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import HTTPException
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from tadl.web.schemas import Answer
from tadl.web.served_run import ServedRun

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Monitor:
    def __init__(self, run: ServedRun) -> None:
        self.registry = own = CollectorRegistry()
        self._requests = Counter("tadl_requests", "Requests to /score, by their status.", ["status"], registry=own)
        self._seconds = Histogram("tadl_request_seconds", "The time to answer one.", buckets=SECONDS, registry=own)
        self._texts = Counter("tadl_texts", "Texts that were scored.", registry=own)
        self._flags = Counter("tadl_anomalies", "Texts that were flagged.", registry=own)
        gauges = {
            "tadl_false_alarm_rate": ("The share of normal texts to flag.", lambda: run.detector.false_alarm_rate),
            "tadl_run_loaded_timestamp_seconds": ("When the run in use was loaded.", lambda: run.loaded_at),
            "tadl_run_is_current": ("0 while the folder's run cannot be loaded.", lambda: not run.problem),
        }
        for name, (description, value) in gauges.items():
            Gauge(name, description, registry=own).set_function(value)
        ProcessCollector(registry=own)

    @contextmanager
    def request(self) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        except HTTPException as refusal:
            self._requests.labels(refusal.status_code).inc()
            raise
        self._requests.labels(200).inc()
        self._seconds.observe(time.perf_counter() - started)

    def count(self, answer: Answer) -> None:
        self._texts.inc(len(answer.results))
        self._flags.inc(sum(bool(result.anomaly) for result in answer.results))
