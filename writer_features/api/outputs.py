"""The one rule for writing: a command replaces only its own earlier output, and never an input.

An output is known by its contents, which is the only way to know those of release 0.1.0.
"""

import csv
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from pathlib import Path

from writer_features.errors import SettingsError
lazy from writer_features.report.inspection import BACKGROUND

type Recognizer = Callable[[Path], bool]
type Outputs = Mapping[Path, Recognizer]

# The start of a PNG file without metadata, up to the header of its compressed data, which tells the level.
BARE_PNG = re.compile(rb"\x89PNG.{4}.{4}IHDR.{8}(?P<mode>..).{7}.{4}IDAT(?P<data>\x78(?P<level>.).*)", re.DOTALL)
BITONAL, GREY, RGB = b"\x01\x00", b"\x08\x00", b"\x08\x02"
LEVEL_1, LEVEL_3 = b"\x01", b"\x5e"
LATEX = rb"% Needs \\usepackage\{booktabs\}\."
REPORT = rb"<!doctype html>.*content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\s*<title>"


def claim(outputs: Outputs, inputs: Iterable[object] = ()) -> None:
    """Fail now, and not after the work, unless each file can be written, and is new or an earlier output."""
    for folder in {path.parent for path in outputs}:
        check_folder(folder)
    existing = [path for path in outputs if path.exists()]
    read = {_file_id(Path(given)) for given in inputs if isinstance(given, str | Path)} if existing else set()
    for path in existing:
        if path.is_dir():
            raise SettingsError(f"Cannot write {path}: {path} is a folder.")
        if not os.access(path, os.W_OK):
            raise SettingsError(f"Cannot write {path}: it is read-only.")
        if _file_id(path) in read:
            raise SettingsError(f"{path} is also an input, and would be lost. Choose another --out.")
        # An empty file has nothing to lose, and programs make one to reserve a name.
        if path.stat().st_size and not outputs[path](path):
            raise SettingsError(
                f"{path} is no earlier output of this command, and would be lost. Choose another --out."
            )


def claim_file(out: str | Path | None, recognizer: Recognizer, inputs: Iterable[object]) -> None:
    if out is not None:
        claim({Path(out): recognizer}, inputs)


def check_folder(folder: str | Path) -> Path:
    """Fail unless the folder can be written to, or can be made."""
    path = Path(folder)
    existing = next(place for place in (path, *path.absolute().parents) if os.path.exists(place))  # noqa: PTH110
    if not existing.is_dir():
        raise SettingsError(f"Cannot write {folder}: {existing} is a file.")
    if not os.access(existing, os.W_OK):
        raise SettingsError(f"Cannot write {folder}: {existing} is read-only.")
    return path


def benchmark_files(folder: Path, *, distances: bool) -> Outputs:
    is_table = _starts(rb"subset,method,regime,metric,value,low,high,published_by\n")

    def is_distances(path: Path) -> bool:
        return _beside(path, "tables.csv", is_table) and _starts(rb".+?,0\.000000000,\d+\.\d{9}[,\n]")(path)

    def is_labels(path: Path) -> bool:
        ranking = path.with_name("distances.csv")
        return _beside(path, ranking.name, is_distances) and _first_column(path) == _first_column(ranking)

    files = {
        "tables.csv": is_table,
        "tables.tex": _starts(LATEX + rb"\n"),
        "queries.csv": _starts(rb"page,writer,matches,first_rank,average_precision,nearest_wrong,farthest_match\n"),
        # `config` prints the same text, for users to edit.
        "settings.yaml": lambda path: _starts(rb"# What is fused\. ")(path) and _beside(path, "tables.csv", is_table),
        "report.html": _starts(REPORT + rb"[^<]*: writer retrieval</title>"),
        "results.json": _starts(rb'\{\n  "dataset": [^\n]*\n  "protocol": [^\n]*\n  "partial": '),
    }
    if distances:
        is_names = _starts(rb"name,writer,group,contest_name,contest_writer\n")
        files |= {"distances.csv": is_distances, "labels.csv": is_labels, "names.csv": is_names}
    return {folder / name: recognizer for name, recognizer in files.items()}


