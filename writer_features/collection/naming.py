"""A hand's name is the writer of its samples. These keep one name to a hand, and no name or note from being lost."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from writer_features.collection.records import Snapshot


def settle_names(held: Snapshot, relabelled: Collection[int] = ()) -> None:
    """Move samples until each name has one hand, and each hand one name. Those just relabelled give way first."""
    held.database.execute("UPDATE pages SET hand = pinned WHERE hand != pinned")
    named = held.database.execute(
        "SELECT id, writer, hand, pinned FROM pages WHERE hand AND writer NOT NULL"
    ).fetchall()
    claims = Counter[tuple[str, int]]()
    for id_, writer, hand, pinned in named:
        claims[writer, hand] += len(named) ** ((id_ not in relabelled) + bool(pinned) * (not relabelled))
    homes = match_by_votes(claims)
    successors: dict[int, int] = {}  # For each hand that a sample leaves.
    for id_, writer, hand, _ in named:
        if writer not in homes:
            homes[writer] = held.new_hand()
        if hand != homes[writer]:
            successors[hand] = homes[writer]
            update = "UPDATE pages SET hand = ?, pinned = NULL, confidence = NULL WHERE id = ?"
            held.database.execute(update, [homes[writer], id_])
    for hand, successor in successors.items():
        if not held.members(hand):
            carry_notes(held, [successor, hand])
    # A clustering may take a hand without pinned samples from under its note.
    held.database.execute(
        "UPDATE pages SET pinned = hand WHERE hand IN"
        " (SELECT id FROM hands WHERE note NOT NULL EXCEPT SELECT pinned FROM pages)"
    )


def match_by_votes[Key](votes: Mapping[tuple[Key, int], int]) -> dict[Key, int]:
    """A hand for each key that can have one to itself, from the most votes down."""
    hands, taken = dict[Key, int](), set[int]()
    for key, hand in sorted(votes, key=lambda pair: (-votes[pair], pair[1])):
        if key not in hands and hand not in taken:
            hands[key] = hand
            taken.add(hand)
    return hands


def carry_notes(held: Snapshot, hands: list[int]) -> None:
    """The first hand gets the notes of all."""
    notes = held.hand_notes()
    joined = "\n".join(notes[hand] for hand in hands if hand in notes) or None
    held.database.executemany("UPDATE hands SET note = NULL WHERE id = ?", ([hand] for hand in hands[1:]))
    held.database.execute("UPDATE hands SET note = ? WHERE id = ?", [joined, hands[0]])


def losses(held: Snapshot, earlier: Iterable[Mapping[str, Any]], spared: Collection[str | None] = ()) -> list[str]:
    """In words, the names and the hands' notes that these samples had, and that no sample has now."""
    earlier = list(earlier)
    names = {sample["writer"] for sample in earlier} - {None, *spared}
    notes, hands = held.hand_notes(), {sample[column] for sample in earlier for column in ("hand", "pinned")}
    if names:
        names -= {name for (name,) in held.database.execute("SELECT DISTINCT writer FROM pages")}
    emptied = [hand for hand in notes if hand in hands and not held.members(hand)]
    return [*(f"the name '{name}'" for name in sorted(names)), *(f"the note on hand {hand}" for hand in emptied)]
