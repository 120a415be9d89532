"""The contests' files: distances as `name,d1,…,dN` and labels as `name,writer`, without headers."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from writer_features.atomic import replacing, write_text
from writer_features.datasets.csv_text import DELIMITERS, as_text, read_lines, split_rows, to_csv
from writer_features.datasets.manifest import check_spelling, read_records, writer_label
from writer_features.errors import DataError
from writer_features.pages.page import Page
from writer_features.pages.reading import SUFFIXES
from writer_features.retrieval.metrics import ScoreRows, blocks

SMALLEST = 1e-9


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


def read_distances(path: Path) -> tuple[list[str], np.ndarray]:
    """The names, and the square matrix. A title or a header above the rows is passed over."""
    lines = read_lines(path)
    longest = max(lines, key=len, default="")
    # With decimal commas, a line holds as many commas as it does delimiters.
    delimiter = max(DELIMITERS, key=lambda mark: longest.count(mark) * (1 if mark == "," else 2))
    names, rows = list[str](), list[np.ndarray]()
    for line, cells in split_rows(lines, delimiter, path):
        while not cells[-1]:
            cells.pop()
        try:
            row = np.array([cell.replace(",", ".") for cell in cells[1:]] if delimiter != "," else cells[1:], float)
        except ValueError as error:
            if rows:
                raise DataError(f"{path}, line {line}: a distance is not a number ({error}).") from error
            continue
        if np.isnan(row).any():
            raise DataError(f"{path}, line {line}: a distance is NaN.")
        if len(row) and cells[0]:
            names.append(as_text(cells[0]))
            rows.append(row)
    if not rows:
        raise DataError(f"{path} has no rows of the form name,d1,…,dN.")
    for name, row in zip(names, rows, strict=True):
        if len(row) != len(rows):
            raise DataError(f"{path} has {len(rows)} rows, but that of {name} has {len(row)} distances.")
    distances = np.array(rows)
    if (distances.diagonal() > np.median(distances, axis=1)).mean() > 0.5:
        raise DataError(f"In {path}, pages are far from themselves. Does it hold similarities, or rows out of order?")
    return names, distances


def read_labels(path: Path) -> list[Page]:
    """Rows of name, writer and optionally group, or a manifest. The pages' images are not looked for."""
    records = [record for _, record in read_records(path) or [] if "writer" in record]
    if not records:
        lines = read_lines(path)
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
