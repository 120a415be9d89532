"""The table of sources. To add one: write its function, give it a section of the settings, and list it here."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from writer_features.descriptors.contour_gradient import contour_gradients
from writer_features.descriptors.dense_contour import dense_contour_gradients
from writer_features.descriptors.features import LocalFeatures
from writer_features.descriptors.kas import kas
from writer_features.descriptors.surf import surf
from writer_features.errors import SettingsError
from writer_features.pages.ink import Ink
from writer_features.settings import SHIPPED_OUTLINE, Settings


@dataclass(frozen=True)
class LocalSource:
    """Gives positions and descriptors, which the Fisher encoder turns into the page's vector."""

    letter: str
    describe: Callable[[Ink, Settings], LocalFeatures]
    deep: bool = False


@dataclass(frozen=True)
class GlobalSource:
    """Gives the page's unit vector itself."""

    letter: str
    embed: Callable[[Ink, Settings], np.ndarray]
    deep: bool = False


def _outline(ink: Ink, settings: Settings) -> LocalFeatures:
    from writer_features.deep.outline import activations

    return activations(ink.contours, Path(settings.outline.weights or SHIPPED_OUTLINE), settings.device)


def _network(ink: Ink, settings: Settings) -> np.ndarray:
    from writer_features.deep.patches import embed_page

    return embed_page(ink, settings)


SOURCES: dict[str, LocalSource | GlobalSource] = {
    "kas": LocalSource("K", lambda ink, settings: kas(ink.contours, **dict(settings.kas))),
    "surf": LocalSource("S", lambda ink, settings: surf(ink.coverage, **dict(settings.surf))),
    "cgd": LocalSource("C", lambda ink, settings: contour_gradients(ink.contours, **dict(settings.cgd))),
    "window": LocalSource("W", lambda ink, settings: dense_contour_gradients(ink.contours, **dict(settings.window))),
    "outline": LocalSource("O", _outline, deep=True),
    "network": GlobalSource("N", _network, deep=True),
}


def check_sources(settings: Settings) -> None:
    weighted = settings.fusion.weights if isinstance(settings.fusion.weights, dict) else {}
    for key, names in {"sources": settings.sources, "fusion.weights": weighted}.items():
        if unknown := [name for name in names if name not in SOURCES]:
            raise SettingsError(f"Setting '{key}' names '{unknown[0]}', which is none of: {', '.join(SOURCES)}.")


def local_sources(settings: Settings) -> dict[str, LocalSource]:
    return {name: source for name in settings.sources if isinstance(source := SOURCES[name], LocalSource)}
