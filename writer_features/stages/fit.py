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
from writer_features.stages.codebooks import fit_codebooks, likelihoods
from writer_features.stages.encode import Codebooks, Encoded, encode_pages
from writer_features.stages.model import Model
from writer_features.stages.nuisance import Lessons, learn_divide, learn_whitening, matched_samples, with_altered_copies
from writer_features.stages.prepare import weights_digests
from writer_features.stages.reference import FEWEST_WRITERS, Reference, choose_pairs
from writer_features.stages.run import Run

NO_RIVAL = -2  # Below any cosine.


def fit_model(pages: Sequence[Page], settings: Settings, run: Run) -> Model:
    codebooks = fit_codebooks(pages, settings, run)
    encoded = encode_pages(pages, codebooks, settings, run)
    tunes = settings.fusion.weights == "tuned" and len(settings.sources) > 1
    calibrates = sum(len(own) > 1 for own in by_writer(encoded.pages).values()) >= FEWEST_WRITERS
    whitening, divide, grid, reference = {}, {}, None, None
    if tunes or calibrates or settings.whitening.enabled or settings.fusion.bridge:
        lessons = _lessons(encoded, codebooks, settings, run)
        divide = learn_divide(lessons)
        if settings.whitening.enabled:
            learned = run.map_threads(learn_whitening, [(lessons, source, settings) for source in settings.sources])
            whitening = dict(zip(settings.sources, learned, strict=True))
        if tunes or calibrates:
            similarities = _out_of_fold(lessons, settings, run)
            grid = (
                search_weights(similarities, lessons.writers, lessons.groups, steps=settings.fusion.steps)
                if tunes
                else None
            )
            if calibrates and lessons.labelled:
                known = likelihoods(lessons.samples.pages[:: len(lessons.writers) // 40 + 1], codebooks, settings, run)
                reference = _reference(lessons, similarities, divide, known)
    return Model(
        settings=settings,
        codebooks=codebooks,
        whitening=whitening,
        divide=divide,
        weights=choose_weights(settings, grid),
        grid=grid,
        writers=sorted({page.writer for page in encoded.pages if page.writer}),
        fingerprints=encoded.fingerprints.astype(np.float16),
        networks=weights_digests(settings),
        skipped=dict(run.skipped),
        reference=reference,
    )


def tune_model(pages: Sequence[Page], model: Model, run: Run) -> Model:
    """The model with the weights that serve these pages best. It counts them among its training pages."""
    settings = load_settings(model.settings, {"fusion.weights": "tuned"})
    encoded = encode_pages(pages, model.codebooks, settings, run)
    lessons = _lessons(encoded, model.codebooks, settings, run)
    similarities = _out_of_fold(lessons, settings, run)
    grid = search_weights(similarities, lessons.writers, lessons.groups, steps=settings.fusion.steps)
    return replace(
        model,
        settings=settings,
        weights=choose_weights(settings, grid),
        grid=grid,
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


def _reference(
    lessons: Lessons, similarities: np.ndarray, divide: dict[str, np.ndarray], known: np.ndarray
) -> Reference | None:
    writers, samples = lessons.writers, lessons.samples
    rows, columns = choose_pairs(writers, lessons.groups, similarities[0] != NO_RIVAL)
    same = writers[rows] == writers[columns]
    if (matched := len(set(writers[rows[same]].tolist()))) < FEWEST_WRITERS:
        return None
    places = np.sum([samples.vectors[name] @ direction for name, direction in divide.items()], axis=0)
    cosines, apart = similarities[:, rows, columns].T, places[rows] - places[columns]
    return Reference(cosines, apart, same, np.array(matched), samples.letters, known)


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
