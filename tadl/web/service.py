"""The HTTP service's routes."""

import traceback
from datetime import UTC, datetime
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response, Security
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import ValidationError

from tadl import __version__
from tadl.messages import TadlError, excerpt, log
from tadl.web.answering import Answerer
from tadl.web.guards import Access, LocalHostOnly, body_of
from tadl.web.monitoring import Monitor
from tadl.web.schemas import MOST_BYTES, MOST_EXPLAINED, MOST_TEXTS, Answer, Health, Question, Refusal
from tadl.web.served_run import ServedRun

EXAMPLE = '{"texts": ["one text", "another"]}'
REFUSALS = {401: "The token is missing or wrong", 413: "Over a limit", 422: "Not a valid request"}


def new_app(run: ServedRun, access: Access, nearest: int = 0) -> FastAPI:
    app = FastAPI(title="tadl", summary="Scores and flags anomalous text.", version=__version__, redoc_url=None)
    if access.is_local:
        app.add_middleware(LocalHostOnly, access=access)
    answerer, monitor = Answerer(run, nearest), Monitor(run)
    in_docs = [Security(HTTPBearer(auto_error=False))] if access.token else []
    # The route reads its own body. FastAPI would read all of it before any check, and quote it in an error.
    body = {"required": True, "content": {"application/json": {"schema": Question.model_json_schema()}}}

    @app.post(
        "/score",
        description=f"A request holds up to {MOST_TEXTS:,} texts and {MOST_BYTES:,} bytes.",
        response_model=Answer,
        responses={status: {"model": Refusal, "description": text} for status, text in REFUSALS.items()},
        dependencies=in_docs,
        openapi_extra={"requestBody": body},
    )
    async def score(request: Request) -> Response:
        with monitor.request():
            access.require_token(request)
            answer = await _answer(answerer, _question(await body_of(request, MOST_BYTES)), request)
            monitor.count(answer)
            return Response(answer.model_dump_json(exclude_unset=True), media_type="application/json")

    @app.get("/health", description="Answers once the detector is ready, and needs no token.")
    async def health() -> Health:
        loaded_at = datetime.fromtimestamp(run.loaded_at, UTC).isoformat(timespec="milliseconds")
        return Health(status="ok", loaded_at=loaded_at, is_current=not run.problem)

    @app.get("/metrics", description="For Prometheus.", response_class=Response, dependencies=in_docs)
    async def metrics(request: Request) -> Response:
        access.require_token(request)
        return Response(generate_latest(monitor.registry), media_type=CONTENT_TYPE_LATEST)

    return app


def _question(body: bytes) -> Question:
    try:
        question = Question.model_validate_json(body)
    except ValidationError as error:
        raise _refusal(error.errors(include_input=False)[0]) from None
    if question.explain and len(question.texts) > MOST_EXPLAINED:
        raise HTTPException(413, f"With explain, a request holds up to {MOST_EXPLAINED} texts. Send fewer in each.")
    return question


def _refusal(problem: Any) -> HTTPException:
    if problem["type"] == "too_long":
        return HTTPException(413, f"A request holds up to {MOST_TEXTS:,} texts. Send fewer in each.")
    place = excerpt("".join(f"[{step}]" if isinstance(step, int) else step for step in problem["loc"]) or "The body")
    return HTTPException(422, f"{place}: {problem['msg']}. Send JSON in UTF-8, such as {EXAMPLE}")


async def _answer(answerer: Answerer, question: Question, request: Request) -> Answer:
    try:
        return await answerer.answer(question, request.is_disconnected)
    except ConnectionAbortedError:
        raise HTTPException(400, "The connection closed before the answer.") from None
    except TadlError as error:
        raise HTTPException(422, str(error)) from None
    except Exception as error:  # its message may quote a text, so the log gets only its kind and its place
        log.info(f"Scoring failed with {type(error).__name__}:\n{''.join(traceback.format_tb(error.__traceback__))}")
        raise HTTPException(500, "Scoring failed. The service's log says where.") from None
