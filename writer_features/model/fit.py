"""Fit a model to training pages, and tune its fusion weights."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from writer_features.datasets.dataset import by_writer
from writer_features.errors import DataError
from writer_features.execution.run import Run
from writer_features.extraction.encode import Encoded, encode_samples, revisions
from writer_features.extraction.sources import weights_digests
from writer_features.model.adjustment import choose_weights
from writer_features.model.codebooks import fit_codebooks
from writer_features.model.model import Model
from writer_features.model.nuisance import (
    TrainingSet,
    learn_nuisance_axis,
    learn_whitening,
    matched_samples,
    with_augmented_copies,
)
from writer_features.model.reference import FEWEST_REFERENCE_WRITERS
from writer_features.model.validation import bridge_helps, hold_out, learn_evidence
from writer_features.pages.sample import Sample
from writer_features.recipes import load_settings
from writer_features.retrieval.duplicates import find_copies
from writer_features.retrieval.fusion import search_weights
from writer_features.retrieval.metrics import count_matches
from writer_features.settings import Settings
from writer_features.sources.given import given_sources


def fit_model(samples: Sequence[Sample], settings: Settings, run: Run) -> Model:
    codebooks = fit_codebooks(samples, settings, run)
    encoded = encode_samples(samples, codebooks, settings, run)
    written = by_writer(encoded.usable.samples)
    model = Model(
        settings=settings,
        codebooks=codebooks,
        whitening={},
        nuisance_axis={},
        weights=choose_weights(settings, None),
        grid=None,
        writers=sorted(written),
        fingerprints=encoded.usable.fingerprints.astype(np.float16),
        networks=weights_digests(settings),
        revisions=revisions(settings),
        skipped=dict(run.skipped),
    )
    tunes = settings.fusion.weights == "tuned" and len(settings.sources) > 1
    calibrates = sum(len(pages) > 1 for pages in written.values()) >= FEWEST_REFERENCE_WRITERS
    if tunes or calibrates or settings.whitening.enabled or settings.fusion.bridge:
        training = _training_set(encoded, model, run)
    else:
        some = encoded.take(np.argsort(encoded.usable.keys)[: settings.whitening.pages])
        training = TrainingSet(some, *some.usable.labels()[:2])
    whitened = settings.sources if settings.whitening.enabled else ()
    learned = run.map_threads(learn_whitening, [(training, source, settings) for source in whitened])
    model = replace(model, whitening=dict(zip(whitened, learned, strict=True)))
    held, count = hold_out(training, model, run, with_cuts=calibrates and training.labelled), len(training.writers)
    if tunes:
        model = _with_best_weights(model, training, held.cosines[:, :count, :count])
    if settings.fusion.bridge and bridge_helps(training, held, model):
        model = replace(model, nuisance_axis=learn_nuisance_axis(training))
    return learn_evidence(training, held, model)


def tune_model(samples: Sequence[Sample], model: Model, run: Run) -> Model:
    """The model with the weights that serve these samples best. It counts them among its training pages."""
    model = replace(model, settings=load_settings(model.settings, {"fusion.weights": "tuned"}))
    encoded = encode_samples(samples, model.codebooks, model.settings, run)
    writers, fingerprints = set(by_writer(encoded.usable.samples)), encoded.usable.fingerprints.astype(np.float16)
    if model.whitening and (writers & set(model.writers) or len(find_copies(fingerprints, model.fingerprints))):
        run.note(
            "The model was fitted on these pages, so each half of the writers is ranked alone, with a whitening "
            "from the other half. The mAP compares weights: it is not on the scale of `benchmark`, which ranks all."
        )
        training = _training_set(encoded, model, run)
        similarities = hold_out(training, model, run).cosines
    else:
        training = matched_samples(encoded, model.codebooks, model.settings, run)
        similarities = np.array([vectors @ vectors.T for vectors in model.whiten(training.encoded).vectors.values()])
        if training.labelled and len(training.writers) == len(encoded.usable.samples):
            run.note("The mAP is that of the strict row marked * in `benchmark --model` on these pages.")
        else:
            run.note(f"The mAP is that of the {len(training.writers):,} samples that tune, so `benchmark`'s differs.")
    return replace(
        _with_best_weights(model, training, similarities),
        skipped=dict(run.skipped),
        writers=sorted({*model.writers, *writers}),
        fingerprints=np.unique(np.vstack([model.fingerprints, fingerprints]), axis=0),
    )


def _training_set(encoded: Encoded, model: Model, run: Run) -> TrainingSet:
    training = matched_samples(encoded, model.codebooks, model.settings, run)
    if model.settings.whitening.enabled:
        return with_augmented_copies(training, model.codebooks, model.settings, run)
    return training


def _with_best_weights(model: Model, training: TrainingSet, similarities: np.ndarray) -> Model:
    if not count_matches(training.writers, training.groups).any() or len(set(training.writers.tolist())) < 2:
        raise DataError("There is too little writing to tune the fusion. Add pages, or set fusion.weights=equal.")
    if not training.labelled and given_sources(model.settings):
        raise DataError("Tuning with --vectors needs writers with two pages each: a file has no vectors for halves.")
    grid = search_weights(similarities, training.writers, training.groups, steps=model.settings.fusion.steps)
    return replace(model, grid=grid, weights=choose_weights(model.settings, grid))
