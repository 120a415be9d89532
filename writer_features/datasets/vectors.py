"""Anyone's page vectors: an `.npz` file with the arrays `names` and `vectors`, as `encode` writes it."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from writer_features.datasets.names import NameIndex
from writer_features.errors import DataError
from writer_features.pages.sample import Sample
from writer_features.text import clean_text


@dataclass(frozen=True)
class PageVectors:
    names: list[str]
    vectors: np.ndarray  # (pages, d) float32, of unit length
    reliability: np.ndarray | None = None  # (pages,) as `encode` writes it


def read_vectors(path: Path) -> PageVectors:
    arrays = _load_arrays(path, ("names", "vectors", "reliability"))
    if missing := [name for name in ("names", "vectors") if name not in arrays]:
        raise DataError(f"{path} needs the arrays `names` and `vectors`, and lacks `{missing[0]}`.")
    names, vectors = arrays["names"], arrays["vectors"]
    if names.ndim != 1 or names.dtype.kind not in "US" or not len(names):
        raise DataError(f"In {path}, `names` must be a list of the pages' names.")
    listed = [clean_text(name.decode(errors="replace") if isinstance(name, bytes) else name) for name in names.tolist()]
    if vectors.ndim != 2 or vectors.dtype.kind not in "fiub" or len(vectors) != len(listed) or not vectors.shape[1]:
        lacking = f": {listed[len(vectors)]} has none" if vectors.ndim == 2 and len(vectors) < len(listed) else ""
        raise DataError(
            f"In {path}, `vectors` has the shape {vectors.shape}, and needs a row of numbers "
            f"for each of the {len(listed)} names, from {listed[0]} on{lacking}."
        )
    vectors = vectors.astype(np.promote_types(vectors.dtype, np.float32), copy=False)
    largest = np.maximum(vectors.max(axis=1), -vectors.min(axis=1))
    for fault, bad in {"holds NaN or infinity": ~np.isfinite(largest), "is all zeros": largest == 0}.items():
        if bad.any():
            raise DataError(f"In {path}, the vector of {listed[bad.argmax()]} {fault}.")
    vectors /= largest[:, None]  # Or the squares might overflow.
    vectors /= np.sqrt(np.vecdot(vectors, vectors))[:, None]
    reliability = arrays.get("reliability")
    if reliability is not None and not (
        reliability.shape == names.shape
        and reliability.dtype.kind == "f"
        and ((reliability > 0) & (reliability <= 1.001)).all()
    ):
        raise DataError(
            f"In {path}, `reliability` must have a number above 0 and up to 1 for each page, or be left out."
        )
    return PageVectors(listed, vectors.astype(np.float32, copy=False), reliability)


def look_up_vectors(files: Sequence[Path], samples: Sequence[Sample], *, partial: bool = False) -> PageVectors:
    """The vector of each sample, by its name. With `partial`, samples that the files lack are passed over."""
    parts, origin = [read_vectors(file) for file in files], " with ".join(map(str, files))
    if len({part.vectors.shape[1] for part in parts}) > 1:
        raise DataError(f"The vectors of {origin} differ in length.")
    names = [name for part in parts for name in part.names]
    index, rows, claimed = NameIndex(names, origin), [], dict[int, Sample]()
    for sample in samples:
        found = index.nested(sample.name)
        if len(found) > 1 and isinstance(sample.image, Path):
            # The image's own folders tell `train/1.png` from `test/1.png`, where each was given as a dataset.
            placed = index.candidates(f"{sample.image.parent.as_posix()}/{sample.name.rpartition('/')[2]}")
            found = [row for row in placed if row in found] or found
        if partial and not found:
            continue
        if len(found) != 1:
            raise index.refuse(sample.name, found)
        if (first := claimed.setdefault(found[0], sample)).name != sample.name or first.page.files[
            :1
        ] != sample.page.files[:1]:
            raise DataError(
                f"In {origin}, the entry {names[found[0]]} fits two pages, {_whereabouts(first)} and "
                f"{_whereabouts(sample)}. Give each an entry of its own, with its folder."
            )
        rows.append(found[0])
    known = [part.reliability for part in parts if part.reliability is not None]
    reliability = np.concatenate(known)[rows] if len(known) == len(parts) else None
    return PageVectors([names[row] for row in rows], np.vstack([part.vectors for part in parts])[rows], reliability)


def _whereabouts(sample: Sample) -> str:
    return f"{sample.name} (in {sample.image.parent})" if isinstance(sample.image, Path) else sample.name


def _load_arrays(path: Path, names: tuple[str, ...]) -> dict[str, np.ndarray]:
    """Those of `names` that an `.npz` file has."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
            return {name: stored[name] for name in names if name in stored}
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from error
    except (EOFError, zipfile.BadZipFile) as error:
        raise DataError(f"{path} is damaged, or is no .npz file.") from error
    except ValueError as error:
        raise DataError(
            f"{path} holds Python objects, which are not read. Save `names` with dtype=str, and vectors of one length."
        ) from error
