"""What the benchmark scripts share: the data, clocks, a server, and tables in Markdown."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import writer_features as wf
from writer_features.execution.cache import Cache
from writer_features.execution.run import Run
from writer_features.pages.sample import Page, Sample

SHARED = Path(__file__).resolve().parents[2] / "shared"
DATA = Path(os.environ.get("WRITER_FEATURES_DATA", SHARED / "data"))
TOOLS = Path(os.environ.get("WRITER_FEATURES_TOOLS", DATA.parent / "tools"))
OUT = Path("out/benchmarks")
ICDAR_TRAIN = DATA / "icdar2013" / "experimental_dataset_2013"
ICDAR_TEST = DATA / "icdar2013" / "icdar2013_benchmarking_dataset"
COMMAND = (sys.executable, "-m", "writer_features")


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Each row is printed as soon as it is measured."""
    print(f"\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(f'{cell:.1f}' if isinstance(cell, float) else str(cell) for cell in row)} |", flush=True)


def pair(scores: dict[str, float]) -> str:
    return f"{scores['top1']:.1f} / {scores['map']:.1f}"


def shares(outcomes: Counter) -> str:
    """The verdicts that were wrong, and unsure, in percent."""
    total = outcomes.total()
    return f"{100 * outcomes['wrong'] / total:.1f} / {100 * outcomes['unsure'] / total:.1f}" if total else ""


def timed(work: Callable[..., Any], *arguments: object, **options: object) -> tuple[float, Any]:
    """The seconds that a call takes, and its result."""
    started = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - started, result


def seconds(*command: object) -> float:
    return timed(subprocess.run, list(map(str, command)), check=True, capture_output=True)[0]


def inputs(scratch: Path) -> dict[str, list[Path]]:
    """Image files, from small to large."""
    paragraphs = sorted(ICDAR_TEST.glob("*.tif"))
    with Image.open(paragraphs[0]) as image:
        image.crop((0, 0, image.width, image.height // 4)).save(scratch / "line.png")
    return {
        "1 line": [scratch / "line.png"],
        "1,000 ICDAR paragraphs": paragraphs,
        "664 IAM pages": sorted(DATA.glob("iam-subset/forms/*")),
        "39 manuscript pages": sorted(DATA.glob("manuscripts/*/*.jpg"))[::2],
        "6 manuscript pages of 24 to 29 MP": [
            f for n in (9768, 17903) for f in sorted(DATA.glob(f"manuscripts/*-{n}/*.jpg"))
        ],
    }


def manifest(files: Sequence[Path], scratch: Path) -> Path:
    """The writers are right for ICDAR 2013's names. The images stand alone, as the stock pipeline reads them."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    rows = ["path,writer"]
    for number, file in enumerate(files):
        (folder / f"{number}{file.suffix}").symlink_to(file)
        rows.append(f"{number}{file.suffix},{file.stem.split('_')[0]}")
    (folder / "pages.csv").write_text("\n".join(rows))
    return folder / "pages.csv"


@contextmanager
def serving(collection: Path) -> Iterator[tuple[str, int]]:
    """The address of a running `serve`, and its process."""
    command = [*COMMAND, "serve", "--collection", collection, "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split("/")[2], server.pid
        finally:
            server.terminate()


def query_seconds(address: str, file: Path, model: wf.Model, scratch: Path) -> tuple[float, float]:
    """Medians for the search of an uploaded page, and for encoding it with a model that is loaded."""
    connection = HTTPConnection(address)

    def ask(method: str, path: str, body: bytes | None = None) -> Any:
        connection.request(method, path, body)
        return json.load(connection.getresponse())

    def upload_and_search(contents: bytes) -> None:
        (page,) = ask("POST", f"/api/uploads?name=query{file.suffix}", contents)
        assert ask("GET", f"/api/pages/{page['id']}/search")[0]["hits"]

    # Bytes after the image change no pixel, and keep the caches from knowing the page.
    copies = [scratch / f"{turn}{file.suffix}" for turn in range(15)]
    for copy in copies:
        copy.write_bytes(file.read_bytes() + os.urandom(8))
    # One after the other, since the threads of either side spin on for a while, and would slow the other.
    queries = [timed(upload_and_search, copy.read_bytes())[0] for copy in copies]
    run = Run(Cache(scratch / "query-cache"), jobs=1)
    encodings = [timed(model.encode, [Sample("query", Page(copy))], run)[0] for copy in copies]
    return float(np.median(queries)), float(np.median(encodings))
