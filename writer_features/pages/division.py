"""A page's lines, each with its hand."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from writer_features.pages.lines import quarter_turns
from writer_features.pages.sample import Outline, Sample


@dataclass(frozen=True)
class Division:
    """In reading order. Hand 0 is the main one, which has the most writing."""

    hands: np.ndarray
    confidence: np.ndarray  # That the line is by its hand, and by no other of the page.
    angles: np.ndarray  # Degrees clockwise by which each line runs in the image.
    sides: np.ndarray  # How many corners each line's polygon has.
    corners: np.ndarray  # (n, 2) x and y in the image, of all polygons in turn.

    @property
    def count(self) -> int:
        """Of the hands."""
        return int(self.hands.max()) + 1

    @property
    def polygons(self) -> list[np.ndarray]:
        return np.split(self.corners, np.cumsum(self.sides)[:-1])

    @cached_property
    def outlines(self) -> list[Outline]:
        """For each hand: those of its lines that run the way most of its writing does."""
        quarters, polygons, outlines = quarter_turns(self.angles), self.polygons, []
        lengths = np.array([np.ptp(polygon, axis=0).max() + 1 for polygon in polygons])
        for hand in range(self.count):
            quarter = int(np.bincount(quarters, lengths * (self.hands == hand)).argmax())
            lines = np.flatnonzero((self.hands == hand) & (quarters == quarter))
            outlines.append(Outline.of([polygons[line].tolist() for line in lines], -quarter % 4))
        return outlines

    def other_hands(self, sample: Sample) -> list[Sample]:
        """A sample for each hand but the main one, to which the page's label belongs."""
        return [
            replace(sample, name=f"{sample.name}#hand{hand + 1}", writer=None, region=self.outlines[hand])
            for hand in range(1, self.count)
        ]

    def to_arrays(self) -> dict[str, np.ndarray]:
        lines = np.array([self.hands, self.confidence, self.angles, self.sides], np.float32)
        return {"lines": lines, "corners": self.corners}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Division:
        hands, confidence, angles, sides = arrays["lines"]
        return cls(hands.astype(int), confidence, angles, sides.astype(int), arrays["corners"])
