"""Samples to one raw vector a source: in parallel, and only what the cache does not hold."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, NewType

import numpy as np

from writer_features.digests import digest
from writer_features.encoding.fisher import Codebook, quantize
from writer_features.encoding.whitening import Whitening
from writer_features.errors import ModelError, NoPagesError, SettingsError
from writer_features.execution.cache import Arrays
from writer_features.execution.run import Run
from writer_features.extraction import preparation
from writer_features.extraction.sources import PREPARATION, describe, embed, map_sources, section_key
from writer_features.pages.division import Division
from writer_features.pages.ink import Ink
from writer_features.pages.sample import Sample
from writer_features.retrieval.duplicates import find_copies
from writer_features.retrieval.metrics import components, number_labels
from writer_features.retrieval.reliability import AGREEMENT, whiten_vectors
from writer_features.settings import Settings
from writer_features.sources.given import given_sources
from writer_features.sources.protocol import local_sources, sources_of

REVISION = 1  # Of the encoder: all that lies between a source's descriptors and a stored vector.
FACTS = "facts"  # The name of the cache entry about a sample itself.

type Codebooks = Mapping[str, Codebook]
RawVectors = NewType("RawVectors", dict[str, np.ndarray])
"""(samples, d) for each source, before whitening. `Model.whiten` makes a `Gallery` of them."""


class Labels(NamedTuple):
    writers: np.ndarray  # A number for each sample.
    groups: np.ndarray  # Likewise. Copies of one image share a group.
    duplicates: list[list[str]]  # The names of each set of copies.


@dataclass(frozen=True)
class Usable:
    """The samples that could be encoded, with a row for each in every array."""

    samples: list[Sample]
    keys: list[str]  # Of their contents. Sorting by these is an order that no file name affects.
    fingerprints: np.ndarray
    letters: np.ndarray
    geometry: np.ndarray  # The fields of `Geometry`.
    divisions: list[Division | None]  # Into lines and hands, where the settings ask for that.

    def take(self, rows: np.ndarray) -> Usable:
        columns: Any = (
            [column[row] for row in rows] if isinstance(column, list) else column[rows]
            for column in vars(self).values()
        )
        return Usable(*columns)

    def labels(self) -> Labels:
        count, copies = len(self.samples), find_copies(self.fingerprints, self.fingerprints)
        declared = number_labels([sample.group for sample in self.samples])
        to_first_of_group = np.column_stack([np.arange(count), np.unique(declared, return_index=True)[1][declared]])
        images = components(copies, count)
        repeated = np.flatnonzero(np.bincount(images) > 1)
        return Labels(
            number_labels([sample.writer for sample in self.samples]),
            components(np.vstack([copies, to_first_of_group]), count),
            [[self.samples[row].name for row in np.flatnonzero(images == image)] for image in repeated],
        )


class Encoded(NamedTuple):
    usable: Usable
    raw: RawVectors
    halves: dict[str, np.ndarray]  # (samples, 2, d) int8 for each local source: the vectors of a sample's two halves.
    reliability: dict[str, np.ndarray]  # For the sources whose file of vectors gives it.

    def take(self, rows: np.ndarray) -> Encoded:
        parts: Any = ({name: array[rows] for name, array in part.items()} for part in self[1:])
        return Encoded(self.usable.take(rows), *parts)

    def whiten(
        self, source: str, whitening: Whitening | None, out: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """What `whiten_vectors` gives for one source."""
        vectors, measures = whiten_vectors(self.raw[source], self.halves.get(source), whitening, out)
        if (given := self.reliability.get(source)) is not None:
            measures[:, AGREEMENT] = given / (2 - given)
        return vectors, measures

    def only(self, source: str) -> Encoded:
        return Encoded(self.usable, *({name: part[name] for name in part if name == source} for part in self[1:]))  # type: ignore[arg-type]

    def join(self, other: Encoded) -> Encoded:
        def joined(ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> Any:
            return {
                name: column + theirs[name] if isinstance(column, list) else np.concatenate([column, theirs[name]])
                for name, column in ours.items()
            }

        return Encoded(Usable(**joined(vars(self.usable), vars(other.usable))), *map(joined, self[1:], other[1:]))


def revisions(settings: Settings) -> dict[str, int]:
    """Of all the code that makes vectors under these settings. Vectors of other revisions must not meet them."""
    sources = {name: source.revision for name, source in sources_of(settings).items()}
    return {PREPARATION: preparation.REVISION, "codebook": REVISION, **sources}


def encode_samples(samples: Sequence[Sample], codebooks: Codebooks, settings: Settings, run: Run) -> Encoded:
    return encode_with_each(samples, [codebooks], settings, run)[0]


def encode_ink(sample: Sample, ink: Ink, codebooks: Codebooks, settings: Settings) -> Encoded:
    """Of one sample that is prepared already, here and without the cache."""
    (entries,) = _encode(
        {name: _Entry(name, codebooks.get(name)) for name in settings.sources},
        settings,
        settings.sources,
        {sample: ink},
    )
    facts = (entries[FACTS][name][None] for name in ("fingerprint", "letters", "geometry"))
    raw, halves = (
        {name: entry[part][None] for name, entry in entries.items() if part in entry} for part in ("vector", "halves")
    )
    return Encoded(Usable([sample], [sample.content_key()], *facts, [ink.division]), RawVectors(raw), halves, {})  # type: ignore[call-arg, arg-type]


def encode_hands(
    samples: Sequence[Sample], codebooks: Codebooks, settings: Settings, run: Run
) -> tuple[Encoded, np.ndarray]:
    """The samples' main hands and then their other hands, and for each row that of its main hand."""
    encoded = encode_samples(samples, codebooks, settings, run)
    divided = enumerate(zip(encoded.usable.samples, encoded.usable.divisions, strict=True))
    others = {other: row for row, (sample, division) in divided if division for other in division.other_hands(sample)}
    mains = np.arange(len(encoded.usable.samples))
    with suppress(NoPagesError):
        more, rows = encode_derived(others, encoded, codebooks, settings, run)
        return encoded.join(more), np.r_[mains, rows]
    return encoded, mains


