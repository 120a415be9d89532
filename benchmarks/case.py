"""What a case is, and what every case may use."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[1]
COMMAND = (sys.executable, "-m", "writer_features")

type Figures = dict[str, float | str]  # By the heading of their column.


class Tier(IntEnum):
    """Each also runs the cases of those before it."""

    DEFAULT = 0  # Fixed parts of the development sets.
    MIDDLE = 1  # Those sets in full.
    FULL = 2  # The test folders, three seeds, and timings.


class NotRun(Exception):
    """This machine lacks what a case needs."""


@dataclass(frozen=True)
class Case:
    """One row of a table."""

    name: str  # table/row
    title: str  # As the docs show it.
    tier: Tier
    data: tuple[str, ...]  # The sets that it reads.
    measure: Callable[[], Figures]

    @property
    def table(self) -> str:
        return self.name.partition("/")[0]

    @property
    def row(self) -> str:
        return self.name.partition("/")[2]


def percent(values: Sequence[float] | np.ndarray) -> float:
    """The mean of shares, or of truth values."""
    return round(100 * float(np.mean(values)), 1)


def ratio(slower: float, faster: float) -> float:
    return round(slower / faster, 2)


def need_torch() -> None:
    if not find_spec("torch"):
        raise NotRun("no PyTorch")


def scratch() -> Path:
    """A new, empty folder that lasts until the run ends."""
    return Path(tempfile.mkdtemp(dir=_run_folder().name))


@cache
def _run_folder() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory(prefix="scoreboard-")


def seconds(work: Callable[..., object], *arguments: object, **options: object) -> float:
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def execute(*command: object, folder: Path = ROOT) -> str:
    """What the command prints."""
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout
