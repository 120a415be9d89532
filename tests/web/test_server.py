import base64
import http.client
import io
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image

import writer_features as wf
from writer_features.web.images import LARGEST_UPLOAD


def status(url, path, method="GET", body=None, **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
    return connection.getresponse().status


def test_only_its_own_page_and_files(url):
    assert url.startswith("http://127.0.0.1:") and status(url, "/api/pages") == 200
    assert status(url, "/api/pages", Host="archive.example") == 403
    assert status(url, "/api/uploads?name=a.png", "POST", b"x", Origin="http://archive.example") == 403
    assert status(url, "/api/pages/1/image", Sec_Fetch_Site="cross-site") == 403
    for path in ("/../app.py", "/%2e%2e/app.py", "/api/pages/..%2Fcollection.sqlite/image", "/api/pages/999/image"):
        assert status(url, path) == 404
    assert status(url, "/api/uploads?name=a.png", "POST", bytes(LARGEST_UPLOAD + 1)) == 413


def test_a_change_needs_the_token_and_the_own_origin(url, served):
    token, body = url.split("token=")[1], json.dumps({"hand": 1, "name": "Ann"})

    def name(**headers):
        return status(url, "/api/edits/name", "POST", body, Content_Type="application/json", **headers)

    assert [name(), name(X_Token="é" + token), name(X_Token=token, Origin="http://archive.example")] == [403] * 3
    assert wf.Collection(served / "archive").hands().names == {}
    assert name(X_Token=token) == 200 and wf.Collection(served / "archive").hands().names == {1: "Ann"}


def test_a_stranger_looks_cold(url):
    def heat(hit):
        with closing(http.client.HTTPConnection(urlsplit(url).netloc)) as connection:
            connection.request("GET", f"/api/pages/1/pair/{hit}")
            picture = json.load(connection.getresponse())["sides"][0]["heat"]["picture"]
        return np.asarray(Image.open(io.BytesIO(base64.b64decode(picture.split(",")[1]))))[..., 3].mean()

    assert heat(2) > 10 * heat(9) and heat(2) > 5


def test_what_was_given_up_is_not_begun(serving, tmp_path):
    """The first comparison is held until the others have been asked for and given up."""
    gate, log = tmp_path / "gate", tmp_path / "log"
    holding = f"""
import os, time, writer_features.web.evidence as e
def held(*arguments, explain=e.explain_pair):
    print(end="x", file=open({str(log)!r}, "a"), flush=True)
    while not os.path.exists({str(gate)!r}): time.sleep(0.01)
    return explain(*arguments)
e.explain_pair = held"""
    with serving(tmp_path, holding) as url:
        for hit in range(2, 8):
            with closing(http.client.HTTPConnection(urlsplit(url).netloc)) as connection:
                connection.request("GET", f"/api/pages/1/pair/{hit}")
                while not log.exists():
                    time.sleep(0.01)
        assert status(url, "/api/pages/1/strip") == 200
        gate.touch()
        assert status(url, "/api/pages/1/pair/9") == 200 and log.read_text() == "xx"


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGHUP])
def test_scripts_have_their_type_and_no_upload_outlives_the_server(how, released, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    # The types are as in a Windows registry that is wrong, and the signal as in a terminal.
    program = (
        "import mimetypes, signal, writer_features.cli as c; mimetypes.add_type('text/plain', '.js'); "
        "signal.signal(signal.SIGHUP, signal.SIG_DFL); c.main()"
    )
    command = [sys.executable, "-c", program, "serve", "--collection", released / "collection", "--port=0", "--jobs=1"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | {"TMPDIR": str(temporary)}
    ) as server:
        try:
            url = server.stdout.readline().split()[1]
            assert status(url, "/api/uploads?name=a.png", "POST", (released / "word.png").read_bytes()) == 200
            (connection := http.client.HTTPConnection(urlsplit(url).netloc)).request("GET", "/app.js")
            assert connection.getresponse().getheader("Content-Type").startswith("text/javascript")
            assert list(temporary.glob("*/*.png"))
        finally:
            server.send_signal(how)
    assert not list(temporary.iterdir())
