"""Seconds for each command and for its API call: python benchmarks/commands.py batches | pages

Each face has a stage cache of its own. The API runs in a process that is warm.
"""

import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from harness import COMMAND, inputs, manifest, print_table, query_seconds, seconds, serving, timed

import writer_features as wf
from writer_features.model.storage import BUILT_IN

Calls = dict[str, tuple[Sequence[object], Callable[[], object]]]  # A command's arguments, and the same from Python.


def batch_calls(data: Path, out: Path) -> Calls:
    """In this order, only `fit` finds nothing in the cache."""
    model, archive, cache = out / "model.npz", out / "archive", {"cache": out / "cache"}
    cached, scored = ["--cache", out / "cache"], [out / "distances.csv", out / "labels.csv"]
    given, held = ["--model", model, *cached], ["--collection", archive]
    return {
        "fit": ([data, "--out", model, *cached], partial(wf.fit, data, out=model, **cache)),
        "tune": ([data, *given], partial(wf.tune, data, model, **cache)),
        "encode": ([data, *given, "--out", out / "v.npz"], partial(wf.encode, data, model, out=out / "v.npz", **cache)),
        "benchmark": (
            [data, *given, "--out", out, "--distances"],
            partial(wf.benchmark, data, model=model, out=out, distances=True, **cache),
        ),
        "evaluate": (scored, partial(wf.evaluate, *scored)),
        "binarize": ([data, "--out", out / "ink"], partial(wf.binarize, data, out / "ink")),
        "index": ([data, *held, *given], partial(wf.index, data, archive, model=model, **cache)),
        "cluster": ([*held, "--out", out / "hands"], partial(wf.cluster, archive, out=out / "hands")),
        "hands": (
            [data, "--out", out / "volume", *given],
            partial(wf.hands, data, out / "volume", model=model, **cache),
        ),
        "collection refit": ([*held, *given], lambda: wf.Collection(archive).refit(model, **cache)),
        "collection info": (held, lambda: wf.Collection(archive).info()),
    }


def page_calls(file: Path, known: Path, archive: Path, out: Path) -> Calls:
    """Each has an empty cache."""
    first, second, third = (out / name for name in "abc")
    return {
        "encode": (
            [file, "--model", BUILT_IN, "--out", out / "v.npz", "--cache", first],
            partial(wf.encode, file, BUILT_IN, cache=first),
        ),
        "search": ([file, "--collection", archive, "--cache", second], partial(wf.search, file, archive, cache=second)),
        "compare": ([file, known, "--cache", third], partial(wf.compare, file, known, cache=third)),
        "hands": ([file, "--out", out, "--cache", out / "d"], partial(wf.hands, file, out, cache=out / "d")),
        "binarize": ([file, "--out", out], partial(wf.binarize, file, out)),
        "inspect": ([file, "--out", out], partial(wf.inspect, file, out)),
    }


def both_faces(calls: Callable[[Path], Calls], scratch: Path) -> dict[str, str]:
    shell, python = (calls(Path(tempfile.mkdtemp(dir=scratch))) for _ in "12")
    return {
        name: f"{seconds(*COMMAND, *name.split(), *arguments):.1f} / {timed(python[name][1])[0]:.2f}"
        for name, (arguments, _) in shell.items()
    }


def rows(columns: Sequence[dict[str, str]]) -> Iterator[list[str]]:
    return ([f"`{name}`", *(column[name] for column in columns)] for name in columns[0])


def batches(scratch: Path) -> None:
    files = inputs(scratch)["1,000 ICDAR paragraphs"]
    columns = [both_faces(partial(batch_calls, manifest(files[:n], scratch)), scratch) for n in (100, 1000)]
    print_table(["Command / API", "100 paragraphs", "1,000 paragraphs"], rows(columns))


def pages(scratch: Path) -> None:
    line, paragraphs, iam, _, largest = inputs(scratch).values()
    wf.index(manifest(paragraphs, scratch), archive := scratch / "archive", model=BUILT_IN)
    files = {"A line": line[0], "A paragraph": paragraphs[0], "An IAM page": iam[0], "A manuscript, 29 MP": largest[0]}
    columns = [both_faces(partial(page_calls, file, paragraphs[1], archive), scratch) for file in files.values()]
    with serving(archive) as (address, _):
        for column, file in zip(columns, files.values(), strict=True):
            query, encoding = query_seconds(address, file, wf.Model.load(BUILT_IN), scratch)
            column["serve"] = f"{query:.2f} ({query / encoding:.2f}× encoding)"
    print_table(["Command / API", *files], rows(columns))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        wf.demo(Path(folder, "demo"), cache=folder)
        {"batches": batches, "pages": pages}[sys.argv[1]](Path(folder))