def cluster_files(folder: Path) -> Outputs:
    return {
        folder / "clusters.csv": _starts(rb"page,cluster,writer(,confidence[^\n]*)?\n"),
        folder / "clusters.html": _starts(REPORT + rb"Hands in "),
    }


def volume_files(folder: Path) -> Outputs:
    return {
        folder / "hands.csv": _starts(rb"\xef\xbb\xbfpage,line,hand,confidence,main_hand,"),
        folder / "hands.html": _starts(REPORT + rb"Who wrote what in "),
    }


def is_page_xml(path: Path) -> bool:
    """An editor that saves a correction gives it another `LastChange`."""
    return _starts(rb".*?<Creator>writer-features [^<]*</Creator>\s*<Created>([^<]*)</Created>\s*<LastChange>\1<")(path)


def training_files(folder: Path) -> Outputs:
    is_tensors = _starts(rb'.{8}\{"__metadata__":\{"writer_features":')
    is_curves = _starts(rb"epoch,loss,validation,rate,seconds\n")
    return {
        folder / "weights.safetensors": is_tensors,
        folder / "checkpoint.safetensors": is_tensors,
        folder / "curves.csv": is_curves,
        folder / "curves.png": lambda path: _starts(rb".*Matplotlib")(path) and _beside(path, "curves.csv", is_curves),
    }


def is_model(path: Path) -> bool:
    return {"about.npy", "fingerprints.npy"} <= _members(path)


def is_encoding(path: Path) -> bool:
    return {"names.npy", "vectors.npy", "places.npy", "letters.npy"} <= _members(path)


def is_weight_grid(path: Path) -> bool:
    return _starts(rb"(weight_[^,\n]+,)+map\n")(path)


def is_evaluation_table(path: Path) -> bool:
    return _starts(LATEX + rb" From `evaluate`\.\n")(path)


def is_comparison(path: Path) -> bool:
    return _starts(REPORT + rb"Comparison of ")(path)


def is_binarized(path: Path) -> bool:
    """Scanners, editors and libraries add metadata, or compress at another level."""
    return _bare_png(path, BITONAL, LEVEL_3) is not None


def is_inspection_sheet(path: Path) -> bool:
    try:  # No PNG filter changes the first pixel.
        return zlib.decompressobj().decompress(_bare_png(path, RGB, LEVEL_3) or b"", 4)[1:] == bytes(BACKGROUND)
    except zlib.error:
        return False


def is_generated_page(path: Path) -> bool:
    return _bare_png(path, GREY, LEVEL_1) is not None


def _starts(pattern: bytes) -> Recognizer:
    return lambda path: re.match(pattern, _head(path), re.DOTALL) is not None


def _beside(path: Path, name: str, recognizer: Recognizer) -> bool:
    return path.with_name(name).is_file() and recognizer(path.with_name(name))


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4096)


def _bare_png(path: Path, mode: bytes, level: bytes) -> bytes | None:
    """The start of its compressed data."""
    found = BARE_PNG.match(_head(path))
    return found["data"] if found and found.group("mode", "level") == (mode, level) else None


def _members(path: Path) -> set[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            return set(archive.namelist())
    except zipfile.BadZipFile:
        return set()


def _first_column(path: Path) -> list[list[str]]:
    """Of the first hundred rows."""
    with path.open(encoding="utf-8", errors="replace") as lines:
        return [next(csv.reader([line[:4096]]), [])[:1] for line in islice(lines, 100)]


def _file_id(path: Path) -> tuple[int, int] | None:
    """The same through any link, and in any letter case where the disk ignores that."""
    status = path.stat() if path.exists() else None
    return status and (status.st_dev, status.st_ino)
