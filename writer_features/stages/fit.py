"""Fit a model to training pages, and tune its fusion weights."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from writer_features.datasets.dataset import by_writer
from writer_features.errors import DataError
from writer_features.pages.page import Page
from writer_features.recipes import load_settings
from writer_features.retrieval.fusion import WeightGrid, search_weights
from writer_features.retrieval.metrics import count_matches
from writer_features.settings import Settings
from writer_features.stages.codebooks import fit_codebooks
from writer_features.stages.encode import Codebooks, Encoded, encode_pages
from writer_features.stages.model import Model, across_divide
from writer_features.stages.nuisance import Lessons, learn_divide, learn_whitening, matched_samples, with_altered_copies
from writer_features.stages.prepare import weights_digests
from writer_features.stages.reference import FEWEST_WRITERS, Reference, choose_pairs
from writer_features.stages.run import Run

NO_RIVAL = -2  # Below any cosine.


def fit_model(pages: Sequence[Page], settings: Settings, run: Run) -> Model:
    codebooks = fit_codebooks(pages, settings, run)
    encoded = encode_pages(pages, codebooks, settings, run)
    model = Model(
        settings=settings,
        codebooks=codebooks,
        whitening={},
        divide={},
        weights=choose_weights(settings, None),
        grid=None,
        writers=sorted({page.writer for page in encoded.pages if page.writer}),
        fingerprints=encoded.fingerprints.astype(np.float16),
        networks=weights_digests(settings),
        skipped=dict(run.skipped),
    )
    tunes = settings.fusion.weights == "tuned" and len(settings.sources) > 1
    calibrates = sum(len(own) > 1 for own in by_writer(encoded.pages).values()) >= FEWEST_WRITERS
    if not (tunes or calibrates or settings.whitening.enabled or settings.fusion.bridge):
        return model
    lessons = _lessons(encoded, codebooks, settings, run)
    whitened = settings.sources if settings.whitening.enabled else ()
    learned = run.map_threads(learn_whitening, [(lessons, source, settings) for source in whitened])
    model = replace(model, divide=learn_divide(lessons), whitening=dict(zip(whitened, learned, strict=True)))
    if not (tunes or calibrates):
        return model
    similarities = _out_of_fold(lessons, settings, run)
    if tunes:
        model = _with_best_weights(model, lessons, similarities)
    if calibrates and lessons.labelled:
        model = replace(model, reference=_reference(model, lessons, similarities))
    return model


def tune_model(pages: Sequence[Page], model: Model, run: Run) -> Model:
    """The model with the weights that serve these pages best. It counts them among its training pages."""
    settings = load_settings(model.settings, {"fusion.weights": "tuned"})
    encoded = encode_pages(pages, model.codebooks, settings, run)
    lessons = _lessons(encoded, model.codebooks, settings, run)
    return replace(
        _with_best_weights(replace(model, settings=settings), lessons, _out_of_fold(lessons, settings, run)),
        skipped=dict(run.skipped),
        writers=sorted({*model.writers, *(page.writer for page in encoded.pages if page.writer)}),
        fingerprints=np.unique(np.vstack([model.fingerprints, encoded.fingerprints.astype(np.float16)]), axis=0),
    )


def choose_weights(settings: Settings, grid: WeightGrid | None) -> dict[str, float]:
    asked = settings.fusion.weights
    if isinstance(asked, dict):
        weights = np.array([asked.get(name, 1) for name in settings.sources])
    else:
        weights = grid.best if grid and asked == "tuned" else np.ones(len(settings.sources))
    return dict(zip(settings.sources, (weights / weights.sum()).round(12).tolist(), strict=True))


def _lessons(encoded: Encoded, codebooks: Codebooks, settings: Settings, run: Run) -> Lessons:
    lessons = matched_samples(encoded, codebooks, settings, run)
    return with_altered_copies(lessons, codebooks, settings, run) if settings.whitening.enabled else lessons


def _with_best_weights(model: Model, lessons: Lessons, similarities: np.ndarray) -> Model:
    grid = search_weights(similarities, lessons.writers, lessons.groups, steps=model.settings.fusion.steps)
    return replace(model, grid=grid, weights=choose_weights(model.settings, grid))


def _reference(model: Model, lessons: Lessons, similarities: np.ndarray) -> Reference | None:
    writers, samples = lessons.writers, lessons.samples
    rows, columns = choose_pairs(writers, lessons.groups, similarities[0] != NO_RIVAL)
    same = writers[rows] == writers[columns]
    if (matched := len(set(writers[rows[same]].tolist()))) < FEWEST_WRITERS:
        return None
    places = across_divide(samples.vectors, model.divide)
    cosines, apart = similarities[:, rows, columns].T, places[rows] - places[columns]
    return Reference(
        cosines, apart, same, np.array(matched), samples.letters, samples.likelihoods[:: len(writers) // 40 + 1]
    )


def _out_of_fold(lessons: Lessons, settings: Settings, run: Run) -> np.ndarray:
    if not count_matches(lessons.writers, lessons.groups).any() or len(set(lessons.writers.tolist())) < 2:
        raise DataError("There is too little writing to tune the fusion. Add pages, or set fusion.weights=equal.")
    return np.array(run.map_threads(_unseen_similarities, [(lessons, source, settings) for source in settings.sources]))


def _unseen_similarities(lessons: Lessons, source: str, settings: Settings) -> np.ndarray:
    """Whitening makes its own pages match perfectly, so each half of the writers is whitened by the other."""
    vectors = lessons.samples.vectors[source]
    if not settings.whitening.enabled:
        return vectors @ vectors.T
    similarities = np.full((len(vectors),) * 2, NO_RIVAL, np.float32)
    odd = np.unique(lessons.writers, return_inverse=True)[1] % 2 == 1
    for taught in (odd, ~odd):
        unseen = learn_whitening(lessons, source, settings, taught).apply(vectors[~taught])
        similarities[np.ix_(~taught, ~taught)] = unseen @ unseen.T
    return similarities
