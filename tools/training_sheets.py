"""Sheets of ink whose kinds are known, for `handwriting_weights.py`: real pages, and collages of real and made ink."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import skimage.data
import sklearn.datasets
from PIL import Image

import writer_features as wf
from benchmarks.data import DATA
from tools import made_ink
from tools.made_ink import Rng, between, noise, turned
from writer_features.datasets.generated import write_page
from writer_features.descriptors.ink_kinds import HANDWRITING, OTHER, PRINT
from writer_features.pages.binarize import adaptive
from writer_features.pages.ink import resize
from writer_features.pages.placement import fill_polygons
from writer_features.pages.sample import Sample
from writer_features.pages.scan import DecodedPage, read_image

UNKNOWN = 255
ARCHIVES = {"manuscripts": "manuscripts", "letters": "letters/pages.csv", "wills": "wills/pages.csv"}
ARCHIVE_SCALES = (0.25, 0.4), (0.4, 0.55), (0.55, 0.8), (0.8, 1.1), (1, 1.4), (1.4, 2.2)
PICTURES = "astronaut", "chelsea", "coffee", "coins", "rocket", "moon", "horse", "retina", "immunohistochemistry"


class Sheet(NamedTuple):
    ink: np.ndarray
    kinds: np.ndarray  # Of each pixel.
    oriented: np.ndarray  # Where the handwriting is known to be upright.


def archive_pages() -> list[tuple[str, Sample]]:
    pages = ((name, page) for name, data in ARCHIVES.items() for page in wf.load_dataset(DATA / data).pages)
    return [(name, page) for name, page in pages if page.page.layout]


def archive_sheets(archive: str, sample: Sample, rng: Rng) -> Iterator[Sheet]:
    """The lines are handwriting. Other ink may be by another hand, so only a manuscript's zones show what is none."""
    page = DecodedPage(sample.page)
    grey, layout = page.whole.dark_on_light().grey, page.layout
    if layout is None or not layout.lines:
        return
    lines, zones = (fill_polygons(own, grey.shape) for own in (layout.lines, [zone.polygon for zone in layout.zones]))
    far = cv2.dilate(zones | lines, np.ones((len(grey) // 50,) * 2, np.uint8)) == 0
    if archive != "manuscripts":
        far[len(grey) // 25 : -len(grey) // 25, grey.shape[1] // 25 : -grey.shape[1] // 25] = False
    kinds = np.select([lines & zones > 0, far], [HANDWRITING, OTHER], UNKNOWN).astype(np.uint8)
    if quarters := round(layout.turn / 90) % 4:
        grey, kinds = (np.rot90(own, -quarters).copy() for own in (grey, kinds))
    for low, high in ARCHIVE_SCALES:
        scale = min(between(rng, low, high) * min(1, 2500 / max(grey.shape)), (9e6 / grey.size) ** 0.5)
        slant = np.array([[between(rng, 0.8, 1.25), rng.normal(0, 0.12), 0], [rng.normal(0, 0.02), 1, 0]])
        small = resize(grey, scale)
        small, own = (
            cv2.warpAffine(image, slant, small.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)
            for image, flags in ((small, cv2.INTER_CUBIC), (cv2.resize(kinds, small.shape[::-1], interpolation=0), 0))
        )
        if rng.random() < 0.4:
            small = rescanned(small, rng)
        yield Sheet(adaptive(small), own, own == HANDWRITING)
    # By itself, bare paper is binarized otherwise than beside writing.
    for _ in range(60):
        height, width = (np.array(grey.shape) * rng.uniform(0.05, 0.5, 2)).astype(int)
        top, left = rng.integers(len(grey) - height), rng.integers(grey.shape[1] - width)
        if (kinds[top : top + height, left : left + width] == OTHER).all():
            ink = adaptive(resize(grey[top : top + height, left : left + width].copy(), between(rng, 0.6, 1.6)))
            yield Sheet(ink, np.full_like(ink, OTHER), ink < 0)


def clean_sheets(sample: Sample, rng: Rng, count: int) -> Iterator[Sheet]:
    """A page of nothing but handwriting, as it is, and then at other sizes and with other pens."""
    page = ~read_image(sample.page)
    for number in range(count):
        ink = inked(resize(page, between(rng, 0.35, min(2, 5e6 / page.size))), rng) if number else page
        ink = np.uint8(255) * (ink > 127)
        yield Sheet(ink, np.full_like(ink, HANDWRITING), np.ones(ink.shape, bool))


def is_printed(dibco_file: Path) -> bool:
    """2017's last ten pages are, though their names do not say so."""
    return "_P" in dibco_file.name or (dibco_file.parent.name == "2017" and int(dibco_file.stem[11:13]) > 10)


def dibco_sheet(rng: Rng) -> Sheet:
    """2013 is held out."""
    printed = rng.random() < 0.7
    file = rng.choice([own for own in dibco_files() if is_printed(own) == printed])
    grey = read_grey(file)
    truth = ~read_grey(file.with_name(f"{file.stem}_gt.png"))
    scale = min(between(rng, 0.5, 2), (3e6 / grey.size) ** 0.5)
    ink = adaptive(resize(grey, scale))
    near = cv2.dilate(cv2.resize(truth, ink.shape[::-1]), np.ones((7, 7), np.uint8)) > 127
    kinds = np.where(near, *((PRINT, OTHER) if printed else (HANDWRITING, UNKNOWN)))
    return Sheet(ink, kinds.astype(np.uint8), near & (not printed))


def collage(rng: Rng) -> Sheet:
    """A few pieces, side by side or overlapping, each with its own pen, and scanned together."""
    shape = int(rng.integers(500, 1200)), int(rng.integers(900, 1700))
    darkness, kinds, oriented = np.zeros(shape, np.uint8), np.full(shape, OTHER, np.uint8), np.zeros(shape, bool)
    makers, shares = zip(*MAKERS, strict=True)
    chosen = rng.choice(
        len(makers), rng.choice([1, 2, 3, 4], p=[0.25, 0.3, 0.25, 0.2]), p=np.divide(shares, sum(shares))
    )
    for maker, kind in sorted((makers[number] for number in chosen), key=lambda own: own[0] is made_ink.stamp):
        height, width = (np.array(shape) * (1 if not darkness.any() else rng.uniform(0.15, 0.9, 2))).astype(int)
        piece = maker(rng, width, height)
        upright = maker in (handwriting, made_ink.foreign_writing)
        if kind != OTHER and maker is not made_ink.stamp:
            askew = kind == HANDWRITING and rng.random() < 0.1
            piece, upright = turned(piece, rng.uniform(-60, 60) if askew else rng.normal(0, 2)), upright and not askew
            piece = inked(piece, rng)
        piece = piece[: shape[0], : shape[1]]
        top, left = (rng.integers(room + 1) for room in np.subtract(shape, piece.shape))
        window = slice(top, top + len(piece)), slice(left, left + piece.shape[1])
        if rng.random() < (0.25 if maker is made_ink.stamp else 0.9):
            darkness[window], kinds[window], oriented[window] = 0, OTHER, False
        near = cv2.dilate(piece, np.ones((5, 5), np.uint8))
        own = (near > 40) & (near > cv2.dilate(darkness[window], np.ones((3, 3), np.uint8)) // 2) | (kind == OTHER) & (
            darkness[window] == 0
        )
        kinds[window][own], oriented[window][own] = kind, upright
        darkness[window] = np.maximum(darkness[window], (piece * rng.uniform(0.6, 1)).astype(np.uint8))
    return Sheet(adaptive(rescanned(~darkness, rng) if rng.random() < 0.6 else ~darkness), kinds, oriented)


def rescanned(grey: np.ndarray, rng: Rng) -> np.ndarray:
    """Fainter, blurred and grainy."""
    faint = cv2.GaussianBlur(grey * np.float32(rng.uniform(0.5, 0.85)) + 25, (0, 0), between(rng, 0.4, 1.4))
    return (faint + rng.uniform(0, 6) * noise(rng, grey.shape, between(rng, 1, 4))).clip(0, 255).astype(np.uint8)


def inked(piece: np.ndarray, rng: Rng) -> np.ndarray:
    """Bolder, finer or more ragged. Print and handwriting get the same, so that this tells nothing."""
    if rng.random() < 0.35:
        return piece
    soft = cv2.GaussianBlur(piece, (0, 0), between(rng, 0.5, 1.6)).astype(np.float32)
    soft *= 1 + rng.uniform(0, 0.25) * noise(rng, piece.shape, between(rng, 1.5, 6))
    return ((soft - rng.uniform(0.2, 0.6) * np.percentile(soft[::3, ::3], 99.5)) * 4 + 128).clip(0, 255).astype(
        np.uint8
    ) * (soft > 8)


def handwriting(rng: Rng, width: int, height: int) -> np.ndarray:
    sets = clean_pages()
    if (number := rng.choice(len(sets) + 1, p=[0.33, 0.25, 0.3, 0.12])) == len(sets):
        grey = write_page(1000 + int(rng.integers(9000)), 0, lines=int(rng.integers(1, 8)), width=1400)
    else:
        grey = read_image(sets[number][rng.integers(len(sets[number]))].page)
    return part_of(resize(~grey, between(rng, 0.22, 2.6) if rng.random() < 0.8 else 1), rng, width, height)


def mirrored_handwriting(rng: Rng, width: int, height: int) -> np.ndarray:
    return handwriting(rng, width, height)[:, ::-1].copy()


def old_print(rng: Rng, width: int, height: int) -> np.ndarray:
    file = rng.choice([own for own in dibco_files() if is_printed(own)])
    return part_of(resize(~read_grey(file.with_name(f"{file.stem}_gt.png")), between(rng, 0.5, 2)), rng, width, height)


def picture(rng: Rng, width: int, height: int) -> np.ndarray:
    """As a photograph, dithered, screened, or traced."""
    grey = np.rot90(pictures()[rng.integers(len(pictures()))], rng.integers(4))
    grey, way = part_of(resize(grey, between(rng, 0.8, 5)), rng, width, height), rng.integers(5)
    if way == 0:
        coarse = Image.fromarray(resize(grey, between(rng, 0.25, 1))).convert("1").convert("L")
        return ~cv2.resize(np.array(coarse), grey.shape[::-1], interpolation=cv2.INTER_NEAREST)
    if way == 1:
        phase = np.tensordot(rng.normal(0, between(rng, 0.4, 1.2), (2, 2)), np.indices(grey.shape), 1)
        return np.uint8(255) * (grey < 128 + 120 * np.sin(phase[: rng.integers(1, 3)]).mean(axis=0))
    if way == 2:
        edges = cv2.Canny(cv2.GaussianBlur(grey, (0, 0), 2.5), 10, 30)
        return cv2.dilate(edges, np.ones((rng.integers(2, 5),) * 2, np.uint8))
    return ~grey


def texture(rng: Rng, width: int, height: int) -> np.ndarray:
    if rng.random() < 0.45:
        grain, stretch = between(rng, 1, 24), between(rng, 1, 40) if rng.random() < 0.7 else 1
        grey = noise(rng, (height, width), grain, stretch) + rng.uniform(0, 0.7) * noise(rng, (height, width), 3)
        grey += rng.choice([0, 1, 2, 4]) * np.sin(np.arange(width) / between(rng, 1, 14), dtype=np.float32)
    else:
        tile = resize(textures()[rng.integers(len(textures()))], between(rng, 0.6, 7))
        grey = np.pad(tile, ((0, height), (0, width)), "symmetric")[:height, :width]
    grey = cv2.normalize(grey, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    return np.rot90(grey, rng.integers(4)).copy() if rng.random() < 0.6 else turned(grey, rng.uniform(0, 180))


def part_of(image: np.ndarray, rng: Rng, width: int, height: int) -> np.ndarray:
    top, left = (rng.integers(max(room, 0) + 1) for room in np.subtract(image.shape, (height, width)))
    return image[top : top + height, left : left + width].copy()


def read_grey(file: Path) -> np.ndarray:
    return cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)


@cache
def clean_pages() -> list[list[Sample]]:
    iam = wf.load_dataset(DATA / "iam-subset", protocol="all").pages
    return [wf.load_dataset(DATA / "icdar2013").train, iam, wf.load_dataset(DATA / "khatt-paragraphs").train]


@cache
def dibco_files() -> list[Path]:
    return [own for own in sorted(DATA.glob("dibco/*/*")) if "_gt" not in own.name and own.parent.name != "2013"]


@cache
def pictures() -> list[np.ndarray]:
    images = [getattr(skimage.data, name)() for name in PICTURES] + sklearn.datasets.load_sample_images().images
    return [np.array(Image.fromarray(image).convert("L")) for image in images]


@cache
def textures() -> list[np.ndarray]:
    """Without corduroy, which is the test's."""
    files = [own for own in sorted(DATA.glob("kth-tips/*/*")) if own.parent.name != "corduroy"]
    return [*map(read_grey, files[::4]), *[skimage.data.brick(), skimage.data.grass(), skimage.data.gravel()] * 8]


MAKERS = [
    ((handwriting, HANDWRITING), 26),
    ((mirrored_handwriting, HANDWRITING), 3),
    ((made_ink.invented_writing, HANDWRITING), 5),
    ((made_ink.foreign_writing, HANDWRITING), 5),
    ((made_ink.printed_text, PRINT), 22),
    ((old_print, PRINT), 4),
    ((made_ink.stamp, PRINT), 16),
    ((made_ink.measuring_scale, OTHER), 4),
    ((made_ink.drawing, OTHER), 7),
    ((picture, OTHER), 6),
    ((texture, OTHER), 9),
]
