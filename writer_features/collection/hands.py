"""Cluster a collection's samples into hands, which keep their identifiers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from writer_features.collection.naming import match_by_votes
from writer_features.collection.overview import Hands, Member, NearHands, Overview, read_overview
from writer_features.collection.records import Snapshot
from writer_features.collection.store import Store
from writer_features.collection.vectors import read_rows
from writer_features.errors import CollectionError
from writer_features.model.model import Model
from writer_features.scoring import clustering
from writer_features.scoring.decision import SURE

MOST_PAGES = 50_000  # Every pair is scored, and all vectors are in memory.
DOUBTFUL = 1 / (1 + SURE)  # The confidence below which a labelled page speaks against its label.


def group_hands(store: Store, model: Model, *, strictness: float = 0, use_labels: bool = True) -> Hands:
    """With the labels, the outcome is stored, and is the one that edits and the web page refer to."""
    with store.reading() as held:
        if not 0 < len(ids := held.searchable_ids()) <= MOST_PAGES:
            raise CollectionError(f"Clustering takes 1 to {MOST_PAGES:,} pages, and {store.folder} has {len(ids):,}.")
        gallery, before, first_free = read_rows(held, ids).gallery(), read_overview(held), held.next_hand()
    members, evidence = [before.members[id_] for id_ in ids.tolist()], model.evidence
    labels = _labels(members) if use_labels else [None] * len(members)
    found = clustering.follow_labels(gallery, evidence, clustering.find_hands(gallery, evidence, strictness), labels)
    placement = clustering.place_pages(gallery, evidence, found, strictness)
    near = clustering.near_hands(gallery, evidence, found, placement, strictness)

    numbers = _identify(found, members, first_free)
    placed = {
        member.id: member._replace(hand=numbers[hand], confidence=round(confidence, 3))
        for member, hand, confidence in zip(members, found.tolist(), placement.confidence.tolist(), strict=True)
    }
    pairs = [(min(numbers[a], numbers[b]), max(numbers[a], numbers[b]), ratio) for a, b, ratio in near]
    rivals = [numbers[rival] if ratio > strictness else None for rival, ratio in zip(*placement[1:], strict=True)]
    disagreements = _disagreements(list(placed.values()), rivals, pairs, strictness) if use_labels else []
    if use_labels:  # The user's word is not in doubt.
        placed |= {id_: member._replace(confidence=None) for id_, member in placed.items() if member.placed}
    after = replace(
        before,
        members={id_: placed.get(id_, member._replace(hand=None)) for id_, member in before.members.items()},
        near=[NearHands((first, second), round(1 / (1 + 10**-ratio), 3)) for first, second, ratio in pairs],
        disagreements=disagreements,
    )
    if use_labels and store.database.can_be_written:
        with store.database.transaction(writes=True) as database:
            _store(Snapshot(database, store.folder), after)
    return after.hands()


def _labels(members: Sequence[Member]) -> list[str | None]:
    """What must stay together, and apart from the others: a writer, or the samples that are pinned to one hand."""
    names = {member.pinned: member.writer for member in members if member.pinned and member.writer is not None}
    return [
        member.writer
        if member.writer is not None or not member.pinned
        else names.get(member.pinned, f"\0{member.pinned}")
        for member in members
    ]


def _identify(found: np.ndarray, members: Sequence[Member], first_free: int) -> list[int]:
    """Each hand takes the identifier that most of its samples had. New hands get new ones, the largest first."""
    votes, sizes, firsts = Counter[tuple[int, int]](), np.bincount(found), dict[int, str]()
    for hand, member in zip(found.tolist(), members, strict=True):
        firsts.setdefault(hand, member.name)
        if earlier := member.pinned or member.hand:
            votes[hand, earlier] += len(members) if member.pinned else 1
    numbers = match_by_votes(votes)
    new = sorted(firsts.keys() - numbers.keys(), key=lambda hand: (-sizes[hand], firsts[hand]))
    numbers |= {hand: number for number, hand in enumerate(new, first_free)}
    return [numbers[hand] for hand in range(len(sizes))]


def _disagreements(
    members: Sequence[Member], rivals: Sequence[int | None], near: Sequence[tuple], strictness: float
) -> list[str]:
    named = {member.hand: f"'{member.writer}'" for member in members if member.writer is not None}
    one = [(a, b) for a, b, ratio in near if a in named and b in named and ratio > strictness + np.log10(SURE)]
    lines = [f"{named[first]} and {named[second]} seem to be one hand." for first, second in one]
    for member, rival in zip(members, rivals, strict=True):
        is_told = (member.hand, rival) in one or (rival, member.hand) in one
        if member.writer is not None and (member.confidence or 0) < DOUBTFUL and not is_told:
            doubt = (
                f"is more like {named.get(rival, f'hand {rival}')}" if rival else "is unlike that writer's other pages"
            )
            lines.append(f"{member.name} is labelled {named[member.hand]}, but {doubt}.")
    return lines


def _store(held: Snapshot, overview: Overview) -> None:
    if held.change_count() != overview.version:  # The user's edit counts for more than this outcome.
        return
    members = overview.members.values()
    held.database.executemany(
        "INSERT OR IGNORE INTO hands (id) VALUES (?)", ([member.hand] for member in members if member.hand)
    )
    held.database.executemany(
        "UPDATE pages SET hand = ?1, confidence = ?2,"
        " pinned = CASE WHEN pinned THEN ifnull(?1, pinned) END WHERE id = ?3",
        ([member.hand, member.confidence, member.id] for member in members),
    )
    held.database.execute("UPDATE revision SET clustering = ?", [overview.clustering_text()])
    held.database.execute("UPDATE edits SET is_clustered_since = 1")
