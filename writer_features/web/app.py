"""The routes of the web page, and the checks that keep other sites away from them."""

import io
import re
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

import numpy as np
from fastapi import Depends, FastAPI, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from PIL import Image

from writer_features.api.options import Options
from writer_features.collection.search import Answer
from writer_features.errors import WriterFeaturesError
from writer_features.evidence.heat import heat_map
from writer_features.model.preparation import prepare
from writer_features.pages.ink import resize
from writer_features.pages.sample import Box, Sample
from writer_features.pages.scan import read_image, window_of
from writer_features.report.evidence import answers_csv, hands_csv, heat_overlay
from writer_features.web.state import ServerState, UnknownPageError

LARGEST_UPLOAD = 64 * 2**20
THUMBNAIL, VIEW = 480, 3200  # The longer side, in pixels.
HITS, LISTED = 24, 60
LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
# Python asks the registry on Windows, which may call a script plain text. The browser would then refuse it.
STATIC_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def _region(region: Annotated[str | None, Query(pattern=r"^\d{1,6}(,\d{1,6}){3}$")] = None) -> Box | None:
    if region is None:
        return None
    return Box(*map(int, region.split(",")))


AskedRegion = Annotated[Box | None, Depends(_region)]


def create_app(collection: Path, scratch: Path, options: Options) -> FastAPI:
    state, app = ServerState(collection, scratch, options), FastAPI(openapi_url=None)
    app.middleware("http")(_own_page_only)
    app.add_exception_handler(WriterFeaturesError, lambda _, error: _refusal(400, str(error)))
    app.add_exception_handler(UnknownPageError, lambda *_: _refusal(404, "That page is no longer there."))

    def jpeg(id_: str, region: Box | None, longest: int = THUMBNAIL) -> bytes:
        pixels = read_image(state.sample(id_).page, colour=True)
        pixels = pixels[window_of(region, pixels)] if region else pixels
        return _encoded(resize(pixels, min(1, longest / max(pixels.shape))), "JPEG")

    thumbnail = lru_cache(2000)(jpeg)  # No id is ever given to another page.

    def answer(id_: str, region: Box | None) -> Answer:
        return state.searcher.search([state.sample(id_, region)], top=HITS, run=state.run)[0]

    @app.get("/api/pages")
    def pages(containing: str = "", start: Annotated[int, Query(ge=0)] = 0) -> dict[str, Any]:
        with state.store.reading() as held:
            ids = held.containing(containing)
            shown = _listed(held.samples(ids[start : start + LISTED]))
        return {"title": state.store.folder.name, "total": len(ids), "pages": shown}

    @app.post("/api/uploads")
    async def upload(request: Request, name: Annotated[str, Query(max_length=300)]) -> Response:
        contents = bytearray()
        async for chunk in request.stream():
            contents += chunk
            if len(contents) > LARGEST_UPLOAD:
                return _refusal(413, f"{name} is larger than the limit of {LARGEST_UPLOAD // 2**20} MB.")

        def keep() -> Response:
            with state.working():
                return JSONResponse(
                    [{"id": id_, "page": page.name} for id_, page in state.upload(name, bytes(contents)).items()]
                )

        return await run_in_threadpool(keep)

    @app.get("/api/pages/{id_}/size")
    def size(id_: str) -> list[int]:
        with state.working():
            return list(read_image(state.sample(id_).page).shape[::-1])

    @app.get("/api/pages/{id_}/image")
    def image(id_: str, region: AskedRegion, small: bool = False) -> Response:
        with state.working():
            return Response(thumbnail(id_, region) if small else jpeg(id_, region, VIEW), media_type="image/jpeg")

    @app.get("/api/pages/{id_}/search")
    def search(id_: str, region: AskedRegion) -> dict[str, Any]:
        with state.working(fresh=True):
            found = asdict(answer(id_, region))
        with state.store.reading() as held:
            return found | {"hits": [hit | {"id": str(held.id_of(hit["page"]))} for hit in found["hits"]]}

    @app.get("/api/pages/{id_}/hits.csv")
    def export(id_: str, region: AskedRegion) -> Response:
        with state.working():
            return Response(answers_csv([answer(id_, region)]), media_type="text/csv")

    @app.get("/api/pages/{id_}/heat/{hit}")
    def heat(id_: str, hit: str, region: AskedRegion, on_hit: bool = False) -> Response:
        with state.working() as searcher:
            model, pair = searcher.model, [state.sample(id_, region), state.sample(hit)]
            other = model.encode([pair[not on_hit]], state.run)[1].vectors
            ink = prepare(pair[on_hit], model.settings)
            return Response(
                _encoded(heat_overlay(ink, heat_map(ink, other, model), VIEW, pair[on_hit].region), "PNG"),
                media_type="image/png",
            )

    @app.get("/api/hands")
    def hands() -> list[list[dict[str, Any]]]:
        with state.working(fresh=True):
            return [_listed(hand) for hand in state.hands().samples]

    @app.get("/api/hands.csv")
    def export_hands() -> Response:
        with state.working():
            return Response(hands_csv(state.hands()), media_type="text/csv")

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


async def _own_page_only(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
    """Another name for this address is DNS rebinding, and another origin is some other site's script."""
    host = request.headers.get("host", "")
    foreign = request.url.path != "/" and request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
    if not LOOPBACK.fullmatch(host) or request.headers.get("origin", f"http://{host}") != f"http://{host}" or foreign:
        return _refusal(403, "Only this server's own page may use it.")
    response = await proceed(request)
    response.headers.update(HEADERS)
    if response.status_code == 200 and not request.url.path.startswith("/api/"):
        response.headers["Content-Type"] = STATIC_TYPES[PurePosixPath(request.url.path).suffix or ".html"]
    return response


def _listed(pages: dict[int, Sample]) -> list[dict[str, Any]]:
    return [{"id": str(id_), "page": page.name, "writer": page.writer} for id_, page in pages.items()]


def _refusal(status: int, message: str) -> JSONResponse:
    return JSONResponse({"error": message}, status)


def _encoded(pixels: np.ndarray, kind: str) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, quality=85, compress_level=1)
    return file.getvalue()
