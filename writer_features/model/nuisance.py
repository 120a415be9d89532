"""Learn from training pages what does not tell writers apart, and whiten it away."""

from dataclasses import dataclass, replace

import numpy as np

from writer_features.digests import digest
from writer_features.encoding.fisher import unit_length
from writer_features.encoding.whitening import Whitening, fit_whitening, scatter_rows
from writer_features.execution.run import Run
from writer_features.extraction.encode import Codebooks, Encoded, encode_derived
from writer_features.retrieval.metrics import count_matches
from writer_features.settings import Settings

MOST_COPIES = 3  # Of one sample.


@dataclass(frozen=True)
class TrainingSet:
    """Samples among which some share a writer, and augmented copies of some of them."""

    encoded: Encoded
    writers: np.ndarray
    groups: np.ndarray
    labelled: bool = False  # Else the samples are halves of pages.
    augmented: Encoded | None = None
    originals: np.ndarray | None = None  # The row of `encoded` for each copy.


def matched_samples(encoded: Encoded, codebooks: Codebooks, settings: Settings, run: Run) -> TrainingSet:
    """The labelled pages if several writers are known and one has a match. Else the halves of all pages."""
    most = settings.whitening.pages
    encoded = encoded.take(np.argsort([digest(key, settings.seed) for key in encoded.usable.keys], kind="stable"))
    samples, (writers, groups, _) = encoded.usable.samples, encoded.usable.labels()
    matches = count_matches(writers, groups)
    if matches.any() and len({sample.writer for sample in samples} - {None}) > 1:
        labelled = np.flatnonzero([sample.writer is not None for sample in samples])
        rows = labelled[np.lexsort([writers[labelled], matches[labelled] == 0])][:most]
        return TrainingSet(encoded.take(rows), writers[rows], groups[rows], labelled=True)
    run.note("No two training pages are known to share a writer, so halves of pages stand in for such pairs.")
    distinct = {key: row for row, key in enumerate(encoded.usable.keys)}
    halves = [(half, row) for row in distinct.values() for half in samples[row].halves()]
    parts, wholes = encode_derived(dict(halves[:most]), encoded, codebooks, settings, run)
    return TrainingSet(parts, np.unique(wholes, return_inverse=True)[1], np.arange(len(wholes)))


def with_augmented_copies(training: TrainingSet, codebooks: Codebooks, settings: Settings, run: Run) -> TrainingSet:
    usable = training.encoded.usable
    seeds = {
        (row, int(digest(key, turn, settings.seed)[:15], 16)): turn
        for turn in range(MOST_COPIES)
        for row, key in enumerate(usable.keys)
    }
    chosen = sorted(seeds, key=lambda copy: (seeds[copy], copy[1]))[: settings.whitening.copies]
    if not (copies := {replace(usable.samples[row], augmentation=seed): row for row, seed in chosen}):
        return training
    augmented, originals = encode_derived(copies, training.encoded, codebooks, settings, run)
    return replace(training, augmented=augmented, originals=originals)


def learn_whitening(
    training: TrainingSet, source: str, settings: Settings, training_mask: np.ndarray | None = None
) -> Whitening:
    """Within-class covariance normalization (Hatch et al. 2006), with shrinkage and two further kinds of scatter.

    It is learned from all samples, or from those that the boolean `training_mask` marks.
    """
    options, vectors = settings.whitening, training.encoded.raw[source]
    training_mask = np.ones(len(vectors), bool) if training_mask is None else training_mask
    centre = vectors[training_mask].mean(axis=0)
    centred = vectors[training_mask] - centre
    rows = [scatter_rows(centred, training.writers[training_mask], between=options.between, within=options.within)]
    if training.augmented and training.originals is not None:
        changes = training.augmented.raw[source] - vectors[training.originals]
        rows.append(np.float32(options.altered**0.5) * changes[training_mask[training.originals]])
    whitening = fit_whitening(
        centre, np.vstack(rows) / np.sqrt(max(np.vecdot(centred, centred).mean(), np.float32(1e-6)))
    )
    # As the model's file holds them, so that a saved model gives the same vectors.
    return replace(whitening, directions=whitening.directions.astype(np.float16).astype(np.float32))


def learn_nuisance_axis(
    training: TrainingSet, training_mask: np.ndarray | slice = slice(None)
) -> dict[str, np.ndarray]:
    """Each source's part of the direction in which one writer's pages differ most.

    It is scaled so that places along it count in the typical distance of a page from the mean page.
    """
    vectors = training.encoded.raw
    joined = np.hstack([part[training_mask] for part in vectors.values()])
    joined -= joined.mean(axis=0)
    deviations = scatter_rows(joined, training.writers[training_mask], between=0, within=1)
    direction = unit_length(np.linalg.eigh(deviations @ deviations.T).eigenvectors[:, -1] @ deviations)
    direction /= np.sqrt(max(np.vecdot(joined, joined).mean(), np.float32(1e-6)))
    ends = np.cumsum([part.shape[1] for part in vectors.values()])
    return dict(zip(vectors, np.split(direction, ends[:-1]), strict=True))
