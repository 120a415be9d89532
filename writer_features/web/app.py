"""The web page's server: its routes, its files, and errors in plain words."""

from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from writer_features.api.options import Options
from writer_features.errors import StaleViewError, UnconfirmedError, WriterFeaturesError
from writer_features.web import editing, evidence, images, listing
from writer_features.web.guard import Guard, refusal
from writer_features.web.state import AbandonedError, GoneError, ServerState


def create_app(collection: Path, scratch: Path, token: str, options: Options) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.server = ServerState(collection, scratch, token, options)
    app.add_middleware(Guard, token=token)
    app.add_exception_handler(WriterFeaturesError, lambda _, error: refusal(400, str(error)))
    app.add_exception_handler(StaleViewError, lambda _, error: JSONResponse({"error": str(error), "stale": True}, 409))
    app.add_exception_handler(UnconfirmedError, _question)
    app.add_exception_handler(GoneError, lambda _, error: refusal(404, str(error)))
    app.add_exception_handler(AbandonedError, lambda *_: refusal(408, "The request was given up."))
    app.add_exception_handler(RequestValidationError, _invalid)
    for routes in (listing, images, evidence, editing):
        app.include_router(routes.router, prefix="/api")
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


def _question(_: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"error": error.args[0], "question": f"{error.args[0]} Do it anyway?"}, 409)


def _invalid(_: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, RequestValidationError)
    field = next(part for part in reversed(error.errors()[0]["loc"]) if isinstance(part, str))
    hint = " It takes four whole numbers below a million: left, top, width and height." * (field == "region")
    return refusal(400, f"The value of '{field}' is not valid.{hint}")
