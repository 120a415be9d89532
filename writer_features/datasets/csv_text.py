"""Delimited text, as spreadsheets save it and as they can safely open it."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from writer_features.errors import DataError
from writer_features.text import clean_text

DELIMITERS = ",;\t|"
SPREADSHEETS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers"}
FORMULA = re.compile(r"'*[=+\-@\t\r]")

type Row = tuple[int, list[str]]  # The line's number, and its cells.


def read_lines(path: Path) -> Iterator[str]:
    if path.suffix.lower() in SPREADSHEETS:
        raise DataError(f"{path} is a spreadsheet. Save it as 'CSV UTF-8', and give that file.")
    try:
        with path.open(encoding="utf-8-sig", newline="") as text:
            yield from text
    except UnicodeDecodeError as error:
        raise DataError(f"{path} is not UTF-8 text. In a spreadsheet, save it as 'CSV UTF-8'.") from error
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from error


def split_rows(lines: Iterable[str], delimiter: str, origin: Path) -> Iterator[Row]:
    """The rows that are not empty, with their cells trimmed."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise DataError(f"{origin}, line {reader.line_num}: {error}.") from error


def as_text(cell: str) -> str:
    """Undo `to_csv`'s guard against formulas."""
    return clean_text(cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell)


def to_csv(rows: Iterable[Sequence[object]], *, for_excel: bool = False) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front.

    Excel reads accents right only after a byte order mark, which `for_excel` adds.

    >>> to_csv([["=1+1", -2, "a,b"]])
    '\\'=1+1,-2,"a,b"\\n'
    """
    text = io.StringIO()
    guarded = ([f"'{c}" if isinstance(c, str) and FORMULA.match(c) else c for c in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(guarded)
    return "\ufeff" * for_excel + text.getvalue()
