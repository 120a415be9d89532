"""A collection on disk: one SQLite file for the records, the model, the vectors and their hashes, beside the images.

Every change is one transaction, so a reader, or a run after a kill, sees all of it or none.
"""

import io
import json
import shutil
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from writer_features.atomic import replacing
from writer_features.collection import schema
from writer_features.collection.database import Database, as_collection_error
from writer_features.collection.log import watching
from writer_features.collection.naming import losses, settle_names
from writer_features.collection.records import Record, Snapshot
from writer_features.collection.vectors import Batch, put_vectors
from writer_features.digests import file_digest
from writer_features.errors import CollectionError, UnconfirmedError
from writer_features.extraction.encode import revisions
from writer_features.locations import COLLECTION_FILE
from writer_features.model.model import Model
from writer_features.pages.sample import Sample
from writer_features.text import clean_text


class Store:
    def __init__(self, folder: str | Path | Database) -> None:
        self.database = folder if isinstance(folder, Database) else Database(folder)
        self.folder, self.reading = self.database.folder, self.database.reading

    @classmethod
    def create(cls, folder: Path, model: Model, origin: str) -> Store:
        file = folder / COLLECTION_FILE
        with replacing(file) as scratch, as_collection_error(file):
            try:
                with closing(sqlite3.connect(scratch)) as database:
                    database.executescript(schema.TABLES)
                    _put_model(database, model, origin)
                    database.commit()
                    database.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # Closing would not report a full disk.
            finally:
                for side_file in folder.glob(f"{scratch.name}-*"):
                    side_file.unlink()
            if file.exists():
                raise CollectionError(f"Another run has just made {folder}. Run again to add to it.")
        return cls(folder)

    def add(self, batch: Batch, model_number: int, replaced: Mapping[Sample, int]) -> dict[Sample, str]:
        """Store samples that this model encoded, and return their names. One whose name is taken gets a number.

        Those of `replaced` give their XML and their vectors to the record of that id.
        """
        with self.database.changing() as held:
            held.check_model(model_number)
            earlier = held.records([replaced[sample] for sample in batch.asked if sample in replaced])
            database, ids, names = held.database, {}, {}
            for sample, content in zip(batch.asked, batch.usable.keys, strict=False):
                if record := earlier.get(replaced.get(sample, 0)):
                    layout, content = sample.page.layout, replace(sample, region=None).content_key()
                    update = "UPDATE pages SET content = ?, layout = ?, form = ?, skipped = NULL WHERE id = ?"
                    database.execute(update, [content, layout and self._keep(layout), sample.page.form, record.id])
                    ids[sample], names[sample] = record.id, record.sample.name
                elif not database.execute("SELECT 1 FROM pages WHERE identity = ?", [sample.identity()]).fetchone():
                    ids[sample], names[sample] = self._insert(database, sample, content)
            put_vectors(held, batch, ids)
            held.forget_clustering()
        self._delete_unused_files(earlier.values())
        return names

    def replace_vectors(
        self,
        model: Model,
        origin: str,
        model_number: int,
        records: Mapping[int, Record],
        ids: Mapping[Sample, int],
        batches: Iterable[Batch],
        skipped: Mapping[str, str],
    ) -> None:
        """`batches` hold the samples of `ids` as `model` encodes them, but for those that were `skipped`.

        `records` are all that the collection had when that began.
        """
        with self.database.transaction(writes=True) as database:
            held = Snapshot(database, self.folder)
            held.check_model(model_number)
            if [(record.id, record.content, record.is_users) for record in held.records().values()] != [
                (record.id, record.content, record.is_users) for record in records.values()
            ]:
                raise CollectionError(f"The pages of {self.folder} changed meanwhile. Nothing was encoded: run again.")
            for table in ("model", "codes", "vectors"):
                database.execute(f"DELETE FROM {table}")
            _put_model(database, model, origin)
            for batch in batches:
                put_vectors(held, batch, ids)
            reasons = ([skipped.get(sample.name), id_] for sample, id_ in ids.items())
            database.executemany("UPDATE pages SET skipped = ? WHERE id = ?", reasons)
            database.execute("DELETE FROM pages WHERE parent AND skipped IS NULL AND id NOT IN (SELECT id FROM codes)")
            held.forget_clustering()

    def take_labels(self, writers: Mapping[int, str], groups: Mapping[int, str]) -> None:
        """From the data, by id. The user's own labels stay."""
        with self.database.changing() as held:
            update = "UPDATE pages SET writer = ?2 WHERE id = ?1 AND NOT labelled_by_user"
            held.database.executemany(update, writers.items())
            held.database.executemany('UPDATE pages SET "group" = ?2 WHERE id = ?1 OR parent = ?1', groups.items())
            settle_names(held, writers)
            held.forget_clustering()

    def note_indexed(self, order: Sequence[str], refused: Mapping[str, str], accepted: Sequence[str]) -> None:
        """The pages of `order`, by their identities, come last in reading order. `accepted` names are in."""
        with self.database.changing() as held:
            (last,) = held.database.execute("SELECT ifnull(max(position), 0) FROM pages").fetchone()
            held.database.executemany("UPDATE pages SET position = ? WHERE identity = ?", enumerate(order, last + 1))
            held.database.executemany("REPLACE INTO refused VALUES (?, ?)", refused.items())
            held.database.executemany("DELETE FROM refused WHERE name = ?", ([name] for name in accepted))

    def remove(self, names: Sequence[str], *, may_lose: bool) -> None:
        """Without `may_lose`, no name that the user gave and no note on a hand goes with them."""
        with self.database.changing() as held:
            refused = held.refused().keys() & set(map(clean_text, names)) - {page.name for page in held.pages()}
            records = held.records([held.find(name) for name in names if clean_text(name) not in refused])
            if parts := [
                record.sample.name for record in records.values() if record.parent and record.parent not in records
            ]:
                raise CollectionError(f"{parts[0]} is a part of a page, and goes only with it. Nothing was changed.")
            with watching(held) as earlier:
                held.database.executemany("DELETE FROM pages WHERE id = ?", ([id_] for id_ in records))
            gone = [row if row["labelled_by_user"] else row | {"writer": None} for row in earlier.values() if row]
            if not may_lose and (lost := losses(held, gone)):
                raise UnconfirmedError(f"That would lose {' and '.join(lost)}.")
            held.database.executemany("DELETE FROM refused WHERE name = ?", ([name] for name in refused))
            held.forget_clustering()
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
            with self.database.changing() as held:
                for used in held.database.execute("SELECT image, layout FROM pages"):
                    files.difference_update(used)
                for file in files:
                    (self.folder / "images" / file).unlink(missing_ok=True)


def _put_model(database: sqlite3.Connection, model: Model, origin: str) -> None:
    model.write(file := io.BytesIO())
    database.execute(
        "INSERT INTO model (origin, fitted_on, file, revisions) VALUES (?, ?, ?, ?)",
        [origin, len(model.fingerprints), file.getbuffer(), json.dumps(revisions(model.settings))],
    )
