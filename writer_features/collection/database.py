"""Transactions on a collection's SQLite file, also where that file is read-only.

SQLite's two side files stay in place. With them, a user who may not write takes part in the locking as any reader.
"""

import logging
import os
import shutil
import sqlite3
import tempfile
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from urllib.parse import quote

from writer_features.collection import schema
from writer_features.collection.records import Snapshot
from writer_features.errors import CollectionError
from writer_features.locations import COLLECTION_FILE

log = logging.getLogger(__name__)

SILENT_WAIT, LONGEST_WAIT = 1, 600  # Seconds, for another command's lock.
SIDE_FILES = ("-wal", "-shm")


class Database:
    """`file` is where the tables are now: a read-only collection that must change gets a private copy."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).absolute()
        self.file = self.original = self.folder / COLLECTION_FILE
        if not self.file.is_file():
            raise CollectionError(
                f"{folder} is no collection. Make one with: writer-features index DATA --collection {folder}"
            )
        self._copied: object = None  # The state of the original that the private copy was made of.
        self._copying = threading.RLock()
        if self.is_read_only and not _has_side_files(self.original):
            self.copy_if_read_only()
        self._migrate()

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
        if not self.can_be_written:
            self._copy()

    @contextmanager
    def reading(self) -> Iterator[Snapshot]:
        with self._copying:
            if self.file != self.original and self._copied != _state_of(self.original):
                self._renew_copy()
        with self.transaction(writes=False) as connection:
            yield Snapshot(connection, self.folder)

    @contextmanager
    def changing(self) -> Iterator[Snapshot]:
        """For the user's changes, which must not go to the private copy of a read-only collection."""
        self.check_writable()
        with self._copying:
            if self.file != self.original:
                self.file = self.original
                self._migrate()
        with self.transaction(writes=True) as database:
            yield Snapshot(database, self.folder)

    @contextmanager
    def transaction(self, *, writes: bool) -> Iterator[sqlite3.Connection]:
        with as_collection_error(self.original), closing(_connect(self.file)) as connection:
            self._patiently(
                connection, "PRAGMA secure_delete = ON; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON"
            )
            self._patiently(connection, "BEGIN IMMEDIATE" if writes else "BEGIN")
            if schema.format_of(connection) > schema.FORMAT:
                raise CollectionError(f"{self.folder} was made by a newer writer-features. Upgrade to open it.")
            yield connection
            if writes:
                connection.execute("UPDATE revision SET number = number + 1")
            connection.execute("COMMIT")
            if writes:  # Without waiting for readers. Whatever they hold back goes with the next change.
                connection.executescript("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)")

    def _patiently(self, connection: sqlite3.Connection, script: str) -> None:
        """In short waits, between which the user is told, and Ctrl-C is heard."""
        started, is_told = time.monotonic(), False
        while True:
            try:
                connection.executescript(script)
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                    raise
                if time.monotonic() - started > LONGEST_WAIT:
                    raise CollectionError(f"Another command is still changing {self.folder}. Try later.") from error
                if not is_told:
                    log.warning("Waiting for another command, which is changing %s. Ctrl-C gives up.", self.folder)
                is_told = True

    def _migrate(self) -> None:
        with self.transaction(writes=False) as connection:
            outdated = schema.format_of(connection) < schema.FORMAT
        if outdated:
            self.copy_if_read_only()
            with self.transaction(writes=True) as connection:
                schema.migrate(connection)

    def _copy(self) -> None:
        folder = Path(tempfile.mkdtemp(prefix="writer-features-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        copy = folder / COLLECTION_FILE
        while not _has_side_files(self.original):  # No one has it open, and this user could take no lock.
            self._copied = _state_of(self.original)
            for suffix in ("", "-wal"):
                if (part := Path(f"{self.original}{suffix}")).exists():
                    shutil.copyfile(part, f"{copy}{suffix}")
            if self._copied == _state_of(self.original):
                break
        else:
            self._copied = _state_of(self.original)
            for part in folder.iterdir():
                part.unlink()
            with (
                as_collection_error(folder),
                closing(_connect(self.original)) as source,
                closing(sqlite3.connect(copy)) as target,
            ):
                source.backup(target)
        self.file = copy

    def _renew_copy(self) -> None:
        """The count of changes goes on from the old copy's, so that whoever keeps a view of that one notices."""
        with self.transaction(writes=False) as connection:
            outdated, count = self.file, Snapshot(connection, self.folder).change_count()
        self._copy()
        self._migrate()
        with self.transaction(writes=True) as connection:
            connection.execute("UPDATE revision SET number = max(number, ?)", [count])
        shutil.rmtree(outdated.parent, ignore_errors=True)


def uri_of(file: PurePath) -> str:
    r"""SQLite refuses a host in a URI, so that of a network path stays a part of the path.

    >>> from pathlib import PureWindowsPath
    >>> [uri_of(PureWindowsPath(name)) for name in (r"\\server\share\a b?.sqlite", r"C:\a#.sqlite")]
    ['file:////server/share/a%20b%3F.sqlite', 'file:///C:/a%23.sqlite']
    """
    path = quote(os.fsencode(file.as_posix()), safe="/:")
    return f"file://{path}" if path.startswith("/") else f"file:///{path}"


@contextmanager
def as_collection_error(place: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise CollectionError(f"{place}: {error}.") from error


def _connect(file: Path) -> sqlite3.Connection:
    address = f"{uri_of(file)}?mode={'rw' if _is_writable(file) else 'ro'}"
    connection = sqlite3.connect(address, timeout=SILENT_WAIT, isolation_level=None, uri=True)
    connection.setconfig(sqlite3.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE)
    return connection


def _has_side_files(file: Path) -> bool:
    return all(Path(f"{file}{suffix}").exists() for suffix in SIDE_FILES)


def _state_of(file: Path) -> list[tuple[int, ...] | None]:
    """It changes with every write."""
    statuses = (part.stat() if part.exists() else None for part in (file, Path(f"{file}-wal")))
    return [status and (status.st_size, status.st_mtime_ns) for status in statuses]


def _is_writable(file: Path) -> bool:
    return os.access(file, os.W_OK) and os.access(file.parent, os.W_OK)
