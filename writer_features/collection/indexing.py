"""Make a collection, add to it, and give it a new model."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from writer_features.collection.store import DATABASE, Store
from writer_features.datasets.dataset import by_writer
from writer_features.errors import CollectionError, NoPagesError
from writer_features.pages.page import Page
from writer_features.recipes import load_settings
from writer_features.settings import Settings
from writer_features.stages.encode import content_keys, no_usable_page
from writer_features.stages.fit import fit_model
from writer_features.stages.hygiene import warn_of_little_writing
from writer_features.stages.model import BUILT_IN, Model
from writer_features.stages.run import Run

log = logging.getLogger(__name__)

BATCH = 64  # Pages for each job in one transaction.
MOST_TO_FIT = 2000
FEWEST_TO_FIT, FEWEST_WRITERS = 40, 8  # Pages, and their writers if those are known.
ONE_HAND = 0.6  # Of the similarity of a page's own halves, which different pages reach if one hand wrote them.
OUTGROWN, ENOUGH = 4, 400  # A model is outgrown by four times its pages, unless it was fitted on enough.


@dataclass(frozen=True)
class Summary:
    pages: int
    writers: int
    model: str  # built-in, fitted or given
    fitted_on: int
    outgrown: bool


@dataclass(frozen=True)
class Indexed:
    added: list[str]
    known: list[str]  # Whose image the collection held already, under this name or another.
    skipped: dict[str, str]  # The reason, by page name.
    collection: Summary


def summarize_store(store: Store) -> Summary:
    with store.reading() as held:
        (origin, fitted_on), (pages, writers) = held.model_origin(), held.counts()
    outgrown = origin != "given" and fitted_on < ENOUGH and pages >= OUTGROWN * max(fitted_on, FEWEST_TO_FIT)
    return Summary(pages, writers, origin, fitted_on, outgrown)


def check_room(folder: Path) -> None:
    if (
        folder.is_dir()
        and not (folder / DATABASE).exists()
        and any(not p.name.startswith(".") for p in folder.iterdir())
    ):
        raise CollectionError(f"{folder} holds other files and no collection. Choose a new or empty folder.")


def add_pages(store: Store, pages: Sequence[Page], model: Model, model_number: int, run: Run) -> Indexed:
    """Each batch is on disk before it is reported."""
    with store.reading() as snapshot:
        held = snapshot.contents()
    new, known, added = list[Page](), list[Page](), list[str]()
    for page, content in content_keys(pages, run).items():
        (known if content in held else new).append(page)
        held.add(content)
    for batch in _batches(new, run):
        try:
            encoded, gallery = model.encode(batch, run)
        except NoPagesError:
            continue
        warn_of_little_writing(encoded, run)
        added += store.add(encoded, gallery, model_number)
        log.info("Added %d of %d", len(added), len(new))
    if not added and not known and run.skipped:
        raise no_usable_page(run)
    return Indexed(added, [page.name for page in known], run.skipped, summarize_store(store))


def choose_model(pages: Sequence[Page], settings: Settings, run: Run) -> tuple[Model, str]:
    """A model fitted on the pages if they can train one, else the built-in."""
    built_in = Model.load(BUILT_IN)
    if len(pages) < FEWEST_TO_FIT or not _by_many_hands(pages, built_in, run):
        run.note("These pages are too few, or too much by one hand, to train a model: the built-in one is used.")
        if settings != Settings():
            run.note("The built-in model has its own settings, so those that you gave do not apply.", warning=True)
        return built_in, "built-in"
    # Whitening between these very pages would hide which share a hand, and whitening within their labelled
    # writers would make every search repeat the labels, right or wrong.
    unlabelled = [replace(page, writer=None) for page in pages[:: len(pages) // (MOST_TO_FIT + 1) + 1]]
    return fit_model(unlabelled, load_settings(settings, {"whitening.between": 0}), run), "fitted"


def refit(store: Store, model: Model | None, settings: Settings, run: Run) -> Summary:
    """With `model`, or with one that is fitted on the collection's pages."""
    with store.reading() as held:
        pages = held.pages()
    if not pages:
        raise CollectionError(f"{store.folder} has no pages.")
    model, origin = (model, "given") if model else choose_model(list(pages.values()), settings, run)
    # A page that the new model cannot encode must stop the refit, or it would be lost.
    strict, batches = replace(run, fail_fast=True), list(_batches(list(pages.values()), run))
    for batch in batches:  # Into the cache first, so that the collection is locked only briefly.
        model.encode(batch, strict)
    store.replace_model(model, origin, list(pages), (model.encode(batch, strict) for batch in batches))
    return summarize_store(store)


def _batches(pages: Sequence[Page], run: Run) -> Iterator[Sequence[Page]]:
    size = BATCH * run.width
    return (pages[start : start + size] for start in range(0, len(pages), size))


def _sameness(pages: Sequence[Page], model: Model, run: Run) -> float:
    """The similarity between halves of different pages, over that between the halves of one."""
    halves = [half for number, page in enumerate(pages) for half in replace(page, writer=str(number)).halves()]
    encoded, gallery = model.encode(halves, run.for_derived_pages())
    origins = np.array([page.writer for page in encoded.pages])
    cosines, same = gallery.cosines(slice(None)), origins[:, None] == origins
    own = cosines[np.triu(same, 1)]
    return float(np.median(cosines[~same]) / max(np.median(own), 1e-3)) if len(own) and not same.all() else 1


def _by_many_hands(pages: Sequence[Page], built_in: Model, run: Run) -> bool:
    written = by_writer(pages)
    if 2 * sum(map(len, written.values())) > len(pages):
        return len(written) >= FEWEST_WRITERS and 2 * max(map(len, written.values())) < len(pages)
    try:
        return _sameness(pages[:: max(1, len(pages) // 16)], built_in, run) < ONE_HAND
    except NoPagesError:
        return False
