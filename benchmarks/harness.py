"""What the benchmark scripts share: where the data is, and tables in Markdown."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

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


def timed(work: Callable[..., Any], *arguments: object, **options: object) -> tuple[float, Any]:
    """The seconds that a call takes, and its result."""
    started = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - started, result


def seconds(*command: object) -> float:
    return timed(subprocess.run, list(map(str, command)), check=True, capture_output=True)[0]
