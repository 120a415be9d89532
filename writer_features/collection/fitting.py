"""Choose a collection's model, and encode all its pages anew."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from writer_features.collection.store import Store
from writer_features.collection.vectors import Batch, StoredModel
from writer_features.errors import NoPagesError
from writer_features.execution.run import Run
from writer_features.extraction.encode import encode_hands, encode_samples, revisions
from writer_features.model import centring
from writer_features.model.adjustment import adjust, changed_section
from writer_features.model.fit import fit_model
from writer_features.model.model import Model
from writer_features.model.storage import BUILT_IN
from writer_features.pages.sample import Sample
from writer_features.recipes import load_settings
from writer_features.settings import Settings
from writer_features.text import counted

BATCH = 64  # Pages for each job in one transaction.
MOST_TO_FIT = 2000


def choose_model(samples: Sequence[Sample], settings: Settings, run: Run) -> tuple[Model, str]:
    """The built-in model, or one that is fitted to the samples if they can train one. With its origin.

    Labels are not used, or every search would repeat them, right or wrong.
    """
    built_in = Model.load(BUILT_IN)
    # Either kind of model has its own `whitening.between`.
    settings = load_settings(settings, {"whitening.between": 0})
    default = load_settings(overrides={"whitening.between": 0})
    usual = not changed_section(default, settings) and settings.fusion.weights != "tuned"
    if usual:
        built_in = adjust(built_in, settings.model_copy(update={"whitening": built_in.settings.whitening}))
    some, centred = samples[:: len(samples) // (MOST_TO_FIT + 1) + 1], None
    if len(some) >= centring.FEWEST_TO_FIT:
        with suppress(NoPagesError):
            encoded = encode_samples(some, built_in.codebooks, built_in.settings, run.for_derived_samples())
            centred = centring.centre_on_hands(built_in, encoded)
    if centred is None:
        run.note("These pages are too few, or by too few hands, to fit a model: the built-in one is used.")
        if not usual:
            run.note("The built-in model has its own settings, so those that you gave do not apply.", warning=True)
        return built_in, "built-in"
    if usual:
        return centred, "fitted"
    # Whitening between these very pages would hide which share a hand.
    unlabelled = [replace(sample, writer=None) for sample in some]
    return fit_model(unlabelled, settings, run), "fitted"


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
        ids = {
            held.described(record): id_ for id_, record in records.items() if record.parent is None or record.is_users
        }
    samples, quiet_run = list(ids), replace(run, skipped={}, shows_progress=False)
    # Into the cache first, so that the collection is locked only briefly.
    encoded = (sample for batch in encode_in_batches(samples, model, quiet_run) for sample in batch.asked)
    usable = list(run.track(encoded, "Encoding", len(samples)))
    if samples and not usable:
        raise quiet_run.nothing_usable()
    batches = encode_in_batches(usable, model, replace(quiet_run, fail_fast=True))
    store.replace_vectors(model, origin, model_number, records, ids, batches, quiet_run.skipped)
    if quiet_run.skipped:
        run.note(
            f"Kept, but no longer searched: {counted(len(quiet_run.skipped), 'page')}. `collection info` lists them."
        )
    for names in duplicates:
        run.note(f"Kept, though they hold one image: {', '.join(names)}.")


def encode_in_batches(samples: Sequence[Sample], model: Model, run: Run) -> Iterator[Batch]:
    size = BATCH * run.width
    for start in range(0, len(samples), size):
        with suppress(NoPagesError):
            yield encode_batch(samples[start : start + size], model, run)


def encode_batch(samples: Sequence[Sample], model: Model, run: Run) -> Batch:
    encoded, mains = encode_hands(samples, model.codebooks, model.settings, run)
    return Batch(encoded.usable, model.whiten(encoded), mains)
