"""The contests' files: distances as `name,d1,…,dN` and labels as `name,writer`, without headers."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile

import numpy as np

from writer_features.atomic import replacing, write_text
from writer_features.datasets.csv_text import DELIMITERS, as_text, read_lines, split_rows, to_csv
from writer_features.datasets.manifest import check_spelling, read_records, writer_label
from writer_features.errors import DataError
from writer_features.pages.page import Page
from writer_features.pages.reading import SUFFIXES
from writer_features.retrieval.metrics import ScoreRows, blocks

SMALLEST = 1e-9
DECIMAL = re.compile(r"-?\d+[.,]\d+(e[-+]?\d+)?", re.IGNORECASE)


def write_distances(path: Path, names: Sequence[str], scores: ScoreRows) -> None:
    """The highest score less each score, and 0 on the diagonal alone.

    The contests' scorer drops each row's nearest entry.
    """
    highest = max(float(scores(block).max()) for block in blocks(len(names)))
    numbers = ",%.9f" * len(names) + "\n"
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as out:
        for block in blocks(len(names)):
            for page, row in enumerate(scores(block), block.start):
                distances = highest - row.astype(np.float64) + SMALLEST
                distances[page] = 0
                out.write(to_csv([[names[page]]]).rstrip("\n") + numbers % tuple(distances.tolist()))


def write_labels(path: Path, pages: Sequence[Page], groups: np.ndarray) -> None:
    """A third column gives the groups, if any page shares one."""
    width = 2 if len(set(groups.tolist())) == len(pages) else 3
    rows = ([page.name, page.writer, group][:width] for page, group in zip(pages, groups.tolist(), strict=True))
    write_text(path, to_csv(rows))


@contextmanager
def read_distances(path: Path) -> Iterator[tuple[list[str], ScoreRows]]:
    """The names, and their negated distances, which wait in a temporary file."""
    names, lengths, far_from_itself = list[str](), list[int](), 0
    with TemporaryFile() as spool:
        for name, row in _distance_rows(path):
            far_from_itself += len(names) < len(row) and row[len(names)] > np.median(row)
            names.append(name)
            lengths.append(len(row))
            spool.write((-row).data)
        if not names:
            raise DataError(f"{path} has no rows of the form name,d1,…,dN.")
        for name, length in zip(names, lengths, strict=True):
            if length != len(names):
                raise DataError(f"{path} has {len(names)} rows, but that of {name} has {length} distances.")
        if far_from_itself > len(names) / 2:
            raise DataError(
                f"In {path}, pages are far from themselves. Does it hold similarities, or rows out of order?"
            )

        def rows(block: slice) -> np.ndarray:
            spool.seek(8 * len(names) * block.start)
            return np.frombuffer(spool.read(8 * len(names) * (block.stop - block.start))).reshape(-1, len(names))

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


def read_labels(path: Path) -> list[Page]:
    """Rows of name, writer and optionally group, or a manifest. The pages' images are not looked for."""
    records = [record for _, record in read_records(path) or [] if "writer" in record]
    if not records:
        lines = list(read_lines(path))
        # A space separates only where nothing else does.
        delimiter = max(
            DELIMITERS + " ", key=lambda mark: sum(mark in line for line in lines) - (mark == " ") * len(lines) / 2
        )
        rows = [cells for _, cells in split_rows(lines, delimiter, path) if len(cells) > 1]
        records = [dict(zip(("path", "writer", "group"), map(as_text, cells), strict=False)) for cells in rows]
    if not records:
        raise DataError(f"{path} has no rows of the form name,writer.")
    check_spelling(path, [record["writer"] for record in records])
    return [Page(r["path"], Path(), writer=writer_label(r["writer"]), group=r.get("group") or None) for r in records]


def match_names(names: Sequence[str], pages: Sequence[Page], origin: Path) -> list[Page]:
    """The page for each name. Case, folders and the suffix may differ where that leaves no doubt."""
    index: dict[object, list[Page]] = {}
    for page in pages:
        for key in _spellings(page.name):
            index.setdefault(key, []).append(page)
    matched = []
    for name in names:
        found = next((index[key] for key in _spellings(name) if key in index), [])
        if len({(page.name, page.writer) for page in found}) != 1:
            raise DataError(f"{origin} has {'more than one' if found else 'no'} entry for {name}.")
        matched.append(found[0])
    if len(set(matched)) < len(matched):
        twice = next(page for page in matched if matched.count(page) > 1)
        raise DataError(f"Two rows of distances match the entry {twice.name} of {origin}.")
    return matched


def _spellings(name: str) -> list[object]:
    """From the exact name to the bare file name, with ever fewer of its folders."""
    path = PurePosixPath(name.replace("\\", "/").casefold())
    parts = (path.with_suffix("") if path.suffix in SUFFIXES else path).parts
    return [name, *(parts[start:] for start in range(len(parts)))]
