"""Where the sets are, and which of their writers are judged."""

import os
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import writer_features as wf
from benchmarks.case import ROOT, NotRun, scratch
from writer_features.datasets.dataset import Dataset, by_writer
from writer_features.pages.sample import Page, Sample

DATA = Path(os.environ.get("WRITER_FEATURES_DATA", ROOT.parent / "shared" / "data")).absolute()
PUBLIC_SETS = Path(os.environ.get("WRITER_FEATURES_PUBLIC_SETS", ROOT.parent / "public-sets")).absolute()

ICDAR_TRAIN, ICDAR_TEST = "icdar2013/experimental_dataset_2013", "icdar2013/icdar2013_benchmarking_dataset"
KHATT_TRAIN, KHATT_TEST = "khatt-paragraphs/train", "khatt-paragraphs/test"
ICDAR, KHATT = (ICDAR_TRAIN, ICDAR_TEST), (KHATT_TRAIN, KHATT_TEST)
WHOLLY_JUDGED = {"book-hands", "eutyches", "copyists", "otinel", "voynich", ICDAR_TEST, KHATT_TEST}
WHOLLY_FITTED = {ICDAR_TRAIN, KHATT_TRAIN}


def is_judged(name: str, writer: str) -> bool:
    """Whether figures come from this writer of this set. Nothing may then be fitted on their pages."""
    if name in WHOLLY_JUDGED | WHOLLY_FITTED:
        return name in WHOLLY_JUDGED
    return zlib.crc32(writer.encode()) % 2 == 1


def folder(name: str) -> Path:
    for root in (DATA, PUBLIC_SETS):
        if (root / name).is_dir():
            return root / name
    raise NotRun(f"no {name}")


@cache
def pages(name: str, *, xml: bool = False) -> list[Sample]:
    """Every page of a set, in reading order. Their ALTO or PAGE files are hidden unless `xml` is set."""
    manifests = [file for own in ("pages.csv", "manifest.csv") if (file := folder(name) / own).exists()]
    found = wf.load_dataset(next(iter(manifests), folder(name)), protocol="all").in_reading_order
    return found if xml else [replace(page, page=replace(page.page, layout=None)) for page in found]


def judged_pages(name: str, *, xml: bool = False) -> list[Sample]:
    return [page for page in pages(name, xml=xml) if is_judged(name, page.writer)]


def fitted_pages(name: str, *, xml: bool = False) -> list[Sample]:
    return [page for page in pages(name, xml=xml) if not is_judged(name, page.writer)]


def two_each(samples: Sequence[Sample]) -> list[Sample]:
    """The first two pages of each writer who has two, side by side."""
    return [page for written in by_writer(samples).values() if len(written) > 1 for page in written[:2]]


def first_writers(samples: Sequence[Sample], count: int) -> list[Sample]:
    """The pages of that many of the writers who have several."""
    several = [written for written in by_writer(samples).values() if len(written) > 1]
    return [page for written in several[:count] for page in written]


def english(samples: Sequence[Sample]) -> list[Sample]:
    return [page for page in samples if page.subset == "English"]


def unlabelled(samples: Sequence[Sample]) -> Dataset:
    """In this order, as a user without a catalogue has them."""
    bare = [replace(page, writer=None, group=None) for page in samples]
    return Dataset("Pages", bare, order=[page.name for page in samples])


def lone_files(samples: Sequence[Sample]) -> list[Path]:
    """Links to the images, with no XML file beside them, for the verbs that take files."""
    links = scratch()
    files = [links / f"{number:05}{page.image.suffix}" for number, page in enumerate(samples)]
    for file, page in zip(files, samples, strict=True):
        file.symlink_to(page.image)
    return files


def with_image(sample: Sample, image: Path) -> Sample:
    return replace(sample, page=Page(image))
