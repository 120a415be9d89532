"""Run the web page on the loopback address."""

import socket
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Unpack

import uvicorn

from writer_features.errors import SettingsError
from writer_features.stages.setup import Options
from writer_features.web.app import create_app


def serve(collection: Path, port: int, announce: Callable[[str], None], **options: Unpack[Options]) -> None:
    with tempfile.TemporaryDirectory(prefix="writer-features-") as uploads:
        app = create_app(collection, Path(uploads), options)
        try:
            listener = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise SettingsError(f"Port {port} cannot be used: is it taken? Choose another with --port.") from error
        with listener:
            # Else the end of each reply waits 40 ms for an acknowledgement.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            announce(f"http://127.0.0.1:{listener.getsockname()[1]}/")
            uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
