"""What a user says about hands. Each edit is one transaction, steers later clusterings, and can be undone.

A hand's name is the writer of its samples. A sample that an edit has seen is pinned: it stays with the others that
are pinned to that hand, and apart from those pinned to another.
"""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from writer_features.collection.database import Database
from writer_features.collection.records import Snapshot
from writer_features.errors import CollectionError
from writer_features.text import clean_text, counted

LONGEST_NAME, LONGEST_NOTE = 200, 10_000
UNDONE = "writer, labelled_by_user, hand, confidence, pinned, note"  # The columns of `pages` that an edit may change.
AMONG = "IN (SELECT value FROM json_each(?))"


class Editor:
    """Notes what each row held before it changes it."""

    def __init__(self, held: Snapshot, description: str) -> None:
        self.held, self.database = held, held.database
        self.id = self.database.execute("INSERT INTO edits (description) VALUES (?)", [description]).lastrowid

    def update(self, ids: Sequence[int], **values: object) -> None:
        listed = json.dumps(list(ids))
        keep = f"INSERT OR IGNORE INTO earlier_pages SELECT ?, id, {UNDONE} FROM pages WHERE id {AMONG}"
        self.database.execute(keep, [self.id, listed])
        columns = ", ".join(f"{column} = ?" for column in values)
        self.database.execute(f"UPDATE pages SET {columns} WHERE id {AMONG}", [*values.values(), listed])

    def set_note(self, hand: int, note: str | None) -> None:
        self.database.execute("INSERT INTO earlier_hands SELECT ?, id, note FROM hands WHERE id = ?", [self.id, hand])
        self.database.execute("UPDATE hands SET note = ? WHERE id = ?", [note, hand])

    def pin(self, hand: int) -> list[int]:
        """Its samples."""
        query = "SELECT id FROM pages WHERE hand = ?"
        if not 0 < hand < 2**63 or not (ids := [id_ for (id_,) in self.database.execute(query, [hand])]):
            raise CollectionError(f"{self.held.folder} has no hand {hand}. `cluster` lists them. Nothing was changed.")
        self.update(ids, pinned=hand)
        return ids

    def name_of(self, hand: int) -> str | None:
        return self.database.execute("SELECT max(writer) FROM pages WHERE hand = ?", [hand]).fetchone()[0]

    def place(self, ids: Sequence[int], hand: int | None) -> int:
        """In this hand, or in a new one."""
        if hand is None:
            hand = self.held.new_hand()
        else:
            self.pin(hand)
        self.update(ids, hand=hand, pinned=hand, confidence=None, writer=self.name_of(hand), labelled_by_user=True)
        return hand

    def merge(self, hands: Sequence[int]) -> None:
        """Into the first, under the first name that any has."""
        members, notes = [self.pin(hand) for hand in hands], self.held.hand_notes()
        name = next(filter(None, map(self.name_of, hands)), None)
        self.update([id_ for part in members[1:] for id_ in part], hand=hands[0], pinned=hands[0], confidence=None)
        if name is not None:
            self.update([id_ for part in members for id_ in part], writer=name, labelled_by_user=True)
        self.set_note(hands[0], "\n".join(notes[hand] for hand in hands if hand in notes) or None)


def name_hand(collection: Database, hand: int, name: str | None) -> int:
    """The hand that now has the name: one that had it already takes this one in."""
    name = _checked(name and " ".join(name.split()), LONGEST_NAME, "name")
    with editing(collection, f"naming hand {hand}") as edit:
        members, query = edit.pin(hand), "SELECT max(hand) FROM pages WHERE writer = ? AND hand != ?"
        if other := edit.database.execute(query, [name, hand]).fetchone()[0]:
            edit.merge([other, hand])
        else:
            edit.update(members, writer=name, labelled_by_user=True)
        return other or hand


def merge_hands(collection: Database, hands: Sequence[int]) -> int:
    if len(hands := list(dict.fromkeys(hands))) < 2:
        raise CollectionError("Merging takes two hands or more.")
    with editing(collection, f"merging hands {' and '.join(map(str, hands))}") as edit:
        edit.merge(hands)
    return hands[0]


def move_samples(collection: Database, names: Sequence[str], to: int | None) -> int:
    if not names:
        raise CollectionError("Name a page to move.")
    with editing(collection, f"moving {counted(len(names), 'sample')}") as edit:
        ids = [edit.held.find(name) for name in names]
        left = edit.database.execute(f"SELECT DISTINCT hand FROM pages WHERE id {AMONG}", [json.dumps(ids)]).fetchall()
        if (None,) in left:
            raise CollectionError("A page that is skipped, or not yet clustered, has no hand. Nothing was changed.")
        for (hand,) in left:  # Or the next clustering would send them after the moved ones.
            edit.pin(hand)
        return edit.place(ids, to)


def write_note(collection: Database, text: str | None, *, page: str | None = None, hand: int | None = None) -> None:
    if (page is None) == (hand is None):
        raise CollectionError("A note belongs to either a page or a hand.")
    note = _checked(text and text.strip(), LONGEST_NOTE, "note")
    with editing(collection, f"the note on {'a page' if hand is None else f'hand {hand}'}") as edit:
        if hand is None:
            edit.update([edit.held.find(page or "")], note=note)
        else:
            edit.pin(hand)  # So that no clustering takes the hand from under its note.
            edit.set_note(hand, note)


def relabel(collection: Database, writers: Mapping[str, str | None]) -> None:
    with editing(collection, f"relabelling {counted(len(writers), 'page')}") as edit:
        for name, writer in writers.items():
            edit.update([edit.held.find(name)], writer=writer and clean_text(writer), labelled_by_user=1, pinned=None)
        edit.held.forget_clustering()


@contextmanager
def editing(collection: Database, description: str) -> Iterator[Editor]:
    with collection.changing() as held:
        yield Editor(held, description)


def restore(database: sqlite3.Connection, edit: int) -> None:
    earlier = "FROM earlier_{0} WHERE edit = :edit"
    for table, columns in (("pages", UNDONE), ("hands", "note")):
        values = f"SELECT {columns} {earlier} AND earlier_{{0}}.id = {{0}}.id"
        update = f"UPDATE {{0}} SET ({columns}) = ({values}) WHERE id IN (SELECT id {earlier})"
        database.execute(update.format(table), {"edit": edit})
    database.execute("DELETE FROM edits WHERE id = ?", [edit])


def _checked(text: str | None, longest: int, kind: str) -> str | None:
    if text and len(text) > longest:
        raise CollectionError(f"A {kind} may have {longest:,} characters at most.")
    return clean_text(text) if text else None
