"""Fit each local source's codebook to a seeded, bounded draw of descriptors."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from writer_features.digests import digest
from writer_features.encoding.fisher import Codebook, fit_codebook
from writer_features.errors import DataError
from writer_features.execution.cache import Arrays
from writer_features.execution.run import Run
from writer_features.extraction.sources import PREPARATION, describe, map_sources, section_key
from writer_features.pages.ink import Ink
from writer_features.pages.sample import Sample
from writer_features.settings import Settings
from writer_features.sources.protocol import local_sources

DESCRIPTORS_PER_GAUSSIAN = 4  # At the very least.


def fit_codebooks(samples: Sequence[Sample], settings: Settings, run: Run) -> dict[str, Codebook]:
    options = settings.codebook
    # A seeded shuffle by content: names and order have no say, and overlapping sets choose alike.
    shuffled = {_shuffled(key, settings): sample for sample, key in run.content_keys(samples).items()}
    chosen = dict(sorted(shuffled.items())[: options.pages])
    if not chosen:
        raise run.nothing_usable()
    quota = math.ceil(options.sample / len(chosen))
    preparation = section_key(settings, PREPARATION)
    sampling = {name: digest(preparation, section_key(settings, name), quota) for name in local_sources(settings)}
    keys = {name: digest(key, *chosen, options.gaussians, options.pca) for name, key in sampling.items()}
    stored = {name: run.cache.read("codebooks", key) for name, key in keys.items()}

    if missing := {name: sampling[name] for name, arrays in stored.items() if arrays is None}:
        drawn = _draw_descriptors(chosen, missing, quota, settings, run)
        fitted = run.map_threads(_fit, [(name, descriptors, settings) for name, descriptors in drawn.items()])
        for name, codebook in zip(drawn, fitted, strict=True):
            stored[name] = arrays = codebook.to_arrays()
            run.cache.write("codebooks", keys[name], arrays)
    return {name: Codebook.from_arrays(arrays) for name, arrays in stored.items() if arrays}


def _fit(name: str, descriptors: np.ndarray, settings: Settings) -> Codebook:
    gaussians = settings.codebook.gaussians
    if len(descriptors) < DESCRIPTORS_PER_GAUSSIAN * gaussians:
        raise DataError(
            f"The training pages give only {len(descriptors)} {name} descriptors, too few for {gaussians} Gaussians. "
            "Add pages, or lower the setting codebook.gaussians."
        )
    return fit_codebook(descriptors, gaussians=gaussians, pca=settings.codebook.pca, seed=settings.seed)


def _shuffled(content_key: str, settings: Settings) -> str:
    return digest(content_key, settings.seed)


def _draw_descriptors(
    samples: dict[str, Sample], sampling: dict[str, str], quota: int, settings: Settings, run: Run
) -> Arrays:
    """For each source of `sampling`, which has its part of the cache's key."""
    found: dict[str, Arrays] = {}
    lacking = {}
    for key, sample in samples.items():
        entries = {name: run.cache.read("samples", key + source_key) for name, source_key in sampling.items()}
        found[key] = {name: entry["descriptors"] for name, entry in entries.items() if entry}
        if len(found[key]) < len(sampling):
            lacking[sample] = key
    for sample, drawn in map_sources(
        partial(_draw, quota, settings), list(sampling), lacking, settings, run, "Sampling"
    ):
        found[lacking[sample]] = drawn
        for name, descriptors in drawn.items():
            run.cache.write("samples", lacking[sample] + sampling[name], {"descriptors": descriptors})
    if not (whole := [drawn for drawn in found.values() if len(drawn) == len(sampling)]):
        raise run.nothing_usable()
    return {name: np.concatenate([drawn[name] for drawn in whole], dtype=np.float32) for name in sampling}


def _draw(quota: int, settings: Settings, sources: Sequence[str], batch: Mapping[Sample, Ink]) -> list[Arrays]:
    drawn: list[Arrays] = [{} for _ in batch]
    for name in sources:
        for descriptors, sample, features in zip(
            drawn, batch, describe(name, list(batch.values()), settings), strict=True
        ):
            rng = np.random.default_rng(int(_shuffled(sample.content_key(), settings), 16))
            kept = features.descriptors[rng.permutation(len(features.descriptors))[:quota]]
            descriptors[name] = (
                kept.astype(np.float16) if 1e-2 < np.abs(kept).max() < 6e4 else kept
            )  # Where it loses nothing.
    return drawn
