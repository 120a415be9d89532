"""Routes for pixels: files that are dropped in, and any part of a page at any size."""

import threading
from functools import lru_cache
from pathlib import Path
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse

from writer_features.pages.ink import resize
from writer_features.pages.reading import read_pixels
from writer_features.pages.sample import Geometry, Page, Sample
from writer_features.pages.scan import window_of
from writer_features.report.images import encode_jpeg, overview, strip
from writer_features.web.guard import refusal
from writer_features.web.state import AskedRegion, Server

router = APIRouter()
LARGEST_UPLOAD = 64 * 2**20
_DECODING = threading.Lock()  # A page is decoded once for all who ask at the same time.
_STRIPS = threading.Semaphore(2)  # Each may hold a whole scan in memory.


def colour_pixels(sample: Sample) -> np.ndarray:
    with _DECODING:
        return _decoded(sample.page.files[0], sample.page.frame)


@router.post("/uploads")
async def upload(request: Request, server: Server, name: Annotated[str, Query(max_length=300)]) -> Response:
    contents = bytearray()
    async for chunk in request.stream():
        contents += chunk
        if len(contents) > LARGEST_UPLOAD:
            return refusal(413, f"{name} is larger than the limit of {LARGEST_UPLOAD // 2**20} MB.")
    pages = await server.in_turn(request, lambda: server.upload(name, bytes(contents)))
    return JSONResponse([{"id": id_, "page": page.name} for id_, page in pages.items()])


@router.get("/pages/{id_}/size")
def size(id_: str, server: Server) -> list[int]:
    return list(colour_pixels(server.sample(id_)).shape[1::-1])


@router.get("/pages/{id_}/image")
def image(
    id_: str, server: Server, region: AskedRegion, longest: Annotated[int, Query(ge=16, le=8192)] = 1800
) -> Response:
    pixels = colour_pixels(server.sample(id_))
    pixels = pixels[window_of(region, pixels)] if region else pixels
    return Response(encode_jpeg(resize(pixels, min(1, longest / max(pixels.shape))), 90), media_type="image/jpeg")


@router.get("/pages/{id_}/strip")
def legible_strip(id_: str, server: Server) -> Response:
    sample = server.sample(id_)
    with server.store.reading() as held:
        geometry = held.geometry(int(id_)) if id_.isdigit() else None
    return Response(_strip(sample.page.files[0], sample.page.frame, geometry), media_type="image/jpeg")


# A file's name is its digest or its upload's id, so its pixels never change.
@lru_cache(2)
def _decoded(file: Path, frame: int) -> np.ndarray:
    return read_pixels(file, frame, colour=True)


@lru_cache(2000)
def _strip(file: Path, frame: int, geometry: Geometry | None) -> bytes:
    with _STRIPS:
        return encode_jpeg(strip(Page(file, frame), geometry) if geometry else overview(Page(file, frame), 480))
