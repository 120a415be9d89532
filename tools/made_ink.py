"""Made-up print, stamps, rulers, drawings and scripts, to train on. Each is a uint8 picture with its ink at 255."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from writer_features.datasets.generated import WORDS

FONTS = Path("/usr/share/fonts")
# By how often each is drawn. The test's fonts are not among them: DejaVu, Computer Modern and Hershey.
TYPEFACES = {
    "urw-base35/[CNPU]*.otf": 5,
    "urw-base35/Z003*.otf": 0.4,
    "urw-base35/NimbusMono*.otf": 1.5,
    "liberation/*.ttf": 3,
    "freefont/*.ttf": 2,
    "gnutypewriter/*.ttf": 1.5,
    "fonts-oldstandard/*.ttf": 3,
    "ebgaramond/EBGaramond[01]*.otf": 2,
    "junicode/*.otf": 2,
    "cardo/*.ttf": 1,
    "noto/NotoS[ae][nr][si]-*.ttf": 2,
    "blankenburg/*.ttf": 1.5,
    "gamaliel/*.ttf": 0.7,
    "gotico-antiqua/[HJP][aet]*.otf": 0.7,
    "fonts-hosny-amiri/Amiri-*.ttf": 0.6,
}
# No handwriting in these scripts is at hand. Their type, bent out of shape, stands in, so that they are kept.
STAND_INS = {
    "NotoSerifHebrew-Regular": (0x5D0, 0x5EA),
    "NotoSansHebrew-Regular": (0x5D0, 0x5EA),
    "NotoSerifArmenian-Regular": (0x561, 0x586),
    "NotoSerifBengali-Regular": (0x995, 0x9A8),
    "NotoSerifDevanagari-Regular": (0x915, 0x939),
    "NotoSerifEthiopic-Regular": (0x1200, 0x1246),
    "NotoSerifGeorgian-Regular": (0x10D0, 0x10F0),
    "NotoSerifKannada-Regular": (0xC95, 0xCA8),
    "NotoSerifMalayalam-Regular": (0xD15, 0xD39),
    "NotoSerifThai-Regular": (0xE01, 0xE2E),
    "NotoSerifTibetan-Regular": (0xF49, 0xF67),
    "NotoSansSyriac-Regular": (0x712, 0x72C),
    "NotoSansCoptic-Regular": (0x2C80, 0x2CB1),
    "ipam": (0x4E00, 0x7000),
    "ipamp": (0x3041, 0x3096),
}
Rng = np.random.Generator


@cache
def font_files(pattern: str) -> list[Path]:
    if not (files := sorted(FONTS.rglob(pattern))):
        raise SystemExit(f"No font {pattern} is installed. See writer_features/pages/weights/README.md.")
    return files


def between(rng: Rng, low: float, high: float) -> float:
    """Evenly on a logarithmic scale."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def typeface(rng: Rng, size: float) -> ImageFont.FreeTypeFont:
    shares = np.array(list(TYPEFACES.values()))
    return ImageFont.truetype(rng.choice(font_files(rng.choice(list(TYPEFACES), p=shares / shares.sum()))), size)


def made_words(rng: Rng, count: int, alphabet: tuple[int, int] | None = None) -> str:
    if alphabet:
        return " ".join("".join(map(chr, rng.integers(*alphabet, rng.integers(2, 7)))) for _ in range(count))

    def word() -> str:
        if (kind := rng.random()) < 0.07:
            return str(rng.integers(10 ** rng.integers(1, 5)))
        letters = rng.choice(WORDS) if kind < 0.6 else "".join(rng.choice(list("eeaaiiounnrrsstlcdmpgbfhjkqvwxyz"), 8))
        return (letters.title() if rng.random() < 0.2 else letters) + rng.choice(["", "", "", "", "", ",", ".", ":"])

    return " ".join(word() for _ in range(count))


def set_type(lines: list[str], font: ImageFont.FreeTypeFont, width: int, leading: float) -> np.ndarray:
    sheet = Image.new("L", (width, round((len(lines) * leading + 1) * font.size)))
    for number, line in enumerate(lines):
        ImageDraw.Draw(sheet).text((4, 4 + number * leading * font.size), line, 255, font)
    return np.array(sheet)


