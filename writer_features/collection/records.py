"""Read a collection, as one transaction sees it."""

import io
import json
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from writer_features.errors import CollectionError
from writer_features.pages.page import Page
from writer_features.retrieval.codes import BITS
from writer_features.stages.model import Model

AMONG = "id IN (SELECT value FROM json_each(?)) ORDER BY id"


@dataclass(frozen=True)
class Records:
    """A row for each page, by ascending id."""

    ids: np.ndarray
    pages: list[Page]
    contents: np.ndarray
    places: np.ndarray
    fingerprints: np.ndarray
    vectors: np.ndarray

    def none(self) -> "Records":
        return Records(**{name: rows[:0] for name, rows in vars(self).items()})


def quantize(vectors: np.ndarray) -> np.ndarray:
    """A byte an entry keeps a unit vector's cosines to four decimals. Its length is known, and need not be kept."""
    return np.rint(vectors * (127 / np.abs(vectors).max(axis=1, keepdims=True).clip(1e-20))).astype(np.int8)


@dataclass(frozen=True)
class Snapshot:
    database: sqlite3.Connection
    folder: Path

    def revision(self) -> int:
        """It grows with every change."""
        return self._row("SELECT number FROM revision")[0]

    def model(self) -> tuple[int, Model]:
        """With its number, which grows with each refit."""
        number, file = self._row("SELECT id, file FROM model")
        return number, Model.read(io.BytesIO(file), f"The model of {self.folder}")

    def check_model(self, number: int) -> None:
        if self._row("SELECT id FROM model") != (number,):
            raise CollectionError(f"{self.folder} was refitted meanwhile. Run again.")

    def model_origin(self) -> tuple[str, int]:
        """Where the model came from, and how many pages it was fitted on."""
        return self._row("SELECT origin, fitted_on FROM model")

    def counts(self) -> tuple[int, int]:
        """Of pages, and of writers."""
        return self._row("SELECT count(*), count(DISTINCT writer) FROM pages")

    def ids(self) -> np.ndarray:
        return np.fromiter((id_ for (id_,) in self.database.execute("SELECT id FROM pages ORDER BY id")), np.int64)

    def contents(self) -> set[str]:
        return {content for (content,) in self.database.execute("SELECT content FROM pages")}

    def containing(self, text: str) -> list[int]:
        """The ids of the pages with this text in their name or writer, in any letter case."""
        rows = self.database.execute("SELECT id, name || ' ' || ifnull(writer, '') FROM pages ORDER BY id")
        return [id_ for id_, own in rows if text.casefold() in own.casefold()]

    def id_of(self, name: str) -> int | None:
        return self._row("SELECT max(id) FROM pages WHERE name = ?", name)[0]

    def group_of(self, content: str) -> str | None:
        return self._row('SELECT max("group") FROM pages WHERE content = ?', content)[0]

    def pages(self, ids: Sequence[int] | None = None) -> dict[int, Page]:
        """By ascending id: all, or those of `ids` that are there."""
        select = 'SELECT id, name, image, frame, writer, "group", layout, form FROM pages'
        query = (f"{select} ORDER BY id",) if ids is None else (f"{select} WHERE {AMONG}", [json.dumps(ids)])
        images = self.folder / "images"
        return {
            id_: Page(name, images / image, frame, writer, group, layout=layout and images / layout, form=bool(form))
            for id_, name, image, frame, writer, group, layout, form in self.database.execute(*query)
        }

    def records(self, ids: np.ndarray) -> Records:
        """Of those of `ids` that are there."""
        pages = self.pages(ids.tolist())
        sizes = self._row("SELECT length(fingerprint) / 2, length(vector) FROM vectors") or (0, 0)
        fingerprints, vectors = (np.empty((len(pages), size), np.float32) for size in sizes)
        contents, places = np.empty(len(pages), "U32"), np.empty(len(pages), np.float32)
        select = "SELECT content, place, fingerprint, vector FROM pages JOIN codes USING (id) JOIN vectors USING (id)"
        for row, stored in enumerate(self.database.execute(f"{select} WHERE {AMONG}", [json.dumps(list(pages))])):
            contents[row], places[row], fingerprint, vector = stored
            fingerprints[row], vectors[row] = np.frombuffer(fingerprint, np.float16), np.frombuffer(vector, np.int8)
            vectors[row] *= 1 / max(float(np.linalg.norm(vectors[row])), 1)
        return Records(np.array(list(pages), np.int64), list(pages.values()), contents, places, fingerprints, vectors)

    def codes(self) -> tuple[np.ndarray, np.ndarray]:
        """Of all pages by ascending id, and their places."""
        (count,) = self._row("SELECT count(*) FROM pages")
        codes, places = np.empty((count, BITS // 8), np.uint8), np.empty(count, np.float32)
        rows = self.database.execute("SELECT code, place FROM codes ORDER BY id")
        for start in range(0, count, 4096):
            blobs, places[start : start + 4096] = zip(*rows.fetchmany(4096), strict=True)
            codes[start : start + 4096] = np.frombuffer(b"".join(blobs), np.uint8).reshape(len(blobs), -1)
        return codes, places

    def _row(self, query: str, *values: object) -> tuple:
        return self.database.execute(query, values).fetchone()
