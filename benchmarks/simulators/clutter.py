"""Put clean pages among what archives put around handwriting.

    python -m benchmarks.simulators.clutter IN_DIR OUT_DIR [CONDITION]

Every second page (in name order) is altered, the others are copied. Altered pages of different
writers share their clutter, so a system that describes it matches them with each other.
Without CONDITION, the conditions take turns. This is a test: train on other clutter.
"""

import sys
from functools import partial
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from benchmarks import data
from benchmarks.simulators.rescan import Change, rescan

FONTS = Path(matplotlib.get_data_path()) / "fonts/ttf"
CLOTH = "kth-tips/corduroy"
HEAD = (
    "MUNICIPAL ARCHIVE AND PUBLIC RECORD OFFICE",
    "Department of deeds, charters and private correspondence",
    "Replies should quote the number of the file. Office hours: nine to four.",
    "This sheet remains the property of the office and must be returned.",
)
FIELDS = ("Name and place of birth:", "Date of the statement:", "Witnessed and filed by:")


def printed(lines: tuple[str, ...], width: int, font: Path, size: int) -> np.ndarray:
    sheet = Image.new("L", (width, round((len(lines) * 1.5 + 1) * size)), 255)
    face = ImageFont.truetype(font, size)
    ImageDraw.Draw(sheet).multiline_text((size, size // 2), "\n".join(lines), 0, face, spacing=size // 2)
    return np.array(sheet)


def letterhead(page: np.ndarray, font: Path = FONTS / "DejaVuSerif.ttf", lines: tuple[str, ...] = HEAD) -> np.ndarray:
    return np.vstack([printed(lines, page.shape[1], font, 52), page])


def form(page: np.ndarray, font: Path = FONTS / "cmtt10.ttf", lines: tuple[str, ...] = HEAD) -> np.ndarray:
    """Typed text above and below, and boxed labels close beside the writing."""
    labels = np.full((page.shape[0], 700), 255, np.uint8)
    text = printed(FIELDS * 8, 700, font, 46)[: page.shape[0]]
    labels[: len(text)] = text
    body = np.hstack([labels, page])
    cv2.rectangle(body, (8, 2), (body.shape[1] - 8, len(body) - 3), 0, 3)
    cv2.line(body, (695, 0), (695, len(body)), 0, 3)
    return np.vstack([printed(lines, body.shape[1], font, 56), body, printed(lines[::-1], body.shape[1], font, 44)])


def ruler(page: np.ndarray, pitch: int = 12) -> np.ndarray:
    """A ruler and a grey scale under the sheet."""
    strip = np.full((420, page.shape[1]), 235, np.uint8)
    for number, x in enumerate(range(30, page.shape[1] - 30, pitch)):
        cv2.line(strip, (x, 20), (x, 55 + 20 * (number % 5 == 0) + 20 * (number % 10 == 0)), 0, 3)
        if number % 10 == 0:
            cv2.putText(strip, str(number // 10), (x - 14, 150), cv2.FONT_HERSHEY_DUPLEX, 1.5, 0, 3)
    for number, x in enumerate(range(30, page.shape[1] - 200, 200)):
        strip[190:330, x : x + 180] = number * 53 % 220
        cv2.putText(strip, f"Grey {number}", (x, 390), cv2.FONT_HERSHEY_SIMPLEX, 1.3, 0, 3)
    return np.vstack([page, strip])


def cloth(page: np.ndarray, texture: Path | None = None) -> np.ndarray:
    """The sheet lies on a patterned table."""
    texture = texture or min(data.folder(CLOTH).iterdir())
    tile = cv2.normalize(cv2.imread(str(texture), cv2.IMREAD_GRAYSCALE), None, 20, 255, cv2.NORM_MINMAX)
    tile = cv2.resize(tile, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    height, width = np.add(page.shape, 700)
    table = np.pad(tile, ((0, height), (0, width)), "symmetric")[:height, :width].copy()
    table[350:-350, 350:-350] = page * 0.8 + 30
    return table


def stamps(page: np.ndarray, font: Path = FONTS / "DejaVuSans-Bold.ttf", degrees: float = 9) -> np.ndarray:
    """Three grey stamps, each partly over the writing."""
    page = np.pad(page, ((0, 260), (0, 0)), constant_values=255)
    stamp = printed(("RECEIVED AND ENTERED", "at the Registry of Deeds", "Fee paid. No. 4471"), 720, font, 46)
    cv2.rectangle(stamp, (8, 8), (711, len(stamp) - 9), 0, 6)
    grey = stamp // 2 + 60 + (stamp == 255) * np.uint8(68)
    for turn, share in enumerate((0.02, 0.36, 0.68)):
        place = cv2.getRotationMatrix2D((360, 120), degrees * (turn - 1.3), 1)
        place[:, 2] += share * page.shape[1], len(page) - 380
        page = np.minimum(page, cv2.warpAffine(grey, place, page.shape[::-1], borderValue=255))
    return page


def drawing(page: np.ndarray, seed: int = 0) -> np.ndarray:
    """A pen drawing of stems and hatched leaves beside the writing."""
    rng, sheet = np.random.default_rng(seed), np.full((900, page.shape[1]), 255, np.uint8)
    for x in range(200, page.shape[1] - 100, 330):
        stem = np.cumsum(rng.normal((0, -40), 14, (20, 2)), axis=0) + np.array([x, 870])
        cv2.polylines(sheet, [stem.astype(np.int32)], False, 0, 5, cv2.LINE_AA)
        for centre in (stem[2::2] + rng.normal(0, 45, (9, 2))).astype(int).tolist():
            angle = rng.uniform(0, 180)
            for shrink in (1, 0.66, 0.33):
                cv2.ellipse(sheet, centre, (75, round(30 * shrink)), angle, 0, 360, 0, 4, cv2.LINE_AA)
    return np.vstack([page, sheet])


CONDITIONS: dict[str, Change] = {
    "letterhead": letterhead,
    "form": form,
    "ruler": ruler,
    "cloth": cloth,
    "stamps": stamps,
    "drawing": drawing,
    "sideways": partial(np.rot90, k=1),
    "upside-down": partial(np.rot90, k=2),
}

if __name__ == "__main__":
    source, target, *chosen = sys.argv[1:]
    rescan(sorted(Path(source).iterdir()), Path(target), [CONDITIONS[c] for c in chosen or CONDITIONS])
