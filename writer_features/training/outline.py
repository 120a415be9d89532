"""Train the outline network: each activation must classify its writer, and reconstruct its input."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from writer_features.datasets.dataset import by_writer
from writer_features.deep.outline import LENGTH, OutlineNetwork, describe_stops, split_channels
from writer_features.descriptors.walk import CHANNELS, PATH, REACH, walk
from writer_features.digests import digest
from writer_features.encoding.fisher import fit_codebook
from writer_features.errors import DataError, PageError
from writer_features.execution.run import Run
from writer_features.extraction.preparation import prepare
from writer_features.pages.sample import Sample
from writer_features.retrieval.metrics import rank_matches
from writer_features.settings import Settings
from writer_features.training.batches import Batch
from writer_features.training.loop import Task, hold_out

MOST_PAGES = 2000
MOST_STOPS = 6_000_000  # Of all pages and copies together, at 272 bytes each.
SHAPE = 3  # The weight of the reconstruction. Classifying alone forgets what would serve for new ones.
SPAN = 2 * REACH + 1


@dataclass(frozen=True)
class Sheet:
    """A stretch of the walk over a page and over each of its augmented copies, end to end."""

    channels: np.ndarray  # (length, CHANNELS) float16
    stops: np.ndarray
    fingerprint: np.ndarray


class TrainingHeads(nn.Module):
    """The network under the two heads that only training needs. It gives the writers' logits, then its error."""

    def __init__(self, writers: int) -> None:
        super().__init__()
        self.network = OutlineNetwork()
        self.classifier = nn.Sequential(nn.Linear(LENGTH, 128), nn.ReLU(), nn.Linear(128, writers))
        self.decoder = nn.Linear(LENGTH, PATH * SPAN + CHANNELS - PATH)

    def forward(self, channels: Tensor) -> Tensor:
        descriptors = self.network(channels).flatten(1)
        seen = torch.cat([part.flatten(1) for part in split_channels(channels)], dim=1)
        error = (self.decoder(descriptors) - seen).square().mean(1, keepdim=True) / seen.var(0).mean()
        return torch.cat([self.classifier(descriptors), error], dim=1)


def classification_and_reconstruction_loss(outputs: Tensor, writers: Tensor) -> Tensor:
    return functional.cross_entropy(outputs[:, :-1], writers) + SHAPE * outputs[:, -1].mean()


def outline_task(pages: Sequence[Sample], settings: Settings, run: Run) -> Task:
    """A page without a label counts as a writer of its own."""
    options, keys = settings.train.outline, run.content_keys(pages)
    named = {replace(page, writer=page.writer or key): key for page, key in keys.items()}
    chosen = sorted(named, key=lambda page: (digest(page.writer, settings.seed), named[page]))[:MOST_PAGES]
    quota = MOST_STOPS // (max(len(chosen), 1) * (1 + options.copies))
    sheets = dict(run.map_each(partial(_sheet, quota, settings), chosen, "Walking the outlines"))
    writers = [[sheets[page] for page in written] for written in by_writer(sheets).values()]
    if len(writers) < 4:
        raise DataError("Training needs pages of four writers at least, or four pages without labels.")
    held = hold_out(len(writers), options.validation, settings.seed, least=2)
    training, validation = ([writers[number] for number in np.flatnonzero(part)] for part in (~held, held))
    labelled = [(sheet, writer) for writer, written in enumerate(training) for sheet in written]
    torch.manual_seed(settings.seed)
    heads = TrainingHeads(len(training))
    about = {
        "kind": "outline",
        "pages": digest(*((named[page], page.writer) for page in sheets), settings.prepare),
    }
    draw, validate = partial(_draw_batch, labelled, options.batch), partial(_validate, heads.network, validation)
    seen = np.array([sheet.fingerprint for sheet in sheets.values()])
    return Task(heads, draw, classification_and_reconstruction_loss, validate, about, ("train.outline.batch",), seen)


def _sheet(quota: int, settings: Settings, page: Sample) -> Sheet:
    rng, inks = np.random.default_rng([int(page.content_key(), 16), settings.seed]), [prepare(page, settings)]
    for seed in rng.integers(2**60, size=settings.train.outline.copies).tolist():
        try:
            inks.append(prepare(replace(page, augmentation=seed), settings))
        except PageError:  # A fine pen left too little, which is no fault of the page.
            continue
    parts, stops = list[np.ndarray](), []
    for walked in (walk(ink.contours) for ink in inks):
        first = rng.integers(max(1, len(walked.channels) - quota))
        part = walked.channels[first : first + quota].astype(np.float16)
        inside = walked.stops[(walked.stops >= first + REACH) & (walked.stops < first + len(part) - REACH)]
        stops.append(inside - first + sum(map(len, parts)))
        parts.append(part)
    return Sheet(np.vstack(parts), np.concatenate(stops), inks[0].fingerprint())


def _draw_batch(sheets: Sequence[tuple[Sheet, int]], size: int, rng: np.random.Generator) -> Batch:
    """Eight stops at a time from random pages, each with all that the network sees around it."""
    chosen, writers = zip(*(sheets[number] for number in rng.integers(len(sheets), size=size // 8)), strict=True)
    picks = rng.integers([[len(sheet.stops)] for sheet in chosen], size=(len(chosen), 8))
    stops = np.array([sheet.stops[pick] for sheet, pick in zip(chosen, picks, strict=True)])
    rows = stops[..., None] + np.arange(-REACH, REACH + 1)
    spans = np.vstack([sheet.channels[span] for sheet, span in zip(chosen, rows, strict=True)], dtype=np.float32)
    return torch.from_numpy(spans).mT[:, :, None], torch.from_numpy(np.repeat(writers, 8))


def _validate(network: nn.Module, writers: Sequence[Sequence[Sheet]]) -> float:
    """mAP of Fisher vectors of the first and last tenth of each sheet: some lines, and others by another pen."""
    samples, labels = [], []
    for writer, sheets in enumerate(writers):
        for sheet in sheets:
            descriptors = describe_stops(network, sheet.channels.astype(np.float32), sheet.stops)
            tenth = len(descriptors) // 10 + 1
            samples += [descriptors[:tenth].copy(), descriptors[-tenth:].copy()]
            labels += [writer] * 2
    pooled = np.vstack(samples)
    codebook = fit_codebook(pooled[:: len(pooled) // 20_000 + 1], gaussians=min(16, len(pooled)))
    vectors = np.array([codebook.encode(sample) for sample in samples])
    return 100 * float(rank_matches(vectors @ vectors.T, np.array(labels)).average_precision().mean())
