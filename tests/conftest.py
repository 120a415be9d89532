import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

import writer_features as wf
from writer_features.cli import main
from writer_features.datasets.generated import write_dataset

SMALL = {"codebook.gaussians": 8, "codebook.sample": 4000, "whitening.copies": 8, "fusion.steps": 4}


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WRITER_FEATURES_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("WRITER_FEATURES_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"real data is not at {folder}; set WRITER_FEATURES_DATA")
    return folder


@pytest.fixture(scope="session")
def pages(tmp_path_factory):
    """Generated: `train` and `test`, each of six writers with three pages. Not to be changed."""
    folder = tmp_path_factory.mktemp("pages")
    write_dataset(folder / "train", range(6), pages=3, lines=3, width=800)
    write_dataset(folder / "test", range(10, 16), pages=3, lines=3, width=800)
    return folder


@pytest.fixture
def own_pages(pages, tmp_path):
    """A copy of the test pages that a test may change."""
    return shutil.copytree(pages / "test", tmp_path / "pages")


@pytest.fixture(scope="session")
def quick():
    """Options of the API that make fitting fast."""
    return {"overrides": SMALL, "jobs": 1}


@pytest.fixture(scope="session")
def quick_flags():
    return ["--jobs", "1", *(f"--set={key}={value}" for key, value in SMALL.items())]


@pytest.fixture(scope="session")
def model(pages, quick, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.npz"
    wf.fit(pages, out=path, labels="folders", **quick)
    return path


@dataclass
class Outcome:
    failed: bool
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the command line in this process. Any exception but a clean exit fails the test."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["writer-features", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        code = ended.value.code
        return Outcome(bool(code), out, err + (code if isinstance(code, str) else ""))

    return run


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def released(tmp_path):
    """A folder of what release 0.1.0 stored."""
    shutil.unpack_archive(Path(__file__).parent / "released" / "0.1.0.zip", tmp_path / "released")
    return tmp_path / "released"
