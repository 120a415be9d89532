"""What the web page works on: the collection as it now stands, and the uploads of this run."""

import asyncio
import re
import threading
import uuid
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Query, Request
from fastapi.concurrency import run_in_threadpool

from writer_features.api.opening import open_collection
from writer_features.api.options import Options
from writer_features.collection.hands import group_hands
from writer_features.collection.overview import Overview, read_overview
from writer_features.collection.search import Searcher
from writer_features.collection.store import Store
from writer_features.comparison.forms import Writing
from writer_features.datasets.dataset import split_frames
from writer_features.errors import DataError
from writer_features.execution.cache import Cache
from writer_features.execution.run import Run
from writer_features.model.model import Model
from writer_features.pages.reading import SUFFIXES
from writer_features.pages.sample import Box, Page, Sample
from writer_features.text import clean_text

UPLOADS_KEPT, EXPORTS_KEPT, WRITINGS_KEPT = 50, 64, 4
CACHE_BYTES = 64 * 2**20


class GoneError(Exception):
    """Nothing has this id, or nothing has it any more."""


class AbandonedError(Exception):
    """The browser no longer waits for the answer."""


class ServerState:
    """Pages are reached by an id that this hands out, and never by a path."""

    def __init__(self, collection: Path, scratch: Path, token: str, options: Options) -> None:
        self.store, self.scratch, self.token, self.options = Store(collection), scratch, token, options
        self.opened = open_collection(self.store, options)
        self._searcher = Searcher(*self.opened)
        self._overview: Overview | None = None
        self._turn, self._reading = asyncio.Lock(), threading.Lock()
        self._uploads: OrderedDict[str, list[Sample]] = OrderedDict()
        self._exports: OrderedDict[str, Callable[[], str]] = OrderedDict()
        self._writings: OrderedDict[tuple[str, int], Writing] = OrderedDict()
        # Nothing that is derived from an upload outlives the server.
        self.run = Run(Cache(scratch), jobs=1, fail_fast=True)

    @property
    def model(self) -> Model:
        return self.opened.model

    async def in_turn[Result](self, request: Request, work: Callable[[], Result]) -> Result:
        """Heavy work is done one at a time, since it uses every core. What was given up meanwhile is not begun."""

        def on_current_model() -> Result:
            with self.store.reading() as held:
                is_current = held.model_number() == self.opened.model_number
            self.opened = self.opened if is_current else open_collection(self.store, self.options)
            try:
                return work()
            finally:
                self.run.cache.trim(CACHE_BYTES)

        async with self._turn:
            if request.method == "GET" and await request.is_disconnected():
                raise AbandonedError
            return await run_in_threadpool(on_current_model)

    def searcher(self) -> Searcher:
        """With what other runs have changed. Only `in_turn`."""
        with self.store.reading() as held:
            has_changed = held.change_count() != self._searcher.change_count
        self._searcher = Searcher(*self.opened) if has_changed else self._searcher
        return self._searcher

    def overview(self) -> Overview:
        with self._reading, self.store.reading() as held:
            if self._overview is None or self._overview.version != held.change_count():
                self._overview = read_overview(held)
            return self._overview

    async def clustered(self, request: Request) -> Overview:
        def cluster_if_due() -> None:
            while not self.overview().is_clustered:  # Again, if another run changed the collection meanwhile.
                self.cluster()

        if not (await run_in_threadpool(self.overview)).is_clustered:
            await self.in_turn(request, cluster_if_due)
        return await run_in_threadpool(self.overview)

    def cluster(self) -> None:
        self.store.database.copy_if_read_only()
        group_hands(self.store, self.model)

    def sample(self, id_: str, region: Box | None = None) -> Sample:
        """As it is described, or else this box of its page."""
        upload = id_.partition("-")[0]
        known = {f"{upload}-{number}": page for number, page in enumerate(self._uploads.get(upload, []))}
        if re.fullmatch("[0-9]{1,18}", id_):
            with self.store.reading() as held:
                known = {str(number): held.described(record) for number, record in held.records([int(id_)]).items()}
        if id_ not in known:
            raise GoneError("That page is no longer there. A file that was dropped here is kept only for a while.")
        return replace(known[id_], region=region) if region else known[id_]

    def writing(self, sample: Sample) -> Writing:
        """Only `in_turn`. A query's is kept while its hits are opened."""
        key = sample.content_key(), self.opened.model_number
        return _keep(self._writings, key, self._writings.get(key) or Writing.of(sample, self.model), WRITINGS_KEPT)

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

    def offer(self, table: Callable[[], str], key: str | None = None) -> str:
        """The key of a CSV file that will hold what a view shows now, whatever changes later."""
        with self._reading:
            _keep(self._exports, key := key or uuid.uuid4().hex, table, EXPORTS_KEPT)
        return key

    def export(self, key: str) -> str:
        if (table := self._exports.get(key)) is None:
            raise GoneError("This view is too old to export. Reload the page.")
        return table()


def _keep[Result](recent: OrderedDict, key: object, value: Result, most: int) -> Result:
    recent[key] = value
    recent.move_to_end(key)
    if len(recent) > most:
        recent.popitem(last=False)
    return value


def _server(request: Request) -> ServerState:
    return request.app.state.server


def _region(region: Annotated[str | None, Query(pattern=r"^[0-9]{1,6}(,[0-9]{1,6}){3}$")] = None) -> Box | None:
    return None if region is None else Box(*map(int, region.split(",")))


Server = Annotated[ServerState, Depends(_server)]
AskedRegion = Annotated[Box | None, Depends(_region)]