def encode_derived(
    derived: Mapping[Sample, int], originals: Encoded, codebooks: Codebooks, settings: Settings, run: Run
) -> tuple[Encoded, np.ndarray]:
    """Parts or copies of some rows of `originals`, and that row for each that is usable.

    A file of vectors has none for them, so there each takes its original's.
    """
    given = given_sources(settings)
    computed = settings.model_copy(update={"sources": tuple(name for name in settings.sources if name not in given)})
    usable, raw, halves, _ = encode_samples(list(derived), codebooks, computed, run.for_derived_samples())
    rows = np.array([derived[sample] for sample in usable.samples])
    vectors = {name: originals.raw[name][rows] if name in given else raw[name] for name in settings.sources}
    return Encoded(
        usable,
        RawVectors(vectors),
        halves,
        {name: reliability[rows] for name, reliability in originals.reliability.items()},
    ), rows


def encode_with_each(
    samples: Sequence[Sample], alternatives: Sequence[Codebooks], settings: Settings, run: Run
) -> list[Encoded]:
    """Encode with several sets of codebooks, extracting the descriptors of a sample only once."""
    given = given_sources(settings)
    entries: dict[str, _Entry] = {}
    chosen: list[dict[str, str]] = [{} for _ in alternatives]  # The entry of each source.
    for codebooks, names in zip(alternatives, chosen, strict=True):
        for source in (name for name in settings.sources if name not in given):
            codebook = codebooks.get(source)
            fitted = (
                (settings.codebook.backend, settings.codebook.normalization, *codebook.to_arrays().values())
                if codebook
                else ()
            )
            names[source] = digest(section_key(settings, source), *fitted)
            entries[names[source]] = _Entry(source, codebook)

    keys = run.content_keys(samples)
    table = _fill_table(keys, entries, settings, run)
    if not table.usable.any():
        raise run.nothing_usable()
    columns, kept = table.compact(), [sample for sample, usable in zip(keys, table.usable, strict=True) if usable]
    divisions = [table.divisions.get(row) for row in np.flatnonzero(table.usable).tolist()]
    facts = {"fingerprints": columns[FACTS, "fingerprint"]} | {
        fact: columns[FACTS, fact] for fact in ("letters", "geometry")
    }
    usable = Usable(kept, [keys[sample] for sample in kept], divisions=divisions, **facts)
    files = {name: source.look_up(kept) for name, source in given.items()}
    reliability = {name: file.reliability for name, file in files.items() if file.reliability is not None}
    encodings = []
    for names in chosen:
        raw = {
            name: files[name].vectors.copy() if name in given else columns[names[name], "vector"]
            for name in settings.sources
        }
        halves = {name: columns[names[name], "halves"] for name in local_sources(settings)}
        encodings.append(Encoded(usable, RawVectors(raw), halves, reliability))
    return encodings


