"""Pages to one raw vector a source: in parallel, and only what the cache does not hold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from writer_features.encoding.fisher import Codebook
from writer_features.errors import DataError, PageError
from writer_features.pages.ink import Ink
from writer_features.pages.page import Page
from writer_features.settings import Settings
from writer_features.stages.cache import Arrays, Cache, digest, file_digest
from writer_features.stages.prepare import prepare, section_key
from writer_features.stages.run import Run
from writer_features.stages.sources import SOURCES, GlobalSource, LocalSource

Codebooks = Mapping[str, Codebook]
Vectors = dict[str, np.ndarray]  # (pages, d) for each source
Encoder = tuple[str, Codebook | None]  # A source, with its codebook if it is a local one.


@dataclass(frozen=True)
class Encoded:
    """The pages that could be encoded, with a row for each in every array."""

    pages: list[Page]
    keys: list[str]  # Of their contents. Sorting by these is an order that no file name affects.
    fingerprints: np.ndarray
    letters: np.ndarray
    vectors: Vectors

    def take(self, rows: np.ndarray) -> "Encoded":
        pages, keys = [self.pages[row] for row in rows], [self.keys[row] for row in rows]
        return Encoded(
            pages,
            keys,
            self.fingerprints[rows],
            self.letters[rows],
            {name: v[rows] for name, v in self.vectors.items()},
        )


def content_keys(pages: Sequence[Page], run: Run) -> dict[Page, str]:
    """A key for each page whose files exist, from all that decides its pixels."""
    keys = {}
    for page in pages:
        try:
            image = file_digest(page.image) if isinstance(page.image, Path) else page.image
            layout = page.layout and file_digest(page.layout)
            keys[page] = digest(image, page.frame, layout, page.form, page.half, page.alteration)
        except OSError as error:
            run.skip(page, PageError(f"cannot be read: {error.strerror}"))
    return keys


def no_usable_page(run: Run) -> DataError:
    reasons = [f"{name}: {reason}" for name, reason in run.skipped.items()]
    return DataError(f"No usable page is left. {next(iter(reasons), '')}".strip())


def encode_pages(pages: Sequence[Page], codebooks: Codebooks, settings: Settings, run: Run) -> Encoded:
    return encode_with_each(pages, [codebooks], settings, run)[0]


def encode_with_each(
    pages: Sequence[Page], alternatives: Sequence[Codebooks], settings: Settings, run: Run
) -> list[Encoded]:
    """Encode with several sets of codebooks, extracting the descriptors of a page only once."""
    encoders: dict[str, Encoder] = {}
    chosen: list[dict[str, str]] = [{} for _ in alternatives]
    for codebooks, names in zip(alternatives, chosen, strict=True):
        for source in settings.sources:
            codebook = codebooks.get(source)
            fitted = (settings.codebook.backend, *codebook.to_arrays().values()) if codebook else ()
            names[source] = digest(section_key(settings, source), *fitted)
            encoders[names[source]] = source, codebook

    keys, preparation = content_keys(pages, run), section_key(settings, "prepare")
    table, tasks = _Table(len(keys)), {}
    for row, (page, content) in enumerate(keys.items()):
        key, missing = content + preparation, {}
        for name, encoder in encoders.items():
            if not table.put(
                row, {name: entry["vector"]} if (entry := run.cache.read("vectors", key + name)) else None
            ):
                missing[name] = encoder
        if not table.put(row, run.cache.read("pages", key)) or missing:
            tasks[row] = page, key, missing, settings, run.cache
    usable = np.ones(len(keys), bool)
    for arrays, row in zip(run.map_pages(_encode_page, list(tasks.values()), "Encoding"), tasks, strict=True):
        usable[row] = table.put(row, arrays)
    if not usable.any():
        raise no_usable_page(run)

    columns = table.columns if usable.all() else {name: column[usable] for name, column in table.columns.items()}
    kept = [page for page, fine in zip(keys, usable, strict=True) if fine]
    return [
        Encoded(
            kept,
            [keys[page] for page in kept],
            columns["fingerprint"],
            columns["letters"],
            {s: columns[n] for s, n in names.items()},
        )
        for names in chosen
    ]


def describe(ink: Ink, source: LocalSource, settings: Settings) -> np.ndarray:
    descriptors = source.describe(ink, settings).descriptors
    if not len(descriptors):
        raise PageError("too little writing to describe")
    return descriptors


def _encode_page(page: Page, key: str, encoders: Mapping[str, Encoder], settings: Settings, cache: Cache) -> Arrays:
    ink = prepare(page, settings)
    descriptors, vectors = {}, {}
    for name, (source_name, codebook) in encoders.items():
        source = SOURCES[source_name]
        if isinstance(source, GlobalSource):
            vectors[name] = source.embed(ink, settings)
        else:
            assert codebook is not None
            if source_name not in descriptors:
                descriptors[source_name] = describe(ink, source, settings)
            vectors[name] = codebook.encode(descriptors[source_name], backend=settings.codebook.backend)
        cache.write("vectors", key + name, {"vector": vectors[name]})
    facts = {"fingerprint": ink.fingerprint(), "letters": np.array(ink.letters)}
    cache.write("pages", key, facts)
    return vectors | facts


class _Table:
    """Named columns of arrays, filled row by row, so that no vector is held twice."""

    def __init__(self, rows: int) -> None:
        self.rows = rows
        self.columns: Arrays = {}

    def put(self, row: int, arrays: Arrays | None) -> bool:
        for name, array in (arrays or {}).items():
            if name not in self.columns:
                self.columns[name] = np.zeros((self.rows, *array.shape), array.dtype)
            self.columns[name][row] = array
        return arrays is not None
