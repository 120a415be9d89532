"""Whether a GPU gives what the CPU does, and how much faster than a plain PyTorch loop."""

import copy
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
from PIL import Image
lazy import torch

import writer_features as wf
from benchmarks import data
from benchmarks.case import Case, Figures, NotRun, Tier, need_torch, percent, ratio, scratch, seconds
from benchmarks.data import ICDAR_TRAIN
from writer_features.api.options import start
from writer_features.datasets.dataset import Dataset
from writer_features.datasets.textures import load_textures
from writer_features.outputs import OutputFolder
from writer_features.settings import Schedule
lazy from benchmarks.peers import plain_torch
lazy from writer_features.training.loop import Task, train
lazy from writer_features.training.outline import outline_task
lazy from writer_features.training.patches import patches_task
lazy from writer_features.training.texture import texture_task
lazy from writer_features.training.unet import unet_task

COLOUR = "correspondence"
OUTLINE_ALONE = {"sources": ["outline"], "fusion": {"weights": "equal", "bridge": 0}, "whitening.enabled": False}


def need_gpu() -> None:
    need_torch()
    if not torch.cuda.is_available():
        raise NotRun("no GPU")


@contextmanager
def watching_the_card() -> Iterator[list[float]]:
    """The list gets the share of each tenth of a second in which the card was at work."""
    query = ["nvidia-smi", "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits", "--id=0", "--loop-ms=100"]
    shares: list[float] = []
    with subprocess.Popen(query, stdout=subprocess.PIPE, text=True) as watcher:
        try:
            yield shares
        finally:
            watcher.terminate()
        shares += [int(line) / 100 for line in watcher.stdout]


def writer_task(recipe: str, name: str) -> Task:
    settings, run = start({"pipeline": recipe})
    pages = data.fitted_pages(name)
    if "outline" in settings.sources:
        return outline_task(pages, settings, run)
    return patches_task(pages, settings.network, settings, run)


def training(make_task: Callable[[], Task], steps: int) -> Figures:
    """Our second epoch, during which the first one's checkpoint is written, against as many plain steps."""
    need_gpu()
    task = make_task()
    plain = plain_torch.seconds_to_train(replace(task, network=copy.deepcopy(task.network)), steps)
    with watching_the_card() as shares:
        schedule, out = Schedule(epochs=2, steps=steps), OutputFolder(scratch(), "train")
        ours = train(replace(task, validate=float), schedule, out, seed=0, device="cuda").curves[-1]["seconds"]
    busiest = np.convolve(shares, np.ones(span := round(10 * ours)) / span, "valid").max()
    return {
        "Plain, ms a step": round(1000 * plain / steps, 1),
        "Ours": round(1000 * ours / steps, 1),
        "Times as fast": ratio(plain, ours),
        "Card busy": round(100 * busiest),
    }


def _model(recipe: str, pages: list) -> wf.Model:
    return wf.fit(Dataset("Few", pages[:8]), pipeline=recipe, overrides=OUTLINE_ALONE if recipe == "default" else {})


def encoding(recipe: str, name: str) -> Figures:
    """From the files to the vectors, with an empty cache. Both have run once before."""
    need_gpu()
    model, pages = _model(recipe, data.pages(name)), data.pages(name)
    network = plain_torch.load(model.settings)
    plain = min(seconds(plain_torch.encode, network, pages, model.settings) for _ in range(2))
    wf.encode(Dataset(name, pages), model, cache=scratch())
    with watching_the_card() as shares:
        ours = seconds(wf.encode, Dataset(name, pages), model, cache=scratch())
    return {
        "Plain, pages a second": round(len(pages) / plain),
        "Ours": round(len(pages) / ours),
        "Times as fast": ratio(plain, ours),
        "Card busy": round(percent(shares)),
    }


def same_vectors(recipe: str, name: str) -> Figures:
    need_gpu()
    model, pages = _model(recipe, data.pages(name)), Dataset(name, data.pages(name)[:2])
    cpu, gpu = (wf.encode(pages, model, overrides={"device": own}, cache=scratch()).vectors for own in ("cpu", "cuda"))
    return {"Agreement": round(float(np.vecdot(cpu, gpu).min()), 4)}


def same_pixels() -> Figures:
    need_gpu()
    page, inks = data.pages(COLOUR)[0].image, []
    for device in ("cpu", "cuda"):
        (file,) = wf.binarize(page, scratch(), method="unet", overrides={"device": device}).files.values()
        inks.append(np.asarray(Image.open(file)))
    return {"Agreement": round(float(np.mean(inks[0] == inks[1])), 4)}


NETWORKS = {
    "wang-dgmp": ("`wang-dgmp`", "wang-dgmp", ICDAR_TRAIN),
    "wang-ten-dgmp": ("`wang-ten-dgmp`", "wang-ten-dgmp", ICDAR_TRAIN),
    "wang-unet-dgmp": ("`wang-unet-dgmp`", "wang-unet-dgmp", COLOUR),
    "outline": ("The outline network", "default", ICDAR_TRAIN),
}
# fmt: off
CASES = [
    *(Case(f"gpu-training/{row}", title, Tier.FULL, (name,),
           partial(training, partial(writer_task, "fusion-deep" if row == "outline" else recipe, name),
                   1000 if row == "outline" else 120))
      for row, (title, recipe, name) in NETWORKS.items()),
    Case("gpu-training/unet", "The U-Net", Tier.FULL, ("dibco",),
         partial(training, lambda: unet_task([data.folder("dibco") / "2009"], wf.load_settings()), 300)),
    Case("gpu-training/texture", "The texture classifier", Tier.FULL, ("kth-tips",),
         partial(training, lambda: texture_task(load_textures(data.folder("kth-tips")), wf.load_settings()), 60)),
    *(Case(f"gpu-encoding/{row}", title, Tier.FULL, (name,), partial(encoding, recipe, name))
      for row, (title, recipe, name) in NETWORKS.items()),
    *(Case(f"gpu-agreement/{row}", f"{title}: the least cosine", Tier.FULL, (name,),
           partial(same_vectors, recipe, name))
      for row, (title, recipe, name) in NETWORKS.items()),
    Case("gpu-agreement/unet", "The U-Net: the share of equal pixels", Tier.FULL, (COLOUR,), same_pixels),
]
# fmt: on
