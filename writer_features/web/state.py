"""What the web page works on: the collection as it now stands, and the uploads of this run."""

import re
import threading
import uuid
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from writer_features.api.collections import open_collection
from writer_features.api.options import Options
from writer_features.collection.hands import Hands, group_hands
from writer_features.collection.search import Searcher
from writer_features.collection.store import Store
from writer_features.datasets.dataset import split_frames
from writer_features.errors import DataError
from writer_features.execution.cache import Cache
from writer_features.execution.run import Run
from writer_features.pages.reading import SUFFIXES
from writer_features.pages.sample import Box, Page, Sample
from writer_features.text import clean_text

UPLOADS_KEPT = 20
CACHE_BYTES = 64 * 2**20


class UnknownPageError(Exception):
    """No page has this id, or none has it any more."""


class ServerState:
    """Pages are reached by an id that this hands out, and never by a path."""

    def __init__(self, collection: Path, scratch: Path, options: Options) -> None:
        self.store, self.scratch, self.options = Store(collection), scratch, options
        # One request works at a time, since a search uses every core.
        self._lock = threading.Lock()
        self._uploads: OrderedDict[str, list[Sample]] = OrderedDict()
        self.searcher = Searcher(*open_collection(self.store, options))
        self._hands: Hands | None = None
        # Nothing that is derived from an upload outlives the server.
        self.run = Run(Cache(scratch), jobs=1, fail_fast=True)

    @contextmanager
    def working(self, *, fresh: bool = False) -> Iterator[Searcher]:
        """`fresh` takes in what other runs have changed."""
        with self._lock:
            if fresh and self._has_changed():
                self.searcher, self._hands = Searcher(*open_collection(self.store, self.options)), None
            try:
                yield self.searcher
            finally:
                self.run.cache.trim(CACHE_BYTES)

    def sample(self, id_: str, region: Box | None = None) -> Sample:
        upload = id_.partition("-")[0]
        known = {f"{upload}-{number}": own for number, own in enumerate(self._uploads.get(upload, []))}
        if re.fullmatch("[0-9]{1,18}", id_):
            with self.store.reading() as held:
                known = {str(number): own for number, own in held.samples([int(id_)]).items()}
        if id_ not in known:
            raise UnknownPageError(id_)
        return replace(known[id_], region=region)

    def hands(self) -> Hands:
        self._hands = self._hands or group_hands(self.store, self.searcher.model)
        return self._hands

    def upload(self, name: str, contents: bytes) -> dict[str, Sample]:
        """The pages of an uploaded file, by id."""
        suffix, id_ = Path(name).suffix.lower(), uuid.uuid4().hex
        if suffix not in SUFFIXES:
            raise DataError(f"{name} is no image or PDF, by its name.")
        (file := self.scratch / f"{id_}{suffix}").write_bytes(contents)
        self._uploads[id_] = pages = split_frames(Sample(clean_text(name), Page(file)))
        if len(self._uploads) > UPLOADS_KEPT:
            oldest, _ = self._uploads.popitem(last=False)
            next(self.scratch.glob(f"{oldest}.*")).unlink()
        return {f"{id_}-{number}": page for number, page in enumerate(pages)}

    def _has_changed(self) -> bool:
        with self.store.reading() as held:
            return held.change_count() != self.searcher.change_count
