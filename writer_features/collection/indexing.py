"""Add pages to a collection, and take in what the data now says of those that it holds."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from writer_features.collection.fitting import encode_in_batches
from writer_features.collection.records import Record
from writer_features.collection.store import Store
from writer_features.collection.summary import Summary, summarize_collection
from writer_features.errors import CollectionError
from writer_features.execution.run import Run
from writer_features.extraction.amount import warn_of_little_writing
from writer_features.locations import COLLECTION_FILE
from writer_features.model.model import Model
from writer_features.pages.sample import Sample

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Indexed:
    """What `index` did.

    Attributes
    ----------
    added : list of str
        The names of the new pages.
    known : list of str
        Pages whose image the collection held already, under this name or another.
    skipped : dict of str
        The reason, by page name.
    collection : Summary
    updated : list of str
        Stored pages that were encoded anew, because their XML has changed or they had no vector.
    relabelled, regrouped : dict of str
        The new writer, or group, of stored pages for which the data now gives another.
    conflicts : dict of str
        Pages that keep their writer though the data names another, each with the reason.
    """

    added: list[str]
    known: list[str]
    skipped: dict[str, str]
    collection: Summary
    updated: list[str]
    relabelled: dict[str, str]
    regrouped: dict[str, str]
    conflicts: dict[str, str]


@dataclass
class _Plan:
    new: list[Sample] = field(default_factory=list)
    known: list[str] = field(default_factory=list)
    replaced: dict[Sample, int] = field(default_factory=dict)  # The id of the record that each is encoded for.
    writers: dict[int, str] = field(default_factory=dict)
    groups: dict[int, str] = field(default_factory=dict)
    conflicts: dict[str, str] = field(default_factory=dict)

    def take_in(self, copies: dict[Sample, str], records: Sequence[Record]) -> None:
        """The data's samples of one image with their content keys, and the collection's records of that image."""
        if not records:
            first, *others = sorted(copies, key=lambda sample: sample.page.layout is None)
            self.new.append(self._with_labels_of(first, others))
            self.known += [sample.name for sample in others]
            return
        self.known += [sample.name for sample in copies]
        by_record = defaultdict(list)
        for sample, content in copies.items():
            by_record[max(records, key=lambda held: (held.content == content, held.sample.name == sample.name))].append(
                sample
            )
        for record, samples in by_record.items():
            first, *others = sorted(samples, key=lambda sample: sample.name != record.sample.name)
            self._compare(record, self._with_labels_of(first, others), copies[first])

    def _compare(self, record: Record, given: Sample, content: str) -> None:
        stored = record.sample
        if given.page.layout and content != record.content:
            self.replaced[given] = record.id
        elif record.skipped:
            self.replaced[given if given.name == stored.name else replace(given, page=stored.page)] = record.id
        if given.writer is not None and given.writer != stored.writer:
            if record.labelled_by_user:
                yours = f"'{stored.writer}'" if stored.writer else "no writer"
                self.conflicts[stored.name] = f"you gave it {yours}, and the data says '{given.writer}'"
            else:
                self.writers[record.id] = given.writer
        if given.group is not None and given.group != stored.group:
            self.groups[record.id] = given.group

    def _with_labels_of(self, first: Sample, copies: Sequence[Sample]) -> Sample:
        for copy in copies:
            first = replace(first, writer=first.writer or copy.writer, group=first.group or copy.group)
            if copy.writer not in (None, first.writer):
                self.conflicts[first.name] = f"it is by '{first.writer}', and its copy {copy.name} by '{copy.writer}'"
        return first


def check_room(folder: Path) -> None:
    if (
        folder.is_dir()
        and not (folder / COLLECTION_FILE).exists()
        and any(not p.name.startswith(".") for p in folder.iterdir())
    ):
        raise CollectionError(f"{folder} holds other files and no collection. Choose a new or empty folder.")


def add_samples(store: Store, samples: Sequence[Sample], model: Model, model_number: int, run: Run) -> Indexed:
    """Each batch is on disk before it is reported."""
    with store.reading() as held:
        records = held.records()
    stored, given, plan = defaultdict(list), defaultdict[str, dict[Sample, str]](dict), _Plan()
    for record in records.values():
        stored[record.identity].append(record)
    keys = run.content_keys(samples)
    for sample, content in keys.items():
        given[sample.identity()][sample] = content
    for identity, copies in given.items():
        plan.take_in(copies, stored[identity])
    if plan.writers or plan.groups:
        store.take_labels(plan.writers, plan.groups)

    with store.reading() as held:
        plan.replaced = {held.described(records[id_], sample): id_ for sample, id_ in plan.replaced.items()}
    names: dict[Sample, str] = {}
    for batch in encode_in_batches([*plan.new, *plan.replaced], model, run):
        warn_of_little_writing(batch.usable.take(np.unique(batch.mains)), run)
        names |= store.add(batch, model_number, plan.replaced)
        if plan.new:
            log.info("Added %d of %d", len(names.keys() - plan.replaced.keys()), len(plan.new))
    if names or run.skipped:
        kept = {records[id_].sample.name for id_ in plan.replaced.values()}
        refused = {name: reason for name, reason in run.skipped.items() if name not in kept}
        store.note_indexed(
            list(given) * bool(names), refused, [sample.name for sample in keys if sample.name not in refused]
        )
    if run.skipped and not names and not any(stored[identity] for identity in given):
        raise run.nothing_usable()
    added, updated = ([names[sample] for sample in part if sample in names] for part in (plan.new, plan.replaced))
    relabelled, regrouped = (
        {records[id_].sample.name: labels[id_] for id_ in labels} for labels in (plan.writers, plan.groups)
    )
    return Indexed(
        added,
        plan.known,
        run.skipped,
        summarize_collection(store.database),
        updated,
        relabelled,
        regrouped,
        plan.conflicts,
    )
