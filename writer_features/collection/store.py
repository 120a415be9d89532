"""A collection on disk: one SQLite file for the records, the model and the faiss indexes, beside copies of the images.

Every change is one transaction, so a reader, or a run after a kill, sees all of it or none.
"""

import io
import shutil
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import faiss
import numpy as np

from writer_features.atomic import replacing
from writer_features.errors import CollectionError
from writer_features.pages.page import Page
from writer_features.stages.cache import file_digest
from writer_features.stages.encode import Encoded
from writer_features.stages.model import Model

FORMAT = 1
DATABASE = "collection.sqlite"
BATCH = 128  # Pages in one index, and in one transaction.
SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA user_version = {FORMAT};
CREATE TABLE model (id INTEGER PRIMARY KEY AUTOINCREMENT, origin TEXT NOT NULL, file BLOB NOT NULL);
CREATE TABLE indexes (id INTEGER PRIMARY KEY AUTOINCREMENT, faiss BLOB NOT NULL);
CREATE TABLE pages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, content TEXT NOT NULL UNIQUE,
    writer TEXT, "group" TEXT, image TEXT NOT NULL, frame INTEGER NOT NULL, layout TEXT, form INTEGER NOT NULL,
    letters REAL, place REAL, fingerprint BLOB, index_id INTEGER REFERENCES indexes
);
"""


@dataclass(frozen=True)
class Records:
    """A row for each page, in the order of `ids`."""

    ids: np.ndarray
    pages: list[Page]
    contents: list[str]
    places: np.ndarray
    fingerprints: np.ndarray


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
    def transaction(self, *, writes: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.folder / DATABASE, timeout=600, isolation_level=None)) as database:
                if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                    raise CollectionError(f"{self.folder} was made by a newer writer-features. Upgrade to open it.")
                database.executescript("PRAGMA secure_delete = ON; PRAGMA synchronous = FULL;")
                database.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
                yield database
                database.execute("COMMIT")
        except sqlite3.DatabaseError as error:
            raise CollectionError(f"{self.folder / DATABASE}: {error}.") from error

    def read_model(self, database: sqlite3.Connection) -> tuple[int, str, Model]:
        """Its number, which grows with each refit; where it came from; and the model."""
        number, origin, file = database.execute("SELECT id, origin, file FROM model").fetchone()
        return number, origin, Model.read(io.BytesIO(file), f"The model of {self.folder}")

    def read_records(self, database: sqlite3.Connection) -> Records:
        rows = database.execute(
            'SELECT id, content, place, fingerprint, name, image, frame, writer, "group", layout, form'
            " FROM pages ORDER BY id"
        ).fetchall()
        images = self.folder / "images"
        pages = [
            Page(name, images / image, frame, writer, group, layout=layout and images / layout, form=bool(form))
            for *_, name, image, frame, writer, group, layout, form in rows
        ]
        ids, contents, places, fingerprints = ([row[column] for row in rows] for column in range(4))
        prints = np.array([np.frombuffer(blob, np.float16) for blob in fingerprints], np.float32)
        return Records(np.array(ids, np.int64), pages, contents, np.array(places, np.float32), prints)

    def read_index(self, database: sqlite3.Connection) -> faiss.Index | None:
        """All vectors, by page id. None while there are no pages."""
        whole = None
        for (blob,) in database.execute("SELECT faiss FROM indexes ORDER BY id"):
            part = faiss.deserialize_index(np.frombuffer(blob, np.uint8))
            if whole is None:
                whole = part
            else:
                whole.merge_from(part)
        return whole

    def add(self, encoded: Encoded, model: Model, model_number: int) -> list[str]:
        """Store pages that `model` encoded, and return their names. One whose name is taken gets a number."""
        with self.transaction(writes=True) as database:
            if database.execute("SELECT id FROM model").fetchone()[0] != model_number:
                raise CollectionError(f"{self.folder} was refitted meanwhile. Run again to add the remaining pages.")
            ids, names = {}, []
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
            if ids:
                _put_vectors(database, np.array(list(ids.values())), encoded.take(np.array(list(ids))), model)
        return names

    def replace_model(self, model: Model, origin: str, ids: np.ndarray, encoded: Encoded) -> None:
        """`encoded` holds every page, as the new model encodes it."""
        with self.transaction(writes=True) as database:
            if [id_ for (id_,) in database.execute("SELECT id FROM pages ORDER BY id")] != ids.tolist():
                raise CollectionError(f"The pages of {self.folder} changed meanwhile. Nothing was refitted: run again.")
            database.execute("DELETE FROM model")
            database.execute("DELETE FROM indexes")
            _put_model(database, model, origin)
            for start in range(0, len(ids), BATCH):
                rows = np.arange(start, min(start + BATCH, len(ids)))
                _put_vectors(database, ids[rows], encoded.take(rows), model)

    def relabel(self, writers: Mapping[str, str | None]) -> None:
        with self.transaction(writes=True) as database:
            for name, writer in writers.items():
                database.execute("UPDATE pages SET writer = ? WHERE id = ?", [writer, self._find(database, name)[0]])

    def remove(self, names: Sequence[str]) -> None:
        with self.transaction(writes=True) as database:
            files = set[str]()
            for id_, index_id, *own in [self._find(database, name) for name in dict.fromkeys(names)]:
                (blob,) = database.execute("SELECT faiss FROM indexes WHERE id = ?", [index_id]).fetchone()
                index = faiss.deserialize_index(np.frombuffer(blob, np.uint8))
                index.remove_ids(np.array([id_]))
                database.execute(
                    "UPDATE indexes SET faiss = ? WHERE id = ?", [faiss.serialize_index(index).data, index_id]
                )
                database.execute("DELETE FROM pages WHERE id = ?", [id_])
                files.update(filter(None, own))
        # Only once the removal is certain, and under the lock, since another run may be adding the same file.
        with self.transaction(writes=True) as database:
            for file in files:
                if not database.execute("SELECT 1 FROM pages WHERE ? IN (image, layout)", [file]).fetchone():
                    (self.folder / "images" / Path(file).name).unlink(missing_ok=True)

    def _find(self, database: sqlite3.Connection, name: str) -> tuple[int, int, str, str | None]:
        found = database.execute("SELECT id, index_id, image, layout FROM pages WHERE name = ?", [name]).fetchone()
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
    database.execute("INSERT INTO model (origin, file) VALUES (?, ?)", [origin, file.getbuffer()])


def _put_vectors(database: sqlite3.Connection, ids: np.ndarray, encoded: Encoded, model: Model) -> None:
    vectors = model.fuse(model.whiten(encoded.vectors))
    index = faiss.index_factory(vectors.shape[1], "IDMap2,SQfp16", faiss.METRIC_INNER_PRODUCT)
    index.add_with_ids(vectors, ids)
    index_id = database.execute("INSERT INTO indexes (faiss) VALUES (?)", [faiss.serialize_index(index).data]).lastrowid
    facts = (
        encoded.letters.tolist(),
        model.places(encoded.vectors).tolist(),
        map(bytes, encoded.fingerprints.astype(np.float16)),
    )
    database.executemany(
        "UPDATE pages SET letters = ?, place = ?, fingerprint = ?, index_id = ? WHERE id = ?",
        zip(*facts, [index_id] * len(ids), ids.tolist(), strict=True),
    )
