"""Mean F-measure of binarizers on DIBCO: python benchmarks/binarization.py adaptive otsu sauvola unet"""

import sys
from collections.abc import Iterator

import numpy as np
from harness import DATA, OUT, print_table

import writer_features as wf
from writer_features.datasets.dataset import Dataset
from writer_features.datasets.dibco import f_measure, find_pairs
from writer_features.pages.reading import read_pixels
from writer_features.pages.sample import Page, Sample

YEARS = ("2016", "2017", "2018")


def scores(method: str, year: str) -> list[float]:
    truths = dict(find_pairs(DATA / "dibco" / year))
    pages = [Sample(image.name, Page(image)) for image in truths]
    files = wf.binarize(Dataset(year, pages), OUT / "binarized" / method, method=method).files
    return [
        f_measure(read_pixels(files[image.name]) < 128, read_pixels(truth) < 128) for image, truth in truths.items()
    ]


def rows() -> Iterator[list[object]]:
    for method in sys.argv[1:]:
        by_year = [scores(method, year) for year in YEARS]
        yield [f"`{method}`", *map(np.mean, by_year), np.concatenate(by_year).mean()]


if __name__ == "__main__":
    print_table(["F-measure", *YEARS, "All 38"], rows())
