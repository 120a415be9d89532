"""A collection on disk: one SQLite file for the records, the model, the vectors and their codes, beside the images.

Every change is one transaction, so a reader, or a run after a kill, sees all of it or none.
"""

import io
import shutil
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from writer_features.atomic import replacing
from writer_features.collection.records import Snapshot, quantize
from writer_features.errors import CollectionError
from writer_features.retrieval.codes import project, to_codes
from writer_features.retrieval.fusion import Gallery
from writer_features.stages.cache import file_digest
from writer_features.stages.encode import Encoded
from writer_features.stages.model import Model

FORMAT = 1
DATABASE = "collection.sqlite"
SCHEMA = f"""
PRAGMA page_size = 8192;
PRAGMA journal_mode = WAL;
PRAGMA user_version = {FORMAT};
CREATE TABLE revision AS SELECT 0 AS number;
CREATE TABLE model (
    id INTEGER PRIMARY KEY AUTOINCREMENT, origin TEXT NOT NULL, fitted_on INTEGER NOT NULL, file BLOB NOT NULL
);
CREATE TABLE pages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, content TEXT NOT NULL UNIQUE,
    writer TEXT, "group" TEXT, image TEXT NOT NULL, frame INTEGER NOT NULL, layout TEXT, form INTEGER NOT NULL
);
CREATE TABLE codes (id INTEGER PRIMARY KEY REFERENCES pages ON DELETE CASCADE, place REAL NOT NULL, code BLOB NOT NULL);
CREATE TABLE vectors (
    id INTEGER PRIMARY KEY REFERENCES pages ON DELETE CASCADE, fingerprint BLOB NOT NULL, vector BLOB NOT NULL
);
"""

Batch = tuple[Encoded, Gallery]


class Store:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).absolute()
        if not (self.folder / DATABASE).is_file():
            raise CollectionError(
                f"{folder} is no collection. Make one with: writer-features index DATA --collection {folder}"
            )

    @classmethod
    def create(cls, folder: Path, model: Model, origin: str) -> "Store":
        with replacing(folder / DATABASE) as scratch, closing(sqlite3.connect(scratch)) as database:
            database.executescript(SCHEMA)
            _put_model(database, model, origin)
            database.commit()
            if (folder / DATABASE).exists():
                raise CollectionError(f"Another run has just made {folder}. Run again to add to it.")
        return cls(folder)

    @contextmanager
    def _transaction(self, *, writes: bool) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.folder / DATABASE, timeout=600, isolation_level=None)) as database:
                if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                    raise CollectionError(f"{self.folder} was made by a newer writer-features. Upgrade to open it.")
                database.executescript(
                    "PRAGMA secure_delete = ON; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
                )
                database.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
                yield database
                if writes:
                    database.execute("UPDATE revision SET number = number + 1")
                database.execute("COMMIT")
        except sqlite3.DatabaseError as error:
            raise CollectionError(f"{self.folder / DATABASE}: {error}.") from error

    @contextmanager
    def reading(self) -> Iterator[Snapshot]:
        with self._transaction(writes=False) as database:
            yield Snapshot(database, self.folder)

    def add(self, encoded: Encoded, gallery: Gallery, model_number: int) -> list[str]:
        """Store pages that this model encoded, and return their names. One whose name is taken gets a number."""
        with self._transaction(writes=True) as database:
            Snapshot(database, self.folder).check_model(model_number)
            ids, names = dict[int, Any](), []
            for row, (page, content) in enumerate(zip(encoded.pages, encoded.keys, strict=True)):
                if database.execute("SELECT 1 FROM pages WHERE content = ?", [content]).fetchone():
                    continue
                name, number = page.name, 1
                while database.execute("SELECT 1 FROM pages WHERE name = ?", [name]).fetchone():
                    name = f"{page.name} ({(number := number + 1)})"
                assert isinstance(page.image, Path)
                files = self._keep(page.image), page.frame, page.layout and self._keep(page.layout), page.form
                ids[row] = database.execute(
                    'INSERT INTO pages (name, content, writer, "group", image, frame, layout, form)'
                    " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    [name, content, page.writer, page.group, *files],
                ).lastrowid
                names.append(name)
            _put_vectors(database, ids, encoded, gallery)
        return names

    def replace_model(self, model: Model, origin: str, ids: Sequence[int], batches: Iterable[Batch]) -> None:
        """`batches` hold the pages of `ids`, which must be all, as the new model encodes them."""
        with self._transaction(writes=True) as database:
            if [id_ for (id_,) in database.execute("SELECT id FROM pages ORDER BY id")] != list(ids):
                raise CollectionError(f"The pages of {self.folder} changed meanwhile. Nothing was refitted: run again.")
            database.execute("DELETE FROM model")
            _put_model(database, model, origin)
            remaining = iter(ids)
            for encoded, gallery in batches:
                _put_vectors(database, {row: next(remaining) for row in range(len(encoded.pages))}, encoded, gallery)

    def relabel(self, writers: Mapping[str, str | None]) -> None:
        with self._transaction(writes=True) as database:
            for name, writer in writers.items():
                database.execute("UPDATE pages SET writer = ? WHERE id = ?", [writer, self._find(database, name)[0]])

    def remove(self, names: Sequence[str]) -> None:
        with self._transaction(writes=True) as database:
            files = set[str]()
            for id_, *own in [self._find(database, name) for name in dict.fromkeys(names)]:
                database.execute("DELETE FROM pages WHERE id = ?", [id_])
                files.update(filter(None, own))
        # Only once the removal is certain, and under the lock, since another run may be adding the same file.
        with self._transaction(writes=True) as database:
            for used in database.execute("SELECT image, layout FROM pages"):
                files.difference_update(used)
            for file in files:
                (self.folder / "images" / Path(file).name).unlink(missing_ok=True)

    def _find(self, database: sqlite3.Connection, name: str) -> tuple[int, str, str | None]:
        found = database.execute("SELECT id, image, layout FROM pages WHERE name = ?", [name]).fetchone()
        if found is None:
            raise CollectionError(f"{self.folder} has no page '{name}'. Nothing was changed.")
        return found

    def _keep(self, file: Path) -> str:
        """A copy named by its content, so that the collection needs nothing outside its folder."""
        copy = self.folder / "images" / (file_digest(file)[:32] + file.suffix.lower())
        if not copy.exists():
            with replacing(copy) as scratch:
                shutil.copyfile(file, scratch)
        return copy.name


def _put_model(database: sqlite3.Connection, model: Model, origin: str) -> None:
    file = io.BytesIO()
    np.savez(file, **model.to_arrays())  # type: ignore[arg-type]
    database.execute(
        "INSERT INTO model (origin, fitted_on, file) VALUES (?, ?, ?)",
        [origin, len(model.fingerprints), file.getbuffer()],
    )


def _put_vectors(database: sqlite3.Connection, ids: Mapping[int, int], encoded: Encoded, gallery: Gallery) -> None:
    """For the rows that `ids` names."""
    vectors, fingerprints = gallery.fused(), encoded.fingerprints.astype(np.float16)
    codes, stored = to_codes(project(vectors)), quantize(vectors)
    for row, id_ in ids.items():
        database.execute("REPLACE INTO codes VALUES (?, ?, ?)", [id_, float(gallery.places[row]), codes[row].data])
        database.execute("REPLACE INTO vectors VALUES (?, ?, ?)", [id_, fingerprints[row].data, stored[row].data])
