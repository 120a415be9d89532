"""Images by class: MIT-Indoor, FMD and MINC-2500 with their splits, and any folder of classes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from writer_features.datasets.csv_text import read_lines
from writer_features.datasets.dataset import Tree
from writer_features.datasets.folder import SPLITS, list_files
from writer_features.errors import DataError

# The lists of training and test images. MINC's validation list joins its training one: 2,250 a class.
LISTS = ((("TrainImages.txt",), ("TestImages.txt",)), (("train1.txt", "validate1.txt"), ("test1.txt",)))
TEST_SHARE = 0.1


@dataclass(frozen=True)
class Textures:
    """An image's class is the name of its folder."""

    train: list[Path]
    test: list[Path]

    @property
    def classes(self) -> list[str]:
        return sorted({path.parent.name for path in self.train + self.test})


def load_textures(folder: Path, *, seed: int = 0) -> Textures:
    """By the dataset's own lists, else its `train/` and `test/`, else a seeded 90 / 10 split, which is FMD's."""
    if not folder.is_dir():
        raise DataError(f"{folder} is not a folder.")
    tree = list_files(folder)
    textures = _listed(tree) or _in_split_folders(tree) or _drawn(tree, seed)
    if len(textures.classes) < 2 or len(textures.train) < 4 or not textures.test:
        raise DataError(f"{folder} needs a folder of several images for each of two classes at least.")
    return textures


def _listed(tree: Tree) -> Textures | None:
    files = {path.name: path for path in tree.files if path.suffix == ".txt"}
    images = {(path.parent.name, path.name): path for path in tree.images}

    def read(names: tuple[str, ...]) -> list[Path]:
        entries = [Path(line.strip()) for name in names for line in read_lines(files[name]) if line.strip()]
        if missing := [entry for entry in entries if (entry.parent.name, entry.name) not in images]:
            raise DataError(f"{names[0]} lists {missing[0]}, which is not in {tree.root}.")
        return [images[entry.parent.name, entry.name] for entry in entries]

    return next((Textures(read(train), read(test)) for train, test in LISTS if {*train, *test} <= set(files)), None)


def _in_split_folders(tree: Tree) -> Textures | None:
    train, test = ([p for p in tree.images if SPLITS.get(p.parent.parent.name.lower()) == s] for s in ("train", "test"))
    return Textures(train, test) if train and test else None


def _drawn(tree: Tree, seed: int) -> Textures:
    classes: dict[str, list[Path]] = {}
    for path in tree.images:
        if "mask" not in tree.folders(path):  # FMD has a mask for each image.
            classes.setdefault(path.parent.name, []).append(path)
    rng, textures = np.random.default_rng(seed), Textures([], [])
    for paths in classes.values():
        for place, index in enumerate(rng.permutation(len(paths))):
            (textures.test if place < max(1, round(TEST_SHARE * len(paths))) else textures.train).append(paths[index])
    return textures
