"""Arrays on disk, by a key made of everything that they depend on. Any number of runs may share it."""

import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from writer_features.atomic import replacing
from writer_features.digests import digest, file_digest
from writer_features.locations import DOWNLOADS

KINDS = ("pages", "samples", "codebooks", "vectors")
# All that fills the cache.
CODE = (
    *(f"{package}/*.*" for package in ("pages", "descriptors", "deep", "sources")),
    "pages/weights/*.npz",
    *(f"model/{name}.py" for name in ("preparation", "extraction", "encode", "codebooks", "line_hands", "signal")),
    *(f"retrieval/{name}.py" for name in ("duplicates", "diarization", "evidence")),
    *("encoding/*.py", "model/built-in.npz"),
)
HEX = "[0-9a-f]" * 32
Arrays = dict[str, np.ndarray]


@cache
def code_digest() -> str:
    """So that no upgrade or edit of the code meets the entries of the old code."""
    package = Path(__file__).parent.parent
    return digest(*(file_digest(path) for pattern in CODE for path in sorted(package.glob(pattern))))


@dataclass(frozen=True)
class Cache:
    folder: Path

    def read(self, kind: str, key: str) -> Arrays | None:
        """None for an entry that is missing, or that fails its checksum."""
        try:
            with self._path(kind, key).open("rb") as file, np.load(file) as entry:
                return dict(entry)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            return None

    def write(self, kind: str, key: str, arrays: Mapping[str, np.ndarray]) -> None:
        with replacing(self._path(kind, key), durable=False) as scratch, scratch.open("wb") as file:
            np.savez(file, **arrays)  # type: ignore[arg-type]

    def info(self) -> dict[str, dict[str, int]]:
        """The number of entries of each kind, and their size."""
        sizes = {kind: [path.stat().st_size for path in self._entries(kind)] for kind in (*KINDS, DOWNLOADS)}
        return {kind: {"entries": len(found), "bytes": sum(found)} for kind, found in sizes.items()}

    def clear(self) -> None:
        """Delete the entries, what killed runs left half-written, and no other file of the folder."""
        for kind in (*KINDS, DOWNLOADS):
            for path in [*self._entries(kind), *(self.folder / kind).glob("??/.*.part")]:
                path.unlink(missing_ok=True)

    def trim(self, most: int) -> None:
        """Delete the oldest entries, until the others take `most` bytes at most."""
        entries = sorted(
            ((path.stat(), path) for kind in KINDS for path in self._entries(kind)), key=lambda e: -e[0].st_mtime_ns
        )
        for status, path in entries:
            if (most := most - status.st_size) < 0:
                path.unlink(missing_ok=True)

    def _entries(self, kind: str) -> Iterator[Path]:
        return (self.folder / kind).glob(f"{HEX}*" if kind == DOWNLOADS else f"??/{HEX}.npz")

    def _path(self, kind: str, key: str) -> Path:
        name = digest(key, code_digest())
        return self.folder / kind / name[:2] / f"{name}.npz"
