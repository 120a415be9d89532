"""Samples as the simulators leave them."""

from collections.abc import Sequence

from joblib import Parallel, delayed

from benchmarks import data
from benchmarks.case import scratch
from benchmarks.simulators.rescan import Change, write_altered
from writer_features.pages.sample import Sample


def altered(pages: Sequence[Sample], changes: Sequence[Change]) -> list[Sample]:
    """The changes take turns."""
    folder = scratch()
    files = [folder / f"{number:05}.png" for number in range(len(pages))]
    Parallel(-1, backend="threading")(
        delayed(write_altered)(page.image, changes[turn % len(changes)], file)
        for turn, (page, file) in enumerate(zip(pages, files, strict=True))
    )
    return list(map(data.with_image, pages, files))


def every_second_altered(pages: Sequence[Sample], changes: Sequence[Change]) -> list[Sample]:
    """With two pages a writer, each true match then crosses the change."""
    return [*pages[::2], *altered(pages[1::2], changes)]
