"""A ranking as the HisIR19 scorer reads it, and the table that leads back to the real names, writers and groups."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import numpy as np

from writer_features.datasets.csv_text import as_text, read_lines, split_rows, to_csv
from writer_features.outputs import OutputFolder
from writer_features.pages.sample import Sample
from writer_features.retrieval.metrics import ScoreRows, blocks, number_labels

DISTANCES, LABELS, NAMES = "distances.csv", "labels.csv", "names.csv"
NAMES_HEADER = ["name", "writer", "group", "contest_name", "contest_writer"]
SMALLEST = 1e-9


class Exported(NamedTuple):
    """A row of the table of names."""

    name: str
    writer: str
    group: str
    contest_name: str
    contest_writer: str


def contest_names(names: Sequence[str]) -> list[str]:
    """The scorer knows a page by its base name up to the first dot. Where that would not do, names are escaped.

    >>> contest_names(["test/001_1.tif", "test/001_2.tif"]), contest_names(["ann/1.png", "bob/1.png"])
    (['test/001_1.tif', 'test/001_2.tif'], ['ann%2F1%2Epng', 'bob%2F1%2Epng'])
    """
    keys = {name.rpartition("/")[2].partition(".")[0] for name in names}
    if len(keys) == len(names) and all(re.fullmatch(r"\w[\w./#-]*", name, re.ASCII) for name in names):
        return list(names)
    return [re.sub(r"\.|^-", lambda mark: f"%{ord(mark[0]):X}", quote(name, safe="")) for name in names]


def write_contest_files(folder: OutputFolder, samples: Sequence[Sample], groups: np.ndarray, scores: ScoreRows) -> None:
    """The scorer wants whole numbers for writers, and knows no groups."""
    names = contest_names([sample.name for sample in samples])
    writers = (number_labels([sample.writer for sample in samples]) + 1).tolist()
    with folder.replacing(DISTANCES) as scratch:
        _write_distances(scratch, names, scores)
    folder.write_text(LABELS, to_csv(zip(names, writers, strict=True)))
    rows = zip(samples, (groups + 1).tolist(), names, writers, strict=True)
    folder.write_text(NAMES, to_csv([NAMES_HEADER, *([sample.name, sample.writer, *rest] for sample, *rest in rows)]))


def read_exported(labels: Path) -> dict[str, Exported]:
    """The table beside a file of labels, by contest name. Empty if there is none."""
    table = labels.with_name(NAMES)
    if not table.is_file() or not table.read_bytes().startswith(",".join(NAMES_HEADER).encode()):
        return {}
    rows = [cells for _, cells in split_rows(read_lines(table), ",", table) if len(cells) == len(NAMES_HEADER)]
    return {row.contest_name: row for row in (Exported(*map(as_text, cells)) for cells in rows[1:])}


def _write_distances(path: Path, names: Sequence[str], scores: ScoreRows) -> None:
    """The highest score less each score, and 0 on the diagonal alone: the scorer drops each row's nearest entry."""
    highest = max(float(scores(block).max()) for block in blocks(len(names)))
    numbers = ",%.9f" * len(names) + "\n"
    with path.open("w", encoding="utf-8", newline="") as out:
        for block in blocks(len(names)):
            for page, row in enumerate(scores(block), block.start):
                distances = highest - row.astype(np.float64) + SMALLEST
                distances[page] = 0
                out.write(names[page] + numbers % tuple(distances.tolist()))
