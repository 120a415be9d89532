"""Pages and their labels from folders, manifests and the known datasets as they unpack."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from writer_features.datasets import cvl, historical_wi, iam, icdar2013, madcat
from writer_features.datasets.dataset import Dataset, Tree, clean_text, counted
from writer_features.datasets.folder import Labels, list_files, load_folder
from writer_features.datasets.manifest import load_manifest
from writer_features.errors import DataError, SettingsError
from writer_features.pages.page import Page
from writer_features.pages.reading import SUFFIXES

LAYOUTS = (icdar2013.LAYOUT, cvl.LAYOUT, madcat.LAYOUT, historical_wi.LAYOUT, iam.LAYOUT)
MANIFEST_SUFFIXES = {".csv", ".tsv", ".txt"}
COMPANIONS = {"", ".xml", ".md", ".json", ".yaml", ".tab", ".db", ".ini", ".dtd", *MANIFEST_SUFFIXES}
CUT_OUTS = {"lines", "words", "sentences"}  # Folders in which IAM and CVL repeat parts of their pages.


def load_dataset(
    data: str | Path, *, protocol: str | None = None, labels: Labels = "auto", guess: bool = True
) -> Dataset:
    """Read a folder, a manifest, a known dataset or a single image.

    `protocol` None is a known dataset's first. Without `guess`, `labels="auto"` takes no labels from the
    names in a plain folder. `folders` and `names` treat even a known dataset as a plain folder.
    """
    path = Path(os.path.abspath(data))  # noqa: PTH100  (resolving links would lose the name)
    if not path.exists():
        raise DataError(f"{data} does not exist.")
    dataset: Dataset | None
    if path.is_file() and path.suffix.lower() in MANIFEST_SUFFIXES:
        _check_protocol(protocol, ("all",), data)
        dataset = load_manifest(path)
    else:
        tree = list_files(path) if path.is_dir() else Tree(path.parent, [path, *path.parent.glob("*.xml")])
        if not tree.images:
            kinds = ", ".join(sorted(suffix[1:] for suffix in SUFFIXES))
            raise DataError(f"{data} holds no images ({kinds}) and is no CSV manifest.")
        dataset = None if labels in ("folders", "names") else _load_known(tree, protocol, data)
        if dataset is None:
            _check_protocol(protocol, ("all",), data)
            dataset = load_folder(tree, labels if guess or labels != "auto" else "none")
            if others := [file for file in tree.files if file.suffix.lower() not in SUFFIXES | COMPANIONS]:
                dataset.notes.append(
                    f"Not read: {counted(len(others), 'file')} of other kinds, such as {others[0].name!r}."
                )
    if labels == "none":
        pages, train = ([replace(page, writer=None) for page in part] for part in (dataset.pages, dataset.train))
        dataset = replace(dataset, pages=pages, train=train, held_out=False)
    return replace(dataset, path=Path(data))


def _load_known(tree: Tree, protocol: str | None, data: str | Path) -> Dataset | None:
    """A layout must account for most images: one file with an IAM-like name does not make a folder IAM."""
    whole = {path for path in tree.images if CUT_OUTS.isdisjoint(tree.folders(path))}
    for layout in LAYOUTS:
        if layout.recognizes(tree):
            every = layout.load(tree, "all")
            stems = {page.image.stem for page in every.pages + every.train if isinstance(page.image, Path)}
            foreign = sorted(path for path in whole if stems.isdisjoint({path.stem, f"{path.stem}-cropped"}))
            if len(foreign) < len(stems):
                _check_protocol(protocol, layout.protocols, data)
                dataset = layout.load(tree, protocol or layout.protocols[0])
                if foreign:
                    dataset.notes.append(
                        f"Left out: {counted(len(foreign), 'file')} not of this dataset, such as {foreign[0].name!r}."
                    )
                return dataset
    return None


def _check_protocol(protocol: str | None, known: tuple[str, ...], data: str | Path) -> None:
    if protocol is not None and protocol not in known:
        raise SettingsError(f"{data} has no protocol '{protocol}'. It has: {', '.join(known)}.")


def load_images(images: str | Path | Sequence[str | Path]) -> list[Page]:
    """The pages of files and folders, named as they were given. `FILE#N` is one page of a file."""
    pages = []
    for given in map(Path, [images] if isinstance(images, str | Path) else images):
        numbered = None if given.exists() else re.fullmatch(r"(.+)#([1-9]\d*)", str(given))
        path = Path(numbered[1]) if numbered else given
        dataset = load_dataset(path, protocol="all", labels="none")
        own = dataset.every_page
        if numbered and not (own := [page for page in own if page.frame == int(numbered[2]) - 1]):
            raise DataError(f"{path} has no page {numbered[2]}.")
        folder = path if path.is_dir() else path.parent
        pages += [replace(page, name=clean_text((folder / page.name).as_posix())) for page in own]
    return pages
