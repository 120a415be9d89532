"""The verbs `index`, `search` and `cluster`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

from writer_features.api.opening import open_collection, open_or_create
from writer_features.api.options import (
    Data,
    GivenModel,
    Images,
    Options,
    Rectangle,
    cache_folder,
    check_strictness,
    open_data,
    start_with_model,
)
from writer_features.collection import indexing
from writer_features.collection.hands import group_hands
from writer_features.collection.indexing import Indexed
from writer_features.collection.overview import Hands
from writer_features.collection.search import Answer, Searcher
from writer_features.collection.store import Store
from writer_features.datasets import load_dataset, load_images
from writer_features.datasets.dataset import Dataset, summarize
from writer_features.datasets.folder import Labels
from writer_features.errors import SettingsError
from writer_features.outputs import OutputFolder, check_folder
from writer_features.pages.sample import Box
lazy from writer_features.report.hands import write_hands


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
    folder = check_folder(collection)
    indexing.check_room(folder)
    if not isinstance(dataset := data, Dataset):
        dataset = load_dataset(dataset, protocol="all", labels=labels, guess=False, cache=cache_folder(options))
    samples, given = dataset.in_reading_order, None if model is None else start_with_model(model, options)[0]
    store, kept, number, run = open_or_create(folder, samples, given, options)
    open_data(dataset, run)
    run.note(f"Indexing {summarize(samples)}.")
    return indexing.add_samples(store, samples, kept, number, run)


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
    folder = None if out is None else OutputFolder(out, "cluster").claim(["clusters.csv", "clusters.html"])
    store, model, _, run = open_collection(Store(collection), options)
    hands = group_hands(store, model, strictness=strictness, use_labels=use_labels)
    if folder:
        write_hands(folder, store, hands, run)
    return hands
