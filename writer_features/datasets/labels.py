"""The writers of named pages, whose images need not be at hand."""

from dataclasses import dataclass
from pathlib import Path

from writer_features.datasets.contest import read_exported
from writer_features.datasets.csv_text import DELIMITERS, as_text, read_lines, split_rows
from writer_features.datasets.manifest import check_spelling, group_label, read_table, writer_label
from writer_features.errors import DataError


@dataclass(frozen=True, eq=False)
class Label:
    name: str
    writer: str | None
    group: str | None = None


def read_labels(path: Path) -> tuple[list[Label], list[str]]:
    """From rows of name and writer, or from a manifest. With what to tell the user about the file."""
    table = read_table(path)
    if table and table.records and "writer" in table.records[0].cells:
        rows = [[record.cells.get(column, "") for column in ("path", "writer", "group")] for record in table.records]
        notes = table.notes
    else:
        rows = _rows_without_header(path)
        notes = [f"The third column of {path.name} is taken as groups."] * any(row[2] for row in rows)
    check_spelling(path, [row[1] for row in rows])
    exported = read_exported(path)
    if exported and not any(row[2] for row in rows) and all(row[0] in exported for row in rows):
        # A page without a writer has a number of its own there. A number that was changed since counts.
        nobody = {row.contest_writer for row in exported.values() if not row.writer}
        nobody -= {writer for name, writer, _ in rows if writer != exported[name].contest_writer}
        rows = [
            [exported[name].name, "" if writer in nobody else writer, exported[name].group] for name, writer, _ in rows
        ]
    return [Label(name, writer_label(writer), group_label(group)) for name, writer, group in rows], notes


def _rows_without_header(path: Path) -> list[list[str]]:
    lines = list(read_lines(path))
    # A space separates only where nothing else does.
    delimiter = max(
        DELIMITERS + " ", key=lambda mark: sum(mark in line for line in lines) - (mark == " ") * len(lines) / 2
    )
    rows = [[*map(as_text, cells), ""][:3] for _, cells in split_rows(lines, delimiter, path) if len(cells) > 1]
    if not rows:
        raise DataError(f"{path} has no rows of the form name,writer.")
    if not _can_be_groups(rows):
        example = next(third for _, _, third in rows if third)
        raise DataError(
            f"The third column of {path} may hold groups or remarks, such as '{example}'. "
            "Say which in a first row: name,writer,group or name,writer,remarks."
        )
    return rows


def _can_be_groups(rows: list[list[str]]) -> bool:
    """Whether the third column hides no match, or is plainly groups: numbered in order, or each within one writer."""
    thirds = [group for _, _, group in rows if group_label(group)]
    values = list(dict.fromkeys(thirds))
    if len(values) == len(thirds):
        return True
    numbered = values == [str(number) for number in range(len(values))]
    return len(thirds) == len(rows) and (numbered or len({(writer, group) for _, writer, group in rows}) == len(values))
