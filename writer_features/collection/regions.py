"""The samples of a page besides its main hand: those that were found, and the boxes that a user drew."""

import json
from collections.abc import Callable

from writer_features.pages.sample import Box, Outline, Region, bounding_box


def region_text(region: Region | None) -> str:
    assert isinstance(region, Box | Outline)
    return json.dumps(region._asdict(), separators=(",", ":"))


def read_region(text: str | None) -> Box | Outline | None:
    """
    >>> [read_region(region_text(own)) == own for own in (Box(1, 2, 3, 4), Outline.of([[[0, 0], [5, 0], [0, 5]]], 1))]
    [True, True]
    """
    if text is None:
        return None
    fields = json.loads(text)
    return Outline.of(**fields) if "polygons" in fields else Box(**fields)


def are_one_place(first: Region | None, second: Region | None, of: Callable[..., int] = max) -> bool:
    """Whether the boxes around two regions share most of the larger, or with `of=min` of the smaller."""
    return overlap(first, second) > of(overlap(first, first), overlap(second, second)) / 2


def overlap(first: Region | None, second: Region | None) -> int:
    """The area that the boxes around two regions share."""
    ours, theirs = bounding_box(first), bounding_box(second)
    assert ours and theirs
    width = min(ours.x + ours.width, theirs.x + theirs.width) - max(ours.x, theirs.x)
    height = min(ours.y + ours.height, theirs.y + theirs.height) - max(ours.y, theirs.y)
    return max(width, 0) * max(height, 0)
