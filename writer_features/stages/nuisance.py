"""Learn from training pages what does not tell writers apart, and whiten it away."""

from dataclasses import dataclass, replace

import numpy as np

from writer_features.encoding.fisher import unit_length
from writer_features.encoding.whitening import Whitening, fit_whitening, scatter_rows
from writer_features.retrieval.metrics import count_matches, number_labels
from writer_features.settings import Settings
from writer_features.stages.cache import digest
from writer_features.stages.encode import Codebooks, Encoded, encode_pages
from writer_features.stages.hygiene import label_pages
from writer_features.stages.run import Run

MOST_COPIES = 3  # Of one page.


@dataclass(frozen=True)
class Lessons:
    """Samples among which some share a writer, and altered copies of some of them."""

    samples: Encoded
    writers: np.ndarray
    groups: np.ndarray
    labelled: bool = False  # Else the samples are halves of pages.
    altered: Encoded | None = None
    originals: np.ndarray | None = None  # The row of `samples` for each copy.


def matched_samples(encoded: Encoded, codebooks: Codebooks, settings: Settings, run: Run) -> Lessons:
    """The labelled pages if several writers are known and one has a match. Else the halves of all pages."""
    most = settings.whitening.pages
    encoded = encoded.take(np.argsort([digest(key, settings.seed) for key in encoded.keys], kind="stable"))
    writers, groups, _ = label_pages(encoded)
    matches = count_matches(writers, groups)
    if matches.any() and len({page.writer for page in encoded.pages} - {None}) > 1:
        labelled = np.flatnonzero([page.writer is not None for page in encoded.pages])
        rows = labelled[np.lexsort([writers[labelled], matches[labelled] == 0])][:most]
        return Lessons(encoded.take(rows), writers[rows], groups[rows], labelled=True)
    run.note("No two training pages are known to share a writer, so halves of pages stand in for such pairs.")
    distinct = dict(zip(encoded.keys, encoded.pages, strict=True))
    halves = [half for key, page in distinct.items() for half in replace(page, writer=key).halves()]
    samples = encode_pages(halves[:most], codebooks, settings, run.for_derived_pages())
    return Lessons(samples, number_labels([page.writer for page in samples.pages]), np.arange(len(samples.pages)))


def with_altered_copies(lessons: Lessons, codebooks: Codebooks, settings: Settings, run: Run) -> Lessons:
    samples = lessons.samples
    seeds = {
        (row, int(digest(key, turn, settings.seed)[:15], 16)): turn
        for turn in range(MOST_COPIES)
        for row, key in enumerate(samples.keys)
    }
    chosen = sorted(seeds, key=lambda copy: (seeds[copy], copy[1]))[: settings.whitening.copies]
    rows = {replace(samples.pages[row], alteration=seed): row for row, seed in chosen}
    if not rows:
        return lessons
    altered = encode_pages(list(rows), codebooks, settings, run.for_derived_pages())
    return replace(lessons, altered=altered, originals=np.array([rows[page] for page in altered.pages]))


def learn_whitening(lessons: Lessons, source: str, settings: Settings, taught: np.ndarray | None = None) -> Whitening:
    """From all samples, or from those that the boolean `taught` marks."""
    options, vectors = settings.whitening, lessons.samples.vectors[source]
    taught = np.ones(len(vectors), bool) if taught is None else taught
    centre = vectors[taught].mean(axis=0)
    centred = vectors[taught] - centre
    rows = [scatter_rows(centred, lessons.writers[taught], between=options.between, within=options.within)]
    if lessons.altered and lessons.originals is not None:
        changes = lessons.altered.vectors[source] - vectors[lessons.originals]
        rows.append(np.float32(options.altered**0.5) * changes[taught[lessons.originals]])
    whitening = fit_whitening(
        centre, np.vstack(rows) / np.sqrt(max(np.vecdot(centred, centred).mean(), np.float32(1e-6)))
    )
    # As the model's file holds them, so that a saved model gives the same vectors.
    return replace(whitening, directions=whitening.directions.astype(np.float16).astype(np.float32))


def learn_divide(lessons: Lessons) -> dict[str, np.ndarray]:
    """Each source's part of the direction in which one writer's pages differ most.

    It is scaled so that places along it count in the typical distance of a page from the mean page.
    """
    vectors = lessons.samples.vectors
    joined = np.hstack(list(vectors.values()))
    joined -= joined.mean(axis=0)
    deviations = scatter_rows(joined, lessons.writers, between=0, within=1)
    direction = unit_length(np.linalg.eigh(deviations @ deviations.T).eigenvectors[:, -1] @ deviations)
    direction /= np.sqrt(max(np.vecdot(joined, joined).mean(), np.float32(1e-6)))
    ends = np.cumsum([part.shape[1] for part in vectors.values()])
    return dict(zip(vectors, np.split(direction, ends[:-1]), strict=True))
