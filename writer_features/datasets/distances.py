"""Anyone's scores of all pairs of pages: a distance file of the contests, a NumPy matrix, or page vectors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from writer_features.datasets.csv_text import DELIMITERS, as_text, read_lines, split_rows
from writer_features.datasets.vectors import read_vectors
from writer_features.errors import DataError
from writer_features.retrieval.metrics import ScoreRows, blocks

DECIMAL = re.compile(r"-?\d+[.,]\d+(e[-+]?\d+)?", re.IGNORECASE)


@contextmanager
def read_scores(path: Path, labelled: list[str]) -> Iterator[tuple[list[str], ScoreRows]]:
    """The pages' names, and their similarities. A matrix has no names: its rows are those of the `labelled`."""
    if path.suffix.lower() == ".npz":
        pages = read_vectors(path)
        yield pages.names, lambda block: pages.vectors[block] @ pages.vectors.T
    elif path.suffix.lower() == ".npy":
        yield labelled, _check_distances(path, labelled, _read_matrix(path, len(labelled)))
    else:
        with _read_text(path) as (names, scores):
            yield names, _check_distances(path, names, scores)


def _check_distances(path: Path, names: list[str], scores: ScoreRows) -> ScoreRows:
    far_from_itself = 0
    for block in blocks(len(names)):
        rows = scores(block)
        if (broken := np.isnan(rows).any(axis=1)).any():
            raise DataError(f"In {path}, a distance of {names[block][broken.argmax()]} is NaN.")
        far_from_itself += int((rows[:, block].diagonal() < np.median(rows, axis=1)).sum())
    if far_from_itself > len(names) / 2:
        raise DataError(f"In {path}, pages are far from themselves. Does it hold similarities, or rows out of order?")
    return scores


def _read_matrix(path: Path, count: int) -> ScoreRows:
    try:
        matrix = np.lib.format.open_memmap(path, "r")
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise DataError(f"{path} is damaged, or is no .npy file of numbers.") from error
    if matrix.shape != (count, count) or matrix.dtype.kind not in "fiu":
        raise DataError(
            f"{path} has the shape {matrix.shape}, and needs {count} × {count} distances, in the order of the labels. "
            "Vectors go in an .npz file, as the arrays `names` and `vectors`."
        )
    return lambda block: -np.asarray(matrix[block], float)


@contextmanager
def _read_text(path: Path) -> Iterator[tuple[list[str], ScoreRows]]:
    """Rows of `name,d1,…,dN`. The negated distances wait in a temporary file."""
    names, lengths, counts_first = list[str](), list[int](), True
    with TemporaryFile() as spool:
        for name, row in _distance_rows(path):
            names.append(name)
            lengths.append(len(row))
            counts_first = counts_first and row[0] >= 0 and row[0].is_integer()
            spool.write((-row).data)
        if not names:
            raise DataError(f"{path} has no rows of the form name,d1,…,dN.")
        # HisIR19 lets each row start with the number of matches that it expects.
        width = len(names) + bool(counts_first and set(lengths) == {len(names) + 1})
        for name, length in zip(names, lengths, strict=True):
            if length != width:
                raise DataError(f"{path} has {len(names)} rows, but that of {name} has {length} distances.")

        def rows(block: slice) -> np.ndarray:
            spool.seek(8 * width * block.start)
            return np.frombuffer(spool.read(8 * width * (block.stop - block.start))).reshape(-1, width)[
                :, -len(names) :
            ]

        yield names, rows


def _distance_rows(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """A title or a header above the rows is passed over."""
    longest, begun = max(read_lines(path), key=len, default=""), False
    # With decimal commas, a line holds as many commas as it does delimiters.
    delimiter = max(DELIMITERS, key=lambda mark: longest.count(mark) * (1 if mark == "," else 2))
    for line, cells in split_rows(read_lines(path), delimiter, path):
        while not cells[-1]:
            cells.pop()
        try:
            row = np.array([cell.replace(",", ".") for cell in cells[1:]] if delimiter != "," else cells[1:], float)
        except ValueError as error:
            # A first row with a bad cell still has mostly numbers, and is no title.
            if begun or sum(bool(DECIMAL.fullmatch(cell)) for cell in cells) > len(cells) / 3:
                raise DataError(f"{path}, line {line}: a distance is not a number ({error}).") from error
            continue
        if np.isnan(row).any():
            raise DataError(f"{path}, line {line}: a distance is NaN.")
        if len(row) and cells[0]:
            begun = True
            yield as_text(cells[0]), row
