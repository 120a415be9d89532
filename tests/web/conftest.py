import json
import shutil
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image

import writer_features as wf
from writer_features.datasets.generated import write_dataset, write_page


@pytest.fixture(scope="session")
def hostile():
    return '<img src=x onerror="document.title=1">'


@pytest.fixture(scope="session")
def archive(tmp_path_factory, hostile):
    """Writers 10, 12 and 14 with three pages each, a page by 10 with a note by 12, and a blank one."""
    folder = tmp_path_factory.mktemp("web")
    scans = write_dataset(folder / "scans", range(10, 16, 2), pages=3, lines=6, width=1200)
    (scans / "generated-012/page-1.png").rename(scans / f"generated-012/{hostile}.png")
    two = np.vstack([write_page(10, 9, lines=6, width=2400), write_page(12, 9, lines=2, width=2400)])
    Image.fromarray(two).save(scans / "lesouëf-lat-13388.png")
    Image.new("L", (600, 600), 255).save(scans / "blank.png")
    wf.index(scans, folder / "archive", jobs=1)
    assert list(map(len, wf.cluster(folder / "archive"))) == [4, 4, 3]
    return folder / "archive"


@pytest.fixture(scope="session")
def serving(archive):
    @contextmanager
    def serve(folder, before=""):
        """The address of a server for a copy of the archive."""
        program = f"{before}\nfrom writer_features.cli import main; main()"
        arguments = ["serve", "--collection", shutil.copytree(archive, folder / "archive"), "--port=0", "--json"]
        with subprocess.Popen([sys.executable, "-c", program, *arguments], stdout=subprocess.PIPE, text=True) as server:
            try:
                yield json.loads("".join(server.stdout.readline() for _ in range(3)))["url"]
            finally:
                server.terminate()

    return serve


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    return tmp_path_factory.mktemp("served")


@pytest.fixture(scope="module")
def url(serving, served):
    with serving(served) as address:
        yield address


@pytest.fixture
def visit(browser):
    """Opens an address in a browser of its own. Any script error, and any request to another host, fails the test."""
    opened, faults = [], []

    def open_page(address, **options):
        origin = "/".join(address.split("/")[:3])
        opened.append(page := browser.new_context(**options).new_page())
        page.set_default_timeout(90_000)  # The first search may compile the kernels.
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda own: own.url.removeprefix("blob:").startswith(origin) or faults.append(own.url))
        page.goto(address)
        return page

    yield open_page
    assert not faults and {page.title() for page in opened} == {"archive"}
    for page in opened:
        page.context.close()


@pytest.fixture
def page(visit, url):
    (opened := visit(url)).wait_for_selector("#page-list .card")
    return opened
