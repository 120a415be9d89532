"""The one rule for writing: a command replaces only what it wrote itself, unchanged, and never an input.

A folder has the checksums of its files in one hidden file. A single file has its checksum at its end.
"""

import hashlib
import json
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from writer_features import atomic
from writer_features.digests import file_digest
from writer_features.errors import SettingsError

RECORD = ".writer-features"  # A line of JSON for each file that is written. A file's last line counts.


class OutputFolder:
    """Where one command writes. Names are relative to the folder. `data` is what the command was run on."""

    def __init__(self, folder: str | Path, command: str, data: str | None = None) -> None:
        self.path, self._command, self._data = Path(folder), command, data
        self._entries, self._has_written = self._read(), False

    def claim(self, names: Iterable[str], inputs: Iterable[object] = ()) -> Self:
        """Fail now, and not after the work, unless each of these files may be written."""
        files = {self.path / name: name for name in names}
        for file in _occupied(files, inputs):
            if not self.holds(files[file]):
                raise _would_be_lost(file, is_edited=self._entry(files[file]) is not None)
        return self

    def holds(self, name: str) -> bool:
        """Whether the file is there, as this command wrote it."""
        entry, file = self._entry(name), self.path / name
        return entry is not None and file.is_file() and file_digest(file) in entry["sha256"]

    def adopt(self, names: Iterable[str]) -> None:
        """Count these files as written by this command, unless the record knows better."""
        for name in set(names) - self._entries.keys():
            self._entries[name] = {"file": name, "command": self._command, "sha256": [file_digest(self.path / name)]}

    @contextmanager
    def replacing(self, name: str, *, durable: bool = True, page: str | None = None) -> Iterator[Path]:
        """As `atomic.replacing`. Both checksums are on record before the swap, so a kill leaves a known file."""
        with atomic.replacing(file := self.path / name, durable=durable) as scratch:
            yield scratch
            if not self.holds(name) and file.exists():  # Another run has written it, or the user has.
                self._entries |= self._read()
            checksums = [file_digest(path) for path in (self.claim([name]).path / name, scratch) if path.exists()]
            entry = {"file": name, "command": self._command, "sha256": checksums}
            self._record(entry | ({"data": self._data, "page": page} if page else {}), durable)

    def write_text(self, name: str, text: str, *, durable: bool = True, page: str | None = None) -> None:
        with self.replacing(name, durable=durable, page=page) as scratch:
            scratch.write_bytes(atomic.encoded(text))

    def remove_departed(self, pages: Collection[str]) -> None:
        """Remove the unchanged files that were written for a page of the same data, if that is none of these."""
        for name, entry in self._entries.items():
            is_departed = self._data and entry.get("data") == self._data and entry["page"] not in pages
            if is_departed and (self.path / name).resolve().is_relative_to(self.path.resolve()) and self.holds(name):
                (self.path / name).unlink()

    def _entry(self, name: str) -> dict[str, Any] | None:
        entry = self._entries.get(name)
        return entry if entry and entry["command"] == self._command else None

    def _read(self) -> dict[str, dict[str, Any]]:
        entries, record = {}, self.path / RECORD
        for line in record.read_bytes().splitlines() if record.is_file() else ():
            with suppress(ValueError):  # A kill may have cut the line short.
                entry = json.loads(line)
                entries[entry["file"]] = entry
        return entries

    def _record(self, entry: dict[str, Any], durable: bool) -> None:
        if not self._has_written:  # Once a run, the record is cut down to its lines that count.
            kept = (old for name, old in (self._entries | self._read()).items() if (self.path / name).exists())
            atomic.write_text(self.path / RECORD, "".join(f"\n{json.dumps(old)}" for old in kept))
        self._entries[entry["file"]], self._has_written = entry, True
        with (self.path / RECORD).open("a", encoding="utf-8") as record:
            record.write(f"\n{json.dumps(entry)}")
            record.flush()
            if durable:
                os.fsync(record.fileno())


def claim_file(file: str | Path | None, kind: str, inputs: Iterable[object] = ()) -> None:
    """Fail now, and not after the work, unless a file of this kind may be written there."""
    for path in _occupied([] if file is None else [Path(file)], inputs):
        length = path.stat().st_size - len(_seal(kind, 64 * "0"))
        with path.open("rb") as stored:
            stored.seek(max(length, 0))
            seal = stored.read()
        is_of_kind = seal.startswith(_seal(kind, "").partition(b":")[0])
        if not is_of_kind or seal != _seal(kind, _checksum(path, length)):
            raise _would_be_lost(path, is_edited=is_of_kind)


@contextmanager
def sealing(file: Path, kind: str, *, is_zip: bool = False) -> Iterator[Path]:
    """As `atomic.replacing`, for a zip or HTML file. Its checksum is added as a comment."""
    with atomic.replacing(file) as scratch:
        yield scratch
        length = scratch.stat().st_size
        with scratch.open("r+b", buffering=0) as written:
            if is_zip:  # Its last two bytes give the length of the comment.
                written.seek(length - 2)
                written.write(len(_seal(kind, 64 * "0")).to_bytes(2, "little"))
            written.seek(length)
            written.write(_seal(kind, _checksum(scratch, length)))


def check_folder(folder: str | Path) -> Path:
    """Fail unless the folder can be written to, or can be made."""
    path = Path(folder)
    existing = next(place for place in (path, *path.absolute().parents) if os.path.exists(place))  # noqa: PTH110
    if not existing.is_dir():
        raise SettingsError(f"Cannot write {folder}: {existing} is a file.")
    if not os.access(existing, os.W_OK):
        raise SettingsError(f"Cannot write {folder}: {existing} is read-only.")
    return path


def _occupied(files: Collection[Path], inputs: Iterable[object]) -> Iterator[Path]:
    """Those that hold something to lose. An empty one does not, and programs make one to reserve a name."""
    for folder in {file.parent for file in files}:
        check_folder(folder)
    existing = [file for file in files if file.exists()]
    read = {_file_id(Path(given)) for given in inputs if isinstance(given, str | Path)} if existing else set()
    for file in existing:
        if file.is_dir():
            raise SettingsError(f"Cannot write {file}: {file} is a folder.")
        if not os.access(file, os.W_OK):
            raise SettingsError(f"Cannot write {file}: it is read-only.")
        if _file_id(file) in read:
            raise SettingsError(f"{file} is also an input, and would be lost. Choose another --out.")
        if file.stat().st_size:
            yield file


def _would_be_lost(file: Path, *, is_edited: bool) -> SettingsError:
    why = "has changed since it was written" if is_edited else "is not on record as an output of this command"
    return SettingsError(f"{file} {why}, and would be lost. Move or delete it, or choose another --out.")


def _seal(kind: str, checksum: str) -> bytes:
    return f"\n<!-- writer-features {kind}, SHA-256 of all before this: {checksum} -->\n".encode()


def _checksum(file: Path, length: int) -> str:
    """Of the file's first bytes."""
    hasher = hashlib.sha256()
    with file.open("rb") as stored:
        for start in range(0, length, 2**20):
            hasher.update(stored.read(min(2**20, length - start)))
    return hasher.hexdigest()


def _file_id(path: Path) -> tuple[int, int] | None:
    """The same through any link, and in any letter case where the disk ignores that."""
    status = path.stat() if path.exists() else None
    return status and (status.st_dev, status.st_ino)
