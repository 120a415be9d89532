"""Train the source `network` by batch-hard triplet loss, validating on writers that it does not see."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from writer_features.datasets.dataset import by_writer
from writer_features.deep.device import as_batch
from writer_features.deep.encoder import PooledResNet
from writer_features.deep.patches import Patches, embed_patches
from writer_features.digests import digest
from writer_features.errors import DataError, SettingsError
from writer_features.execution.run import Run
from writer_features.extraction.preparation import prepare
from writer_features.pages.sample import Sample
from writer_features.retrieval.metrics import rank_matches
from writer_features.settings import Settings, WriterTraining
from writer_features.sources.network import Network
from writer_features.training.batches import Batch
from writer_features.training.loop import Task, hold_out

type Writers = list[list[Patches]]  # The pages of each.


def patches_task(samples: Sequence[Sample], source: Network, settings: Settings, run: Run) -> Task:
    options = settings.train.writer
    network, architecture = source.build(settings.seed, settings.prepare.unet_weights)
    if options.crop > architecture.patch:
        raise SettingsError(f"Setting 'train.writer.crop' cannot exceed network.patch, which is {architecture.patch}.")
    keys = run.content_keys(sample for sample in samples if sample.writer)
    usable = dict(run.map_each(partial(_page_patches, architecture, settings), keys, "Finding patches"))
    patches, seen = (
        {page: found for page, (found, _) in usable.items()},
        np.array([fingerprint for _, fingerprint in usable.values()]),
    )
    written = by_writer(patches)
    matched = sorted(writer for writer, pages in written.items() if len(pages) > 1)
    if len(matched) < 2 or len(written) < 4:
        raise DataError("Training needs labelled pages of four writers at least, two of them with several pages.")
    drawn = hold_out(len(matched), options.validation, settings.seed, least=2)
    held = [writer for writer, validates in zip(matched, drawn, strict=True) if validates][: len(written) - 2]
    training, validation = (
        [[patches[page] for page in written[writer]] for writer in part]
        for part in (sorted(set(written) - set(held)), held)
    )
    about = {
        "kind": "writer",
        "network": architecture.model_dump(exclude={"weights", "imagenet"}),
        "pages": digest(*sorted((keys[page], page.writer) for page in patches), settings.prepare),
    }
    loss = partial(batch_hard_triplet_loss, margin=options.margin)
    draw, validate = partial(draw_batch, training, options), partial(_validate, network, validation)
    return Task(network, draw, loss, validate, about, ("train.writer.writers", "train.writer.crop"), seen)


def batch_hard_triplet_loss(vectors: Tensor, writers: Tensor, *, margin: float = 0.1) -> Tensor:
    """Each patch's farthest match must be nearer than its nearest stranger, by `margin` (Hermans et al. 2017)."""
    distances = (2 - 2 * vectors @ vectors.T).clamp(min=1e-12).sqrt()
    same = writers[:, None] == writers
    farthest, nearest = (distances.masked_fill(~same, 0).amax(1), distances.masked_fill(same, torch.inf).amin(1))
    return (farthest - nearest + margin).relu().mean()


def draw_batch(writers: Writers, options: WriterTraining, rng: np.random.Generator) -> Batch:
    """P writers × K random crops, from different pages as far as a writer has them."""
    chosen = rng.permutation(len(writers))[: options.writers]
    crops = []
    for writer in chosen:
        for page in np.resize(rng.permutation(len(writers[writer])), options.patches):
            patches = writers[writer][page]
            top, left = rng.choice(patches.corners) + rng.integers(patches.side - options.crop + 1, size=2)
            crops.append(patches.cut(top, left, options.crop))
    return as_batch(crops), torch.from_numpy(chosen.repeat(options.patches))


def _page_patches(architecture: Network, settings: Settings, sample: Sample) -> tuple[Patches, np.ndarray]:
    ink = prepare(sample, settings)
    return architecture.find_patches(ink), ink.fingerprint()


def _validate(network: PooledResNet, writers: Writers) -> float:
    vectors = embed_patches(network, [page for pages in writers for page in pages])
    labels = np.repeat(np.arange(len(writers)), [len(pages) for pages in writers])
    return 100 * float(rank_matches(vectors @ vectors.T, labels).average_precision().mean())