def printed_text(rng: Rng, width: int, height: int) -> np.ndarray:
    font, leading = typeface(rng, between(rng, 14, 130)), between(rng, 1, 2.2)
    alphabet = (0x627, 0x63A) if "Amiri" in str(font.path) else None
    if any(name in str(font.path) for name in ("Free", "Liberation", "Old")) and rng.random() < 0.2:
        alphabet = [(0x3B1, 0x3C9), (0x430, 0x44F)][rng.integers(2)]
    most, ragged, capitals = int(width / font.size / 2.2) + 2, rng.random() < 0.4, rng.random() < 0.2
    counts = [rng.integers(1, most) if ragged else most for _ in range(max(1, int(height / font.size / leading)))]
    lines = [made_words(rng, count, alphabet) for count in counts]
    text = set_type([line.upper() if capitals else line for line in lines], font, width, leading)
    text = cv2.resize(text, None, fx=between(rng, 0.8, 1.25), fy=1, interpolation=cv2.INTER_LINEAR)
    return bent(text, rng, font.size / 3, font.size * rng.uniform(0, 0.012)) if rng.random() < 0.4 else text


def foreign_writing(rng: Rng, width: int, height: int) -> np.ndarray:
    name = rng.choice(list(STAND_INS))
    font, leading = ImageFont.truetype(font_files(f"{name}.ttf")[0], between(rng, 20, 110)), between(rng, 1.2, 2)
    count = int(width / font.size / 2) + 1
    lines = [made_words(rng, count, STAND_INS[name]) for _ in range(max(1, int(height / font.size / leading)))]
    return bent(set_type(lines, font, width, leading), rng, font.size / 2.5, font.size * rng.uniform(0.03, 0.06))


def invented_writing(rng: Rng, width: int, height: int) -> np.ndarray:
    """Characters of a few pen strokes each: round, or square and dense, and some under a headline."""
    size, square, headline = between(rng, 14, 100), rng.random() < 0.6, rng.random() < 0.2

    def stroke() -> np.ndarray:
        if not square:
            return smooth_path(rng.random((rng.integers(3, 6), 2)))
        turns = np.array([[1, -0.1], [0, 1], [-0.5, 0.8], [0.6, 0.7]])[rng.choice(4, 2, p=[0.4, 0.3, 0.15, 0.15])]
        steps = turns[: rng.choice([1, 1, 2])] * rng.uniform(0.15, 0.8)
        return np.cumsum([rng.random(2) * 0.7, *steps], axis=0).clip(0, 1)

    glyphs = [[stroke() for _ in range(rng.integers(3, 11) if square else rng.integers(1, 3))] for _ in range(60)]
    sheet, pen = np.zeros((height, width), np.uint8), max(1, round(size * rng.uniform(0.04, 0.1)))
    pitch, leading, slant = rng.uniform(0.85, 1.3), rng.uniform(1.2, 2), rng.normal(0, 0.12)
    for y in np.arange(4, max(height - size, 5), size * leading):
        for x in np.arange(4, width - size, size * pitch):
            if rng.random() > 0.12:
                strokes = glyphs[rng.integers(60)] + [np.array([[0, 0.1], [pitch, 0.1]])] * headline
                shape = np.array([[1, 0], [slant, 1]]) * rng.normal(size, size / 12, 2)
                paths = [(own + rng.normal(0, 0.03, 2)) @ shape + (x, y) for own in strokes]
                cv2.polylines(sheet, [np.int32(16 * own) for own in paths], False, 255, pen, cv2.LINE_AA, 4)
    return bent(sheet, rng, size / 2.5, size * 0.035)


