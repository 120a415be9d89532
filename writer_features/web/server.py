"""Run the web page on the loopback address."""

import secrets
import signal
import socket
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Unpack

import uvicorn

from writer_features.api.options import Options
from writer_features.errors import SettingsError
from writer_features.web.app import create_app


def serve(collection: Path, port: int, announce: Callable[[str], None], **options: Unpack[Options]) -> None:
    with _exiting_on_signals(), tempfile.TemporaryDirectory(prefix="writer-features-") as uploads:
        token = secrets.token_urlsafe(16)
        app = create_app(collection, Path(uploads), token, options)
        try:
            listener = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise SettingsError(f"Port {port} cannot be used: is it taken? Choose another with --port.") from error
        with listener:
            # Else the end of each reply waits 40 ms for an acknowledgement.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=5))
            if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
                signal.signal(
                    signal.SIGHUP, lambda *_: setattr(server, "should_exit", True)
                )  # uvicorn handles the others.
            query = "" if app.state.server.store.database.is_read_only else f"?token={token}"
            announce(f"http://127.0.0.1:{listener.getsockname()[1]}/{query}")
            server.run([listener])


@contextmanager
def _exiting_on_signals() -> Iterator[None]:
    """By default these end the process at once, and the uploads would stay. Under `nohup`, SIGHUP stays ignored."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
    taken = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
