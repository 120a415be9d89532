"""What the web page works on: the collection as it now stands, and the uploads of this run."""

import re
import threading
import uuid
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from writer_features.collection.hands import group_hands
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
        # One request works at a time, since a search uses every core.
        self._lock = threading.Lock()
        self._uploads: OrderedDict[str, list[Page]] = OrderedDict()
        self.searcher = Searcher(self.store, options)
        self._hands: list[dict[int, Page]] | None = None
        # Nothing that is derived from an upload outlives the server.
        self.run = Run(Cache(scratch), jobs=1, fail_fast=True)

    @contextmanager
    def working(self, *, fresh: bool = False) -> Iterator[Searcher]:
        """`fresh` takes in what other runs have changed."""
        with self._lock:
            if fresh and self._has_changed():
                self.searcher, self._hands = Searcher(self.store, self.options), None
            yield self.searcher

    def page(self, id_: str) -> Page:
        upload, _, frame = id_.partition("-")
        known = {str(number): page for number, page in enumerate(self._uploads.get(upload, []))}
        if frame in known:
            return known[frame]
        if not re.fullmatch("[0-9]{1,18}", id_):
            raise LookupError(id_)
        with self.store.reading() as held:
            return held.pages([int(id_)])[int(id_)]

    def hands(self) -> list[dict[int, Page]]:
        self._hands = self._hands or group_hands(self.store, self.options)
        return self._hands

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

    def _has_changed(self) -> bool:
        with self.store.reading() as held:
            return held.revision() != self.searcher.revision
