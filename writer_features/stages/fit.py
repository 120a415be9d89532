"""Fit a model to training pages, and tune its fusion weights."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from writer_features.errors import DataError
from writer_features.pages.page import Page
from writer_features.retrieval.fusion import WeightGrid, search_weights
from writer_features.retrieval.metrics import count_matches
from writer_features.settings import Settings
from writer_features.stages.codebooks import fit_codebooks
from writer_features.stages.encode import Codebooks, Encoded, encode_pages
from writer_features.stages.hygiene import label_pages
from writer_features.stages.model import Model
from writer_features.stages.prepare import weights_digests
from writer_features.stages.run import Run

MOST_TUNING_PAGES = 1200


def fit_model(pages: Sequence[Page], settings: Settings, run: Run) -> Model:
    codebooks = fit_codebooks(pages, settings, run)
    encoded = _by_content(encode_pages(pages, codebooks, settings, run))
    grid = None
    if settings.fusion.weights == "tuned" and len(settings.sources) > 1:
        grid = _search(with_matches(encoded, codebooks, settings, run), settings)
    writers = sorted({page.writer for page in encoded.pages if page.writer})
    fingerprints = encoded.fingerprints.astype(np.float16)
    weights = choose_weights(settings, grid)
    return Model(
        settings, codebooks, weights, grid, writers, fingerprints, weights_digests(settings), dict(run.skipped)
    )


def tune_model(pages: Sequence[Page], model: Model, run: Run) -> Model:
    """The model with the weights that serve these pages best. It counts them among its training pages."""
    settings = model.settings.model_copy(
        update={"fusion": model.settings.fusion.model_copy(update={"weights": "tuned"})}
    )
    encoded = _by_content(encode_pages(pages, model.codebooks, settings, run))
    grid = _search(with_matches(encoded, model.codebooks, settings, run), settings)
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
        weights = np.array([asked[name] for name in settings.sources])
    else:
        weights = grid.best if grid and asked == "tuned" else np.ones(len(settings.sources))
    return dict(zip(settings.sources, (weights / weights.sum()).round(12).tolist(), strict=True))


def with_matches(encoded: Encoded, codebooks: Codebooks, settings: Settings, run: Run) -> Encoded:
    """Pages among which some share a writer: the labelled ones if they do, else the halves of all."""
    writers, groups, _ = label_pages(encoded)
    if count_matches(writers, groups).any() and len({page.writer for page in encoded.pages} - {None}) > 1:
        return encoded.take(np.flatnonzero([page.writer is not None for page in encoded.pages]))
    run.note("No two training pages are known to share a writer, so halves of pages stand in for such pairs.")
    pages = [replace(page, writer=key, group=None) for page, key in zip(encoded.pages, encoded.keys, strict=True)]
    halves = [half for page in pages[: MOST_TUNING_PAGES // 2] for half in page.halves()]
    # A half with too little writing is no fault of the user's page.
    return encode_pages(halves, codebooks, settings, Run(run.cache, run.jobs, quiet=True))


def _by_content(encoded: Encoded) -> Encoded:
    return encoded.take(np.argsort(encoded.keys, kind="stable"))


def _search(encoded: Encoded, settings: Settings) -> WeightGrid:
    writers, groups, _ = label_pages(encoded)
    rows = np.lexsort([writers, count_matches(writers, groups) == 0])[:MOST_TUNING_PAGES]
    if not count_matches(writers[rows], groups[rows]).any():
        raise DataError("The pages hold too little writing to tune the fusion. Add pages, or set fusion.weights=equal.")
    similarities = np.array([vectors[rows] @ vectors[rows].T for vectors in encoded.vectors.values()])
    return search_weights(similarities, writers[rows], groups[rows], steps=settings.fusion.steps)
