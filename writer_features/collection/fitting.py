"""Choose a collection's model, and encode all its pages anew."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from writer_features.collection.records import StoredModel
from writer_features.collection.store import Batch, Store
from writer_features.datasets.dataset import by_writer
from writer_features.errors import NoPagesError
from writer_features.execution.run import Run
from writer_features.model.adjustment import adjust, changed_section
from writer_features.model.encode import revisions
from writer_features.model.fit import fit_model
from writer_features.model.model import BUILT_IN, Model
from writer_features.pages.sample import Sample
from writer_features.recipes import load_settings
from writer_features.settings import Settings
from writer_features.text import counted

BATCH = 64  # Pages for each job in one transaction.
MOST_TO_FIT = 2000
FEWEST_TO_FIT, FEWEST_HANDS = 40, 8  # Pages, and their writers if those are known.
MOSTLY_ONE_HAND = 0.6  # Of the similarity of a page's own halves, which different pages reach if one hand wrote them.


def choose_model(samples: Sequence[Sample], settings: Settings, run: Run) -> tuple[Model, str]:
    """A model fitted on the samples if they can train one, else the built-in. With its origin."""
    built_in = Model.load(BUILT_IN)
    if len(samples) < FEWEST_TO_FIT or not _by_many_hands(samples, built_in, run):
        run.note("These pages are too few, or too much by one hand, to train a model: the built-in one is used.")
        if changed_section(built_in.settings, settings) or settings.fusion.weights == "tuned":
            run.note("The built-in model has its own settings, so those that you gave do not apply.", warning=True)
            return built_in, "built-in"
        return adjust(built_in, settings), "built-in"
    # Whitening between these very pages would hide which share a hand, and whitening within their labelled
    # writers would make every search repeat the labels, right or wrong.
    unlabelled = [replace(sample, writer=None) for sample in samples[:: len(samples) // (MOST_TO_FIT + 1) + 1]]
    return fit_model(unlabelled, load_settings(settings, {"whitening.between": 0}), run), "fitted"


def bring_up_to_date(store: Store, stored: StoredModel, run: Run) -> bool:
    """Encode every page anew if other code made the stored vectors, and say whether that was so."""
    if stored.vector_revisions == revisions(stored.model.settings):
        return False
    store.database.copy_if_read_only()
    for_now = " It is read-only, so every run does that anew." * (store.database.file != store.database.original)
    run.note(f"The vectors of {store.folder} were made by another version, so its pages are encoded again.{for_now}")
    encode_anew(store, stored.model, stored.origin, stored.number, replace(run, fail_fast=False))
    return True


def encode_anew(store: Store, model: Model, origin: str, model_number: int, run: Run) -> None:
    """In one transaction. A page that cannot be encoded keeps its record, with the reason."""
    with store.reading() as held:
        records, duplicates = held.records(), held.duplicates()
    samples, own = [record.sample for record in records.values()], replace(run, skipped={}, shows_progress=False)
    # Into the cache first, so that the collection is locked only briefly.
    encoded = (sample for usable, _ in encode_in_batches(samples, model, own) for sample in usable.samples)
    usable = list(run.track(encoded, "Encoding", len(samples)))
    if samples and not usable:
        raise own.nothing_usable()
    batches = encode_in_batches(usable, model, replace(own, fail_fast=True))
    store.replace_vectors(model, origin, model_number, records, batches, own.skipped)
    if own.skipped:
        run.note(f"Kept, but no longer searched: {counted(len(own.skipped), 'page')}. `collection info` lists them.")
    for names in duplicates:
        run.note(f"Kept, though they hold one image: {', '.join(names)}.")


def encode_in_batches(samples: Sequence[Sample], model: Model, run: Run) -> Iterator[Batch]:
    size = BATCH * run.width
    for start in range(0, len(samples), size):
        with suppress(NoPagesError):
            yield model.encode(samples[start : start + size], run)


def _sameness(samples: Sequence[Sample], model: Model, run: Run) -> float:
    """The similarity between halves of different pages, over that between the halves of one."""
    halves = [half for number, own in enumerate(samples) for half in replace(own, writer=str(number)).halves()]
    usable, gallery = model.encode(halves, run.for_derived_samples())
    origins = np.array([sample.writer for sample in usable.samples])
    cosines, same = gallery.cosines(slice(None)), origins[:, None] == origins
    own = cosines[np.triu(same, 1)]
    return float(np.median(cosines[~same]) / max(np.median(own), 1e-3)) if len(own) and not same.all() else 1


def _by_many_hands(samples: Sequence[Sample], built_in: Model, run: Run) -> bool:
    written = by_writer(samples)
    if 2 * sum(map(len, written.values())) > len(samples):
        return len(written) >= FEWEST_HANDS and 2 * max(map(len, written.values())) < len(samples)
    try:
        return _sameness(samples[:: max(1, len(samples) // 16)], built_in, run) < MOSTLY_ONE_HAND
    except NoPagesError:
        return False
