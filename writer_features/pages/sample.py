"""Pages, and the samples of handwriting that they hold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from writer_features.digests import digest, file_digest


@dataclass(frozen=True, eq=False)
class Page:
    """Where the pixels of one page are.

    Attributes
    ----------
    image : Path or ndarray
        A file, or the pixels themselves.
    frame : int
        Which image of a multi-page file, from 0.
    layout : Path or None
        An XML file that outlines the handwriting.
    form : bool
        Whether there may be printed text above and below the handwriting.
    """

    image: Path | np.ndarray
    frame: int = 0
    layout: Path | None = None
    form: bool = False

    @property
    def files(self) -> list[Path]:
        return [file for file in (self.image, self.layout) if isinstance(file, Path)]


class Box(NamedTuple):
    """A rectangle, in the pixels of the upright image."""

    x: int
    y: int
    width: int
    height: int


class Half(NamedTuple):
    """The first (0) or second (1) half of the writing of a page, or of another region."""

    number: int
    of: Region | None = None


class Outline(NamedTuple):
    """The lines of one hand, as polygons in the pixels of the upright image."""

    polygons: tuple[tuple[tuple[int, int], ...], ...]
    quarter_turns: int = 0  # Clockwise, that make them upright.

    @classmethod
    def of(cls, polygons: Sequence[Sequence[Sequence[int]]], quarter_turns: int = 0) -> Outline:
        return cls(tuple(tuple((x, y) for x, y in polygon) for polygon in polygons), quarter_turns)


class Without(NamedTuple):
    """A page less the boxes that a user gave to other hands."""

    boxes: tuple[Box, ...]


type Region = Box | Half | Outline | Without


class Geometry(NamedTuple):
    """What showing a sample needs, in the pixels of the upright image."""

    width: float  # Of the image.
    height: float
    size: float  # Of the writing: about the height of an x.
    x: float  # Where the writing is densest.
    y: float
    angle: float  # Degrees clockwise by which the lines run.


def bounding_box(region: Region | None) -> Box | None:
    if isinstance(region, Outline):
        corners = np.vstack(region.polygons)
        return Box(*corners.min(axis=0).tolist(), *(np.ptp(corners, axis=0) + 1).tolist())
    return region if isinstance(region, Box) else None


@dataclass(frozen=True, eq=False)
class Sample:
    """A page, or a region of one, and what is known about it.

    Attributes
    ----------
    name : str
        As results show it.
    page : Page
        Samples that share one `Page` object are cut from one decoding of its image.
    writer : str or None
    group : str or None
        Samples of one sheet or codex. They never answer each other.
    subset : str or None
        Such as a language. A benchmark also scores each subset alone.
    region : Region or None
        None is the whole page, of which the default pipeline describes the main hand.
    augmentation : int or None
        The seed of a copy by another pen and scanner, from which fitting learns what to ignore.
    """

    name: str
    page: Page
    writer: str | None = None
    group: str | None = None
    subset: str | None = None
    region: Region | None = None
    augmentation: int | None = None

    @property
    def image(self) -> Path | np.ndarray:
        return self.page.image

    def halves(self) -> list[Sample]:
        return [replace(self, name=f"{self.name}#half{n + 1}", region=Half(n, self.region)) for n in (0, 1)]

    def without(self, boxes: Sequence[Box]) -> Sample:
        return replace(self, region=Without(tuple(boxes))) if boxes else self

    def identity(self) -> str:
        """The same for every copy of the image's file, whatever its name, its labels and its XML."""
        image = file_digest(self.image) if isinstance(self.image, Path) else digest(self.image)
        return sample_identity(image, self.page.frame, self.region)

    def content_key(self) -> str:
        """Changes with anything that decides the sample's pixels. It keys the cache, and seeds random choices."""
        page, region = self.page, self.region
        image = file_digest(page.image) if isinstance(page.image, Path) else page.image
        layout = page.layout and file_digest(page.layout)
        part = region.number if isinstance(region, Half) and region.of is None else region
        return digest(image, page.frame, layout, page.form, part, self.augmentation)


def sample_identity(image_digest: str, frame: int, region: Region | None = None) -> str:
    return digest(image_digest[:32], frame, region)
