"""The outline network in the fusion: python benchmarks/outline.py scores | training | speed

`training` asks what the training is worth, on development data alone.
"""

import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from accuracy import ICDAR, SETS, by_regime
from harness import DATA, OUT, inputs, manifest, pair, print_table, timed
from robustness import conditions, english, rescanned

import writer_features as wf
from writer_features.datasets.dataset import Dataset
from writer_features.stages.setup import start
from writer_features.training.writer import train_writer


def figures(data: Dataset, train: Dataset, overrides: dict | None = None) -> list[str]:
    deep, default, alone = (
        wf.benchmark(data, train=train, pipeline=name, overrides=(overrides or {}) | sources).tables[-1]
        for name, sources in [("fusion-deep", {}), ("default", {}), ("fusion-deep", {"sources": ["outline"]})]
    )
    cosine = next(row.scores for row in deep.rows if row.method == "O")
    fused = (by_regime(table)[regime] for regime in ("strict", "re-ranked") for table in (default, deep))
    return list(map(pair, [cosine, by_regime(alone)["strict"], *fused]))


def scores() -> Iterator[list[str]]:
    (icdar, pages), khatt = english(), wf.load_dataset(DATA / "khatt-paragraphs")
    changes = list(conditions().values())
    yield ["ICDAR 2013, all", *figures(icdar, icdar)]
    yield ["Its English pages, rescanned", *figures(rescanned(pages, changes), icdar)]
    yield ["`khatt-paragraphs`", *figures(khatt, khatt)]
    yield ["The same, rescanned", *figures(rescanned(khatt.pages, changes), khatt)]
    for name, (data, _) in list(SETS.items())[2:]:
        yield [name, *figures(wf.load_dataset(data, protocol="all"), icdar)]


def training() -> Iterator[list[str]]:
    """Half of ICDAR 2013's training writers train and fit, and the other half are scored."""
    pages = wf.load_dataset(ICDAR).train
    train, test = Dataset("Fitted", pages[:200]), Dataset("Scored", pages[200:])
    unlabelled = [replace(page, writer=None) for page in train.pages]
    for name, taught, schedule in [
        ("Random weights", unlabelled, {"epochs": 1, "steps": 50, "rate": 1e-12}),
        ("Trained without labels", unlabelled, {"epochs": 2}),
        ("Trained with labels", train.pages, {"epochs": 2}),
    ]:
        weights = train_writer([taught], OUT / name, *start({"overrides": {"train.outline": schedule}})).weights
        yield [name, *figures(test, train, {"outline.weights": str(weights)})]


def speed(scratch: Path) -> Iterator[list[object]]:
    """On one core, from an empty cache, in a process that is warm."""
    models, sets = [wf.fit(ICDAR, pipeline=name) for name in ("default", "fusion-deep")], inputs(scratch)
    for number, (name, files) in enumerate(sets.items()):
        data, count = manifest(files[:100], scratch), len(files[:100])
        default, deep = (
            1000 * timed(wf.encode, data, model, cache=tempfile.mkdtemp(dir=scratch), jobs=1)[0] / count
            for model in models
        )
        if number:  # The single line only warms up.
            yield [name.split(maxsplit=1)[1], default, deep, f"{deep / default:.2f}×"]


if __name__ == "__main__":
    if sys.argv[1] == "speed":
        with tempfile.TemporaryDirectory() as folder:
            print_table(["ms a page", "`default`", "`fusion-deep`", "Ratio"], speed(Path(folder)))
    else:
        headings = ["O, cosine", "O, strict", "`default`, strict", "With O", "`default`, final", "With O"]
        print_table(["Top-1 / mAP", *headings], {"scores": scores, "training": training}[sys.argv[1]]())
