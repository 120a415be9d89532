"""Historical-WI (ICDAR 2017): `<writer>-IMG_MAX_<n>`, in a colour and a binarized copy of each split."""

import re
from pathlib import Path

from writer_features.datasets.dataset import Dataset, KnownDataset, Tree
from writer_features.errors import DataError

NAME = re.compile(r"(\d+)-(?:\d+-)?(IMG_MAX_\d+)")  # One copy of the training pages has a second number.


def _files(tree: Tree) -> dict[Path, tuple[str, ...]]:
    """With the writer and the page of each."""
    return {path: name.groups() for path in tree.images if (name := NAME.fullmatch(path.stem))}


def _innermost(pattern: str, tree: Tree, path: Path) -> str | None:
    """The word in the nearest of the file's folders that has one."""
    return next((word[0] for folder in reversed(tree.folders(path)) if (word := re.search(pattern, folder))), None)


def _is_binarized(tree: Tree, path: Path) -> bool:
    """The binarized test pages are JPEG too, so the folder's name counts before the suffix."""
    kind = _innermost("binar|colou?r", tree, path)
    return kind == "binar" if kind else path.suffix.lower() == ".png"


def _load(tree: Tree, protocol: str) -> Dataset:
    files, binarized = _files(tree), protocol == "binarized"
    lists = [path for path in tree.files if path.name == "icdar17_labels_train.txt"]
    listed = {name.groups() for path in lists for name in NAME.finditer(path.read_text("latin-1"))}
    # One copy of each page, and the protocol's kind where there is a choice.
    copies = {files[path]: path for path in sorted(files, key=lambda path: _is_binarized(tree, path) == binarized)}
    trains = {
        path: page in listed if listed else _innermost("train|test|scriptnet", tree, path) == "train"
        for page, path in copies.items()
    }
    train, test = (
        [tree.sample(path, writer=files[path][0]) for path in sorted(trains) if trains[path] == wanted]
        for wanted in (True, False)
    )
    scored = [path for path in trains if not trains[path]] or list(trains)
    if binarized and (colour := [path for path in scored if not _is_binarized(tree, path)]):
        raise DataError(f"{tree.root} holds no binarized copy of {colour[0].stem}, which --protocol binarized scores.")
    if not test:
        return Dataset("Historical-WI, training split", train, protocol=protocol)
    return Dataset("Historical-WI", test, train, "historical-wi", protocol, 720 * 5, held_out=True)


DATASET = KnownDataset(("official", "paper", "binarized", "all"), lambda tree: bool(_files(tree)), _load)
