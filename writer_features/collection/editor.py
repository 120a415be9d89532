"""One edit: a transaction that is logged, and is refused if its view is stale or if it would lose something.

A sample that an edit has seen is pinned: it stays with the others that are pinned to that hand, and apart from
those pinned to another.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from writer_features.collection import log
from writer_features.collection.database import Database
from writer_features.collection.naming import losses, settle_names
from writer_features.collection.records import Snapshot
from writer_features.errors import CollectionError, StaleViewError, UnconfirmedError


class Terms(NamedTuple):
    """Under which an edit is made."""

    replace: bool = False  # Whether it may merge hands by a name, or lose a name or a note as a side effect.
    seen: int | None = None  # The collection's count of changes, as the user's view showed it.


@dataclass
class Editor:
    held: Snapshot
    terms: Terms
    description: str = ""
    page: int | None = None  # Whose regions the edit changes.
    spared: set[str | None] = field(default_factory=set)  # The names that the edit itself is about.

    def find(self, name: str) -> int:
        """A sample's id."""
        self.check_seen("pages", id_ := self.held.find(name), name)
        return id_

    def pin(self, hand: int, *, as_seen: bool = True) -> list[int]:
        """Its samples. With `as_seen`, it must be as the user's view showed it."""
        ids = self.held.members(hand) if 0 < hand < 2**63 else []
        if 0 < hand < 2**63 and (as_seen or not ids):
            self.check_seen("hands", hand, f"Hand {hand}")
        if not ids:
            raise CollectionError(f"{self.held.folder} has no hand {hand}. `cluster` lists them. Nothing was changed.")
        self.update(ids, pinned=hand)
        return ids

    def place(self, ids: Sequence[int], hand: int | None) -> int:
        """In this hand, or in a new one."""
        if hand is None:
            hand = self.held.new_hand()
        else:
            self.pin(hand, as_seen=False)
        name = self.held.name_of(hand)
        self.update(ids, hand=hand, pinned=hand, placed=True, confidence=None, writer=name, labelled_by_user=True)
        return hand

    def update(self, ids: Sequence[int], **values: object) -> None:
        columns = ", ".join(f"{column} = ?" for column in values)
        update = f"UPDATE pages SET {columns} WHERE id IN (SELECT value FROM json_each(?))"
        self.held.database.execute(update, [*values.values(), json.dumps(list(ids))])

    def check_seen(self, table: str, id_: int, title: str) -> None:
        (changed,) = self.held.row(f"SELECT changed FROM {table} WHERE id = ?", id_) or [0]
        if (seen := self.terms.seen) is not None and seen < changed <= self.held.change_count():
            edits = [
                edit.description + " was undone" * (edit.state != "done") for edit in log.edits_since(self.held, seen)
            ]
            causes = "; ".join(edits[-3:]) or "the pages were indexed, or sorted into hands again"
            raise StaleViewError(f"{title} has changed since this view was opened: {causes}. Nothing was saved.")


@contextmanager
def editing(collection: Database, terms: Terms) -> Iterator[Editor]:
    with collection.changing() as held:
        if not held.is_clustered():
            settle_names(held)
        editor = Editor(held, terms)
        with log.watching(held) as earlier:
            yield editor
        samples = (row for (table, _), row in earlier.items() if row and table == "pages")
        if not terms.replace and (lost := losses(held, samples, editor.spared)):
            raise UnconfirmedError(f"That would lose {' and '.join(lost)}.")
        log.append(held, editor.description, earlier, editor.page)
