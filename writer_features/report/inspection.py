"""One picture of all that happens to a page: each step of preparation, and each source's descriptors."""

import cv2
import numpy as np
from PIL import Image, ImageDraw

from writer_features.descriptors.features import LocalFeatures
from writer_features.extraction.preparation import prepare
from writer_features.extraction.sources import describe
from writer_features.pages.ink import Ink, resize
from writer_features.pages.sample import Sample
from writer_features.pages.scan import DecodedPage
from writer_features.settings import Settings
from writer_features.sources.protocol import local_sources

PANEL = 1600, 1600  # At most.
CAPTION_HEIGHT, GAP = 44, 12
OUTLINED = 60  # Descriptors whose extent is drawn. More would hide the page.
BACKGROUND = 226, 230, 234
DOT, OUTLINE, DROPPED = (215, 40, 30), (20, 110, 220), (240, 120, 0)


def inspection_sheet(sample: Sample, settings: Settings) -> Image.Image:
    steps: dict[str, np.ndarray] = {}
    page = DecodedPage(sample.page, settings.prepare.layout)
    ink, grey = prepare(sample, settings, page, steps), page.whole.grey
    scale = _fitting(grey)
    shown = resize(grey, scale)
    (cosine, _), (sine, _) = ink.to_image[:2, :2]
    geometry = f", turned back {np.degrees(np.arctan2(sine, cosine)):.1f}°, resized {1 / np.hypot(cosine, sine):.2f}×"
    panels = {f"as read, {grey.shape[1]} × {grey.shape[0]} pixels, about {ink.letters:.0f} letters": shown}
    panels["binarized: kept (black) and dropped (orange)"] = _draw_kept(steps["cleaned"], steps["binarized"])
    panels |= {
        name + geometry * (name == "normalized"): resize(~steps[name], _fitting(steps[name]))
        for name in list(steps)[1:]
    }
    for name in local_sources(settings):
        (features,) = describe(name, [ink], settings)
        caption = f"{name}: {len(features.sizes):,} descriptors (red), the extent of some (blue)"
        panels[caption] = _draw_features(shown // 3 + 170, scale, ink, features)
    return _arrange(panels)


def _fitting(image: np.ndarray) -> float:
    return min(PANEL[0] / image.shape[1], PANEL[1] / image.shape[0], 2)


def _draw_kept(kept: np.ndarray, binarized: np.ndarray) -> np.ndarray:
    kept, dropped = (resize(mask, _fitting(mask))[..., None] / 255 for mask in (kept, binarized & ~kept))
    return (255 * (1 - kept) - dropped * np.subtract(255, DROPPED)).clip(0, 255).astype(np.uint8)


def _draw_features(grey: np.ndarray, scale: float, ink: Ink, features: LocalFeatures) -> np.ndarray:
    """On the page as it was read, to which all positions map back."""
    picture = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    positions = ((ink.locate(features.positions) + 0.5) * scale).astype(int).tolist()
    for position in positions:
        cv2.circle(picture, position, int(len(positions) < 3000) + 1, DOT, -1)
    reaches = features.sizes * (scale * np.hypot(*ink.to_image[0, :2]) / 2)
    for index in np.random.default_rng(0).permutation(len(positions))[:OUTLINED]:
        (x, y), reach = positions[index], round(reaches[index])
        cv2.rectangle(picture, (x - reach, y - reach), (x + reach, y + reach), OUTLINE)
    return picture


def _arrange(panels: dict[str, np.ndarray]) -> Image.Image:
    height, width = np.max([panel.shape[:2] for panel in panels.values()], axis=0).tolist()
    columns = 1 if width > 5 * height else 2 if width > height else 3
    cell = max(width, 900) + GAP, height + CAPTION_HEIGHT + GAP
    sheet = Image.new("RGB", (columns * cell[0] + GAP, -(-len(panels) // columns) * cell[1]), BACKGROUND)
    for number, (caption, panel) in enumerate(panels.items()):
        left, top = GAP + number % columns * cell[0], number // columns * cell[1]
        # Pillow's own font has no multiplication sign.
        ImageDraw.Draw(sheet).text((left, top + 8), caption.replace("×", "x"), fill="black", font_size=26)
        sheet.paste(Image.fromarray(panel), (left, top + CAPTION_HEIGHT))
    return sheet
