"""Group a collection's pages into hands."""

from functools import partial

from writer_features.collection.store import Store
from writer_features.errors import CollectionError
from writer_features.model.model import Model
from writer_features.pages.sample import Sample
from writer_features.retrieval.fusion import Gallery
from writer_features.retrieval.pools import regroup
from writer_features.retrieval.rerank import find_hands

MOST_PAGES = 50_000  # Every pair is scored once, and all vectors are in memory.


def group_hands(store: Store, model: Model) -> list[dict[int, Sample]]:
    """The pages of each hand by id, the largest hand first."""
    with store.reading() as held:
        if not 0 < len(ids := held.searchable_ids()) <= MOST_PAGES:
            raise CollectionError(f"Clustering takes 1 to {MOST_PAGES:,} pages, and {store.folder} has {len(ids):,}.")
        rows = held.rows(ids)
    gallery = Gallery({"fused": rows.vectors}, {"fused": 1}, rows.places)
    hands: dict[int, dict[int, Sample]] = {}
    groups = regroup(gallery, partial(find_hands, strength=model.settings.collection.strength))
    for group, record in zip(groups.tolist(), rows.records, strict=True):
        hands.setdefault(group, {})[record.id] = record.sample
    return sorted(hands.values(), key=lambda hand: (-len(hand), next(iter(hand.values())).name))
