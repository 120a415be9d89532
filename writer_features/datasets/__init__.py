"""Pages and their labels from folders, manifests and the known datasets as they unpack."""

import glob
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from writer_features.datasets import cvl, historical_wi, iam, icdar2013, madcat
from writer_features.datasets.csv_text import SPREADSHEETS
from writer_features.datasets.dataset import Dataset, Tree
from writer_features.datasets.folder import Labels, list_files, load_folder
from writer_features.datasets.manifest import NUMBERED_PAGE, load_manifest
from writer_features.errors import DataError, SettingsError
from writer_features.locations import DOWNLOADS, default_cache
from writer_features.pages.reading import SUFFIXES
from writer_features.text import clean_text, counted, is_address
lazy from writer_features.datasets.iiif import load_iiif

KNOWN_DATASETS = (icdar2013.DATASET, cvl.DATASET, madcat.DATASET, historical_wi.DATASET, iam.DATASET)
MANIFEST_SUFFIXES = {".csv", ".tsv", ".txt"}
IIIF_SUFFIXES = {".json", ".jsonld"}
COMPANIONS = {"", ".xml", ".md", ".json", ".yaml", ".tab", ".db", ".ini", ".dtd", *MANIFEST_SUFFIXES}
CUT_OUTS = {"lines", "words", "sentences"}  # Folders in which IAM and CVL repeat parts of their pages.


def load_dataset(
    data: str | Path,
    *,
    protocol: str | None = None,
    labels: Labels = "auto",
    guess: bool = True,
    cache: Path | None = None,
) -> Dataset:
    """Read a folder, a CSV or IIIF manifest, a known dataset or a single image.

    Parameters
    ----------
    data : str or Path
        For a IIIF manifest, a `.json` file or an address.
    protocol : str, optional
        Which pages of a known dataset to take. None is its first protocol, and "all" is every page.
    labels : {"auto", "folders", "names", "none"}
        Where a plain folder's writers stand. "folders" and "names" treat even a known dataset as a plain folder.
    guess : bool
        Whether "auto" takes labels from the names in a plain folder.
    cache : Path, optional
        The cache's folder, for the images of a IIIF manifest.

    Returns
    -------
    Dataset
    """
    path = Path(os.path.abspath(data))  # noqa: PTH100  (resolving links would lose the name)
    if is_address(data) or (path.is_file() and path.suffix.lower() in IIIF_SUFFIXES):
        _check_protocol(protocol, ("all",), data)
        return replace(load_iiif(data, (cache or default_cache()).absolute() / DOWNLOADS), path=Path(data))
    if not path.exists():
        raise DataError(f"{data} does not exist.")
    dataset: Dataset | None
    if path.is_file() and path.suffix.lower() in MANIFEST_SUFFIXES | SPREADSHEETS:
        _check_protocol(protocol, ("all",), data)
        dataset = load_manifest(path)
    else:
        tree = (
            list_files(path)
            if path.is_dir()
            else Tree(path.parent, [path, *path.parent.glob(f"{glob.escape(path.stem)}*.xml")])
        )
        if not tree.images:
            kinds = ", ".join(sorted(suffix[1:] for suffix in SUFFIXES))
            raise DataError(f"{data} holds no images ({kinds}) and is no CSV manifest.")
        dataset = None if labels in ("folders", "names") else _load_known(tree, protocol, data)
        if dataset is None:
            _check_protocol(protocol, ("all",), data)
            dataset = load_folder(
                tree if path.is_dir() else Tree(path.parent, [path]), labels if guess or labels != "auto" else "none"
            )
            if others := [file for file in tree.files if file.suffix.lower() not in SUFFIXES | COMPANIONS]:
                dataset.notes.append(
                    f"Not read: {counted(len(others), 'file')} of other kinds, such as {others[0].name!r}."
                )
    if labels == "none":
        pages, train = ([replace(page, writer=None) for page in part] for part in (dataset.pages, dataset.train))
        dataset = replace(dataset, pages=pages, train=train, held_out=False)
    return replace(dataset, path=Path(data))


def _load_known(tree: Tree, protocol: str | None, data: str | Path) -> Dataset | None:
    """A known dataset must account for most images: one file with an IAM-like name does not make a folder IAM."""
    whole = {path for path in tree.images if CUT_OUTS.isdisjoint(tree.folders(path))}
    for known in KNOWN_DATASETS:
        if known.recognizes(tree):
            every = known.load(tree, "all")
            stems = {page.image.stem for page in every.pages + every.train if isinstance(page.image, Path)}
            foreign = sorted(path for path in whole if stems.isdisjoint({path.stem, f"{path.stem}-cropped"}))
            if len(foreign) < len(stems):
                _check_protocol(protocol, known.protocols, data)
                dataset = known.load(tree, protocol or known.protocols[0])
                if foreign:
                    dataset.notes.append(
                        f"Left out: {counted(len(foreign), 'file')} not of this dataset, such as {foreign[0].name!r}."
                    )
                return dataset
    return None


def _check_protocol(protocol: str | None, protocols: tuple[str, ...], data: str | Path) -> None:
    if protocol is not None and protocol not in protocols:
        raise SettingsError(f"{data} has no protocol '{protocol}'. It has: {', '.join(protocols)}.")


def load_images(images: str | Path | Sequence[str | Path]) -> Dataset:
    """The pages of files and folders, named as they were given. `FILE#N` is one page of a file."""
    pages, warnings = [], []
    for given in map(Path, [images] if isinstance(images, str | Path) else images):
        numbered = None if given.exists() else NUMBERED_PAGE.fullmatch(str(given))
        path = Path(numbered[1]) if numbered else given
        dataset = load_dataset(path, protocol="all", labels="none")
        chosen = dataset.pages[int(numbered[2]) - 1 :][:1] if numbered else dataset.every_page
        if numbered and not chosen:
            raise DataError(f"{path} has no page {numbered[2]}.")
        folder = path if path.is_dir() else path.parent
        pages += [replace(page, name=clean_text((folder / page.name).as_posix())) for page in chosen]
        warnings += dataset.warnings
    return Dataset("the images", pages, warnings=warnings)
