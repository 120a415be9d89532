"""Top-1 across scans and amounts of writing: python benchmarks/robustness.py rescans | manuscripts | amounts

With --development, ICDAR 2013's training folder stands in for the test folders, split by writer.
"""

import runpy
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace

import cv2
import numpy as np
from harness import DATA, TOOLS, pair, print_table

import writer_features as wf
from writer_features.datasets.dataset import Dataset
from writer_features.pages.ink import resize
from writer_features.pages.sample import Page, Sample
from writer_features.pages.scan import read_image

Change = Callable[[np.ndarray], np.ndarray]
UNPREPARED = {
    "prepare": {
        "binarizer": "otsu",
        "handwriting": False,
        "hands": False,
        "clean": False,
        "straighten": False,
        "size": None,
    },
    "whitening.copies": 0,
}


def conditions() -> dict[str, Change]:
    return runpy.run_path(str(TOOLS / "rescan.py"))["CONDITIONS"]


def rescanned(pages: list[Sample], changes: list[Change]) -> Dataset:
    """As rescan.py does it: every second page is altered, and the changes take turns."""
    altered = list(pages)
    for turn, page in enumerate(pages[1::2]):
        altered[2 * turn + 1] = replace(page, page=Page(changes[turn % len(changes)](read_image(page.page))))
    return Dataset("Rescanned", altered)


def english() -> tuple[Dataset, list[Sample]]:
    icdar = wf.load_dataset(DATA / "icdar2013")
    if "--development" in sys.argv:
        icdar = Dataset("Development", icdar.train[200:], icdar.train[:200])
    return icdar, [page for page in icdar.pages if page.subset == "English"]


def strict_and_final(data: Dataset, model: wf.Model) -> list[str]:
    rows = wf.benchmark(data, model=model).tables[-1].rows
    return [pair([row for row in rows if row.regime == "strict"][-1].scores), pair(rows[-1].scores)]


def rescans() -> Iterator[list[str]]:
    (icdar, pages), changes = english(), conditions()
    model, plain = wf.fit(icdar), wf.fit(icdar, overrides=UNPREPARED)
    mixed = rescanned(pages, list(changes.values()))
    yield ["English, clean", *strict_and_final(Dataset("Clean", pages), model)]
    yield ["English, conditions mixed", *strict_and_final(mixed, model)]
    for name, change in changes.items():
        yield [f"English, `{name}`", *strict_and_final(rescanned(pages, [change]), model)]
    yield ["English, clean, without preparation", *strict_and_final(Dataset("Clean", pages), plain)]
    yield ["English, mixed, without preparation", *strict_and_final(mixed, plain)]
    if "--development" not in sys.argv:
        khatt = wf.load_dataset(DATA / "khatt-paragraphs")
        model = wf.fit(khatt)
        yield ["KHATT, clean", *strict_and_final(khatt, model)]
        yield ["KHATT, conditions mixed", *strict_and_final(rescanned(khatt.pages, list(changes.values())), model)]
        yield ["KHATT, clean, without preparation", *strict_and_final(khatt, wf.fit(khatt, overrides=UNPREPARED))]


def manuscripts() -> Iterator[list[str]]:
    """No ALTO files, and every second page at 60%. Each size is a group, so a query sees only the other."""
    pages = [
        replace(page, group="small", page=Page(resize(read_image(page.page), 0.6)))
        if number % 2
        else replace(page, group="full", page=Page(page.image))
        for number, page in enumerate(wf.load_dataset(DATA / "manuscripts").pages)
    ]
    yield ["Manuscripts across sizes", *strict_and_final(Dataset("Two sizes", pages), wf.fit(DATA / "icdar2013"))]


def first_lines(page: Sample, count: int) -> Sample:
    """IAM's lines are well apart, so the peaks of the smoothed row profile find them."""
    from scipy.signal import find_peaks

    grey = read_image(page.page)
    profile = cv2.GaussianBlur(np.float32((grey < 128).sum(axis=1))[:, None], (1, 0), 1, sigmaY=20).ravel()
    peaks = find_peaks(profile, distance=90, prominence=profile.max() / 6)[0]
    if len(peaks) <= count:
        return page
    return replace(page, page=Page(grey[: peaks[count - 1] + profile[peaks[count - 1] : peaks[count]].argmin()]))


def amounts() -> Iterator[list[object]]:
    """Two forms of each iam-subset writer who has two, both cut down alike."""
    whole = [page for page in wf.load_dataset(DATA / "iam-subset").pages if page.region is None]
    model = wf.fit(DATA / "icdar2013")
    for name, count in {"One line": 1, "Two lines": 2, "Four lines": 4, "The page": None}.items():
        data = Dataset(name, [first_lines(page, count) for page in whole] if count else whole)
        yield [name, round(np.median(wf.encode(data, model).letters)), *strict_and_final(data, model)]


if __name__ == "__main__":
    rows = {"rescans": rescans, "manuscripts": manuscripts, "amounts": amounts}[sys.argv[1]]()
    print_table(["Top-1 / mAP", *["Letters"] * (sys.argv[1] == "amounts"), "Strict", "Final"], rows)
