import http.client
import io
import json
import os
import signal
import subprocess
import sys
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image

import writer_features as wf
from writer_features.datasets.generated import write_dataset, write_page
from writer_features.web.app import LARGEST_UPLOAD

HOSTILE = '<img src=x onerror="document.title=1">.png'


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    scans = write_dataset(folder / "scans", range(10, 16), pages=3, lines=6, width=1200)
    (scans / "generated-012/page-1.png").rename(scans / "generated-012" / HOSTILE)
    wf.index(scans, folder / "archive", labels="folders", jobs=1)
    command = [
        sys.executable,
        "-m",
        "writer_features",
        "serve",
        "--collection",
        folder / "archive",
        "--port=0",
        "--json",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield json.loads("".join(server.stdout.readline() for _ in range(3)))["url"]
        server.terminate()


@pytest.fixture
def page(browser, url):
    opened, faults = browser.new_page(), []
    opened.on("pageerror", lambda error: faults.append(error))
    opened.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
    opened.goto(url)
    opened.wait_for_selector("#page-list .card")
    yield opened
    assert not faults and opened.title() == "archive"
    opened.close()


def status(url, path, method="GET", body=None, **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
    return connection.getresponse().status


def test_from_upload_to_heat_map(page):
    file = io.BytesIO()
    Image.fromarray(np.hstack([write_page(writer, 7, lines=3, width=800) for writer in (14, 12)])).save(file, "PNG")
    page.set_input_files("#file", {"name": HOSTILE, "mimeType": "image/png", "buffer": file.getvalue()})
    page.wait_for_selector("#hits .card")
    assert page.inner_text("#query-name") == HOSTILE

    frame = page.locator("#query-image").bounding_box()
    page.mouse.move(frame["x"] + frame["width"] / 2, frame["y"] + 1)
    page.mouse.down()
    page.mouse.move(frame["x"] + frame["width"] + 5, frame["y"] + frame["height"] + 5)
    page.mouse.up()
    page.wait_for_selector("#hits .card")
    assert all("by generated-012" in text for text in page.locator("#hits .card").all_inner_texts()[:3])
    assert HOSTILE in page.inner_text("#hits") and page.locator("img[src=x]").count() == 0
    with page.expect_download() as download:
        page.click("#export")
    assert "generated-012" in download.value.path().read_text().splitlines()[1]

    page.click("#hits .card")
    for heat in page.locator(".heat").all():
        heat.wait_for(state="visible")
        overlay = np.asarray(Image.open(io.BytesIO(page.request.get(heat.evaluate("image => image.src")).body())))
        assert 0.005 < (overlay[..., 3] > 100).mean() < 0.3


def test_by_keyboard_alone(page):
    def tab_to(selector):
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab never reaches {selector}")

    tab_to("#page-list .card")
    page.keyboard.press("Enter")
    page.wait_for_selector("#hits .card")
    tab_to("#region [name=x]")
    for number, key in (("0", "Tab"), ("0", "Tab"), ("800", "Tab"), ("250", "Enter")):
        page.keyboard.type(number)
        page.keyboard.press(key)
    page.wait_for_selector("#box")
    page.wait_for_selector("#hits .card")
    tab_to("#hits .card")
    page.keyboard.press("Enter")
    page.wait_for_selector(".heat")
    narrow = page.locator(".sheet").first.bounding_box()["width"]
    page.keyboard.press("ArrowRight")
    assert page.locator(".sheet").first.bounding_box()["width"] == pytest.approx(1.25 * narrow, abs=2)
    page.keyboard.press("Escape")
    tab_to("[data-view=hands]")
    page.keyboard.press("Enter")
    page.wait_for_selector("#hand-list .card")
    assert page.locator("#hand-list h2").count() == 6


def test_a_bad_upload_gets_a_message(page):
    page.set_input_files("#file", {"name": "broken.png", "mimeType": "image/png", "buffer": b"no image"})
    assert "not a readable image" in page.wait_for_selector("#status.error").inner_text()


def test_only_its_own_page_and_files(url):
    assert url.startswith("http://127.0.0.1:") and status(url, "/api/pages") == 200
    assert status(url, "/api/pages", Host="archive.example") == 403
    assert status(url, "/api/uploads?name=a.png", "POST", b"x", Origin="http://archive.example") == 403
    assert status(url, "/api/pages/1/image", Sec_Fetch_Site="cross-site") == 403
    for path in ("/../app.py", "/%2e%2e/app.py", "/api/pages/..%2Fcollection.sqlite/image", "/api/pages/999/image"):
        assert status(url, path) == 404
    assert status(url, "/api/uploads?name=a.png", "POST", bytes(LARGEST_UPLOAD + 1)) == 413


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