class _Entry(NamedTuple):
    """What one cache entry of a sample holds: a source's vector, by this codebook if the source is a local one."""

    source: str
    codebook: Codebook | None


def _fill_table(keys: Mapping[Sample, str], entries: Mapping[str, _Entry], settings: Settings, run: Run) -> _Table:
    """A row for each sample: from the cache, and else by encoding what it lacks."""
    prepared, table = section_key(settings, PREPARATION), _Table(len(keys))
    kinds = {FACTS: "pages"} | dict.fromkeys(entries, "vectors")
    lacking: dict[tuple[str, ...], dict[Sample, int]] = {}
    for row, (sample, content) in enumerate(keys.items()):
        cached = {name: run.cache.read(kind, content + prepared + name) for name, kind in kinds.items()}
        table.put(row, {name: arrays for name, arrays in cached.items() if arrays})
        if not all(cached.values()):
            table.usable[row] = False
            lacking.setdefault(tuple(name for name in entries if not cached[name]), {})[sample] = row
    for names, rows in lacking.items():
        work = partial(_encode, {name: entries[name] for name in names}, settings)
        sources = list(dict.fromkeys(entries[name].source for name in names))
        for sample, computed in map_sources(work, sources, rows, settings, run, "Encoding"):
            table.usable[rows[sample]] = True
            table.put(rows[sample], computed)
            for name, arrays in computed.items():
                run.cache.write(kinds[name], keys[sample] + prepared + name, arrays)
    return table


def _encode(
    entries: Mapping[str, _Entry], settings: Settings, sources: Sequence[str], batch: Mapping[Sample, Ink]
) -> list[dict[str, Arrays]]:
    inks, features = list(batch.values()), {}
    results: list[dict[str, Arrays]] = [{} for _ in inks]
    for name, (source, codebook) in entries.items():
        if source not in sources:
            continue
        if codebook is None:
            for result, vector in zip(results, embed(source, inks, settings), strict=True):
                result[name] = {"vector": vector}
            continue
        if source not in features:
            features[source] = describe(source, inks, settings)
        for result, described in zip(results, features[source], strict=True):
            if described.descriptors.shape[1] != len(codebook.centre):
                raise ModelError(
                    f"The source '{source}' gives other descriptors than the model was fitted to. Fit again."
                )
            options = settings.codebook
            vectors = codebook.encode_with_halves(
                described.descriptors, described.positions, options.normalization, options.backend
            )
            result[name] = {"vector": vectors[0], "halves": quantize(vectors[1:])}
    # A worker that has staged the ink for a network has given its facts too.
    return [result | ({} if ink.staged else {FACTS: _facts(ink)}) for result, ink in zip(results, inks, strict=True)]


def _facts(ink: Ink) -> Arrays:
    lines = ink.division.to_arrays() if ink.division else {}
    return {
        "fingerprint": ink.fingerprint(),
        "letters": np.array(ink.letters),
        "geometry": np.array(ink.geometry()),
        **lines,
    }


class _Table:
    """A column for each array of each cache entry, filled row by row, so that no vector is held twice."""

    def __init__(self, rows: int) -> None:
        self.usable = np.ones(rows, bool)
        self.columns: dict[tuple[str, str], np.ndarray] = {}
        self.divisions: dict[int, Division] = {}  # By row.

    def put(self, row: int, entries: Mapping[str, Arrays]) -> None:
        for name, entry in entries.items():
            if "lines" in entry:
                self.divisions[row] = Division.from_arrays(entry)
            for part in entry.keys() - {"lines", "corners"}:
                array = entry[part]
                if (name, part) not in self.columns:
                    self.columns[name, part] = np.zeros((len(self.usable), *array.shape), array.dtype)
                if array.shape != self.columns[name, part].shape[1:]:
                    raise SettingsError("A source gave vectors of different lengths.")
                self.columns[name, part][row] = array

    def compact(self) -> dict[tuple[str, str], np.ndarray]:
        """The columns with only their usable rows, which move up in place."""
        rows = np.flatnonzero(self.usable)
        for column in self.columns.values():
            for row in np.flatnonzero(rows != np.arange(len(rows))):
                column[row] = column[rows[row]]
        return {name: column[: len(rows)] for name, column in self.columns.items()}