def stamp(rng: Rng, *_: int) -> np.ndarray:
    """Lines of type in a frame or none, or type round an emblem. Turned, and unevenly inked."""
    font = typeface(rng, between(rng, 22, 64))
    size, pen = round(font.size), int(rng.integers(2, 8))
    lines = [made_words(rng, rng.integers(2, 5)) for _ in range(rng.integers(1, 6))]
    lines = [line.upper() if rng.random() < 0.4 else line for line in lines]
    if rng.random() < 0.6:
        text = set_type(lines, font, int(max(map(font.getlength, lines))) + 9, rng.uniform(0.95, 1.4))
        sheet = np.pad(text, size // 2)
        for inset in range(rng.integers(3)):
            cv2.rectangle(sheet, (4 + 10 * inset,) * 2, np.array(sheet.shape[::-1]) - 5 - 10 * inset, 255, pen)
    else:
        radius = int(size * rng.uniform(2.5, 6))
        band = set_type([made_words(rng, 20).upper()], font, int(5.3 * radius), 0.4)
        band[:pen] = band[-pen:] = 255
        polar = np.pad(band, ((0, radius - len(band)), (0, 0)))[::-1].T.copy()
        flags = cv2.WARP_INVERSE_MAP | cv2.WARP_FILL_OUTLIERS | cv2.INTER_LINEAR
        sheet = cv2.warpPolar(polar, (2 * radius,) * 2, (radius,) * 2, radius, flags)
        inner = radius - len(band)
        emblem = cv2.resize(drawing(rng, 400, 400), (2 * inner,) * 2, interpolation=cv2.INTER_AREA)
        disc = cv2.circle(np.zeros_like(emblem), (inner, inner), inner, 255, -1)
        sheet |= np.pad(emblem & disc, len(band))
    patchy = 1 - rng.uniform(0, 0.5) * noise(rng, sheet.shape, between(rng, 4, 80)).clip(0, 2) / 2
    return turned((sheet * patchy).astype(np.uint8), rng.normal(0, 12) if rng.random() < 0.6 else rng.uniform(0, 360))


def measuring_scale(rng: Rng, width: int, _: int) -> np.ndarray:
    pitch, pen = between(rng, 6, 30), int(rng.integers(1, 5))
    font, tick = typeface(rng, rng.uniform(2, 4.5) * pitch), int(pitch * rng.uniform(1.5, 4))
    sheet = Image.new("L", (width, int(2 * tick + 3 * font.size + 120)))
    draw, every = ImageDraw.Draw(sheet), rng.choice([4, 8, 10, 10])
    for number, x in enumerate(np.arange(5, width, pitch)):
        draw.line(
            [(x, 0), (x, tick * (1 + 0.4 * (number % (every // 2) == 0) + 0.5 * (number % every == 0)))], 255, pen
        )
        if number % every == 0:
            draw.text((x, 2 * tick), str(number // every), 255, font, "ma")
    for x in range(0, width, side := int(rng.integers(50, 220))) if rng.random() < 0.6 else []:
        draw.rectangle([x, sheet.height - 100, x + side - 8, sheet.height], int(rng.integers(256)))
    return np.array(sheet) if rng.random() < 0.6 else np.rot90(sheet, rng.integers(4)).copy()


def drawing(rng: Rng, width: int, height: int) -> np.ndarray:
    """Long curves, closed figures, stars, rings and hatching."""
    sheet, pen, size = np.zeros((height, width), np.uint8), int(between(rng, 1.5, 8)), between(rng, 25, 200)
    kinds = rng.choice(6, rng.integers(1, 4))
    for _ in range(int(np.clip(width * height / size**2 * between(rng, 0.1, 0.8), 3, 300))):
        kind, centre, reach = rng.choice(kinds), rng.random(2) * (width, height), size * between(rng, 0.5, 1.6)
        angles, turn = np.linspace(0, 2 * np.pi, 80), np.exp(2j * np.pi * rng.random())
        if kind == 0:
            paths = [smooth_path(np.cumsum(rng.normal(0, reach, (8, 2)), axis=0)) @ (1, 1j)]
        elif kind == 1:
            paths = [np.cumsum(rng.normal(reach / 3, reach / 5, 20) + 1j * rng.normal(0, reach / 5, 20))]
        elif kind == 2:
            paths = [offset + reach * np.array([0, 1j]) for offset in np.arange(0, reach, pen * rng.uniform(2, 5))]
        else:
            lobes = 1 + rng.uniform(0, 0.5) * (kind > 3) * np.abs(np.sin(angles * rng.integers(1, 12) / 2))
            figure = reach / 2 * lobes * (np.cos(angles) + 1j * rng.uniform(0.25, 1) * np.sin(angles))
            paths = [figure * shrink for shrink in np.linspace(1, 0, rng.integers(1, 5), endpoint=False)]
            paths += [np.array([0, tip]) for tip in figure[:: rng.integers(5, 14)]] * int(kind == 5)
        points = [np.column_stack([(own * turn).real, (own * turn).imag]) + centre for own in paths]
        cv2.polylines(sheet, [np.int32(16 * own) for own in points], False, 255, pen, cv2.LINE_AA, 4)
    return bent(sheet, rng, 30, rng.uniform(0, 3))


def smooth_path(corners: np.ndarray) -> np.ndarray:
    dense = np.repeat(corners, 8, axis=0).astype(np.float32)
    return cv2.GaussianBlur(dense, (1, 0), 1, sigmaY=3.5, borderType=cv2.BORDER_REPLICATE)


def noise(rng: Rng, shape: tuple[int, ...], grain: float, stretch: float = 1) -> np.ndarray:
    coarse = rng.standard_normal((int(shape[0] / grain / stretch) + 2, int(shape[1] / grain) + 2), np.float32)
    return cv2.resize(coarse, shape[1::-1], interpolation=cv2.INTER_CUBIC)


def bent(picture: np.ndarray, rng: Rng, grain: float, amount: float) -> np.ndarray:
    y, x = np.indices(picture.shape, np.float32)
    return cv2.remap(picture, *(own + amount * noise(rng, picture.shape, grain) for own in (x, y)), cv2.INTER_LINEAR)


def turned(picture: np.ndarray, degrees: float) -> np.ndarray:
    return np.array(Image.fromarray(picture).rotate(degrees, Image.Resampling.BILINEAR, expand=True))
