"""Undo and redo."""

from typing import Literal

from writer_features.collection import log
from writer_features.collection.naming import settle_names
from writer_features.collection.passages import describe_again
from writer_features.collection.store import Store
from writer_features.errors import CollectionError, StaleViewError
from writer_features.execution.run import Run
from writer_features.model.model import Model

STEPS = {"undo": (log.to_undo, log.take_back), "redo": (log.to_redo, log.make_again)}


def step(
    store: Store, model: Model, model_number: int, run: Run, *, verb: Literal["undo", "redo"], expected: int | None
) -> log.Edit:
    """The edit that it acted on. If one is `expected`, it acts on no other."""
    find, act = STEPS[verb]
    with store.database.changing() as held:
        if (edit := find(held)) is None:
            raise (CollectionError if expected is None else StaleViewError)(f"There is nothing to {verb}.")
        if expected not in (None, edit.id):
            raise StaleViewError(f"The edit to {verb} is now no. {edit.id}, {edit.description}. Nothing was changed.")
        if page := act(held, edit):
            held.check_model(model_number)
            describe_again(held, page, model, run)
        if not held.is_clustered():
            settle_names(held)
    return edit
