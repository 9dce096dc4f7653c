"""The review page's routes."""

import secrets
from collections.abc import Awaitable, Callable
from typing import Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel, Field, ValidationError

from tadl.messages import TadlError
from tadl.web.guards import Access, LocalHostOnly, body_of, is_another_user, require_own_page
from tadl.web.pages import fill, fill_part
from tadl.web.review.desk import Desk

MOST_BYTES = 1_000_000
HEADERS = {  # no other site may frame the page, and no cache may keep its text
    "Content-Security-Policy": "frame-ancestors 'none'",
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
PARTS = "review_parts.html"


class Verdict(BaseModel):
    items: list[int] = Field(min_length=1)
    verdict: Literal["normal", "anomaly"]


def new_app(desk: Desk, name: str, marked_table: Callable[[], tuple[str, bytes]]) -> FastAPI:
    """`marked_table` gives a file's name and contents."""
    app, token = FastAPI(openapi_url=None), secrets.token_urlsafe()
    app.add_middleware(LocalHostOnly, access=Access("", is_local=True))
    app.add_exception_handler(TadlError, lambda _, error: JSONResponse({"detail": str(error)}, 409))

    @app.middleware("http")
    async def guarded(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        if is_another_user(request):
            return JSONResponse({"detail": "This review belongs to another user of this machine."}, 403)
        response = await answer(request)
        response.headers.update(HEADERS)
        return response

    @app.get("/")
    def page() -> Response:
        return HTMLResponse(fill("review.html", name=name, token=token).encode(errors="replace"))

    @app.get("/download")
    def download() -> Response:
        file_name, contents = marked_table()
        headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file_name, errors='replace')}"}
        return Response(contents, headers=headers, media_type="application/octet-stream")

    app.include_router(_for_the_script(desk, token))
    return app


def _for_the_script(desk: Desk, token: str) -> APIRouter:
    def from_the_page(request: Request) -> None:
        require_own_page(request, token)

    def require_items(items: list[int]) -> None:
        if min(items) < 0 or max(items) >= len(desk.items):
            raise HTTPException(422, "There is no such text. Reload the page.")

    routes = APIRouter(dependencies=[Depends(from_the_page)])

    @routes.get("/ranking")
    def ranking(first: int = -1, whole: bool = False) -> dict[str, Any]:
        found = desk.ranking(first, whole)
        parts = {name: fill_part(PARTS, name, found) for name in ("list", "progress")}
        return parts | {"can_undo": bool(found.recent), "unsaved": found.unsaved}

    @routes.get("/item/{item}")
    def explained(item: int) -> dict[str, Any]:
        require_items([item])
        return {"html": fill_part(PARTS, "item", desk.ranker.explained(item))}

    @routes.post("/verdict")
    async def mark(request: Request) -> dict[str, Any]:
        try:
            given = Verdict.model_validate_json(await body_of(request, MOST_BYTES))
        except ValidationError:
            raise HTTPException(422, "A verdict needs items, and normal or anomaly. Reload the page.") from None
        require_items(given.items)
        await run_in_threadpool(desk.mark, given.items, given.verdict == "anomaly")
        return {}

    @routes.post("/undo")
    def undo() -> dict[str, Any]:
        items, is_saved = desk.undo()
        kept = " The saved detector keeps it until you give another, and save." * is_saved
        return {"item": items[0], "notice": f"Took back the last verdict.{kept}"}

    @routes.post("/save")
    def save() -> dict[str, Any]:
        desk.save()
        return {"notice": "Saved. The run now scores with these verdicts."}

    return routes
