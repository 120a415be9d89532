"""What a person looks at or prints: a comparison's report, a contact sheet of hands, and heat over a page."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from writer_features.atomic import write_text
from writer_features.collection.hands import Hands
from writer_features.collection.search import Answer
from writer_features.datasets.csv_text import to_csv
from writer_features.evidence.compare import Comparison
from writer_features.pages.ink import Ink, resize, scaling
from writer_features.pages.sample import Box, Region, Sample
from writer_features.pages.scan import read_image, window_of
from writer_features.report.html import TEMPLATES, thumbnail
from writer_features.report.tables import error_line, exhibit_line

SHOWN_OF_A_HAND = 12


def write_comparison(path: Path, comparison: Comparison, pages: Sequence[Sample], provenance: str) -> None:
    samples = zip(
        [comparison.questioned, *comparison.known], [thumbnail(page, (1400, 1000)) for page in pages], strict=True
    )
    page = TEMPLATES.get_template("comparison.html").render(
        comparison=comparison,
        samples=list(samples),
        provenance=provenance,
        errors=error_line(comparison),
        alone=exhibit_line,
    )
    write_text(path, page)


def hands_csv(hands: Hands) -> str:
    pages = ((number, page) for number, hand in enumerate(hands.samples, 1) for page in hand.values())
    rows = ([page.name, number, page.writer, hands.confidence[page.name]] for number, page in pages)
    return to_csv([["page", "cluster", "writer", "confidence"], *rows])


def answers_csv(answers: Sequence[Answer]) -> str:
    rows = (
        [answer.query, rank, hit.page, hit.writer, hit.score, hit.similarity, hit.convincing, hit.evidence]
        for answer in answers
        for rank, hit in enumerate(answer.hits, 1)
    )
    return to_csv([["query", "rank", "page", "writer", "score", "similarity", "convincing", "evidence"], *rows])


def write_hands(out: Path, title: str, hands: Hands) -> None:
    write_text(out / "clusters.csv", hands_csv(hands))
    shown = []
    for hand in hands.samples:
        pages = sorted(hand.values(), key=lambda page: hands.confidence[page.name])[:SHOWN_OF_A_HAND]
        shown.append([(page, thumbnail(page, (440, 320))) for page in sorted(pages, key=lambda page: page.name)])
    write_text(
        out / "clusters.html", TEMPLATES.get_template("hands.html").render(title=title, hands=hands, shown=shown)
    )


def heat_overlay(ink: Ink, heat: np.ndarray, longest: int, region: Region | None = None) -> np.ndarray:
    """RGBA to lay over the image, or over its box: strokes from yellow to red as they add more to the score."""
    grey, shift = read_image(ink.scan.page), np.eye(3)
    if isinstance(region, Box):
        grey, shift[:2, 2] = grey[window_of(region, grey)], (-region.x, -region.y)
    small = resize(grey, min(1, longest / max(grey.shape)))
    strokes = cv2.dilate(ink.coverage, np.ones((3, 3), np.uint8))
    level = (heat / max(float(np.percentile(heat[ink.coverage > 127], 98)), 1e-12)).clip(0, 1)
    channels = 235 - 25 * level, 210 * (1 - level), 0 * level, strokes * (2.5 * level - 0.25).clip(0, 1)
    to_small = scaling(grey, small) @ shift @ ink.to_image
    return cv2.warpAffine(np.dstack(channels).astype(np.uint8), to_small[:2], small.shape[::-1])
