"""A collection on disk: one SQLite file for the records, the model, the vectors and their hashes, beside the images.

Every change is one transaction, so a reader, or a run after a kill, sees all of it or none.
"""

import io
import json
import shutil
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from writer_features.atomic import replacing
from writer_features.collection import schema
from writer_features.collection.database import Database, as_collection_error
from writer_features.collection.records import Record, Snapshot
from writer_features.datasets.folder import COLLECTION_FILE
from writer_features.digests import file_digest
from writer_features.encoding.fisher import quantize
from writer_features.errors import CollectionError
from writer_features.model.encode import Usable, revisions
from writer_features.model.model import Model
from writer_features.pages.sample import Sample
from writer_features.retrieval.fusion import Gallery
from writer_features.retrieval.hashing import project, sign_hashes
from writer_features.text import clean_text, printable

Batch = tuple[Usable, Gallery]


class Store:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).absolute()
        if not (self.folder / COLLECTION_FILE).is_file():
            raise CollectionError(
                f"{folder} is no collection. Make one with: writer-features index DATA --collection {folder}"
            )
        self.database = Database(self.folder / COLLECTION_FILE)

    @classmethod
    def create(cls, folder: Path, model: Model, origin: str) -> "Store":
        file = folder / COLLECTION_FILE
        with replacing(file) as scratch, as_collection_error(file):
            try:
                with closing(sqlite3.connect(scratch)) as database:
                    database.executescript(schema.FORMAT_1)
                    schema.migrate(database)
                    _put_model(database, model, origin)
                    database.commit()
                    database.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # Closing would not report a full disk.
            finally:
                for side_file in folder.glob(f"{scratch.name}-*"):
                    side_file.unlink()
            if file.exists():
                raise CollectionError(f"Another run has just made {folder}. Run again to add to it.")
        return cls(folder)

    @contextmanager
    def reading(self) -> Iterator[Snapshot]:
        with self.database.transaction(writes=False) as database:
            yield Snapshot(database, self.folder)

    @contextmanager
    def _changing(self) -> Iterator[sqlite3.Connection]:
        """For the user's changes, which must not go to the private copy of a read-only collection."""
        self.database.check_writable()
        with self.database.transaction(writes=True) as database:
            yield database

    def add(
        self, usable: Usable, gallery: Gallery, model_number: int, replaced: Mapping[Sample, int]
    ) -> dict[Sample, str]:
        """Store samples that this model encoded, and return their names. One whose name is taken gets a number.

        Those of `replaced` give their XML and their vectors to the record of that id.
        """
        with self._changing() as database:
            held = Snapshot(database, self.folder)
            held.check_model(model_number)
            earlier = held.records([replaced[sample] for sample in usable.samples if sample in replaced])
            ids, names = {}, {}
            for row, (sample, content) in enumerate(zip(usable.samples, usable.keys, strict=True)):
                if record := earlier.get(replaced.get(sample, 0)):
                    layout = sample.page.layout and self._keep(sample.page.layout)
                    update = "UPDATE pages SET content = ?, layout = ?, form = ?, skipped = NULL WHERE id = ?"
                    database.execute(update, [content, layout, sample.page.form, record.id])
                    ids[row], names[sample] = record.id, record.sample.name
                elif not database.execute("SELECT 1 FROM pages WHERE identity = ?", [sample.identity()]).fetchone():
                    ids[row], names[sample] = self._insert(database, sample, content)
            _put_vectors(database, ids, usable, gallery)
        self._delete_unused_files(earlier.values())
        return names

    def replace_vectors(
        self,
        model: Model,
        origin: str,
        model_number: int,
        records: Mapping[int, Record],
        batches: Iterable[Batch],
        skipped: Mapping[str, str],
    ) -> None:
        """`batches` hold the samples of all `records` as `model` encodes them, but for those that were `skipped`."""
        with self.database.transaction(writes=True) as database:
            held = Snapshot(database, self.folder)
            held.check_model(model_number)
            if [(own.id, own.content) for own in held.records().values()] != [
                (own.id, own.content) for own in records.values()
            ]:
                raise CollectionError(f"The pages of {self.folder} changed meanwhile. Nothing was encoded: run again.")
            for table in ("model", "codes", "vectors"):
                database.execute(f"DELETE FROM {table}")
            _put_model(database, model, origin)
            ids = {record.sample: id_ for id_, record in records.items()}
            for usable, gallery in batches:
                _put_vectors(database, dict(enumerate(map(ids.__getitem__, usable.samples))), usable, gallery)
            reasons = ([skipped.get(sample.name), id_] for sample, id_ in ids.items())
            database.executemany("UPDATE pages SET skipped = ? WHERE id = ?", reasons)

    def take_labels(self, writers: Mapping[int, str], groups: Mapping[int, str]) -> None:
        """From the data, by id. The user's own labels stay."""
        with self._changing() as database:
            for id_, writer in writers.items():
                database.execute("UPDATE pages SET writer = ? WHERE id = ? AND NOT labelled_by_user", [writer, id_])
            for id_, group in groups.items():
                database.execute('UPDATE pages SET "group" = ? WHERE id = ?', [group, id_])

    def relabel(self, writers: Mapping[str, str | None]) -> None:
        with self._changing() as database:
            for name, writer in writers.items():
                values = [writer and clean_text(writer), self._find(database, name)]
                database.execute("UPDATE pages SET writer = ?, labelled_by_user = 1 WHERE id = ?", values)

    def remove(self, names: Sequence[str]) -> None:
        with self._changing() as database:
            records = Snapshot(database, self.folder).records([self._find(database, name) for name in names])
            database.executemany("DELETE FROM pages WHERE id = ?", ([id_] for id_ in records))
        self._delete_unused_files(records.values())

    def _insert(self, database: sqlite3.Connection, sample: Sample, content: str) -> tuple[int, str]:
        name, number, page = sample.name, 1, sample.page
        while database.execute("SELECT 1 FROM pages WHERE name = ?", [name]).fetchone():
            name = f"{sample.name} ({(number := number + 1)})"
        assert isinstance(page.image, Path)
        files = self._keep(page.image), page.frame, page.layout and self._keep(page.layout), page.form
        inserted = database.execute(
            'INSERT INTO pages (name, identity, content, writer, "group", image, frame, layout, form)'
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [name, sample.identity(), content, sample.writer, sample.group, *files],
        )
        assert inserted.lastrowid
        return inserted.lastrowid, name

    def _find(self, database: sqlite3.Connection, name: str) -> int:
        """By its name, or by how the terminal shows that."""
        database.create_function("printable", 1, printable)
        for column in ("name", "printable(name)"):
            if found := database.execute(f"SELECT id FROM pages WHERE {column} = ?", [clean_text(name)]).fetchone():
                return found[0]
        raise CollectionError(f"{self.folder} has no page '{clean_text(name)}'. Nothing was changed.")

    def _keep(self, file: Path) -> str:
        """A copy named by its content, so that the collection needs nothing outside its folder."""
        copy = self.folder / "images" / (file_digest(file)[:32] + file.suffix.lower())
        if not copy.exists():
            with replacing(copy) as scratch:
                shutil.copyfile(file, scratch)
        return copy.name

    def _delete_unused_files(self, records: Iterable[Record]) -> None:
        """Only once the change is certain, and under the lock, since another run may be adding the same file."""
        if files := {file.name for record in records for file in record.sample.page.files}:
            with self._changing() as database:
                for used in database.execute("SELECT image, layout FROM pages"):
                    files.difference_update(used)
                for file in files:
                    (self.folder / "images" / file).unlink(missing_ok=True)


def _put_model(database: sqlite3.Connection, model: Model, origin: str) -> None:
    model.write(file := io.BytesIO())
    database.execute(
        "INSERT INTO model (origin, fitted_on, file, revisions) VALUES (?, ?, ?, ?)",
        [origin, len(model.fingerprints), file.getbuffer(), json.dumps(revisions(model.settings))],
    )


def _put_vectors(database: sqlite3.Connection, ids: Mapping[int, int], usable: Usable, gallery: Gallery) -> None:
    """For the rows that `ids` names."""
    vectors, fingerprints = gallery.fused(), usable.fingerprints.astype(np.float16)
    hashes, stored = sign_hashes(project(vectors)), quantize(vectors)
    for row, id_ in ids.items():
        place, *traits = (float(column[row]) for column in gallery.traits)
        database.execute("REPLACE INTO codes VALUES (?, ?, ?, ?, ?, ?)", [id_, place, hashes[row].data, *traits])
        database.execute("REPLACE INTO vectors VALUES (?, ?, ?)", [id_, fingerprints[row].data, stored[row].data])
