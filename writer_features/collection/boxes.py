"""The edits that may change a page's vector: moving a box out of it, and undoing."""

from collections.abc import Sequence
from dataclasses import replace

from writer_features.collection.edits import editing, restore
from writer_features.collection.fitting import encode_batch
from writer_features.collection.records import Record, Snapshot
from writer_features.collection.store import Store
from writer_features.collection.vectors import insert_region, put_vectors
from writer_features.errors import CollectionError, PageError
from writer_features.execution.run import Run
from writer_features.model.model import Model
from writer_features.pages.sample import Box
from writer_features.scoring.decision import FEWEST_LETTERS


def move_box(store: Store, name: str, box: Box, to: int | None, model: Model, model_number: int, run: Run) -> int:
    """The box becomes a sample of its own, and the page is described without it."""
    with store.reading() as held:
        (page,) = held.records([held.find(name)]).values()
        if page.parent is not None or page.skipped:
            raise CollectionError(f"{page.sample.name} is skipped, or is itself a part of a page.")
        boxes = held.boxes_of(page.id)
    if box in boxes:
        raise CollectionError(f"That region of {page.sample.name} is a sample already. Move it by its name.")
    part, rest = replace(page.sample, writer=None, region=box), page.sample.without([*boxes, box])
    batches = [encode_batch([part], model, replace(run, fail_fast=True))]
    if batches[0].usable.letters[0] < FEWEST_LETTERS / 3:
        raise CollectionError("There is too little writing in that region. Nothing was changed.")
    try:
        batches.append(encode_batch([rest], model, replace(run, fail_fast=True)))
    except PageError as error:
        raise CollectionError("No handwriting would be left of the page. Move the whole page instead.") from error
    with editing(store.database, "moving a region") as edit:
        _check_unchanged(edit.held, page, boxes, model_number)
        for (hand,) in edit.database.execute("SELECT hand FROM pages WHERE id = ? AND hand", [page.id]).fetchall():
            edit.pin(hand)
        put_vectors(edit.held, batches[1], {rest: page.id})
        made = insert_region(edit.database, page, part)
        put_vectors(edit.held, batches[0], {part: made})
        edit.database.execute("UPDATE edits SET made = ? WHERE id = ?", [made, edit.id])
        return edit.place([made], to)


def undo(store: Store, model: Model, model_number: int, run: Run) -> str:
    """The description of the edit that was undone."""
    with store.reading() as held:
        if (last := held.last_edit()) is None:
            raise CollectionError("There is nothing to undo.")
        made = next(iter(held.records([last.made or 0]).values()), None)
        if made and made.parent:
            (page,), boxes = held.records([made.parent]).values(), held.boxes_of(made.parent)
    if made:
        whole = page.sample.without([box for box in boxes if box != made.sample.region])
        batch = encode_batch([whole], model, replace(run, fail_fast=True))
    with store.database.changing() as held:
        if held.last_edit() != last:
            raise CollectionError(f"{store.folder} was edited meanwhile. Nothing was undone.")
        restore(held.database, last.id)
        if made:
            _check_unchanged(held, page, boxes, model_number)
            held.database.execute("DELETE FROM pages WHERE id = ?", [made.id])
            put_vectors(held, batch, {whole: page.id})
        if last.is_clustered_since:
            held.forget_clustering()
    return last.description


def _check_unchanged(held: Snapshot, page: Record, boxes: Sequence[Box], model_number: int) -> None:
    held.check_model(model_number)
    if [record.content for record in held.records([page.id]).values()] != [page.content] or held.boxes_of(
        page.id
    ) != boxes:
        raise CollectionError(f"{page.sample.name} changed meanwhile. Nothing was changed: try again.")
