"""CSV manifests: a `path` column, and optionally `writer`, `split` and `group`."""

import re
from collections.abc import Callable
from functools import cache
from itertools import islice
from pathlib import Path, PureWindowsPath

from writer_features.datasets.csv_text import DELIMITERS, as_text, read_lines, split_rows
from writer_features.datasets.dataset import Dataset, Tree, clean_text, split_frames
from writer_features.datasets.folder import SPLITS
from writer_features.errors import DataError
from writer_features.pages.page import Page

COLUMNS = {
    "path": ("path", "filepath", "imagepath", "file", "filename", "image", "name", "page"),
    "writer": ("writer", "writerid", "scribe", "author", "hand", "label"),
    "split": ("split",),
    "group": ("group", "groupid"),
}
NO_WRITER = {"", "?", "-", "n/a", "#n/a", "na", "nan", "null", "unknown"}
HEADER_WITHIN = 20  # Rows.

Record = tuple[int, dict[str, str]]  # The line's number, and its cells by column.


def read_records(path: Path) -> list[Record] | None:
    """The rows below the header, or None for a file without one."""
    lines = list(read_lines(path))
    headers = [
        (len(columns), -line, delimiter, columns, len(cells))
        for delimiter in DELIMITERS
        for line, cells in islice(split_rows(lines, delimiter, path), HEADER_WITHIN)
        if "path" in (columns := _find_columns(cells, path))
    ]
    if not headers:
        return None
    _, before, delimiter, columns, width = max(headers, key=lambda header: (*header[:2], header[4]))
    records = []
    for line, cells in split_rows(lines, delimiter, path):
        if line <= -before or _find_columns(cells, path) == columns or _is_comment(cells):
            continue
        if any(cells[width:]):
            raise DataError(
                f"{path}, line {line} has more cells than the header. Quote a cell that holds '{delimiter}'."
            )
        if any("\n" in cells[index] for index in columns.values() if index < len(cells)):
            raise DataError(f"{path}, line {line}: a cell runs over several lines. Is a quotation mark missing?")
        cells += [""] * (width - len(cells))
        records.append((line, {name: as_text(cells[index]) for name, index in columns.items()}))
    return records


def load_manifest(path: Path) -> Dataset:
    records = read_records(path)
    if not records:
        raise DataError(f"{path} needs a header with the columns `path` and `writer`, and a row for each page.")
    check_spelling(path, [record.get("writer", "") for _, record in records])
    listing = cache(_list_folder)
    splits: dict[str, list[Page]] = {"train": [], "test": [], "validation": []}
    has_splits = any(record.get("split") for _, record in records)
    seen: dict[tuple[Path, int], int] = {}
    for line, record in records:
        if not record["path"]:
            raise DataError(f"{path}, line {line} has no path.")
        split = SPLITS.get(record["split"].lower()) if has_splits else "test"
        if split is None:
            raise DataError(f"{path}, line {line}: the split '{record['split']}' is not train, validation or test.")
        for page in _pages(record, path.parent, listing):
            assert isinstance(page.image, Path)
            if (first := seen.setdefault((page.image, page.frame), line)) != line:
                raise DataError(f"{path} lists {page.name} twice, on lines {first} and {line}.")
            splits[split].append(page)
    train, test, validation = splits.values()
    scored = test or validation
    return Dataset(
        clean_text(path.name),
        scored or train,
        train if scored else [],
        unused=validation if test else [],
        held_out=has_splits and bool(test),
    )


def writer_label(cell: str) -> str | None:
    return None if cell.lower() in NO_WRITER else cell


def check_spelling(path: Path, writers: list[str]) -> None:
    spellings: dict[str, str] = {}
    for writer in filter(writer_label, writers):
        if (first := spellings.setdefault(" ".join(writer.casefold().split()), writer)) != writer:
            raise DataError(
                f"{path} has the writers '{first}' and '{writer}', which differ only in case or spacing. "
                "Spell them alike if they are one person, and further apart if not."
            )


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("# ")


def _find_columns(cells: list[str], origin: Path) -> dict[str, int]:
    words = [re.sub(r"[\W_]", "", cell.casefold()) for cell in cells]
    found = {}
    for column, names in COLUMNS.items():
        if name := next((name for name in names if name in words), None):
            found[column] = words.index(name)
    if "path" in found and (twice := [words[i] for i in found.values() if words.count(words[i]) > 1]):
        raise DataError(f"{origin} has two columns named '{twice[0]}'.")
    return found


def _pages(record: dict[str, str], folder: Path, listing: Callable[[Path], Tree]) -> list[Page]:
    numbered = re.fullmatch(r"(.+)#([1-9]\d*)", record["path"])
    file = _find_file(numbered[1] if numbered else record["path"], folder, listing)
    name = clean_text((file.relative_to(folder) if file.is_relative_to(folder) else file).as_posix())
    writer, group = writer_label(record.get("writer", "")), record.get("group", "").casefold() or None
    if numbered:
        return [Page(f"{name}#{numbered[2]}", file, int(numbered[2]) - 1, writer, group)]
    return split_frames(Page(name, file, 0, writer, group, layout=listing(file.parent).layout_beside(file)))


def _list_folder(folder: Path) -> Tree:
    inner = (path for subfolder in ("page", "alto") for path in folder.glob(f"{subfolder}/*"))
    return Tree(folder, [*folder.glob("*"), *inner])


def _find_file(written: str, folder: Path, listing: Callable[[Path], Tree]) -> Path:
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
            names = listing(found).files
            alike = [p for p in names if p.parent == found and clean_text(p.name).casefold() == part.casefold()]
            found = alike[0] if len(alike) == 1 else found / part.replace("\\", "/")
        if found.exists():
            return found
    return plain
