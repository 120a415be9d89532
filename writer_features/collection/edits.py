"""What a user says about hands: names, merges, moves and notes. Each steers later clusterings."""

from collections.abc import Mapping, Sequence

from writer_features.collection.database import Database
from writer_features.collection.editor import Editor, Terms, editing
from writer_features.collection.naming import carry_notes, settle_names
from writer_features.errors import CollectionError, UnconfirmedError
from writer_features.text import clean_text, counted

LONGEST_NAME, LONGEST_NOTE = 200, 10_000


def name_hand(collection: Database, hand: int, name: str | None, terms: Terms) -> int:
    """The hand that now has the name: one that had it already takes this one in."""
    name = _checked_name(name)
    with editing(collection, terms) as edit:
        members, before = edit.pin(hand), edit.held.name_of(hand)
        edit.spared, edit.description = {before}, f"naming hand {hand} {_quoted(name)}"
        edit.description += f", in place of {_quoted(before)}" * (before not in (None, name))
        namesakes, other = edit.held.row("SELECT count(*), max(hand) FROM pages WHERE writer = ?", name)
        if namesakes and name != before and not terms.replace:
            whom = f"hand {other}" if other else counted(namesakes, "other page")
            raise UnconfirmedError(f"That would merge hand {hand} with {whom}, which the name '{name}' belongs to.")
        if other in (None, hand):
            edit.update(members, writer=name, labelled_by_user=True)
            return hand
        edit.description += f", which merged it into hand {other}"
        _merge(edit, {other: edit.pin(other, as_seen=False), hand: members})
        return other


def merge_hands(collection: Database, hands: Sequence[int], terms: Terms) -> int:
    if len(hands := list(dict.fromkeys(hands))) < 2:
        raise CollectionError("Merging takes two hands or more.")
    with editing(collection, terms) as edit:
        edit.description = (
            f"merging hand{'s' * (len(hands) > 2)} {' and '.join(map(str, hands[1:]))} into hand {hands[0]}"
        )
        _merge(edit, {hand: edit.pin(hand) for hand in hands})
    return hands[0]


def move_samples(collection: Database, names: Sequence[str], to: int | None, terms: Terms) -> int:
    if not names:
        raise CollectionError("Name a page to move.")
    with editing(collection, terms) as edit:
        ids = list(map(edit.find, names))
        left = set(map(edit.held.hand_of, ids))
        if None in left:
            raise CollectionError("A page that is skipped, or not yet clustered, has no hand. Nothing was changed.")
        for hand in filter(None, left):  # Or the next clustering would send them after the moved ones.
            edit.pin(hand, as_seen=False)
        hand = edit.place(ids, to)
        edit.description = f"moving {_listed(names)} to hand {hand}"
        return hand


def write_note(collection: Database, text: str | None, page: str | None, hand: int | None, terms: Terms) -> None:
    if (page is None) == (hand is None):
        raise CollectionError("A note belongs to either a page or a hand.")
    note = _checked(text and text.strip(), LONGEST_NOTE, "note")
    with editing(collection, terms) as edit:
        subject = f"hand {hand}" if page is None else clean_text(page)
        edit.description = f"{'removing ' * (note is None)}the note on {subject}"
        if hand is None:
            edit.update([edit.find(page or "")], note=note)
        else:
            edit.pin(hand)  # So that no clustering takes the hand from under its note.
            edit.held.database.execute("UPDATE hands SET note = ? WHERE id = ?", [note, hand])


def relabel(collection: Database, writers: Mapping[str, str | None]) -> None:
    """It changes only the writers that it names, and a note follows its hand's last sample. So it never asks."""
    names = {page: _checked_name(writer) for page, writer in writers.items()}
    with editing(collection, Terms(replace=True)) as edit:
        ids = {edit.find(page): name for page, name in names.items()}
        for id_, name in ids.items():
            edit.update([id_], writer=name, labelled_by_user=True, placed=None, **{} if name else {"pinned": None})
        settle_names(edit.held, ids)
        edit.held.forget_clustering()
        given = list(dict.fromkeys(names.values()))
        edit.description = f"relabelling {_listed(list(names))}" + (
            f" as {_quoted(given[0])}" if len(given) == 1 else ""
        )


def _merge(edit: Editor, members: Mapping[int, Sequence[int]]) -> None:
    """Into the first hand, under the first name that any has."""
    first, *others = members
    name = next(filter(None, map(edit.held.name_of, members)), None)
    joining = [id_ for hand in others for id_ in members[hand]]
    edit.update(joining, hand=first, pinned=first, placed=True, confidence=None)
    if name is not None:
        edit.update([*members[first], *joining], writer=name, labelled_by_user=True)
    carry_notes(edit.held, list(members))


def _listed(names: Sequence[str]) -> str:
    return clean_text(names[0]) if len(names) == 1 else counted(len(names), "sample")


def _quoted(name: str | None) -> str:
    return "(no name)" if name is None else f"'{name}'"


def _checked_name(name: str | None) -> str | None:
    return _checked(name and " ".join(name.split()), LONGEST_NAME, "name")


def _checked(text: str | None, longest: int, kind: str) -> str | None:
    if text and len(text) > longest:
        raise CollectionError(f"A {kind} may have {longest:,} characters at most.")
    return clean_text(text) if text else None
