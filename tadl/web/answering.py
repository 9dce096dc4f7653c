"""From requests to results. Small requests that wait at the same time are scored together, which is much cheaper."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from tadl.batch import Scores, members
from tadl.calibration.assessment import assess
from tadl.detector import Detector
from tadl.explanation import explain
from tadl.text.checks import as_texts
from tadl.web.schemas import Answer, Question, Result, Why
from tadl.web.served_run import ServedRun

SMALL_CHARACTERS = 2000  # of a request. Larger ones have other threads, so that no small one waits for them
PIECE_CHARACTERS = 20_000  # of a large request, after which it gives the others a turn
MOST_TOGETHER, LARGE_AT_ONCE = 32, 4  # requests


class Answerer:
    def __init__(self, run: ServedRun, nearest: int) -> None:
        self._run, self._nearest = run, nearest
        self._for_small, self._for_large = ThreadPoolExecutor(1), ThreadPoolExecutor(LARGE_AT_ONCE)
        self._waiting: list[tuple[Question, asyncio.Future[Answer]]] = []
        self._worker: asyncio.Task[None] | None = None

    async def answer(self, question: Question, is_abandoned: Callable[[], Awaitable[bool]]) -> Answer:
        if question.explain or sum(map(len, question.texts)) > SMALL_CHARACTERS:
            return await self._in_pieces(question, is_abandoned)
        loop = asyncio.get_running_loop()
        self._waiting.append((question, answer := loop.create_future()))
        if not self._worker or self._worker.done():
            self._worker = loop.create_task(self._work())
        return await answer

    async def _in_pieces(self, question: Question, is_abandoned: Callable[[], Awaitable[bool]]) -> Answer:
        as_texts(question.texts)  # so that an error names a position in the whole request
        loop, detector, results = asyncio.get_running_loop(), self._run.detector, list[Result]()
        for piece in _pieces(question):
            if results and await is_abandoned():
                raise ConnectionAbortedError
            [answer] = await loop.run_in_executor(self._for_large, self._answers, detector, [piece])
            results += answer.results
        return Answer(results=results)

    async def _work(self) -> None:
        while together := self._waiting[:MOST_TOGETHER]:
            del self._waiting[:MOST_TOGETHER]
            await self._settle(together)

    async def _settle(self, together: list[tuple[Question, asyncio.Future[Answer]]]) -> None:
        """If they fail together, each is tried alone, so that a bad request harms no other."""
        questions, futures = zip(*together, strict=True)
        loop = asyncio.get_running_loop()
        try:
            answers = await loop.run_in_executor(self._for_small, self._answers, self._run.detector, [*questions])
        except Exception as error:
            if len(together) > 1:
                await asyncio.gather(*(self._settle([each]) for each in together))
            elif not futures[0].done():
                futures[0].set_exception(error)
            return
        for future, answer in zip(futures, answers, strict=True):
            if not future.done():
                future.set_result(answer)

    def _answers(self, detector: Detector, questions: list[Question]) -> list[Answer]:
        scorer = detector.scorer_
        documents = scorer.pipeline.prepare([text for question in questions for text in question.texts])
        scorer.pipeline.inspect(documents)
        scores = scorer.score(documents)
        rows = np.split(np.arange(len(documents)), np.cumsum([len(question.texts) for question in questions])[:-1])
        return [self._answer(detector, each, scores.take(own)) for each, own in zip(questions, rows, strict=True)]

    def _answer(self, detector: Detector, question: Question, scores: Scores) -> Answer:
        scorer, rate = detector.scorer_, question.false_alarm_rate or detector.false_alarm_rate
        calibration = scorer.calibration() if scorer.is_calibrated or question.false_alarm_rate else None
        found = assess(scores, calibration, rate, category_names=scorer.pipeline.categories_)
        unknown = [None] * len(question.texts)
        columns: dict[str, Any] = {
            "score": found.scores.tolist(),
            "p_value": found.p_values.tolist() if calibration else unknown,
            "anomaly": found.flags.tolist() if calibration else unknown,
            "reason": found.reasons.tolist(),
        }
        if found.categories is not None:
            columns["category"] = found.categories.tolist()
        if question.explain:
            columns["explanation"] = [Why(**vars(each)) for each in explain(scorer, question.texts, self._nearest)]
        rows = zip(*columns.values(), strict=True)
        return Answer(results=[Result(**dict(zip(columns, row, strict=True))) for row in rows])


def _pieces(question: Question) -> list[Question]:
    """An explanation scores dozens of variants, so each is a piece."""
    sizes = np.array([PIECE_CHARACTERS if question.explain else len(text) for text in question.texts], int)
    pieces = members(sizes.cumsum() // PIECE_CHARACTERS).values()
    return [question.model_copy(update={"texts": [question.texts[row] for row in rows]}) for rows in pieces]
