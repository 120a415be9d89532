"""From the options of a verb to a collection that is open, with a model and vectors that fit them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from writer_features.api.options import (
    GivenModel,
    Options,
    start,
    start_with_model,
)
from writer_features.collection import fitting
from writer_features.collection.store import Store
from writer_features.collection.vectors import read_model
from writer_features.errors import CollectionError, SettingsError
from writer_features.execution.run import Run
from writer_features.locations import COLLECTION_FILE
from writer_features.migrations.model_1 import REFIT_ADVICE, with_new_steps
from writer_features.model.model import Model
from writer_features.pages.sample import Sample
from writer_features.settings import Settings
from writer_features.sources.given import given_sources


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


def open_or_create(folder: Path, samples: Sequence[Sample], given: Model | None, options: Options) -> Opened:
    """A new collection gets the given model, or one for these samples. An existing one must have the given model."""
    if not (folder / COLLECTION_FILE).exists():
        settings, run = (given.settings, None) if given else start(options)
        _refuse_given_vectors(settings)
        Store.create(folder, *((given, "given") if given else fitting.choose_model(samples, settings, run)))  # type: ignore[arg-type]
        options, given = {**options, "pipeline": None, "overrides": None}, None
    store = Store(folder)
    store.database.check_writable()
    if given:
        with store.reading() as held:
            if given.digest() != read_model(held, options.get("sources") or ()).model.digest():
                raise CollectionError(
                    f"{folder} has another model. Leave --model out, or run `collection refit --model` first."
                )
    return open_collection(store, options)


def refit(store: Store, model: GivenModel | None, options: Options) -> None:
    store.database.check_writable()
    with store.reading() as held:
        samples, (origin, _), number = held.pages(), held.model_origin(), held.model_number()
        # The old model is read only for its settings, so a collection outlives a source that is gone.
        inherits = model is None and origin != "built-in" and not options.get("pipeline")
        if inherits:
            settings = read_model(held, options.get("sources") or ()).model.settings
            options["pipeline"] = with_new_steps(settings) if held.predates_handwriting_step() else settings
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
