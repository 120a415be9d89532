"""ICDAR 2013's writer identification contest: `WWW_N.tif`, pages 1–2 in English and 3–4 in Greek."""

import re
from pathlib import Path

from writer_features.datasets.dataset import Dataset, KnownDataset, Tree
from writer_features.pages.sample import Sample

TRAIN, TEST = "experimental_dataset_2013", "icdar2013_benchmarking_dataset"
NAME = re.compile(r"(\d{3})_([1-4])")


def _files(tree: Tree, folder: str) -> list[Path]:
    return [path for path in tree.images if folder in tree.folders(path) and NAME.fullmatch(path.stem)]


def _pages(tree: Tree, folder: str, prefix: str) -> list[Sample]:
    return [
        tree.sample(path, writer=prefix + path.stem[:3], subset="English" if path.stem[-1] in "12" else "Greek")
        for path in _files(tree, folder)
    ]


def _load(tree: Tree, protocol: str) -> Dataset:
    # The two folders give the same numbers to different people.
    train, test = _pages(tree, TRAIN, "train-"), _pages(tree, TEST, "")
    if not test:
        return Dataset("ICDAR 2013, training folder", train, protocol=protocol)
    return Dataset("ICDAR 2013", test, train, "icdar2013", protocol, complete=1000, held_out=True)


DATASET = KnownDataset(("paper", "official", "all"), lambda tree: bool(_files(tree, TRAIN) + _files(tree, TEST)), _load)
