"""A set of labelled pages, and how a known dataset is recognized."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from writer_features.errors import DataError
from writer_features.pages.reading import SUFFIXES, list_frames
from writer_features.pages.sample import Page, Sample
from writer_features.text import clean_text, counted, natural_key


@dataclass(frozen=True)
class Dataset:
    """Labelled pages, as `load_dataset` finds them.

    Attributes
    ----------
    title : str
    pages : list of Sample
        Those to score. Each has a `name`, an `image` and a `writer`.
    train : list of Sample
        The training split, where there is one beside them.
    key : str or None
        Which known dataset this is.
    protocol : str
        Which of its pages were taken.
    complete : int or None
        How many pages a full copy has to score.
    notes, warnings : list of str
        What to tell the user: how the data was read, and which files or columns went unused.
    unused : list of Sample
        Of neither split.
    held_out : bool
        Whether `pages` are known to be a test split.
    path : Path
        As it was given.
    order : list of str
        The pages' names in reading order, where a manifest gives one.
    failed : dict of str
        Why a page's image could not be fetched, by its name.
    addresses : dict of str
        Where each image was downloaded from, by its page's name.
    """

    title: str
    pages: list[Sample]
    train: list[Sample] = field(default_factory=list)
    key: str | None = None
    protocol: str = "all"
    complete: int | None = None
    notes: list[str] = field(default_factory=list)
    unused: list[Sample] = field(default_factory=list)
    held_out: bool = False
    path: Path = Path()
    warnings: list[str] = field(default_factory=list)
    order: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    addresses: dict[str, str] = field(default_factory=dict)

    @property
    def files(self) -> list[Path]:
        """All that it is read from."""
        return [self.path, *(file for sample in self.every_page for file in sample.page.files)]

    @property
    def partial(self) -> bool:
        return self.complete is not None and len(self.pages) != self.complete

    @property
    def every_page(self) -> list[Sample]:
        return sorted(self.train + self.unused + self.pages, key=lambda sample: sample.name)

    @property
    def in_reading_order(self) -> list[Sample]:
        """Every page: as the manifest lists them, or by name, with `f2r` before `f10r`."""
        places = {name: place for place, name in enumerate(self.order)}
        return sorted(
            self.every_page, key=lambda sample: (places.get(sample.name, len(places)), natural_key(sample.name))
        )

    @property
    def fitting_pages(self) -> list[Sample]:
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
    def xml_files(self) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() == ".xml"]

    @cached_property
    def xml_by_name(self) -> dict[str, Path]:
        return {path.name.lower(): path for path in self.xml_files}

    def folders(self, path: Path) -> list[str]:
        """The names of the folders from the root down to a file, in lower case."""
        return [part.lower() for part in (self.root.name, *path.relative_to(self.root).parts[:-1])]

    def sample(
        self,
        path: Path,
        *,
        writer: str | None,
        subset: str | None = None,
        layout: Path | None = None,
        form: bool = False,
    ) -> Sample:
        name = clean_text(path.relative_to(self.root).as_posix())
        return Sample(name, Page(path, layout=layout, form=form), writer, subset=subset)


@dataclass(frozen=True)
class KnownDataset:
    protocols: tuple[str, ...]  # The first is the default. Every dataset has "all".
    recognizes: Callable[[Tree], bool]
    load: Callable[[Tree, str], Dataset]


def split_frames(sample: Sample) -> list[Sample]:
    """One sample for each page of a multi-page file. An XML file describes a single image, so they have none."""
    frames = list_frames(sample.image) if isinstance(sample.image, Path) else [0]
    if len(frames) == 1:
        return [replace(sample, page=replace(sample.page, frame=frames[0]))]
    return [
        replace(sample, name=f"{sample.name}#{number}", page=replace(sample.page, frame=frame, layout=None))
        for number, frame in enumerate(frames, 1)
    ]


def by_writer(samples: Iterable[Sample]) -> dict[str, list[Sample]]:
    """The labelled samples of each writer."""
    written = defaultdict(list)
    for sample in samples:
        if sample.writer is not None:
            written[sample.writer].append(sample)
    return dict(written)


def summarize(pages: Sequence[Sample]) -> str:
    """
    >>> summarize([Sample("a", Page(Path()), writer) for writer in ("x", "x", None)])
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
