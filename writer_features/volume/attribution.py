"""Who wrote what in a volume: the hand of each line, and where the scribe changes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from writer_features.execution.run import Run
from writer_features.extraction.encode import Usable, encode_hands
from writer_features.model.centring import centre_on_hands
from writer_features.model.model import Model
from writer_features.pages.sample import Sample
from writer_features.scoring.decision import FEWEST_LETTERS
from writer_features.scoring.sequence import Succession, follow_hands


@dataclass(frozen=True)
class Line:
    """A line of handwriting.

    Attributes
    ----------
    hand : int
        From 1, in the order in which the volume's hands appear.
    polygon : list of [x, y]
        In the pixels of the upright image.
    confidence : float
        From 0 to 1: that the line is by this hand.
    angle : float
        Degrees clockwise by which it runs.
    """

    hand: int
    polygon: list[list[int]]
    confidence: float
    angle: float


@dataclass(frozen=True)
class PageHands:
    """The hands on one page.

    Attributes
    ----------
    page : str
    regions : list of Line
        In reading order. A skipped page has none.
    hand : int or None
        The main hand, which has the most writing.
    confidence : float or None
        Of the main hand. It is at most 0.5 on too little writing to trust.
    change : float or None
        The probability that the main hand is not that of the last page with handwriting.
    size : (width, height) or None
    skipped : str or None
        Why the page has no hand.
    """

    page: str
    regions: list[Line]
    hand: int | None = None
    confidence: float | None = None
    change: float | None = None
    size: tuple[int, int] | None = None
    skipped: str | None = None

    @property
    def hands(self) -> list[int]:
        """The main one first."""
        return sorted({line.hand for line in self.regions}, key=lambda hand: (hand != self.hand, hand))


@dataclass(frozen=True)
class Volume:
    """The outcome of `hands`.

    Attributes
    ----------
    title : str
    pages : list of PageHands
        In reading order.
    """

    title: str
    pages: list[PageHands]

    @property
    def count(self) -> int:
        """Of the hands."""
        return max(line.hand for page in self.pages for line in page.regions)

    @property
    def changes(self) -> list[PageHands]:
        """The pages whose main hand is not that of the last page with handwriting."""
        written = [page for page in self.pages if page.regions]
        return [page for before, page in pairwise(written) if page.hand != before.hand]

    @property
    def skipped(self) -> dict[str, str]:
        """The reason, by page name."""
        return {page.page: page.skipped for page in self.pages if page.skipped}


def attribute_volume(
    title: str, samples: Sequence[Sample], model: Model, run: Run, *, centre: bool, strictness: float
) -> Volume:
    """With `centre`, a volume of many hands centres the model on them, as `index` does."""
    encoded, pages = encode_hands(samples, model.codebooks, model.settings, run)
    model = (centre_on_hands(model, encoded.take(np.unique(pages))) if centre else None) or model
    order = np.argsort(pages, kind="stable")
    usable, gallery = encoded.usable.take(order), model.whiten(encoded).take(order)
    del encoded
    succession = follow_hands(gallery, model.evidence, pages[order], strictness)
    rows = np.split(np.arange(len(order)), np.flatnonzero(np.diff(pages[order])) + 1)
    found = {
        usable.samples[page_rows[0]]: _page(usable, page_rows, succession, page) for page, page_rows in enumerate(rows)
    }
    return Volume(
        title, [found.get(sample) or PageHands(sample.name, [], skipped=run.skipped[sample.name]) for sample in samples]
    )


def _page(usable: Usable, rows: np.ndarray, succession: Succession, number: int) -> PageHands:
    """`rows` are those of its main hand and of its others."""
    main, division = rows[0], usable.divisions[rows[0]]
    assert division
    hands = succession.hands[rows] + 1
    sureness = succession.confidence[rows].clip(max=np.where(usable.letters[rows] < FEWEST_LETTERS, 0.5, 1))
    places = {usable.samples[row].region: place for place, row in enumerate(rows)}
    lines = []
    for hand, confidence, angle, polygon in zip(
        division.hands.tolist(), division.confidence, division.angles, division.polygons, strict=True
    ):
        # A hand that could not be described by itself stays with the main one, and in doubt.
        place = places.get(division.outlines[hand]) if hand else 0
        confidence = confidence * sureness[place] if place is not None else 1 - confidence
        lines.append(
            Line(int(hands[place or 0]), polygon.tolist(), round(float(confidence), 3), round(float(angle), 1))
        )
    width, height = usable.geometry[main, :2].astype(int).tolist()
    figures = round(float(sureness[0]), 3), round(float(succession.changes[number]), 3)
    return PageHands(usable.samples[main].name, lines, int(hands[0]), *figures, (width, height))
