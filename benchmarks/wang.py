"""Train and score the six rows of Wang, Maier & Christlein's table on any labelled dataset.

Run it again after a kill, and it goes on from the last whole epoch.
"""

import argparse
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import yaml

import writer_features as wf
from writer_features.datasets.dataset import Dataset
from writer_features.evaluation.benchmark import Benchmark

ROWS = {
    "wang-dgmp": "DGMP",
    "wang-unet-dgmp": "U-Net frozen + DGMP",
    "wang-unet-tuned-dgmp": "U-Net fine-tuned + DGMP",
    "wang-ten": "Deep-TEN",
    "wang-ten-dgmp": "Deep-TEN + DGMP",
    "wang-unet-ten-dgmp": "U-Net frozen + Deep-TEN + DGMP",
}


def score(dataset: Dataset, recipe: str, overrides: Mapping[str, object]) -> Benchmark:
    model = wf.fit(Dataset("One page", dataset.train[:1]), pipeline=recipe, overrides=overrides)  # Nothing is fitted.
    return wf.benchmark(dataset, model=model, strict=True)


def train_and_score(dataset: Dataset, recipe: str, overrides: Mapping[str, object], out: Path) -> Benchmark:
    """Trained on the dataset's training split, and scored on its other pages."""
    weights = wf.train("writer", dataset, out, pipeline=recipe, overrides=overrides).weights
    return score(dataset, recipe, {**overrides, "network.weights": str(weights)})


def table_row(data: Path, recipe: str, seeds: int, overrides: Mapping[str, object], out: Path) -> str:
    dataset = wf.load_dataset(data)
    if dataset.key == "historical-wi" and "unet" not in recipe:
        dataset = wf.load_dataset(data, protocol="binarized")
    if not dataset.train:
        raise SystemExit(f"{data} has no training split. Put its pages into train/ and test/.")
    tables = [
        train_and_score(dataset, recipe, {**overrides, "seed": seed}, out / f"{recipe}-{seed}").tables[-1]
        for seed in range(seeds)
    ]
    figures = np.array([[table.final.scores[metric] for metric in ("top1", "map")] for table in tables]).T
    cells = [f"{runs.mean():.1f}" + (f" ± {runs.std(ddof=1):.1f}" if seeds > 1 else "") for runs in figures]
    papers = (row.scores for row in tables[0].published if row.method == ROWS[recipe])
    return f"| {ROWS[recipe]} | {' | '.join(cells)} | {''.join(f'{own["top1"]} / {own["map"]}' for own in papers)} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.wang", description=__doc__)
    parser.add_argument("data", type=Path, help="a dataset with a training and a test split")
    parser.add_argument("--out", type=Path, required=True, help="a folder for the networks")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS, metavar="RECIPE")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="change a setting")
    asked = parser.parse_args()
    overrides = {key: yaml.safe_load(value) for key, _, value in (change.partition("=") for change in asked.set)}
    print("| | Top-1 | mAP | In the paper |\n|---|---|---|---|")
    for recipe in asked.rows:
        print(table_row(asked.data, recipe, asked.seeds, overrides, asked.out), flush=True)


if __name__ == "__main__":
    main()
