"""Plain folders: `writer/page.png` or names like `017_2.tif`, optionally inside `train/` and `test/`."""

import os
import re
from pathlib import Path
from typing import Literal

from writer_features.datasets.dataset import Dataset, Tree, clean_text, split_frames
from writer_features.errors import DataError
from writer_features.pages.page import Page

Labels = Literal["auto", "folders", "names", "none"]

SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"} | dict.fromkeys(
    ("val", "valid", "validation", "dev"), "validation"
)
UNLABELLED_NAME = re.compile(
    r"_?(img|dsc[nf]?|pxl|dji|gopr|mvimg|pict?|image|photo|scan|page|p|screenshot|whatsapp|untitled|doc|document)"
    r"(?![^\W\d_])|(19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d",
    re.IGNORECASE,
)
NUMBERED_WRITER = re.compile(r"(\d+)[-_].+")
NAMED_WRITER = re.compile(r"(.+?)[-_ ]+(?:p|page|f|fol|img|scan)?[-_ ]?\d+[a-z]?", re.IGNORECASE)


def list_files(root: Path) -> Tree:
    """Hidden files and what archivers leave behind are passed over. Links to folders are followed once."""

    def refuse(error: OSError) -> None:
        raise DataError(f"Cannot list {error.filename}: {error.strerror}.")

    files, visited = [], set()
    for folder, subfolders, names in os.walk(root, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "__MACOSX")))
        files += [Path(folder, name) for name in names if not name.startswith(".")]
    return Tree(root, sorted(files))


def writer_in_name(stem: str) -> str | None:
    """
    >>> [writer_in_name(stem) for stem in ("017_2", "van_dyck-page3", "IMG_0001", "20240105_0931", "letter")]
    ['017', 'van_dyck', None, None, None]
    """
    if UNLABELLED_NAME.match(stem):
        return None
    name = NUMBERED_WRITER.fullmatch(stem) or NAMED_WRITER.fullmatch(stem)
    return name[1] if name else None


def load_folder(tree: Tree, labels: Labels) -> Dataset:
    splits: dict[str | None, list[Path]] = {}
    for path in tree.images:
        splits.setdefault(SPLITS.get([*tree.folders(path), ""][1]), []).append(path)
    if "train" in splits and "test" in splits:
        parts = splits["test"], splits["train"], splits.get("validation", []) + splits.get(None, [])
    else:
        parts = tree.images, [], []
    (pages, origin), (train, _), (unused, _) = (_label(tree, files, labels) for files in parts)
    labelled = any(page.writer for page in pages)
    notes = [f"Writers are read from the names of the {'folders' if origin == 'folders' else 'files'}."] * labelled
    return Dataset(clean_text(tree.root.name), pages, train, notes=notes, unused=unused)


def _label(tree: Tree, files: list[Path], labels: Labels) -> tuple[list[Page], Labels]:
    common = Path(os.path.commonpath([path.parent for path in files] or [tree.root]))
    folders = [next(iter(path.relative_to(common).parts[:-1]), None) for path in files]
    if labels == "auto":
        labels = _guess_labels(files, folders, common)
    names = [writer_in_name(path.stem) if labels == "names" else None for path in files]
    writers = folders if labels == "folders" else names
    pages = (
        tree.page(path, writer=writer and clean_text(writer), layout=tree.layout_beside(path))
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
