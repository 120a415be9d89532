"""The verbs for searching and comparing. Each also takes the keywords of `writer_features.api.options.Options`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Unpack

from writer_features.api import outputs
from writer_features.api.options import (
    Data,
    GivenModel,
    Options,
    cache_folder,
    check_strictness,
    describe_model,
    open_data,
    start,
    start_with_model,
)
from writer_features.collection import fitting, indexing
from writer_features.collection.hands import group_hands
from writer_features.collection.indexing import Indexed
from writer_features.collection.overview import Hands
from writer_features.collection.search import Answer, Searcher
from writer_features.collection.store import Store
from writer_features.collection.vectors import read_model
from writer_features.comparison.compare import Comparison, compare_samples, single_page
from writer_features.datasets import load_dataset, load_images
from writer_features.datasets.dataset import Dataset, summarize
from writer_features.datasets.folder import Labels
from writer_features.errors import CollectionError, SettingsError
from writer_features.execution.run import Run
from writer_features.locations import COLLECTION_FILE
from writer_features.migrations.model_1 import REFIT_ADVICE
from writer_features.model.model import Model
from writer_features.model.storage import BUILT_IN
from writer_features.pages.sample import Box
from writer_features.settings import Settings
from writer_features.sources.given import given_sources
lazy from writer_features.report.comparison import write_comparison
lazy from writer_features.report.hands import write_hands

type Images = str | Path | Sequence[str | Path]
type Rectangle = tuple[int, int, int, int]  # x, y, width and height, in the image's pixels


@dataclass(frozen=True)
class Found:
    """The outcome of `search`.

    Attributes
    ----------
    answers : list of Answer
        One for each query.
    skipped : dict of str
        The reason, by query.
    """

    answers: list[Answer]
    skipped: dict[str, str]


class Opened(NamedTuple):
    store: Store
    model: Model
    model_number: int
    run: Run


def open_collection(store: Store, options: Options) -> Opened:
    """With vectors that are up to date, and under options that leave them comparable."""
    with store.reading() as held:
        stored, is_old = read_model(held, options.get("sources") or ()), held.predates_handwriting_step()
    model, run = start_with_model(stored.model, options)
    if (model.weights, model.settings.fusion.bridge) != (stored.model.weights, stored.model.settings.fusion.bridge):
        raise SettingsError(
            f"The vectors of {store.folder} were made with other settings of 'fusion', and would not be comparable. "
            "To change those for all its pages, give them to `collection refit`."
        )
    # Weights files may have moved, so the pages are encoded under these settings. Those of ranking are not kept.
    kept = replace(model, settings=model.settings.model_copy(update={"collection": stored.model.settings.collection}))
    if fitting.bring_up_to_date(store, stored._replace(model=kept), run):
        return open_collection(store, options)._replace(run=run)
    if is_old:
        run.note(REFIT_ADVICE)
    return Opened(store, model, stored.number, run)


def index(
    data: Data,
    collection: str | Path,
    *,
    model: GivenModel | None = None,
    labels: Labels = "auto",
    **options: Unpack[Options],
) -> Indexed:
    """Make a collection of the pages, or add those that it lacks. It keeps copies of their files.

    Pages that it holds take the data's writer, group and XML, but a writer from `Collection.relabel` stays.

    Parameters
    ----------
    data : str, Path or Dataset
    collection : str or Path
        The collection's folder.
    model : Model, str or Path, optional
        For a new collection. Without it, one is fitted on the pages, or else the built-in one is used.
    labels : {"auto", "folders", "names", "none"}
        The labels of a plain folder count only with "folders" or "names".

    Returns
    -------
    Indexed
    """
    folder = outputs.check_folder(collection)
    indexing.check_room(folder)
    if not isinstance(dataset := data, Dataset):
        dataset = load_dataset(dataset, protocol="all", labels=labels, guess=False, cache=cache_folder(options))
    samples, given = dataset.in_reading_order, None if model is None else start_with_model(model, options)[0]
    if not (folder / COLLECTION_FILE).exists():
        settings, run = (given.settings, None) if given else start(options)
        _refuse_given_vectors(settings)
        Store.create(folder, *((given, "given") if given else fitting.choose_model(samples, settings, run)))  # type: ignore[arg-type]
        options, given = {**options, "pipeline": None, "overrides": None}, None
    store = Store(folder)
    store.database.check_writable()
    with store.reading() as held:
        stored = read_model(held, options.get("sources") or ()).model
    if given and given.digest() != stored.digest():
        raise CollectionError(
            f"{collection} has another model. Leave --model out, or run `collection refit --model` first."
        )
    _, stored, number, run = open_collection(store, options)
    open_data(dataset, run)
    run.note(f"Indexing {summarize(samples)}.")
    return indexing.add_samples(store, samples, stored, number, run)


def search(
    images: Images,
    collection: str | Path,
    *,
    top: int = 10,
    region: Rectangle | None = None,
    **options: Unpack[Options],
) -> Found:
    """Find the nearest pages and writers. The query itself, its copies and its group are left out.

    Parameters
    ----------
    images : str, Path, or a sequence of them
        Images, PDFs or folders. Each page is a query, and `FILE#N` is one page of a file.
    collection : str or Path
    top : int
        Hits for each query.
    region : (x, y, width, height), optional
        Only this part of each page, in pixels.

    Returns
    -------
    Found
    """
    if top < 1:
        raise SettingsError(f"top must be 1 or more, not {top}.")
    store, asked = Store(collection), load_images(images)
    searcher = Searcher(*open_collection(store, options))
    queries = [replace(page, region=region and Box(*region)) for page in open_data(asked, searcher.run).pages]
    return Found(searcher.search(queries, top=top), searcher.run.skipped)


def compare(
    questioned: str | Path,
    known: Images,
    *,
    model: GivenModel | None = None,
    region: Rectangle | None = None,
    out: str | Path | None = None,
    **options: Unpack[Options],
) -> Comparison:
    """Weigh the evidence that a page and known samples share a writer.

    Parameters
    ----------
    questioned : str or Path
        One page. `FILE#N` is a page of a file.
    known : str, Path, or a sequence of them
        Images or folders, all by one writer.
    model : Model, str or Path, optional
        A likelihood ratio needs one that was fitted with labelled writers.
    region : (x, y, width, height), optional
        Only this part of the questioned page, in pixels.
    out : str or Path, optional
        An HTML file for a printable report.

    Returns
    -------
    Comparison
    """
    fitted, run = start_with_model(model or BUILT_IN, options)
    first, others = (open_data(load_images(images), run).pages for images in (questioned, known))
    samples = [replace(single_page(first, questioned), region=region and Box(*region)), *others]
    if out is not None:
        outputs.claim(
            {Path(out): outputs.is_comparison}, [model, *(file for sample in samples for file in sample.page.files)]
        )
    comparison = compare_samples(samples[0], samples[1:], fitted, run)
    if out is not None:
        used = describe_model(fitted, model or BUILT_IN)
        write_comparison(Path(out), comparison, samples, fitted, used)
    return comparison


def cluster(
    collection: str | Path,
    *,
    out: str | Path | None = None,
    strictness: float = 0,
    use_labels: bool = True,
    **options: Unpack[Options],
) -> Hands:
    """Group a collection's pages into hands, without being told how many.

    Parameters
    ----------
    collection : str or Path
    out : str or Path, optional
        A folder for `clusters.csv` and a contact sheet.
    strictness : float
        log₁₀ of the likelihood ratio that joining two hands takes. At 1 there are more hands, and at −1 fewer.
    use_labels : bool
        Keep each named writer's pages together and different writers apart, and follow your edits. The outcome
        is then stored, and edits refer to it.

    Returns
    -------
    Hands
        A list with the names of the pages of each hand, and how sure that is.
    """
    check_strictness(strictness)
    if out is not None:
        outputs.claim(outputs.cluster_files(Path(out)))
    store, model, _, run = open_collection(Store(collection), options)
    hands = group_hands(store, model, strictness=strictness, use_labels=use_labels)
    if out is not None:
        write_hands(Path(out), store, hands, run)
    return hands


def refit(store: Store, model: GivenModel | None, options: Options) -> None:
    store.database.check_writable()
    with store.reading() as held:
        samples, (origin, _), number = held.pages(), held.model_origin(), held.model_number()
        # The old model is read only for its settings, so a collection outlives a source that is gone.
        inherits = model is None and origin != "built-in" and not options.get("pipeline")
        if inherits:
            settings = read_model(held, options.get("sources") or ()).model.settings
            options["pipeline"] = fitting.with_new_steps(settings) if held.predates_handwriting_step() else settings
    if not samples:
        raise CollectionError(f"{store.folder} has no pages.")
    if model is None:
        settings, run = start(options)
        _refuse_given_vectors(settings)
        chosen, origin = fitting.choose_model(samples, settings, run)
    else:
        (chosen, run), origin = start_with_model(model, options), "given"
        _refuse_given_vectors(chosen.settings)
    fitting.encode_anew(store, chosen, origin, number, run)


def _refuse_given_vectors(settings: Settings) -> None:
    if given := list(given_sources(settings)):
        raise SettingsError(
            f"A collection must encode its own pages and queries, but '{given[0]}' is a file of vectors."
        )
