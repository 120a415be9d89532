"""Fit each local source's codebook to a seeded, bounded sample of descriptors."""

import math
from collections.abc import Sequence

import numpy as np

from writer_features.encoding.fisher import Codebook, fit_codebook
from writer_features.errors import DataError
from writer_features.pages.page import Page
from writer_features.settings import Settings
from writer_features.stages.cache import Arrays, Cache, digest
from writer_features.stages.encode import Codebooks, content_keys, describe, no_usable_page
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
        if missing := {name: key for name, key in sampling.items() if name not in found[content]}:
            tasks[content] = page, content, missing, quota, settings, run.cache
    for arrays, content in zip(run.map_pages(_sample_page, list(tasks.values()), "Sampling"), tasks, strict=True):
        if arrays is None:
            del found[content]
        else:
            found[content] |= arrays
    if not found:
        raise no_usable_page(run)
    return {name: np.concatenate([arrays[name] for arrays in found.values()], dtype=np.float32) for name in sampling}


def _sample_page(
    page: Page, content: str, sampling: dict[str, str], quota: int, settings: Settings, cache: Cache
) -> Arrays:
    ink, samples = prepare(page, settings), {}
    for name, key in sampling.items():
        descriptors = describe(ink, local_sources(settings)[name], settings)
        rows = np.random.default_rng(int(content, 16)).permutation(len(descriptors))[:quota]
        samples[name] = descriptors[rows].astype(np.float16)
        cache.write("samples", content + key, {"sample": samples[name]})
    return samples


def likelihoods(pages: Sequence[Page], codebooks: Codebooks, settings: Settings, run: Run) -> np.ndarray:
    """(pages, local sources) how well each codebook knows each page. Unfamiliar script scores low."""
    parts = [section_key(settings, name) for name in ("prepare", *codebooks)]
    model = digest(*parts, *(array for codebook in codebooks.values() for array in codebook.to_arrays().values()))
    keys = {page: content + model for page, content in content_keys(pages, run).items()}
    found = {page: run.cache.read("samples", key) for page, key in keys.items()}
    tasks = [(page, keys[page], codebooks, settings, run.cache) for page, entry in found.items() if entry is None]
    for entry, (page, *_) in zip(run.map_pages(_page_likelihoods, tasks, "Measuring"), tasks, strict=True):
        found[page] = entry
    return np.array([entry["likelihoods"] for entry in found.values() if entry])


def _page_likelihoods(page: Page, key: str, codebooks: Codebooks, settings: Settings, cache: Cache) -> Arrays:
    ink, sources = prepare(page, settings), local_sources(settings)
    entry = {
        "likelihoods": np.array(
            [codebooks[name].likelihood(describe(ink, sources[name], settings)) for name in sources]
        )
    }
    cache.write("samples", key, entry)
    return entry
