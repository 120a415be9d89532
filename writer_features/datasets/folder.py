"""Plain folders: `writer/page.png` or names like `017_2.tif`, optionally inside `train/` and `test/`."""

import os
import re
from pathlib import Path
from typing import Literal

from writer_features.datasets.dataset import Dataset, Tree, split_frames
from writer_features.datasets.layout_files import pair_layouts
from writer_features.errors import DataError
from writer_features.locations import COLLECTION_FILE
from writer_features.pages.sample import Sample
from writer_features.text import clean_text

Labels = Literal["auto", "folders", "names", "none"]

SPLITS = {
    **dict.fromkeys(("train", "training", "trainset"), "train"),
    **dict.fromkeys(("test", "testing", "testset"), "test"),
    **dict.fromkeys(("val", "valid", "validation", "dev", "eval", "evaluation"), "validation"),
}
UNLABELLED_NAME = re.compile(
    r"_?(img|dsc[nf]?|pxl|dji|gopr|mvimg|pict?|image|photo|scan|page|p|screenshot|whatsapp|untitled|doc|document)"
    r"(?![^\W\d_])|(19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d",
    re.IGNORECASE,
)
NUMBERED_WRITER = re.compile(r"(\d+)[-_].+")
CODED_WRITER = re.compile(r"((?:w|wr|writer|scribe|hand|subject)\d+)[-_ ].+", re.IGNORECASE)
NAMED_WRITER = re.compile(
    r"(.+?)(?:[-_ ]+(?:s|sess|session)\d+(?:[-_ ].+)?|[-_ ]+(?:p|page|f|fol|img|scan)?[-_ ]?\d+[a-z]?)", re.IGNORECASE
)


def list_files(root: Path) -> Tree:
    """Hidden files, what archivers leave behind and a collection's copies are passed over.

    Links to folders are followed once.
    """

    def refuse(error: OSError) -> None:
        raise DataError(f"Cannot list {error.filename}: {error.strerror}.")

    files, visited = [], set()
    for folder, subfolders, names in os.walk(root, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        if COLLECTION_FILE in names:
            subfolders[:] = set(subfolders) - {"images"}
            names = [name for name in names if not name.startswith(COLLECTION_FILE)]
        subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "__MACOSX")))
        files += [Path(folder, name) for name in names if not name.startswith(".")]
    return Tree(root, sorted(files))


def writer_in_name(stem: str) -> str | None:
    """
    >>> [writer_in_name(stem) for stem in ("017_2", "van_dyck-page3", "IMG_0001", "w0001_s01_pLND_r01", "letter")]
    ['017', 'van_dyck', None, 'w0001', None]
    """
    if UNLABELLED_NAME.match(stem):
        return None
    name = NUMBERED_WRITER.fullmatch(stem) or CODED_WRITER.fullmatch(stem) or NAMED_WRITER.fullmatch(stem)
    return name[1] if name else None


def load_folder(tree: Tree, labels: Labels) -> Dataset:
    pairing = pair_layouts(tree.images, tree.xml_files)
    splits = _split_folders(tree)
    scored = splits.pop("test", None) or splits.pop("validation", [])
    parts = scored, splits.pop("train", []), [path for rest in splits.values() for path in rest]
    (pages, origin), (train, _), (unused, _) = (_label(tree, files, labels, pairing.layouts) for files in parts)
    labelled = any(page.writer for page in pages)
    notes = [f"Writers are read from the names of the {'folders' if origin == 'folders' else 'files'}."] * labelled
    warnings = pairing.warnings(pages + train + unused)
    if labels in ("folders", "names") and not labelled:
        warnings.append(f"--labels {labels} finds no writer in names like {pages[0].name}. Use a CSV manifest.")
    return Dataset(clean_text(tree.root.name), pages, train, notes=notes, unused=unused, warnings=warnings)


def _split_folders(tree: Tree) -> dict[str | None, list[Path]]:
    """The images of each split. Val and Dev are also people's names, so it takes two splits, and no other reading."""
    splits: dict[str | None, list[Path]] = {}
    for path in tree.images:
        splits.setdefault(SPLITS.get([*tree.folders(path), ""][1]), []).append(path)
    if {"train", "test"} <= set(splits):
        return splits
    mostly = 2 * len(splits.get(None, [])) < len(tree.images)
    return splits if len(set(splits) - {None}) > 1 and mostly else {"test": tree.images}


def _label(tree: Tree, files: list[Path], labels: Labels, layouts: dict[Path, Path]) -> tuple[list[Sample], Labels]:
    common = Path(os.path.commonpath([path.parent for path in files] or [tree.root]))
    folders = [next(iter(path.relative_to(common).parts[:-1]), None) for path in files]
    if labels == "auto":
        labels = _guess_labels(files, folders, common)
    names = [writer_in_name(path.stem) if labels == "names" else None for path in files]
    writers = folders if labels == "folders" else names
    pages = (
        tree.sample(path, writer=writer and clean_text(writer), layout=layouts.get(path))
        for path, writer in zip(files, writers, strict=True)
    )
    return [frame for page in pages for frame in split_frames(page)], labels


def _guess_labels(files: list[Path], folders: list[str | None], common: Path) -> Labels:
    if 2 * folders.count(None) > len(folders) or not files:
        return "names"
    numbers = [
        name[1] for path in files if (name := NUMBERED_WRITER.fullmatch(path.stem)) and writer_in_name(path.stem)
    ]
    if len(numbers) == len(files) and len(set(zip(folders, numbers, strict=True))) > len(set(folders)):
        raise DataError(
            f"In {common}, both the folders and the numbers in names like {files[0].name} could be the writers. "
            "Say which, with --labels folders or --labels names."
        )
    return "folders"
