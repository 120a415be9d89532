"""Simulate a second scan of clean pages: same hand, other pen, paper or scanner.

    python -m benchmarks.simulators.rescan IN_DIR OUT_DIR [CONDITION]

Every second page (in name order) is altered, the others are copied, so that with two
pages a writer each true match crosses the change. Without CONDITION, the conditions take turns.
The HARD ones are chosen only by name. Altered pages carry no resolution tag.
"""

import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np

type Image = np.ndarray
type Change = Callable[[Image], Image]


def resized(page: Image, factor: float) -> Image:
    method = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    return cv2.resize(page, None, fx=factor, fy=factor, interpolation=method)


def thick_pen(page: Image) -> Image:
    return cv2.erode(page, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 3)))


def skewed(page: Image, degrees: float = 4) -> Image:
    page = cv2.copyMakeBorder(page, 100, 100, 100, 100, cv2.BORDER_CONSTANT, value=255)
    height, width = page.shape
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    return cv2.warpAffine(page, turn, (width, height), borderValue=255)


def ruled(page: Image, spacing: int = 94) -> Image:
    page = page.copy()
    for y in range(40, page.shape[0], spacing):
        cv2.line(page, (0, y), (page.shape[1], y + 6), 40, 2, cv2.LINE_AA)
    return page


def photographed(page: Image) -> Image:
    """Blur, uneven light, sensor noise, a dark table around the sheet, and JPEG."""
    light = np.linspace(0.55, 0.95, page.shape[1])
    noise = np.random.default_rng(0).normal(0, 4, page.shape)
    sheet = (cv2.GaussianBlur(page, (0, 0), 1.0) * 0.75 + 60) * light + noise
    photo = np.pad(sheet.clip(0, 255).astype(np.uint8), 60, constant_values=35)
    _, jpeg = cv2.imencode(".jpg", photo, [cv2.IMWRITE_JPEG_QUALITY, 70])
    return cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)


def felt_pen(page: Image, wider: int = 6) -> Image:
    return cv2.erode(page, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (wider + 1, wider + 1)))


def blurred(page: Image, sigma: float = 3.5) -> Image:
    return cv2.GaussianBlur(page, (0, 0), sigma)


def coarse(page: Image, factor: float = 1 / 3) -> Image:
    """Black and white at a low resolution, like a fax or an old microfilm scan."""
    return np.where(resized(page, factor) < 170, 0, 255).astype(np.uint8)


def dotted(page: Image, spacing: int = 95, pitch: int = 16) -> Image:
    rows, columns = np.indices(page.shape, sparse=True)
    return np.where((rows % spacing < 4) & (columns % pitch < 6), np.minimum(page, 50), page)


def squared(page: Image, spacing: int = 59, seed: int = 0) -> Image:
    """A grid that the scanner made black, and broke into pieces."""
    rows, columns = np.indices(page.shape, sparse=True)
    whole = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=page.shape).astype(np.float32), (0, 0), 4) > -0.02
    return np.where(((rows % spacing < 2) | (columns % spacing < 2)) & whole, 0, page).astype(np.uint8)


def graph_paper(page: Image, spacing: int = 12) -> Image:
    """A phone's photograph of millimetre paper."""
    rows, columns = np.indices(page.shape, sparse=True)
    fine, bold = (
        (rows % (step * spacing) < width) | (columns % (step * spacing) < width) for step, width in ((1, 2), (10, 3))
    )
    return photographed(np.minimum(page, np.where(bold, 110, np.where(fine, 165, 255))).astype(np.uint8))


def crossed_out(page: Image, share: float = 0.35, seed: int = 0) -> Image:
    """Some words are struck through, or scribbled over."""
    page, rng = page.copy(), np.random.default_rng(seed)
    words = cv2.connectedComponentsWithStats(cv2.dilate((page < 128).astype(np.uint8), np.ones((3, 25), np.uint8)))[2][
        1:
    ]
    for left, top, width, height, _ in words[(words[:, 2] > 90) & (words[:, 3] < 160)]:
        if rng.random() < share:
            across = np.arange(left, left + width, rng.choice([9, 14, 60]))
            swing = np.resize([-1, 1], len(across)) * (0.25 * height if across[1] - across[0] < 60 else 2)
            path = np.c_[across, top + height / 2 + swing] + rng.normal(0, 2, (len(across), 2))
            cv2.polylines(page, [path.astype(np.int32)], False, 0, 3, cv2.LINE_AA)
    return page


def show_through(page: Image, strength: float = 0.35, shift: int = 45) -> Image:
    """Mirrored, fainter and softer writing from the other side of the sheet."""
    back = cv2.GaussianBlur(np.roll(page[:, ::-1], shift, axis=0), (0, 0), 1.5) / 255
    return ((page * 0.8 + 30) * (1 - strength * (1 - back))).astype(np.uint8)


CONDITIONS: dict[str, Change] = {
    "200dpi": lambda page: resized(page, 2 / 3),
    "600dpi": lambda page: resized(page, 2),
    "thick-pen": thick_pen,
    "skewed": skewed,
    "ruled": ruled,
    "photographed": photographed,
    "inverted": lambda page: 255 - page,
}
HARD: dict[str, Change] = {
    "felt-pen": felt_pen,
    "blurred": blurred,
    "coarse": coarse,
    "dotted": dotted,
    "squared": squared,
    "graph-paper": graph_paper,
    "crossed-out": crossed_out,
    "show-through": show_through,
    "1200dpi": lambda page: resized(page, 4),
}


def write_altered(page: Path, change: Change, file: Path) -> None:
    cv2.imwrite(str(file), change(cv2.imread(str(page), cv2.IMREAD_GRAYSCALE)))


def rescan(pages: Sequence[Path], out: Path, changes: Sequence[Change]) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for page in pages[::2]:
        shutil.copyfile(page, out / page.name)
    for turn, page in enumerate(pages[1::2]):
        write_altered(page, changes[turn % len(changes)], out / f"{page.stem}.png")


if __name__ == "__main__":
    source, target, *chosen = sys.argv[1:]
    rescan(sorted(Path(source).iterdir()), Path(target), [(CONDITIONS | HARD)[c] for c in chosen or CONDITIONS])
