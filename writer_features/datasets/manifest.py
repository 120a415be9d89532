"""CSV manifests: a `path` column, and optionally `writer`, `split` and `group`."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from writer_features.datasets.csv_text import DELIMITERS, as_text, read_lines, split_rows
from writer_features.datasets.dataset import Dataset, split_frames
from writer_features.datasets.folder import SPLITS
from writer_features.datasets.layout_files import pair_layouts
from writer_features.errors import DataError
from writer_features.pages.reading import SUFFIXES, list_frames
from writer_features.pages.sample import Page, Sample
from writer_features.text import clean_text

# The headings of each column, from the most to the least telling. An author may be the text's, and not its scribe.
COLUMNS = {
    "path": ("path", "filepath", "imagepath", "file", "imagefile", "image", "img", "scan", "photo", "name", "page"),
    "writer": ("writer", "scribe", "copyist", "hand", "writtenby", "author", "label"),
    "split": ("split",),
    "group": ("group",),
}
HEADING_ENDS = ("", "id", "name", "no", "number", "s")
EMPTY = {"", "?", "-", "–", "—", "n/a", "#n/a", "n.a.", "na", "<na>", "nan", "none", "null", "unknown"}
NUMBERED_PAGE = re.compile(r"(.+)#([1-9]\d*)")
HEADER_WITHIN = 20  # Rows.


class Record(NamedTuple):
    line: int
    cells: dict[str, str]  # By column.


class Table(NamedTuple):
    records: list[Record]
    notes: list[str]  # About the columns that went unused.


def read_table(path: Path) -> Table | None:
    """The rows below the header, or None for a file without one."""
    lines = list(read_lines(path))
    headers = [
        (len(_find_columns(cells, [])), -line, len(cells), delimiter, cells)
        for delimiter in DELIMITERS
        for line, cells in islice(split_rows(lines, delimiter, path), HEADER_WITHIN)
        if _columns_named(cells, "path")
    ]
    if not headers:
        return None
    _, before, width, delimiter, header = max(headers, key=lambda candidate: candidate[:3])
    rows = {}
    for line, cells in split_rows(lines, delimiter, path):
        if line <= -before or _words(cells) == _words(header) or cells[0].startswith("# "):
            continue
        if any(cells[width:]):
            raise DataError(
                f"{path}, line {line} has more cells than the header. Quote a cell that holds '{delimiter}'."
            )
        rows[line] = cells + [""] * (width - len(cells))
    columns, words = _find_columns(header, list(rows.values())), _words(header)
    if twice := [words[index] for index in columns.values() if words.count(words[index]) > 1]:
        raise DataError(f"{path} has two columns named '{twice[0]}'.")
    for line, cells in rows.items():
        if any("\n" in cells[index] for index in columns.values()):
            raise DataError(f"{path}, line {line}: a cell runs over several lines. Is a quotation mark missing?")
    records = [Record(line, {name: as_text(cells[i]) for name, i in columns.items()}) for line, cells in rows.items()]
    unused = ", ".join(
        f"'{heading}'" for index, heading in enumerate(header) if heading and index not in columns.values()
    )
    taken = (
        f"the writers are in '{header[columns['writer']]}'" if "writer" in columns else "no column is named `writer`"
    )
    return Table(records, [f"In {path.name}, {taken}. Columns that are not used: {unused}."] * bool(unused))


def load_manifest(path: Path) -> Dataset:
    records, notes = read_table(path) or Table([], [])
    if not records:
        raise DataError(f"{path} needs a header with the columns `path` and `writer`, and a row for each page.")
    check_spelling(path, [cells.get("writer", "") for _, cells in records])
    listing = cache(lambda folder: list(folder.glob("*")))
    numbered = [NUMBERED_PAGE.fullmatch(cells["path"]) for _, cells in records]
    files = [
        _find_file(n[1] if n else r.cells["path"], path.parent, listing) for n, r in zip(numbered, records, strict=True)
    ]
    pairing, frames = pair_layouts(files), cache(list_frames)
    splits: dict[str, list[Sample]] = {"train": [], "test": [], "validation": []}
    has_splits = any(cells.get("split") for _, cells in records)
    seen, order = dict[tuple[Path, int], int](), []
    for (line, cells), file, number in zip(records, files, numbered, strict=True):
        if not cells["path"]:
            raise DataError(f"{path}, line {line} has no path.")
        split = SPLITS.get(cells["split"].lower()) if has_splits else "test"
        if split is None:
            raise DataError(f"{path}, line {line}: the split '{cells['split']}' is not train, validation or test.")
        name = clean_text((file.relative_to(path.parent) if file.is_relative_to(path.parent) else file).as_posix())
        page = Page(file, layout=pairing.layouts.get(file))
        whole = Sample(name, page, writer_label(cells.get("writer", "")), group_label(cells.get("group", "")))
        for sample in [_numbered_page(whole, int(number[2]), frames(file))] if number else split_frames(whole):
            if (first := seen.setdefault((file, sample.page.frame), line)) != line:
                raise DataError(f"{path} lists {sample.name} twice, on lines {first} and {line}.")
            splits[split].append(sample)
            order.append(sample.name)
    train, test, validation = splits.values()
    scored, labelled = test or validation, "writer" in records[0].cells
    return Dataset(
        clean_text(path.name),
        scored or train,
        train if scored else [],
        notes=notes * labelled,
        unused=validation if test else [],
        order=order,
        held_out=has_splits and bool(test),
        warnings=notes * (not labelled) + pairing.warnings(train + test + validation),
    )


def writer_label(cell: str) -> str | None:
    return None if cell.lower() in EMPTY else cell


def group_label(cell: str) -> str | None:
    return writer_label(cell.casefold())


def check_spelling(path: Path, writers: list[str]) -> None:
    spellings: dict[str, str] = {}
    for writer in filter(writer_label, writers):
        if (first := spellings.setdefault(" ".join(writer.casefold().split()), writer)) != writer:
            raise DataError(
                f"{path} has the writers '{first}' and '{writer}', which differ only in case or spacing. "
                "Spell them alike if they are one person, and further apart if not."
            )


def _words(cells: list[str]) -> list[str]:
    """Without case, punctuation, or a remark in brackets."""
    return [re.sub(r"\(.*\)|[\W_]", "", cell.casefold()) for cell in cells]


def _columns_named(header: list[str], column: str) -> list[int]:
    words = _words(header)
    return [words.index(name + end) for name in COLUMNS[column] for end in HEADING_ENDS if name + end in words]


def _find_columns(header: list[str], rows: list[list[str]]) -> dict[str, int]:
    """The paths are in the first column that names images, whatever its heading: `page` may hold numbers."""

    def names_images(index: int) -> bool:
        cells = (re.sub(r"#\d+$", "", row[index]) for row in rows)
        return 2 * sum(PureWindowsPath(cell).suffix.lower() in SUFFIXES for cell in cells) > len(rows)

    found = {column: named[0] for column in COLUMNS if (named := _columns_named(header, column))}
    candidates = [*_columns_named(header, "path"), *(i for i in range(len(header)) if i not in found.values())]
    return found | {"path": next(filter(names_images, candidates), found["path"])}


def _numbered_page(whole: Sample, number: int, frames: list[int]) -> Sample:
    if number > len(frames) > 1:
        raise DataError(f"{whole.name} has no page {number}.")
    frame = (
        frames[number - 1] if number <= len(frames) else number - 1
    )  # A broken file reports its fault when it is read.
    layout = whole.page.layout if len(frames) == 1 else None
    return replace(whole, name=f"{whole.name}#{number}", page=replace(whole.page, frame=frame, layout=layout))


def _find_file(written: str, folder: Path, listing: Callable[[Path], list[Path]]) -> Path:
    """As Windows and macOS would find it: with either slash, in any case, with accents in either form.

    Of a path on a Windows drive, the longest end that exists below the manifest's folder is taken.
    """
    plain = folder / written.replace("\\", "/")
    if plain.exists():
        return plain
    windows = PureWindowsPath(written)
    starts = range(1, len(windows.parts)) if windows.drive else [0]
    for start in starts:
        found = folder
        for part in windows.parts[start:]:
            alike = [p for p in listing(found) if clean_text(p.name).casefold() == part.casefold()]
            found = alike[0] if len(alike) == 1 else found / part.replace("\\", "/")
        if found.exists():
            return found
    return plain
