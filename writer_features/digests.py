"""Hashes of values and of files, by which samples and cache entries are known."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np


def digest(*parts: object) -> str:
    """Of values whose `repr` is exact, and of arrays."""
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hasher.update(np.ascontiguousarray(part).data)
            part = part.shape, part.dtype.str
        hasher.update(repr(part).encode() + b"\0")
    return hasher.hexdigest()[:32]


def file_digest(path: Path) -> str:
    """SHA-256. A file is read again only once it has changed."""
    status = path.stat()
    return _hash_file(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@cache
def _hash_file(path: Path, *_version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
