"""A collection, as one transaction sees it."""

import io
import json
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from writer_features.collection.regions import read_region
from writer_features.errors import CollectionError
from writer_features.migrations.model_1 import predates_handwriting_step
from writer_features.pages.sample import Box, Geometry, Page, Sample
from writer_features.text import clean_text, printable

AMONG = "id IN (SELECT value FROM json_each(?)) ORDER BY id"


class Record(NamedTuple):
    id: int
    sample: Sample
    identity: str
    content: str
    labelled_by_user: bool
    skipped: str | None  # Why it has no vector.
    parent: int | None  # The page, if this is not its main hand.
    is_edited: bool

    @property
    def is_users(self) -> bool:
        """Such a region stays as it is, whatever hands are found on its page later."""
        return self.is_edited or isinstance(self.sample.region, Box)


@dataclass(frozen=True)
class Snapshot:
    database: sqlite3.Connection
    folder: Path

    def change_count(self) -> int:
        return self.row("SELECT number FROM revision")[0]

    def predates_handwriting_step(self) -> bool:
        return predates_handwriting_step(io.BytesIO(self.row("SELECT file FROM model")[0]))

    def model_number(self) -> int:
        return self.row("SELECT id FROM model")[0]

    def check_model(self, number: int) -> None:
        if self.model_number() != number:
            raise CollectionError(f"{self.folder} was encoded anew meanwhile. Run again.")

    def model_origin(self) -> tuple[str, int]:
        """Where the model came from, and how many pages it was fitted on."""
        return self.row("SELECT origin, fitted_on FROM model")

    def counts(self) -> tuple[int, int, int]:
        """Of pages, of writers, and of the pages' other hands."""
        return self.row("SELECT count(*) - count(parent), count(DISTINCT writer), count(parent) FROM pages")

    def candidate_count(self) -> int:
        """Named writers, and pages without one."""
        return self.row("SELECT count(DISTINCT writer) + count(*) - count(writer) FROM pages WHERE skipped IS NULL")[0]

    def searchable_ids(self) -> np.ndarray:
        rows = self.database.execute("SELECT id FROM pages WHERE skipped IS NULL ORDER BY id")
        return np.fromiter((id_ for (id_,) in rows), np.int64)

    def skipped(self) -> dict[str, str]:
        """Why a page has no vector, by its name."""
        return dict(self.database.execute("SELECT name, skipped FROM pages WHERE skipped IS NOT NULL ORDER BY id"))

    def duplicates(self) -> list[list[str]]:
        """The names of the pages that show one image. A migrated collection may have some."""
        query = "SELECT json_group_array(name) FROM pages WHERE parent IS NULL GROUP BY identity HAVING count(*) > 1"
        return sorted(sorted(json.loads(names)) for (names,) in self.database.execute(query))

    def refused(self) -> dict[str, str]:
        """Why `index` could not add a page, by its name."""
        return dict(self.database.execute("SELECT name, reason FROM refused ORDER BY rowid"))

    def find(self, name: str) -> int:
        """A sample's id, by its name or by how the terminal shows that."""
        self.database.create_function("printable", 1, printable)
        for column in ("name", "printable(name)"):
            if found := self.row(f"SELECT id FROM pages WHERE {column} = ?", clean_text(name)):
                return found[0]
        raise CollectionError(f"{self.folder} has no page '{clean_text(name)}'. Nothing was changed.")

    def regions_of(self, page: int) -> list[Record]:
        ids = [id_ for (id_,) in self.database.execute("SELECT id FROM pages WHERE parent = ?", [page])]
        return list(self.records(ids).values()) if ids else []

    def boxes_of(self, page: int) -> list[Box]:
        """That a user has moved out of it."""
        return [record.sample.region for record in self.regions_of(page) if isinstance(record.sample.region, Box)]

    def described(self, record: Record, sample: Sample | None = None) -> Sample:
        """What a record's vector is made of: its sample, or this one in its place, less the boxes moved out."""
        return (sample or record.sample).without(self.boxes_of(record.id))

    def geometry(self, id_: int) -> Geometry | None:
        (stored,) = self.row("SELECT geometry FROM codes WHERE id = ?", id_) or [None]
        return Geometry(*np.frombuffer(stored, np.float32).tolist()) if stored else None

    def hand_notes(self) -> dict[int, str]:
        return dict(self.database.execute("SELECT id, note FROM hands WHERE note IS NOT NULL"))

    def next_hand(self) -> int:
        return self.row("SELECT ifnull(max(id), 0) + 1 FROM hands")[0]

    def new_hand(self) -> int:
        self.database.execute("INSERT INTO hands (id) VALUES (?)", [hand := self.next_hand()])
        return hand

    def forget_clustering(self) -> None:
        """The samples keep their hands until the next one, which takes its identifiers from them."""
        self.database.execute("UPDATE revision SET clustering = NULL")

    def is_clustered(self) -> bool:
        return self.row("SELECT clustering NOT NULL FROM revision")[0]

    def hand_of(self, id_: int) -> int | None:
        return self.row("SELECT hand FROM pages WHERE id = ?", id_)[0]

    def members(self, hand: int) -> list[int]:
        """With those that are pinned to it, and skipped for now."""
        return [id_ for (id_,) in self.database.execute("SELECT id FROM pages WHERE ? IN (hand, pinned)", [hand])]

    def name_of(self, hand: int) -> str | None:
        return self.row("SELECT max(writer) FROM pages WHERE ? IN (hand, pinned)", hand)[0]

    def record(self, id_: int) -> Record:
        return self.records([id_])[id_]

    def groups_of(self, identity: str) -> set[str]:
        query = 'SELECT "group" FROM pages WHERE identity = ? AND "group" IS NOT NULL'
        return {group for (group,) in self.database.execute(query, [identity])}

    def records(self, ids: Sequence[int] | None = None) -> dict[int, Record]:
        """By ascending id: all, or those of `ids` that are there."""
        select = (
            'SELECT id, name, writer, "group", image, frame, layout, form, region, identity, content, labelled_by_user,'
            " skipped, parent, labelled_by_user OR pinned IS NOT NULL OR note IS NOT NULL FROM pages"
        )
        query = (f"{select} ORDER BY id",) if ids is None else (f"{select} WHERE {AMONG}", [json.dumps(ids)])
        images, records = self.folder / "images", {}
        for id_, name, writer, group, image, frame, layout, form, region, *rest in self.database.execute(*query):
            page = Page(images / image, frame, layout and images / layout, bool(form))
            records[id_] = Record(id_, Sample(name, page, writer, group, region=read_region(region)), *rest)
        return records

    def pages(self) -> list[Sample]:
        """Without their other hands."""
        return [record.sample for record in self.records().values() if record.parent is None]

    def samples(self, ids: Sequence[int] | None = None) -> dict[int, Sample]:
        return {id_: record.sample for id_, record in self.records(ids).items()}

    def row(self, query: str, *values: object) -> tuple:
        return self.database.execute(query, values).fetchone()
