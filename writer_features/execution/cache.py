"""Arrays on disk, by a key made of everything that they depend on. Any number of runs may share it."""

import json
import math
import struct
import zlib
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
    *(f"{package}/*.py" for package in ("extraction", "sources", "deep", "pages", "descriptors", "encoding")),
    *("*/weights/*.npz", "model/codebooks.py", "scoring/diarization.py", "scoring/evidence.py"),
    *(f"retrieval/{name}.py" for name in ("duplicates", "correction", "reliability")),
)
START = struct.Struct("<II")  # Of an entry: the checksum of the rest, and the length of its JSON header.
HEX = "[0-9a-f]" * 32
type Arrays = dict[str, np.ndarray]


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
            contents = memoryview(self._path(kind, key).read_bytes())
        except OSError:
            return None
        if len(contents) < START.size or (start := START.unpack_from(contents))[0] != zlib.crc32(contents[4:]):
            return None
        arrays, offset = {}, START.size + start[1]
        for name, dtype, shape in json.loads(bytes(contents[START.size : offset])):
            arrays[name] = np.frombuffer(contents, dtype, math.prod(shape), offset).reshape(shape).copy()
            offset += arrays[name].nbytes
        return arrays

    def write(self, kind: str, key: str, arrays: Mapping[str, np.ndarray]) -> None:
        """Not as `.npz`, which takes ten times as long for such small entries."""
        header = json.dumps([(name, array.dtype.str, array.shape) for name, array in arrays.items()]).encode()
        body = b"".join([len(header).to_bytes(4, "little"), header, *(array.tobytes() for array in arrays.values())])
        with replacing(self._path(kind, key), durable=False) as scratch:
            scratch.write_bytes(zlib.crc32(body).to_bytes(4, "little") + body)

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
        return (self.folder / kind).glob(f"{HEX}*" if kind == DOWNLOADS else f"??/{HEX}.*")

    def _path(self, kind: str, key: str) -> Path:
        name = digest(key, code_digest())
        return self.folder / f"{kind}/{name[:2]}/{name}.arrays"
