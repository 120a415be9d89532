"""A set of pages, and what a layout must provide to be recognized."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from writer_features.errors import DataError
from writer_features.pages.page import Page
from writer_features.pages.reading import SUFFIXES, count_frames


@dataclass(frozen=True)
class Dataset:
    """`pages` are those to score. `train` is the training split, where there is one beside them."""

    title: str
    pages: list[Page]
    train: list[Page] = field(default_factory=list)
    key: str | None = None  # Of a known dataset.
    protocol: str = "all"
    complete: int | None = None  # How many pages a full copy has to score.
    notes: list[str] = field(default_factory=list)
    unused: list[Page] = field(default_factory=list)  # Of neither split.
    held_out: bool = False  # Whether `pages` are known to be a test split.
    path: Path = Path()  # As it was given.

    @property
    def partial(self) -> bool:
        return self.complete is not None and len(self.pages) != self.complete

    @property
    def every_page(self) -> list[Page]:
        return sorted(self.train + self.unused + self.pages, key=lambda page: page.name)

    @property
    def fitting_pages(self) -> list[Page]:
        if self.held_out and not self.train:
            raise DataError(
                f"{self.path} holds only a test split, whose labels must not reach fitting. "
                "Give the training pages, or use these without labels (--labels none)."
            )
        return self.train or self.pages


@dataclass(frozen=True)
class Tree:
    """The files below a folder."""

    root: Path
    files: list[Path]

    @cached_property
    def images(self) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in SUFFIXES]

    @cached_property
    def _xml(self) -> dict[Path, Path]:
        return {path.with_name(path.name.lower()): path for path in self.files if path.suffix.lower() == ".xml"}

    @cached_property
    def xml_by_name(self) -> dict[str, Path]:
        return {key.name: path for key, path in self._xml.items()}

    def folders(self, path: Path) -> list[str]:
        """The names of the folders from the root down to a file, in lower case."""
        return [part.lower() for part in (self.root.name, *path.relative_to(self.root).parts[:-1])]

    def page(self, path: Path, **known: Any) -> Page:
        return Page(clean_text(path.relative_to(self.root).as_posix()), path, **known)

    def layout_beside(self, image: Path) -> Path | None:
        """The XML named after an image, beside it or in the subfolder that transcription tools export to."""
        stem = image.stem.lower()
        names = [f"{stem}.xml", f"{image.name.lower()}.xml", f"{stem}.alto.xml", f"{stem}.page.xml"]
        places = (image.parent / folder / name for folder in ("", "page", "alto") for name in names)
        return next((self._xml[place] for place in places if place in self._xml), None)


@dataclass(frozen=True)
class Layout:
    protocols: tuple[str, ...]  # The first is the default. Every layout has "all".
    recognizes: Callable[[Tree], bool]
    load: Callable[[Tree, str], Dataset]


def clean_text(text: str) -> str:
    """One spelling for accents, and an escape for bytes of a file name that are not text."""
    return unicodedata.normalize("NFC", text.encode(errors="backslashreplace").decode())


def split_frames(page: Page) -> list[Page]:
    """One page for each in a multi-page file. A layout describes a single image, so they have none."""
    frames = count_frames(page.image) if isinstance(page.image, Path) else 1
    if frames == 1:
        return [page]
    return [replace(page, name=f"{page.name}#{frame + 1}", frame=frame, layout=None) for frame in range(frames)]


def by_writer(pages: Iterable[Page]) -> dict[str, list[Page]]:
    """The labelled pages of each writer."""
    written = defaultdict(list)
    for page in pages:
        if page.writer is not None:
            written[page.writer].append(page)
    return dict(written)


def summarize(pages: Sequence[Page]) -> str:
    """
    >>> summarize([Page("a", Path(), writer="x"), Page("b", Path(), writer="x"), Page("c", Path())])
    '3 pages: 1 writer with 2 pages each, and 1 page without a writer'
    """
    counts = Counter(page.writer for page in pages)
    unlabelled = counts.pop(None, 0)
    if not counts:
        return f"{counted(len(pages), 'page')} without writer labels"
    fewest, most = min(counts.values()), max(counts.values())
    each = ("" if fewest == most else f"{fewest} to ") + counted(most, "page")
    rest = f", and {counted(unlabelled, 'page')} without a writer" if unlabelled else ""
    return f"{counted(len(pages), 'page')}: {counted(len(counts), 'writer')} with {each} each{rest}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
