"""How fast the commands are, as ratios from one run. The machine must be quiet, and Numba's kernels compiled."""

import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

from joblib import Parallel, delayed
from PIL import Image

import writer_features as wf
from benchmarks import data
from benchmarks.case import COMMAND, ROOT, Case, Figures, NotRun, Tier, execute, need_torch, ratio, scratch, seconds
from benchmarks.cases.retrieval import last_strict, official
from benchmarks.data import ICDAR, ICDAR_TEST, ICDAR_TRAIN
from writer_features.datasets.generated import write_page
from writer_features.model.storage import BUILT_IN

RELEASE = "05a571d"  # 0.2.0
FEW_PAGES, MANY_PAGES = 1000, 10_000


@cache
def stock_pipeline() -> Figures:
    folders, out = [data.folder(name) for name in (ICDAR_TRAIN, ICDAR_TEST)], scratch()
    taken = seconds(execute, sys.executable, "-m", "benchmarks.peers.stock_pipeline", *folders, out)
    scores = wf.evaluate(out / "distances-whitened.csv", folders[1]).table.final.scores
    return {"Seconds": round(taken), "mAP": round(scores["map"], 1)}


def cold_and_warm(arguments: Sequence[object], code: Path = ROOT) -> tuple[float, float]:
    """Seconds for a benchmark from an empty cache, and from a full one."""
    command = *COMMAND, "benchmark", *arguments, "--cache", scratch()
    cold, warm = (seconds(execute, *command, "--out", scratch(), folder=code) for _ in range(2))
    return cold, warm


def pipeline(name: str) -> Figures:
    if name == "fusion-deep":
        need_torch()
    result = official("icdar2013", pipeline=name)
    cold, warm = cold_and_warm([data.folder("icdar2013"), "--pipeline", name])
    return {
        "Seconds": round(cold),
        "mAP": round(100 * float(result.rankings[last_strict(result)].average_precision().mean()), 1),
        "Times as fast": ratio(stock_pipeline()["Seconds"], cold),
        "Seconds from a full cache": round(warm),
    }


@cache
def released_code() -> Path:
    """A folder in which `python -m writer_features` is the release, with its kernels compiled."""
    folder = scratch()
    if subprocess.run(["git", "archive", RELEASE, "-o", folder / "code.zip"], cwd=ROOT, capture_output=True).returncode:
        raise NotRun(f"no commit {RELEASE}")
    shutil.unpack_archive(folder / "code.zip", folder)
    (folder / "pipelines").rename(folder / "writer_features" / "pipelines")
    for code in (folder, ROOT):
        execute(*COMMAND, "demo", "--out", out := scratch(), "--cache", scratch(), folder=code)
        execute(*COMMAND, "hands", out / "pages" / "train", "--out", scratch(), "--cache", scratch(), folder=code)
    return folder


def against_release(timed: Callable[[Path], float]) -> Figures:
    theirs, ours = timed(released_code()), timed(ROOT)
    return {"Seconds": round(ours), "Times as fast as 0.2.0": ratio(theirs, ours)}


@cache
def icdar_seconds(code: Path) -> tuple[float, float]:
    return cold_and_warm([data.folder("icdar2013")], code)


def verb_seconds(verb: str, name: str, code: Path) -> float:
    place = "--collection" if verb == "index" else "--out"
    return seconds(execute, *COMMAND, verb, data.folder(name), place, scratch(), "--cache", scratch(), folder=code)


@cache
def searchable() -> Path:
    wf.index(data.folder(ICDAR_TRAIN), folder := scratch(), model=BUILT_IN)
    return folder


def one_page(verb: str) -> Figures:
    """From the command line, and from a process that is warm, for a clean paragraph and a large colour scan."""
    small, known = data.lone_files(data.pages("iam-subset")[:2])
    (large,) = data.lone_files([max(data.pages("manuscripts"), key=lambda page: page.image.stat().st_size)])
    numpy, figures = min(seconds(execute, sys.executable, "-c", "import numpy") for _ in range(3)), {}
    options = {"encode": {"model": BUILT_IN}, "search": {"collection": searchable()}}.get(verb, {})
    for size, file in {"A form": small, "A colour scan": large}.items():
        files, out = [file, known] if verb == "compare" else [file], "out.npz" if verb == "encode" else "out"

        def keywords(out: str = out) -> dict[str, object]:
            return options | {"cache": scratch()} | ({} if verb in ("search", "compare") else {"out": scratch() / out})

        flags = [word for key, value in keywords().items() for word in (f"--{key}", value)]
        taken = seconds(execute, *COMMAND, verb, *files, *flags)
        figures[f"{size}: seconds"] = round(taken, 1)
        figures[f"{size}: in Python"] = round(
            min(seconds(getattr(wf, verb), *files, **keywords()) for _ in range(2)), 1
        )
        figures[f"{size}: imports of NumPy"] = round(taken / numpy)
    return figures


def _write_generated(folder: Path, number: int) -> None:
    Image.fromarray(write_page(number // 4, number % 4, lines=2, width=900)).save(folder / f"{number:05}.png")


def growth() -> Figures:
    """On generated pages."""
    taken = []
    for count in (FEW_PAGES, MANY_PAGES):
        pages, collection, query = scratch(), scratch(), scratch()
        Parallel(-1)(delayed(_write_generated)(pages, number) for number in range(count))
        _write_generated(query, MANY_PAGES)
        shared = "--collection", collection, "--cache", scratch()
        indexing = seconds(execute, *COMMAND, "index", pages, *shared)
        taken.append((indexing, min(seconds(execute, *COMMAND, "search", query, *shared) for _ in range(3))))
    (few_index, few_search), (many_index, many_search) = taken
    return {
        "`index`, seconds": round(many_index),
        "`index`, times as long": ratio(many_index, few_index),
        "`search`, seconds": round(many_search, 1),
        "`search`, times as long": ratio(many_search, few_search),
    }


# fmt: off
CASES = [
    Case("speed/stock", "Stock pipeline, whitened", Tier.FULL, ICDAR, stock_pipeline),
    *(Case(f"speed/{name}", f"`{name}`", Tier.FULL, ICDAR, partial(pipeline, name))
      for name in ("default", "jain2014", "fusion-deep")),
    Case("release/icdar", "`benchmark` on ICDAR 2013", Tier.FULL,
         ICDAR, partial(against_release, lambda code: icdar_seconds(code)[0])),
    Case("release/icdar-again", "The same from a full cache", Tier.FULL,
         ICDAR, partial(against_release, lambda code: icdar_seconds(code)[1])),
    *(Case(f"release/{verb}-{name}", f"`{verb}` on `{name}`", Tier.FULL,
           (name,), partial(against_release, partial(verb_seconds, verb, name)))
      for name in ("manuscripts", "copyists") for verb in ("index", "hands")),
    *(Case(f"one-page/{verb}", f"`{verb}`", Tier.FULL, (ICDAR_TRAIN, "iam-subset", "manuscripts"),
           partial(one_page, verb))
      for verb in ("encode", "search", "compare", "hands", "binarize", "inspect")),
    Case("growth/generated", f"{MANY_PAGES:,} pages against {FEW_PAGES:,}", Tier.FULL, (), growth),
]
# fmt: on
