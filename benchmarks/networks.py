"""The networks of Wang et al. on small budgets: python benchmarks/networks.py dgmp | recipes | textures"""

import sys
from collections.abc import Iterator
from dataclasses import replace

from harness import DATA, OUT, pair, print_table

import writer_features as wf

RECIPES = ("dgmp", "unet-dgmp", "unet-tuned-dgmp", "ten", "ten-dgmp", "unet-ten-dgmp")
SMALL = "resnet18.a1_in1k"


def dgmp() -> None:
    icdar = wf.load_dataset(DATA / "icdar2013")
    weights = wf.train("writer", DATA / "icdar2013", OUT / "dgmp", pipeline="wang-dgmp-cpu").weights
    fused = wf.benchmark(icdar, pipeline="jain2014-network", overrides={"network.weights": str(weights)})
    rows = (
        [row.method, *(pair(table.rows[i].scores) for table in fused.tables)]
        for i, row in enumerate(fused.tables[0].rows)
    )
    print_table(["Top-1 / mAP", "English", "Greek", "All"], rows)
    print(fused.models[0].weights)
    # A network alone fits nothing, so one training page will do.
    start = wf.benchmark(replace(icdar, train=icdar.train[:1]), pipeline="wang-dgmp-cpu")
    print_table(
        ["Top-1 / mAP", "English", "Greek", "All"], [["ImageNet start", *(pair(t.final.scores) for t in start.tables)]]
    )


def recipes() -> Iterator[list[object]]:
    small = wf.load_settings("wang-dgmp-cpu")
    overrides = {
        "network": small.network.model_dump(include={"scale", "patch", "stride", "edges"}) | {"backbone": SMALL},
        "train.writer": small.train.writer.model_dump() | {"epochs": 3, "steps": 20},
    }
    for name in RECIPES:
        curves = wf.train(
            "writer", DATA / "icdar2013", OUT / f"wang-{name}", pipeline=f"wang-{name}", overrides=overrides
        ).curves
        yield [
            f"`wang-{name}`",
            ", ".join(f"{row['loss']:.3f}" for row in curves),
            max(row["validation"] for row in curves),
        ]


def textures() -> Iterator[list[object]]:
    for pooling in ("ten", "ten-dgmp"):
        small = {
            "backbone": SMALL,
            "pooling": pooling,
            "size": 128,
            "epochs": 4,
            "steps": 20,
            "rate": 3e-4,
            "decay": "cosine",
        }
        trained = wf.train("texture", DATA / "kth-tips", OUT / f"texture-{pooling}", overrides={"train.texture": small})
        yield [f"`{pooling}`", ", ".join(f"{row['loss']:.2f}" for row in trained.curves), trained.test_score]


if __name__ == "__main__":
    {
        "dgmp": dgmp,
        "recipes": lambda: print_table(["Recipe", "Loss by epoch", "Validation mAP"], recipes()),
        "textures": lambda: print_table(["Pooling", "Loss by epoch", "Test Top-1"], textures()),
    }[sys.argv[1]]()
