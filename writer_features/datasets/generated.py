"""Generated handwriting for the demo and the tests: pen paths through letter skeletons, in a writer's style."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from writer_features.atomic import replacing

# Each stroke is a run of digit pairs: x, then y with the baseline at 3 and the top of an x at 6.
LETTERS = {
    "a": ["3516041335363443", "0516263533 3514032334"],
    "b": ["09060304162635241303", "0429190413352636"],
    "c": ["352605041334"],
    "d": ["35160413353936 3443", "35160413243509"],
    "e": ["0425361605132334", "26160525 25041334"],
    "f": ["3929161310 0535", "0428291815112012"],
    "g": ["35160413353632201001", "351604133536322001 0143"],
    "h": ["090603 041626353343", "04281907030516263343"],
    "i": ["161413 1718", "05161323 2728"],
    "k": ["090603 360433", "090603 0426351433"],
    "l": ["19161323", "042829181323"],
    "m": ["0603 05162523 25364543", "06050315262523253646 4653"],
    "n": ["0603 0516263533", "0605031526353343"],
    "o": ["26150413243526", "2615041324352636"],
    "p": ["060300 052635241303", "0616131015263523"],
    "r": ["0603 051626", "0416152625 2533"],
    "s": ["2616052413 1303", "0416152413 1303"],
    "t": ["18161323 0636", "1916131324 0535"],
    "u": ["06041324363343"],
    "v": ["061336", "0615133536"],
    "w": ["0613253346", "060413253344 4446"],
    "y": ["0624 362310 1000", "060413243633211001"],
}
TEXT = """the of and to in that was he for it with as his on be at by had not are but from or have an they which
one you were her all she there would their we him been has when who will more no if out so said what
letter paper river garden morning winter harbour village market evening light stone bridge field north
road silver window"""
WORDS = TEXT.split()
OVERSAMPLING = 2


@dataclass(frozen=True)
class Style:
    """What stays the same on all pages of a writer. Lengths are in pixels."""

    letters: dict[str, list[np.ndarray]]
    unit: float  # A third of the height of an x.
    slant: float
    pen: float
    spacing: float
    joins: float  # How often a letter runs on into the next.
    roundness: int


def invent_hand(writer: int) -> Style:
    rng = np.random.default_rng([1, writer])
    stretch, reach = rng.uniform(0.7, 1.05), rng.uniform(0.75, 1.15)
    letters: dict[str, list[np.ndarray]] = {}
    for letter, forms in LETTERS.items():
        strokes = [np.array(list(s), float).reshape(-1, 2) for s in forms[rng.integers(len(forms))].split()]
        quirks = rng.normal(0, 0.2, (10, 10, 2))
        letters[letter] = []
        for stroke in strokes:
            x, y = (stroke + quirks[tuple(stroke.astype(int).T)]).T
            body = y.clip(3, 6)
            letters[letter].append(np.column_stack([x * stretch, body + (y - body) * reach - 3]))
    unit, slant, pen, spacing = rng.uniform([8.5, -0.1, 3.2, 0.6], [11, 0.45, 4.6, 1.3])
    return Style(letters, unit, slant, pen, spacing, float(rng.choice([0.1, 0.5, 0.9])), int(rng.integers(1, 4)))


def write_page(writer: int, page: int, *, lines: int = 4, width: int = 1200) -> np.ndarray:
    """A uint8 page of black on white. The same numbers give the same page.

    >>> write_page(writer=0, page=0, lines=2, width=600).shape
    (280, 600)
    """
    hand, rng = invent_hand(writer), np.random.default_rng([2, writer, page])
    unit, slant = hand.unit * rng.normal(1, 0.03), hand.slant + rng.normal(0, 0.025)
    paths = []
    for line in range(lines):
        x, baseline, drift = rng.uniform(30, 60), 110 + 100 * line, rng.normal(0, 0.006)
        while True:
            strokes, length = _write_word(WORDS[rng.integers(len(WORDS))], hand, rng)
            if x + (length + 3) * unit > width:
                break
            origin = np.array([x, baseline + drift * x + rng.normal(0, 1.5)])
            paths += [origin + unit * stroke @ np.array([[1, 0], [slant, -1]]) for stroke in strokes]
            x += (length + rng.uniform(2, 3.5)) * unit
    height = 80 + 100 * lines
    canvas = np.full((height * OVERSAMPLING, width * OVERSAMPLING), 255, np.uint8)
    sixteenths = [(path * OVERSAMPLING * 16).round().astype(np.int32) for path in paths]
    cv2.polylines(canvas, sixteenths, False, 0, round(hand.pen * OVERSAMPLING) - 1, shift=4)
    return cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA)


def _write_word(word: str, hand: Style, rng: np.random.Generator) -> tuple[list[np.ndarray], float]:
    strokes: list[np.ndarray] = []
    x = 0.0
    for index, letter in enumerate(word):
        size = rng.normal(1, 0.06, 2)
        shape = [stroke * size + (x, 0) + rng.normal(0, 0.1, stroke.shape) for stroke in hand.letters[letter]]
        if index and strokes[-1][-1, 1] < 3.5 and shape[0][0, 1] < 3.5 and rng.random() < hand.joins:
            shape[0] = np.vstack([strokes.pop(), shape[0]])
        strokes += shape
        x = max(stroke[:, 0].max() for stroke in shape) + hand.spacing
    return [_cut_corners(stroke, hand.roundness) for stroke in strokes], x


def _cut_corners(path: np.ndarray, times: int) -> np.ndarray:
    """Chaikin's smoothing, with the ends kept."""
    for _ in range(times):
        quarters = np.stack([3 * path[:-1] + path[1:], path[:-1] + 3 * path[1:]], axis=1) / 4
        path = np.vstack([path[0], *quarters, path[-1]])
    return path


def page_file(folder: Path, writer: int, page: int) -> Path:
    return folder / f"generated-{writer:03}" / f"page-{page + 1}.png"


def save_page(file: Path, writer: int, page: int, *, lines: int, width: int = 1200) -> None:
    Image.fromarray(write_page(writer, page, lines=lines, width=width)).save(file, "PNG", compress_level=1)


def write_dataset(folder: Path, writers: range, *, pages: int = 4, lines: int = 4, width: int = 1200) -> Path:
    """Fill `folder` with `generated-NNN/page-N.png`, and return it."""
    for writer in writers:
        for page in range(pages):
            with replacing(page_file(folder, writer, page), durable=False) as scratch:
                save_page(scratch, writer, page, lines=lines, width=width)
    return folder
