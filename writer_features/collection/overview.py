"""A collection's samples and their hands, as last clustered and edited. It reads no vector, and so is quick."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from writer_features.collection.records import Snapshot
from writer_features.collection.regions import read_region
from writer_features.pages.sample import Box, bounding_box
from writer_features.text import natural_key


class Member(NamedTuple):
    """A sample of a collection: a page's main hand, or another part of it."""

    id: int
    name: str
    writer: str | None
    parent: int | None  # The page, if this is not its main hand.
    region: str | None  # As it is stored.
    hand: int | None
    confidence: float | None  # None where a user has placed it.
    pinned: int | None
    note: str | None
    skipped: str | None
    placed: bool | None

    @property
    def box(self) -> Box | None:
        return bounding_box(read_region(self.region))


@dataclass(frozen=True)
class NearHands:
    """Two hands that are nearly one.

    Attributes
    ----------
    hands : (int, int)
        Their identifiers.
    probability : float
        That one person wrote both, at even odds beforehand.
    """

    hands: tuple[int, int]
    probability: float


class Hands(list[list[str]]):
    """The outcome of `cluster`: a list with the names of the samples of each hand, the largest hand first.

    Attributes
    ----------
    ids : list of int
        Each hand's identifier. It stays when pages come and go.
    names, notes : dict of str
        Of the hands that have one, by identifier.
    confidence : dict of float
        For each sample, from 0 to 1: how sure its place is, against the best other hand and a hand of its own.
        One that you have placed has none.
    page_notes : dict of str
        By the sample's name.
    near : list of NearHands
    disagreements : list of str
        Where the handwriting speaks against the labels, which were followed all the same.
    skipped : dict of str
        Pages of the collection that have no vector and so no hand, each with the reason.
    members : list of list of Member
    """

    ids: list[int]
    names: dict[int, str]
    notes: dict[int, str]
    confidence: dict[str, float]
    page_notes: dict[str, str]
    near: list[NearHands]
    disagreements: list[str]
    skipped: dict[str, str]
    members: list[list[Member]]


@dataclass(frozen=True)
class Overview:
    version: int  # The collection's count of changes.
    members: dict[int, Member]  # By id, in reading order. A page's other hands follow it.
    notes: dict[int, str]  # By hand.
    near: list[NearHands]
    disagreements: list[str]
    skipped: dict[str, str]  # Also the pages that `index` could not add.
    is_clustered: bool

    @cached_property
    def by_hand(self) -> dict[int, list[Member]]:
        """The largest first."""
        hands: dict[int, list[Member]] = {}
        for member in self.members.values():
            if member.hand and not member.skipped:
                hands.setdefault(member.hand, []).append(member)
        return dict(sorted(hands.items(), key=lambda hand: (-len(hand[1]), hand[0])))

    @cached_property
    def names(self) -> dict[int, str]:
        return {
            member.hand: member.writer for member in self.members.values() if member.hand and member.writer is not None
        }

    def hands(self) -> Hands:
        hands, members = (
            Hands([member.name for member in part] for part in self.by_hand.values()),
            self.members.values(),
        )
        hands.ids, hands.members, hands.names = list(self.by_hand), list(self.by_hand.values()), self.names
        hands.notes = {hand: note for hand, note in self.notes.items() if hand in self.by_hand}
        hands.confidence = {
            member.name: member.confidence for member in members if member.hand and member.confidence is not None
        }
        hands.page_notes = {member.name: member.note for member in members if member.note}
        hands.near = [pair for pair in self.near if self.by_hand.keys() >= set(pair.hands)]
        hands.disagreements, hands.skipped = (
            self.disagreements,
            {member.name: member.skipped for member in members if member.skipped},
        )
        return hands

    def clustering_text(self) -> str:
        return json.dumps(
            {"near": [[*pair.hands, pair.probability] for pair in self.near], "against": self.disagreements}
        )


def read_overview(held: Snapshot) -> Overview:
    rows = held.database.execute(f"SELECT position, {', '.join(Member._fields)} FROM pages ORDER BY id").fetchall()
    places = {id_: (place or 0, [] if place else natural_key(name)) for place, id_, name, *_ in rows}
    members = sorted(
        (Member(*row[1:]) for row in rows), key=lambda member: (places[member.parent or member.id], member.id)
    )
    (text,) = held.database.execute("SELECT clustering FROM revision").fetchone()
    clustering = json.loads(text or '{"near": [], "against": []}')
    return Overview(
        held.change_count(),
        {member.id: member for member in members},
        held.hand_notes(),
        [NearHands((first, second), probability) for first, second, probability in clustering["near"]],
        clustering["against"],
        held.refused() | held.skipped(),
        is_clustered=text is not None and all(member.hand or member.skipped for member in members),
    )
