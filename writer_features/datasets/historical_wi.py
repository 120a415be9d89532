"""Historical-WI (ICDAR 2017): `<writer>-IMG_MAX_<n>`, as colour JPEG and as binarized PNG."""

import re
from pathlib import Path

from writer_features.datasets.dataset import Dataset, Layout, Tree
from writer_features.errors import DataError
from writer_features.pages.page import Page

NAME = re.compile(r"(\d+)-(\d+-)?IMG_MAX_\d+")


def _files(tree: Tree) -> list[Path]:
    return [path for path in tree.images if NAME.fullmatch(path.stem)]


def _load(tree: Tree, protocol: str) -> Dataset:
    files = _files(tree)
    binarized = [path for path in files if path.suffix.lower() == ".png"]
    if protocol == "binarized" and not binarized:
        raise DataError(f"{tree.root} holds none of Historical-WI's binarized PNG pages.")
    # One copy of each page, and colour where there is a choice.
    copies = binarized if protocol == "binarized" else sorted(files, key=lambda path: path.suffix.lower() != ".png")
    lists = [path for path in tree.files if path.name == "icdar17_labels_train.txt"]
    listed = {word for path in lists for word in path.read_text("latin-1").split()}
    train, test = list[Page](), list[Page]()
    for path in sorted({path.stem: path for path in copies}.values()):
        trains = path.stem in listed if listed else any("train" in folder for folder in tree.folders(path)[1:])
        (train if trains else test).append(tree.page(path, writer=path.stem.partition("-")[0]))
    return Dataset("Historical-WI", test or train, train if test else [], "historical-wi", protocol, 720 * 5)


LAYOUT = Layout(("official", "paper", "binarized", "all"), lambda tree: bool(_files(tree)), _load)
