"""What the networks of Wang, Maier & Christlein learn. Each trains on a GPU, and goes on after a kill."""

from functools import partial
from pathlib import Path

import writer_features as wf
from benchmarks import data, wang
from benchmarks.case import ROOT, Case, Figures, Tier
from benchmarks.cases.gpu import COLOUR, need_gpu
from benchmarks.cases.retrieval import top1_and_map
from benchmarks.data import ICDAR
from writer_features.datasets.dataset import Dataset
from writer_features.execution.cache import code_digest

ICDAR_EPOCHS, COLOUR_EPOCHS, TEXTURE_EPOCHS = 40, 3, 2


def run_folder(name: str) -> Path:
    """It outlasts the run, but not a change of the networks' code."""
    return ROOT / "out" / "networks" / code_digest()[:8] / name


def _row(dataset: Dataset, recipe: str, epochs: int) -> Figures:
    need_gpu()
    overrides, out = {"train.writer.epochs": epochs}, run_folder(f"{dataset.title}-{recipe}")
    trained, untrained = wang.train_and_score(dataset, recipe, overrides, out), wang.score(dataset, recipe, {})
    return top1_and_map(trained, dataset.pages) | {
        "mAP before training": top1_and_map(untrained, dataset.pages)["mAP"],
        "Steps": epochs * trained.models[0].settings.train.writer.steps,
    }


def on_icdar(recipe: str) -> Figures:
    train, test = map(data.pages, ICDAR)
    return _row(Dataset("icdar2013", test, train), recipe, ICDAR_EPOCHS)


def in_colour(recipe: str) -> Figures:
    """The network has seen the pages of the other writers, so the judged ones are ranked among themselves."""
    return _row(Dataset(COLOUR, data.judged_pages(COLOUR), data.fitted_pages(COLOUR)), recipe, COLOUR_EPOCHS)


def on_textures(pooling: str) -> Figures:
    need_gpu()
    schedule = {"pooling": pooling, "epochs": TEXTURE_EPOCHS, "steps": 100, "decay": "cosine"}
    folder = run_folder(f"kth-tips-{pooling}")
    trained = wf.train("texture", data.folder("kth-tips"), folder, overrides={"train.texture": schedule})
    return {"Top-1": round(trained.test_score, 1), "Steps": TEXTURE_EPOCHS * schedule["steps"]}


# fmt: off
CASES = [
    *(Case(f"wang-colour/{recipe}", title, Tier.FULL, (COLOUR,), partial(in_colour, recipe)) if "unet" in recipe
      else Case(f"wang-icdar/{recipe}", title, Tier.FULL, ICDAR, partial(on_icdar, recipe))
      for recipe, title in wang.ROWS.items()),
    *(Case(f"textures/{pooling}", wang.ROWS[f"wang-{pooling}"], Tier.FULL, ("kth-tips",), partial(on_textures, pooling))
      for pooling in ("ten", "ten-dgmp")),
]
# fmt: on
