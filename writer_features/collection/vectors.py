"""Read and write a collection's model and vectors, within the caller's transaction."""

import io
import json
import sqlite3
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from writer_features.collection.records import AMONG, Record, Snapshot
from writer_features.collection.regions import are_one_place, region_text
from writer_features.encoding.fisher import quantize
from writer_features.extraction.encode import Usable
from writer_features.model.model import Model
from writer_features.pages.sample import Sample
from writer_features.retrieval.correction import Traits
from writer_features.retrieval.fusion import Gallery
from writer_features.retrieval.hashing import BITS, project, sign_hashes
from writer_features.sources.protocol import Source


class Batch(NamedTuple):
    """Samples, and then their other hands."""

    usable: Usable
    gallery: Gallery
    mains: np.ndarray  # For each row, that of its main hand.

    @property
    def asked(self) -> list[Sample]:
        return self.usable.samples[: self.mains.max() + 1]


class StoredModel(NamedTuple):
    model: Model
    number: int  # It grows whenever all vectors are replaced.
    origin: str  # built-in, fitted or given
    vector_revisions: dict[str, int]


@dataclass(frozen=True)
class Rows:
    """Records with their vectors, by ascending id."""

    records: list[Record]
    traits: Traits
    fingerprints: np.ndarray
    vectors: np.ndarray

    def none(self) -> Rows:
        return Rows([], self.traits.take(slice(0)), self.fingerprints[:0], self.vectors[:0])

    def gallery(self) -> Gallery:
        return Gallery({"fused": self.vectors}, {"fused": 1}, self.traits)


def read_model(held: Snapshot, sources: Sequence[Source] = ()) -> StoredModel:
    number, origin, file, revisions = held.row("SELECT id, origin, file, revisions FROM model")
    model = Model.read(io.BytesIO(file), f"The model of {held.folder}", sources)
    return StoredModel(model, number, origin, json.loads(revisions))


def read_rows(held: Snapshot, ids: np.ndarray) -> Rows:
    """Of those of `ids` that are there, and have a vector."""
    records = [record for record in held.records(ids.tolist()).values() if not record.skipped]
    sizes = held.row("SELECT length(fingerprint) / 2, length(vector) FROM vectors") or (0, 0)
    fingerprints, vectors = (np.empty((len(records), size), np.float32) for size in sizes)
    traits = np.empty((len(Traits._fields), len(records)), np.float32)
    columns = "fingerprint, vector, place, reliability, commonness, letters"
    select = f"SELECT {columns} FROM codes JOIN vectors USING (id) WHERE {AMONG}"
    for row, stored in enumerate(held.database.execute(select, [json.dumps([record.id for record in records])])):
        (fingerprint, vector), traits[:, row] = stored[:2], stored[2:]
        fingerprints[row], vectors[row] = np.frombuffer(fingerprint, np.float16), np.frombuffer(vector, np.int8)
        vectors[row] *= 1 / max(float(np.linalg.norm(vectors[row])), 1)
    return Rows(records, Traits(*traits), fingerprints, vectors)


def read_hashes(held: Snapshot) -> tuple[np.ndarray, np.ndarray]:
    """Of all searchable pages by ascending id, and their places."""
    (count,) = held.row("SELECT count(*) FROM codes")
    hashes, places = np.empty((count, BITS // 8), np.uint8), np.empty(count, np.float32)
    rows = held.database.execute("SELECT code, place FROM codes ORDER BY id")
    for start in range(0, count, 4096):
        blobs, places[start : start + 4096] = zip(*rows.fetchmany(4096), strict=True)
        hashes[start : start + 4096] = np.frombuffer(b"".join(blobs), np.uint8).reshape(len(blobs), -1)
    return hashes, places


def put_vectors(held: Snapshot, batch: Batch, ids: Mapping[Sample, int]) -> None:
    """For the samples that `ids` names. A page's other hands are replaced too, but for those that a user worked on."""
    rows = {row: ids[sample] for row, sample in enumerate(batch.asked) if sample in ids}
    others = defaultdict(list)
    for row in range(len(batch.asked), len(batch.mains)):
        others[int(batch.mains[row])].append(row)
    records = held.records(list(rows.values()))
    for main, id_ in list(rows.items()):
        if records[id_].parent is None:
            rows |= _put_other_hands(held, records[id_], {row: batch.usable.samples[row] for row in others[main]})

    vectors, fingerprints = batch.gallery.fused(), batch.usable.fingerprints.astype(np.float16)
    hashes, stored = sign_hashes(project(vectors)), quantize(vectors)
    for row, id_ in rows.items():
        place, *traits = (float(column[row]) for column in batch.gallery.traits)
        code = [id_, place, hashes[row].data, *traits, batch.usable.geometry[row].astype(np.float32).data]
        held.database.execute("REPLACE INTO codes VALUES (?, ?, ?, ?, ?, ?, ?)", code)
        held.database.execute("REPLACE INTO vectors VALUES (?, ?, ?)", [id_, fingerprints[row].data, stored[row].data])


def insert_region(database: sqlite3.Connection, page: Record, sample: Sample) -> int:
    """As `PAGE#hand2`, or with the next number that is free."""
    number = 2
    while database.execute(
        "SELECT 1 FROM pages WHERE name = ?", [name := f"{page.sample.name}#hand{number}"]
    ).fetchone():
        number += 1
    inserted = database.execute(
        'INSERT INTO pages (name, identity, content, region, parent, "group", image, frame, form)'
        ' SELECT ?, ?, ?, ?, id, "group", image, frame, 0 FROM pages WHERE id = ?',
        [name, *_region_columns(page, sample), page.id],
    )
    assert inserted.lastrowid
    return inserted.lastrowid


def replace_region(database: sqlite3.Connection, id_: int, page: Record, sample: Sample) -> None:
    update = "UPDATE pages SET identity = ?, content = ?, region = ?, skipped = NULL WHERE id = ?"
    database.execute(update, [*_region_columns(page, sample), id_])


def _put_other_hands(held: Snapshot, page: Record, found: Mapping[int, Sample]) -> dict[int, int]:
    """The id for each row of `found`. A hand that is found again keeps its record."""
    earlier, ids = held.regions_of(page.id), {}
    for row, sample in found.items():
        same = next((record for record in earlier if are_one_place(record.sample.region, sample.region)), None)
        if same is None:
            ids[row] = insert_region(held.database, page, sample)
            continue
        earlier.remove(same)
        if not same.is_users:
            replace_region(held.database, same.id, page, sample)
            ids[row] = same.id
    held.database.executemany(
        "DELETE FROM pages WHERE id = ?", ([record.id] for record in earlier if not record.is_users)
    )
    return ids


def _region_columns(page: Record, sample: Sample) -> tuple[str, str, str]:
    """A migrated collection may hold one image twice, so the content names the page too."""
    return sample.identity(), f"{page.id}/{sample.identity()}", region_text(sample.region)
