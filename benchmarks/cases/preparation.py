"""Which ink is found, and which is kept as handwriting."""

from dataclasses import replace
from functools import partial

import cv2
import numpy as np
from joblib import Parallel, delayed

import writer_features as wf
from benchmarks import data
from benchmarks.case import Case, Figures, Tier, need_torch, percent, scratch
from writer_features.datasets.dataset import Dataset
from writer_features.datasets.dibco import f_measure, find_pairs
from writer_features.errors import PageError
from writer_features.extraction.preparation import prepare
from writer_features.model.storage import BUILT_IN
from writer_features.pages.placement import fill_polygons
from writer_features.pages.reading import read_pixels
from writer_features.pages.sample import Page, Sample
from writer_features.pages.scan import DecodedPage

YEARS = ("2016", "2017", "2018")


def ink_shares(sample: Sample) -> tuple[float, float]:
    """With the XML hidden: how much of the ink in its lines is kept, and how much of what is kept lies in its blocks.

    No verb returns that ink, so this takes it from the steps that `inspect` draws.
    """
    steps, page = {}, DecodedPage(sample.page)
    try:
        prepare(replace(sample, page=Page(sample.image)), wf.load_settings(), None, steps)
    except PageError:
        return 0, 0
    ink, kept, zones = steps["binarized"] > 0, steps["cleaned"] > 0, page.layout.zones
    lines, blocks = (
        cv2.resize(fill_polygons(polygons, page.whole.grey.shape), ink.shape[::-1]) > 0
        for polygons in ([line for zone in zones for line in zone.lines], [zone.polygon for zone in zones])
    )
    return kept[ink & lines].mean(), (blocks | lines)[kept].mean()


def kept_ink(name: str, every: int = 1) -> Figures:
    pages = [page for page in data.judged_pages(name, xml=True) if page.page.layout][::every]
    kept, inside = np.array(Parallel(-1)(map(delayed(ink_shares), pages))).T
    return {"Kept": percent(kept), "Kept of the worst page": percent([kept.min()]), "In the blocks": percent(inside)}


def skipped(name: str) -> Figures:
    """Of pages that all have handwriting."""
    versions = {"Without XML": data.judged_pages(name), "With XML": data.judged_pages(name, xml=True)}
    counts = {column: len(wf.encode(Dataset(name, pages), BUILT_IN).skipped) for column, pages in versions.items()}
    return {"Pages": len(data.judged_pages(name)), **counts}


def binarization(method: str) -> Figures:
    if method == "unet":
        need_torch()
    scores = {}
    for year in YEARS:
        truths = dict(find_pairs(data.folder(f"dibco/{year}")))
        pages = Dataset(year, [Sample(image.name, Page(image)) for image in truths])
        files = wf.binarize(pages, scratch(), method=method).files
        pairs = ((files[image.name], truth) for image, truth in truths.items())
        scores[f"DIBCO {year}"] = [
            f_measure(read_pixels(found) < 128, read_pixels(truth) < 128) for found, truth in pairs
        ]
    scores["All 38"] = np.concatenate(list(scores.values()))
    return {column: round(float(np.mean(own)), 1) for column, own in scores.items()}


DIBCO = tuple(f"dibco/{year}" for year in YEARS)
CASES = [
    *(
        Case(f"ink/{name}", f"`{name}`", Tier.MIDDLE, (name,), partial(kept_ink, name))
        for name in ("manuscripts", "letters", "book-hands")
    ),
    Case("ink/book-hands-part", "", Tier.DEFAULT, ("book-hands",), partial(kept_ink, "book-hands", every=8)),
    *(
        Case(f"skipped/{name}", f"`{name}`", tier, (name,), partial(skipped, name))
        for name, tier in {
            "otinel": Tier.DEFAULT,
            **dict.fromkeys(("book-hands", "manuscripts", "forms", "wills"), Tier.MIDDLE),
        }.items()
    ),
    *(
        Case(f"binarization/{method}", f"`{method}`", Tier.FULL, DIBCO, partial(binarization, method))
        for method in ("adaptive", "otsu", "sauvola", "unet")
    ),
]
