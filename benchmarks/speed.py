"""Speed beside the peers, as ratios from one run on a quiet machine.

python benchmarks/speed.py pipelines      whole benchmarks against the stock pipeline
python benchmarks/speed.py surf PYTHON    SURF against OpenCV 3.4.2's, which that Python must have
python benchmarks/speed.py commands       each command and its API call, on small and large input
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
from harness import COMMAND, DATA, ICDAR_TEST, ICDAR_TRAIN, OUT, TOOLS, print_table, seconds

import writer_features as wf
from writer_features.descriptors.surf import surf
from writer_features.pages.reading import read_pixels
from writer_features.stages.model import BUILT_IN


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def pipelines(scratch: Path) -> Iterator[list[object]]:
    """Each starts from an empty stage cache. Numba's compiled code is kept, as it is after a first run."""
    seconds(*COMMAND, "demo", "--out", scratch / "demo", "--cache", scratch / "demo")
    stock = seconds(sys.executable, TOOLS / "stock_pipeline.py", ICDAR_TRAIN, ICDAR_TEST, scratch / "stock")
    yield ["Stock pipeline", stock, "", ""]
    for name in ("jain2014", "default"):
        command = (
            *COMMAND,
            "benchmark",
            DATA / "icdar2013",
            "--pipeline",
            name,
            "--out",
            OUT / name,
            "--cache",
            scratch / name,
        )
        first, again = seconds(*command), seconds(*command)
        yield [f"`{name}`", first, f"{stock / first:.1f}×", f"{again:.1f} s ({again / first:.0%})"]


def against_opencv(python: str) -> Iterator[list[object]]:
    cv2.setNumThreads(1)
    for name, files in {
        "ICDAR 2013": sorted(ICDAR_TRAIN.iterdir())[::40],
        "IAM": sorted(DATA.glob("iam-subset/forms/*"))[::200],
    }.items():
        theirs = float(subprocess.check_output([python, Path(__file__).with_name("opencv_surf.py"), "time", *files]))
        pages = [read_pixels(file) for file in files]
        surf(pages[0])
        ours = sum(timed(partial(surf, page)) for page in pages) / len(pages)
        yield [name, round(1000 * theirs), round(1000 * ours), f"{theirs / ours:.0f}×"]


def commands(scratch: Path) -> Iterator[list[object]]:
    """The API runs in a process that is warm. Every stage cache is empty."""
    model = BUILT_IN
    wf.encode(ICDAR_TRAIN / "027_1.tif", model, cache=scratch / "warm")
    inputs = {
        "1 paragraph": ICDAR_TEST / "001_1.tif",
        "3 manuscript pages of 26 MP": DATA / "manuscripts" / "bnf-lat-17903",
        "380 paragraphs": DATA / "khatt-paragraphs" / "test",
    }
    for number, (name, data) in enumerate(inputs.items()):
        shell, python = scratch / f"shell{number}", scratch / f"python{number}"
        yield [
            name,
            seconds(*COMMAND, "encode", data, "--model", model, "--out", scratch / "v.npz", "--cache", shell),
            timed(partial(wf.encode, data, model, cache=python)),
            seconds(*COMMAND, "binarize", data, "--out", shell),
            timed(partial(wf.binarize, data, python)),
        ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        if sys.argv[1] == "surf":
            print_table(["ms a page", "OpenCV 3.4.2", "Ours", "Ratio"], against_opencv(sys.argv[2]))
        elif sys.argv[1] == "commands":
            print_table(["Seconds", "`encode`", "`wf.encode`", "`binarize`", "`wf.binarize`"], commands(Path(folder)))
        else:
            print_table(["ICDAR 2013, with fitting", "Seconds", "Faster", "Run again"], pipelines(Path(folder)))
