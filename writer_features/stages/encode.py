"""Pages to one raw vector a source: in parallel, and only what the cache does not hold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from writer_features.encoding.fisher import Codebook
from writer_features.errors import NoPagesError, PageError
from writer_features.pages.ink import Ink
from writer_features.pages.page import Page
from writer_features.settings import Settings
from writer_features.stages.cache import Arrays, digest, file_digest
from writer_features.stages.prepare import prepare, section_key
from writer_features.stages.run import Run
from writer_features.stages.sources import SOURCES, GlobalSource, LocalSource, local_sources

Codebooks = Mapping[str, Codebook]
Vectors = dict[str, np.ndarray]  # (pages, d) for each source
Encoder = tuple[str, Codebook | None]  # A source, with its codebook if it is a local one.
FACTS = "facts"  # The name of the cache entry about a page itself.


@dataclass(frozen=True)
class Encoded:
    """The pages that could be encoded, with a row for each in every array."""

    pages: list[Page]
    keys: list[str]  # Of their contents. Sorting by these is an order that no file name affects.
    fingerprints: np.ndarray
    letters: np.ndarray
    likelihoods: np.ndarray  # (pages, local sources) how well each codebook knows a page. Unfamiliar script scores low.
    vectors: Vectors

    def take(self, rows: np.ndarray) -> "Encoded":
        pages, keys = [self.pages[row] for row in rows], [self.keys[row] for row in rows]
        vectors = {name: own[rows] for name, own in self.vectors.items()}
        return Encoded(pages, keys, self.fingerprints[rows], self.letters[rows], self.likelihoods[rows], vectors)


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


def no_usable_page(run: Run) -> NoPagesError:
    reasons = [f"{name}: {reason}" for name, reason in run.skipped.items()]
    return NoPagesError(f"No usable page is left. {next(iter(reasons), '')}".strip())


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

    keys = content_keys(pages, run)
    table = _fill_table(keys, encoders, settings, run)
    if not table.usable.any():
        raise no_usable_page(run)
    columns, kept = table.compact(), [page for page, usable in zip(keys, table.usable, strict=True) if usable]
    facts = kept, [keys[page] for page in kept], columns[FACTS, "fingerprint"], columns[FACTS, "letters"]
    encodings = []
    for names in chosen:
        known = [columns[names[source], "likelihood"] for source in local_sources(settings)]
        vectors = {source: columns[name, "vector"] for source, name in names.items()}
        encodings.append(Encoded(*facts, np.reshape(known, (len(known), len(kept))).T, vectors))
    return encodings


def _fill_table(keys: Mapping[Page, str], encoders: Mapping[str, Encoder], settings: Settings, run: Run) -> "_Table":
    """A row for each page: from the cache, and else by encoding what it lacks."""
    preparation, table, tasks = section_key(settings, "prepare"), _Table(len(keys)), {}
    kinds = {FACTS: "pages"} | dict.fromkeys(encoders, "vectors")
    for row, (page, content) in enumerate(keys.items()):
        entries = {name: run.cache.read(kind, content + preparation + name) for name, kind in kinds.items()}
        table.put(row, {name: entry for name, entry in entries.items() if entry})
        if not all(entries.values()):
            tasks[row] = page, {name: encoder for name, encoder in encoders.items() if not entries[name]}, settings
    done = run.map_pages(_encode_page, list(tasks.values()), "Encoding")
    for computed, (row, (page, *_)) in zip(done, tasks.items(), strict=True):
        table.usable[row] = computed is not None
        table.put(row, computed or {})
        for name, entry in (computed or {}).items():
            run.cache.write(kinds[name], keys[page] + preparation + name, entry)
    return table


def describe(ink: Ink, source: LocalSource, settings: Settings) -> np.ndarray:
    descriptors = source.describe(ink, settings).descriptors
    if not len(descriptors):
        raise PageError("too little writing to describe")
    return descriptors


def _encode_page(page: Page, encoders: Mapping[str, Encoder], settings: Settings) -> dict[str, Arrays]:
    ink, descriptors, entries = prepare(page, settings), {}, {}
    for name, (source_name, codebook) in encoders.items():
        source = SOURCES[source_name]
        if isinstance(source, GlobalSource):
            entries[name] = {"vector": source.embed(ink, settings)}
            continue
        assert codebook is not None
        if source_name not in descriptors:
            descriptors[source_name] = describe(ink, source, settings)
        vector, likelihood = codebook.summarize(descriptors[source_name], backend=settings.codebook.backend)
        entries[name] = {"vector": vector, "likelihood": np.array(likelihood)}
    return entries | {FACTS: {"fingerprint": ink.fingerprint(), "letters": np.array(ink.letters)}}


class _Table:
    """A column for each array of each cache entry, filled row by row, so that no vector is held twice."""

    def __init__(self, rows: int) -> None:
        self.usable = np.ones(rows, bool)
        self.columns: dict[tuple[str, str], np.ndarray] = {}

    def put(self, row: int, entries: Mapping[str, Arrays]) -> None:
        for name, entry in entries.items():
            for part, array in entry.items():
                if (name, part) not in self.columns:
                    self.columns[name, part] = np.zeros((len(self.usable), *array.shape), array.dtype)
                self.columns[name, part][row] = array

    def compact(self) -> dict[tuple[str, str], np.ndarray]:
        """The columns with only their usable rows, which move up in place."""
        rows = np.flatnonzero(self.usable)
        for column in self.columns.values():
            for row in np.flatnonzero(rows != np.arange(len(rows))):
                column[row] = column[rows[row]]
        return {name: column[: len(rows)] for name, column in self.columns.items()}
