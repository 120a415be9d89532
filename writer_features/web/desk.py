"""What the web page works on: the collection as it now stands, and the uploads of this run."""

import threading
import uuid
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from writer_features.collection.search import Searcher
from writer_features.collection.store import Store
from writer_features.datasets.dataset import clean_text, split_frames
from writer_features.errors import DataError
from writer_features.pages.page import Page
from writer_features.pages.reading import SUFFIXES
from writer_features.stages.cache import Cache
from writer_features.stages.run import Run
from writer_features.stages.setup import Options

UPLOADS_KEPT = 20


class Desk:
    """Pages are reached by an id that this hands out, and never by a path."""

    def __init__(self, collection: Path, scratch: Path, options: Options) -> None:
        self.store, self.scratch, self.options = Store(collection), scratch, options
        # One request works at a time: PDFium is not thread-safe, and a search uses every core.
        self._lock = threading.Lock()
        self._uploads: OrderedDict[str, list[Page]] = OrderedDict()
        self._state = self._read_state()
        self.searcher = Searcher(self.store, options)
        # Nothing that is derived from an upload outlives the server.
        self.run = Run(Cache(scratch), jobs=1, fail_fast=True)

    @contextmanager
    def working(self, *, fresh: bool = False) -> Iterator[Searcher]:
        """`fresh` takes in what other runs have changed."""
        with self._lock:
            if fresh and (state := self._read_state()) != self._state:
                self._state, self.searcher = state, Searcher(self.store, self.options)
            yield self.searcher

    def page(self, id_: str) -> Page:
        upload, _, frame = id_.partition("-")
        known = {str(number): page for number, page in enumerate(self._uploads.get(upload, []))}
        if frame in known:
            return known[frame]
        rows = (self.searcher.records.ids.astype(str) == id_).nonzero()[0]
        if not len(rows):
            raise LookupError(id_)
        return self.searcher.records.pages[rows[0]]

    def upload(self, name: str, contents: bytes) -> dict[str, Page]:
        """The pages of an uploaded file, by id."""
        suffix, id_ = Path(name).suffix.lower(), uuid.uuid4().hex
        if suffix not in SUFFIXES:
            raise DataError(f"{name} is no image or PDF, by its name.")
        (file := self.scratch / f"{id_}{suffix}").write_bytes(contents)
        self._uploads[id_] = pages = split_frames(Page(clean_text(name), file))
        if len(self._uploads) > UPLOADS_KEPT:
            oldest, _ = self._uploads.popitem(last=False)
            next(self.scratch.glob(f"{oldest}.*")).unlink()
        return {f"{id_}-{number}": page for number, page in enumerate(pages)}

    def _read_state(self) -> int:
        with self.store.transaction() as database:
            return hash((*database.execute("SELECT id FROM model"), *database.execute("SELECT id, writer FROM pages")))
