"""The verbs for searching and comparing. Each takes the keyword `Options`, like those of `api`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Unpack

from writer_features.collection import indexing
from writer_features.collection.hands import group_hands
from writer_features.collection.indexing import Indexed, Summary
from writer_features.collection.search import Answer, Region, Searcher
from writer_features.collection.store import DATABASE, Store
from writer_features.datasets import load_dataset, load_images
from writer_features.datasets.dataset import Dataset, summarize
from writer_features.datasets.folder import Labels
from writer_features.errors import CollectionError, SettingsError
from writer_features.stages.cache import file_digest
from writer_features.stages.compare import Comparison, compare_pages, single_page
from writer_features.stages.model import BUILT_IN, Model
from writer_features.stages.setup import Options, check_output, start, start_with_model

Images = str | Path | Sequence[str | Path]


@dataclass(frozen=True)
class Found:
    answers: list[Answer]
    skipped: dict[str, str]  # The reason, by query.


def index(
    data: str | Path | Dataset,
    collection: str | Path,
    *,
    model: Model | str | Path | None = None,
    labels: Labels = "auto",
    **options: Unpack[Options],
) -> Indexed:
    """Make a collection of the pages, or add those that it lacks. It keeps copies of their files.

    A new collection takes `model`, else fits one, else, if the pages cannot train one, the built-in.
    """
    folder = check_output(collection, folder=True)
    indexing.check_room(folder)
    dataset = data if isinstance(data, Dataset) else load_dataset(data, protocol="all", labels=labels, guess=False)
    pages = dataset.every_page
    if not (folder / DATABASE).exists():
        if model is None:
            settings, run = start(options)
            chosen, origin = indexing.choose_model(pages, settings, run)
            Store.create(folder, chosen, origin)
        else:
            Store.create(folder, start_with_model(model, options)[0], "given")
        options, model = {**options, "pipeline": None, "overrides": None}, None
    store = Store(folder)
    with store.reading() as held:
        number, own = held.model()
    if model is not None and start_with_model(model, options)[0].digest() != own.digest():
        raise CollectionError(
            f"{collection} has another model. Leave --model out, or run `collection refit --model` first."
        )
    own, run = start_with_model(own, options)
    for note in [*dataset.notes, f"Indexing {summarize(pages)}."]:
        run.note(note)
    return indexing.add_pages(store, pages, own, number, run)


def search(
    images: Images, collection: str | Path, *, top: int = 10, region: Region | None = None, **options: Unpack[Options]
) -> Found:
    """The nearest pages and writers for each page of the images, or for its `region`: x, y, width, height."""
    if top < 1:
        raise SettingsError(f"top must be 1 or more, not {top}.")
    searcher = Searcher(Store(collection), options)
    return Found(searcher.search(load_images(images), top=top, region=region), searcher.run.skipped)


def compare(
    questioned: str | Path,
    known: Images,
    *,
    model: Model | str | Path | None = None,
    out: str | Path | None = None,
    **options: Unpack[Options],
) -> Comparison:
    """How alike a page is to known samples of one writer, with a printable report as the file `out`."""
    pages = [single_page(load_images(questioned), questioned), *load_images(known)]
    file = None if out is None else check_output(out, model, *(page.image for page in pages))
    fitted, run = start_with_model(model or BUILT_IN, options)
    comparison = compare_pages(pages[0], pages[1:], fitted, run)
    if file:
        from writer_features.report.evidence import write_comparison

        used = f"{Path(model).name}, SHA-256 {file_digest(Path(model))}" if isinstance(model, str | Path) else None
        used = used or (f"fitted on {fitted.population}" if model else "built-in")
        write_comparison(file, comparison, pages, f"writer-features {version('writer-features')}. Model: {used}.")
    return comparison


def cluster(collection: str | Path, *, out: str | Path | None = None, **options: Unpack[Options]) -> list[list[str]]:
    """The names of the pages of each hand, with `clusters.csv` and a contact sheet in the folder `out`."""
    folder = None if out is None else check_output(out, folder=True)
    hands = [list(hand.values()) for hand in group_hands(Store(collection), options)]
    if folder:
        from writer_features.report.evidence import write_hands

        write_hands(folder, Path(collection).absolute().name, hands)
    return [[page.name for page in hand] for hand in hands]


class Collection:
    """Upkeep of the collection in a folder."""

    def __init__(self, folder: str | Path) -> None:
        self.store = Store(folder)

    def info(self) -> Summary:
        return indexing.summarize_store(self.store)

    def pages(self) -> dict[str, str | None]:
        """The writer of each page, by its name."""
        with self.store.reading() as held:
            return {page.name: page.writer for page in held.pages().values()}

    def remove(self, names: Sequence[str]) -> None:
        self.store.remove(names)

    def relabel(self, writers: Mapping[str, str | None]) -> None:
        self.store.relabel(writers)

    def refit(self, model: Model | str | Path | None = None, **options: Unpack[Options]) -> Summary:
        """Encode every page anew, with `model` or with one fitted on the collection's pages."""
        if model is not None:
            given, run = start_with_model(model, options)
            return indexing.refit(self.store, given, given.settings, run)
        with self.store.reading() as held:
            (origin, _), (_, own) = held.model_origin(), held.model()
        pipeline = options.get("pipeline") or (None if origin == "built-in" else own.settings)
        return indexing.refit(self.store, None, *start({**options, "pipeline": pipeline}))
