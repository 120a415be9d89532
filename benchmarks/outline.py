"""The outline network in the fusion: python benchmarks/outline.py scores | training | speed

`training` asks what the training is worth, on development data alone.
"""

import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from accuracy import DEFAULT_SOURCES, ICDAR, SETS, by_regime
from harness import DATA, inputs, manifest, pair, print_table, timed
from robustness import conditions, english, rescanned

import writer_features as wf
from writer_features.api.options import start
from writer_features.datasets.dataset import Dataset
from writer_features.training.writer import train_writer


def figures(data: Dataset, train: Dataset) -> list[str]:
    deep, default, alone = (
        wf.benchmark(data, train=train, pipeline=name, overrides=sources).tables[-1]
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


def across_texts(weights: Path) -> list[str]:
    """Fit on two texts of 50 writers, and match the other 50 between the other English and Greek text, eight ways."""
    pages, found = wf.load_dataset(ICDAR).train, []
    for first, texts in product((0, 200), product("12", "34")):
        halves = pages[first : first + 200], pages[200 - first : 400 - first]
        train, test = (
            Dataset("Half", [page for page in half if (Path(page.name).stem[-1] in texts) == fitted])
            for half, fitted in zip(halves, (True, False), strict=True)
        )
        options = {"train": train, "pipeline": "fusion-deep", "strict": True}
        tables = (
            wf.benchmark(test, overrides={"outline.weights": str(weights)} | sources, **options).tables[-1]
            for sources in ({}, {"sources": ["outline"]}, {"sources": DEFAULT_SOURCES})
        )
        found.append([table.final.scores["map"] for table in tables])
    return [f"{mean:.1f}" for mean in np.mean(found, axis=0)]


def training(scratch: Path) -> Iterator[list[object]]:
    sets = [wf.load_dataset(DATA / name, protocol="all").pages for name in ("iam-subset", "khatt-paragraphs/train")]
    unlabelled = [[replace(page, writer=None) for page in pages] for pages in sets]
    for name, training_sets, schedule in [
        ("Random weights", unlabelled, {"epochs": 1, "steps": 50, "rate": 1e-12}),
        ("Trained without labels", unlabelled, {}),
        ("Trained with labels", sets, {}),
    ]:
        taken, trained = timed(
            train_writer, training_sets, scratch / name, *start({"overrides": {"train.outline": schedule}})
        )
        yield [name, round(taken), *across_texts(trained.weights)]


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
    with tempfile.TemporaryDirectory() as folder:
        if sys.argv[1] == "speed":
            print_table(["ms a page", "`default`", "`fusion-deep`", "Ratio"], speed(Path(folder)))
        elif sys.argv[1] == "training":
            print_table(["Strict mAP", "Seconds", "`fusion-deep`", "O alone", "`default`"], training(Path(folder)))
        else:
            headings = [
                "O, cosine",
                "O, strict",
                "`default`, strict",
                "`fusion-deep`",
                "`default`, final",
                "`fusion-deep`",
            ]
            print_table(["Top-1 / mAP", *headings], scores())
