"""Group a collection's pages into hands."""

from functools import partial

from writer_features.collection.store import Store
from writer_features.errors import CollectionError
from writer_features.pages.page import Page
from writer_features.retrieval.fusion import Gallery
from writer_features.retrieval.pools import regroup
from writer_features.retrieval.rerank import find_hands
from writer_features.stages.setup import Options, start_with_model

MOST_PAGES = 50_000  # Every pair is scored once, and all vectors are in memory.


def group_hands(store: Store, options: Options) -> list[dict[int, Page]]:
    """The pages of each hand by id, the largest hand first."""
    with store.reading() as held:
        if not 0 < len(ids := held.ids()) <= MOST_PAGES:
            raise CollectionError(f"Clustering takes 1 to {MOST_PAGES:,} pages, and {store.folder} has {len(ids):,}.")
        strength = start_with_model(held.model()[1], options)[0].settings.collection.strength
        records = held.records(ids)
    gallery = Gallery({"fused": records.vectors}, {"fused": 1}, records.places)
    hands: dict[int, dict[int, Page]] = {}
    groups = regroup(gallery, partial(find_hands, strength=strength))
    for group, id_, page in zip(groups.tolist(), records.ids.tolist(), records.pages, strict=True):
        hands.setdefault(group, {})[id_] = page
    return sorted(hands.values(), key=lambda hand: (-len(hand), next(iter(hand.values())).name))
