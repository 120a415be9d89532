"""Fit each local source's codebook to a seeded, bounded sample of descriptors."""

import math
from collections.abc import Sequence

import numpy as np

from writer_features.encoding.fisher import Codebook, fit_codebook
from writer_features.errors import DataError
from writer_features.pages.page import Page
from writer_features.settings import Settings
from writer_features.stages.cache import Arrays, digest
from writer_features.stages.encode import content_keys, describe, no_usable_page
from writer_features.stages.prepare import prepare, section_key
from writer_features.stages.run import Run
from writer_features.stages.sources import local_sources

DESCRIPTORS_PER_GAUSSIAN = 4  # At the very least.


def fit_codebooks(pages: Sequence[Page], settings: Settings, run: Run) -> dict[str, Codebook]:
    options = settings.codebook
    # A seeded shuffle by content: names and order have no say, and overlapping sets choose alike.
    shuffled = {digest(key, settings.seed): page for page, key in content_keys(pages, run).items()}
    chosen = dict(sorted(shuffled.items())[: options.pages])
    if not chosen:
        raise no_usable_page(run)
    quota = math.ceil(options.sample / len(chosen))
    preparation = section_key(settings, "prepare")
    sampling = {name: digest(preparation, section_key(settings, name), quota) for name in local_sources(settings)}
    keys = {name: digest(key, *chosen, options.gaussians, options.pca) for name, key in sampling.items()}
    stored = {name: run.cache.read("codebooks", key) for name, key in keys.items()}

    if missing := {name: sampling[name] for name, arrays in stored.items() if arrays is None}:
        samples = _samples(chosen, missing, quota, settings, run)
        fitted = run.map_threads(_fit, [(name, sample, settings) for name, sample in samples.items()])
        for name, codebook in zip(samples, fitted, strict=True):
            stored[name] = arrays = codebook.to_arrays()
            run.cache.write("codebooks", keys[name], arrays)
    return {name: Codebook.from_arrays(arrays) for name, arrays in stored.items() if arrays}


def _fit(name: str, sample: np.ndarray, settings: Settings) -> Codebook:
    gaussians = settings.codebook.gaussians
    if len(sample) < DESCRIPTORS_PER_GAUSSIAN * gaussians:
        raise DataError(
            f"The training pages give only {len(sample)} {name} descriptors, too few for {gaussians} Gaussians. "
            "Add pages, or lower the setting codebook.gaussians."
        )
    return fit_codebook(sample, gaussians=gaussians, pca=settings.codebook.pca, seed=settings.seed)


def _samples(pages: dict[str, Page], sampling: dict[str, str], quota: int, settings: Settings, run: Run) -> Arrays:
    found: dict[str, Arrays] = {}
    tasks = {}
    for content, page in pages.items():
        entries = {name: run.cache.read("samples", content + key) for name, key in sampling.items()}
        found[content] = {name: entry["sample"] for name, entry in entries.items() if entry}
        if missing := [name for name in sampling if name not in found[content]]:
            tasks[content] = page, content, missing, quota, settings
    for arrays, content in zip(run.map_pages(_sample_page, list(tasks.values()), "Sampling"), tasks, strict=True):
        if arrays is None:
            del found[content]
        else:
            found[content] |= arrays
            for name, sample in arrays.items():
                run.cache.write("samples", content + sampling[name], {"sample": sample})
    if not found:
        raise no_usable_page(run)
    return {name: np.concatenate([arrays[name] for arrays in found.values()], dtype=np.float32) for name in sampling}


def _sample_page(page: Page, content: str, sources: Sequence[str], quota: int, settings: Settings) -> Arrays:
    ink, samples = prepare(page, settings), {}
    for name in sources:
        descriptors = describe(ink, local_sources(settings)[name], settings)
        rows = np.random.default_rng(int(content, 16)).permutation(len(descriptors))[:quota]
        samples[name] = descriptors[rows].astype(np.float16)
    return samples
