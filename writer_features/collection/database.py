"""Transactions on a collection's SQLite file, also where that file is read-only."""

import os
import shutil
import sqlite3
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from writer_features.collection import schema
from writer_features.collection.records import Snapshot
from writer_features.errors import CollectionError
from writer_features.locations import COLLECTION_FILE


class Database:
    """`file` is where the tables are now: a read-only collection that must change gets a private copy."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).absolute()
        self.file = self.original = self.folder / COLLECTION_FILE
        if not self.file.is_file():
            raise CollectionError(
                f"{folder} is no collection. Make one with: writer-features index DATA --collection {folder}"
            )
        with self.transaction(writes=False) as connection:
            outdated = schema.format_of(connection) < schema.FORMAT
        if outdated:
            self.copy_if_read_only()
            with self.transaction(writes=True) as connection:
                schema.migrate(connection)

    @property
    def is_read_only(self) -> bool:
        return not _is_writable(self.original)

    @property
    def can_be_written(self) -> bool:
        """What is derived may also go to the private copy."""
        return _is_writable(self.file)

    def check_writable(self) -> None:
        if self.is_read_only:
            raise CollectionError(f"{self.folder} is read-only. It can be searched, but not changed.")

    def copy_if_read_only(self) -> None:
        if self.can_be_written:
            return
        folder = Path(tempfile.mkdtemp(prefix="writer-features-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        with (
            as_collection_error(folder),
            closing(self._connect()) as source,
            closing(sqlite3.connect(folder / self.file.name)) as copy,
        ):
            source.backup(copy)
        self.file = folder / self.file.name

    @contextmanager
    def reading(self) -> Iterator[Snapshot]:
        with self.transaction(writes=False) as connection:
            yield Snapshot(connection, self.folder)

    @contextmanager
    def changing(self) -> Iterator[Snapshot]:
        """For the user's changes, which must not go to the private copy of a read-only collection."""
        self.check_writable()
        with self.transaction(writes=True) as database:
            yield Snapshot(database, self.folder)

    @contextmanager
    def transaction(self, *, writes: bool) -> Iterator[sqlite3.Connection]:
        with as_collection_error(self.original), closing(self._connect()) as connection:
            if schema.format_of(connection) > schema.FORMAT:
                raise CollectionError(f"{self.folder} was made by a newer writer-features. Upgrade to open it.")
            connection.executescript("PRAGMA secure_delete = ON; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;")
            connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            yield connection
            if writes:
                connection.execute("UPDATE revision SET number = number + 1")
            connection.execute("COMMIT")

    def _connect(self) -> sqlite3.Connection:
        # Even a reader makes SQLite's two side files, unless it is told that nobody writes. A writer leaves a log.
        has_log = self.file.with_name(f"{self.file.name}-wal").exists()
        mode = "mode=rw" if _is_writable(self.file) else "mode=ro" if has_log else "immutable=1"
        return sqlite3.connect(f"{self.file.as_uri()}?{mode}", timeout=600, isolation_level=None, uri=True)


@contextmanager
def as_collection_error(place: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise CollectionError(f"{place}: {error}.") from error


def _is_writable(file: Path) -> bool:
    return os.access(file, os.W_OK) and os.access(file.parent, os.W_OK)
