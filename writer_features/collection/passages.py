"""Move a passage out of its page, or correct its outline. The page is then described without it."""

from dataclasses import replace

from writer_features.collection.editor import Terms, editing
from writer_features.collection.fitting import encode_batch
from writer_features.collection.records import Record, Snapshot
from writer_features.collection.regions import are_one_place, overlap
from writer_features.collection.store import Store
from writer_features.collection.vectors import insert_region, put_vectors, replace_region
from writer_features.errors import CollectionError, PageError
from writer_features.execution.run import Run
from writer_features.model.model import Model
from writer_features.pages.sample import Box
from writer_features.scoring.decision import FEWEST_LETTERS


def move_passage(
    store: Store, model: Model, model_number: int, run: Run, *, name: str, box: Box, to: int | None, terms: Terms
) -> int:
    """`name` is the page's, or that of the passage to correct. A corrected passage stays in its hand, without `to`."""
    with editing(store.database, terms) as edit:
        held = edit.held
        held.check_model(model_number)
        named = held.record(edit.find(name))
        page = held.record(named.parent or named.id)
        if page.skipped:
            raise CollectionError(f"{page.sample.name} is skipped. Nothing was changed.")
        part = replace(page.sample, writer=None, region=box)
        if encode_batch([part], model, replace(run, fail_fast=True)).usable.letters[0] < FEWEST_LETTERS / 3:
            raise CollectionError("There is too little writing in that region. Nothing was changed.")
        if corrected := named if named.parent else _passage_at(held, page, box, to):
            edit.check_seen("pages", corrected.id, corrected.sample.name)
            replace_region(held.database, corrected.id, page, part)
        passage = corrected.id if corrected else insert_region(held.database, page, part)
        for hand in filter(None, map(held.hand_of, (page.id, passage))):
            edit.pin(hand, as_seen=False)
        stays = held.hand_of(passage) if corrected and (corrected.is_users or named.parent) else None
        hand, edit.page = edit.place([passage], stays if to is None else to), page.id
        edit.description = f"moving a passage of {page.sample.name} to hand {hand}"
        if corrected and hand == stays:
            edit.description = f"correcting the outline of {corrected.sample.name}"
        if page.id in describe_again(held, page.id, model, run):
            raise CollectionError("No handwriting would be left of the page. Move the whole page instead.")
        return hand


def describe_again(held: Snapshot, page: int, model: Model, run: Run) -> list[int]:
    """Give a page and its regions the vectors of their present outlines. It returns those that can have none."""
    failed = []
    for record in [held.record(page), *(region for region in held.regions_of(page) if region.is_users)]:
        sample, reason = held.described(record), None
        try:
            put_vectors(held, encode_batch([sample], model, replace(run, fail_fast=True)), {sample: record.id})
        except PageError as error:
            reason = str(error.__cause__ or error)
            failed.append(record.id)
            for table in ("codes", "vectors"):
                held.database.execute(f"DELETE FROM {table} WHERE id = ?", [record.id])
        held.database.execute("UPDATE pages SET skipped = ? WHERE id = ?", [reason, record.id])
    return failed


def _passage_at(held: Snapshot, page: Record, box: Box, to: int | None) -> Record | None:
    """The one that a box is meant to replace. A box within a user's passage may also be a third hand's."""

    def is_meant(region: Record) -> bool:
        is_correction = region.is_users and to in (None, held.hand_of(region.id))
        return are_one_place(region.sample.region, box, of=min if is_correction else max)

    meant = filter(is_meant, held.regions_of(page.id))
    return max(meant, key=lambda region: overlap(region.sample.region, box), default=None)
