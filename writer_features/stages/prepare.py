"""From a page to its ink, as the settings ask."""

from pathlib import Path

import numpy as np

from writer_features.errors import ModelError
from writer_features.pages.binarize import otsu, sauvola
from writer_features.pages.ink import Ink, make_ink
from writer_features.pages.page import Page
from writer_features.pages.scan import Scan, load_scan
from writer_features.settings import SHIPPED_UNET, Settings
from writer_features.stages.cache import digest, file_digest


def prepare(page: Page, settings: Settings) -> Ink:
    scan = load_scan(page)
    return make_ink(scan, binarize_scan(scan, settings), scale=settings.prepare.scale)


def binarize_scan(scan: Scan, settings: Settings) -> np.ndarray:
    """uint8, with the ink at 255."""
    if settings.prepare.binarizer == "unet":
        from writer_features.deep.unet import binarize

        return binarize(scan.colour(), settings.prepare.unet_weights, settings.device)
    return {"otsu": otsu, "sauvola": sauvola}[settings.prepare.binarizer](scan.grey)


def weights_digests(settings: Settings) -> dict[str, str]:
    """The contents of the weights files in use, by the section of the settings that uses each."""
    files = {name: getattr(getattr(settings, name), "weights", None) for name in settings.sources}
    if settings.prepare.binarizer == "unet":
        files["prepare"] = settings.prepare.unet_weights or SHIPPED_UNET
    try:
        return {section: file_digest(Path(file)) for section, file in files.items() if file}
    except OSError as error:
        raise ModelError(f"Cannot read the weights {error.filename}: {error.strerror}.") from error


def section_key(settings: Settings, section: str) -> str:
    """Changes whenever the section's results may."""
    return digest(getattr(settings, section), weights_digests(settings).get(section), settings.seed)
