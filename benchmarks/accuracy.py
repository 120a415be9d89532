"""Retrieval: python benchmarks/accuracy.py datasets | seeds | subsets | ablation"""

import sys
from collections.abc import Iterator

import numpy as np
from harness import DATA, pair, print_table
from robustness import UNPREPARED, conditions, rescanned

import writer_features as wf
from writer_features.api.options import start_with_model
from writer_features.datasets.dataset import Dataset, by_writer
from writer_features.evaluation.regimes import scorers
from writer_features.evaluation.scores import Table
from writer_features.retrieval.metrics import number_labels, rank_matches

ICDAR = DATA / "icdar2013"
SETS = {
    "ICDAR 2013": (ICDAR, {}),
    "`khatt-paragraphs`": (DATA / "khatt-paragraphs", {}),
    "`iam-subset`": (DATA / "iam-subset", {"train": ICDAR, "protocol": "all"}),
    "`manuscripts`": (DATA / "manuscripts", {"train": ICDAR}),
}
DEFAULT_SOURCES = wf.load_settings().sources
ABLATIONS = {
    "The default": {},
    **{
        f"without `{name}`": {"sources": [other for other in DEFAULT_SOURCES if other != name]}
        for name in DEFAULT_SOURCES
    },
    "equal weights": {"fusion.weights": "equal"},
    "tuned weights": {"fusion.weights": "tuned"},
    "with the paper's normalization": {"codebook.normalization": "root"},
    "without the correction": {"fusion.correct": False},
    "without the bridge": {"fusion.bridge": 0},
    "without altered copies": {"whitening.copies": 0},
    "within-writer as between-writer": {"whitening.within": wf.load_settings().whitening.between},
    "without whitening": {"whitening.enabled": False},
    "without PCA": {"codebook.pca": None},
    "without preparation or copies": UNPREPARED,
}


def by_regime(table: Table) -> dict[str, dict[str, float]]:
    return {row.regime: row.scores for row in table.rows}


def datasets() -> Iterator[list[str]]:
    for name, (data, options) in SETS.items():
        for table in wf.benchmark(data, **options).tables:
            yield [f"{name}, {table.subset}", *map(pair, by_regime(table).values())]


def seeds() -> Iterator[list[str]]:
    def spread(runs: list[dict[str, float]]) -> str:
        columns = ([scores[metric] for scores in runs] for metric in ("top1", "map"))
        return " / ".join(f"{np.mean(own):.1f} ± {np.std(own, ddof=1):.1f}" for own in columns)

    for name, (data, options) in list(SETS.items())[:2]:
        runs = [wf.benchmark(data, overrides={"seed": seed}, **options).tables for seed in range(3)]
        for tables in zip(*runs, strict=True):
            regimes = zip(*(by_regime(table).values() for table in tables), strict=True)
            yield [f"{name}, {tables[0].subset}", *map(spread, regimes)]
        if any(row.method == "bridged" for table in tables for row in table.rows):
            unbridged = [row.scores for table in tables for row in table.rows if row.method == "corrected"]
            yield [f"{name}, all, without the bridge", spread(unbridged), "", ""]


def draw_subset(writers: np.ndarray, kind: str, rng: np.random.Generator) -> np.ndarray:
    own = [rng.permutation(np.flatnonzero(writers == writer)) for writer in rng.permutation(writers.max() + 1)]
    own.sort(key=lambda pages: len(pages) < 2)
    if kind == "2 pages a writer":
        return np.concatenate([pages[:2] for pages in own if len(pages) > 1])
    if kind == "mostly single pages":
        return np.concatenate([pages[: 4 if place < len(own) // 5 else 1] for place, pages in enumerate(own)])
    return np.concatenate([pages[:4] for pages in own])[:20]


def subsets() -> Iterator[list[str]]:
    """Means of ten seeded subsets, each adapted and re-ranked alone."""
    for name, (data, options) in SETS.items():
        result = wf.benchmark(data, strict=True, **options)
        model, run = start_with_model(result.models[0], {})
        usable, gallery = model.encode(result.pages, run)
        writers = number_labels([page.writer for page in usable.samples])
        for kind in ("2 pages a writer", "mostly single pages", "20 pages"):
            figures = []
            for seed in range(10):
                rows = draw_subset(writers, kind, np.random.default_rng(seed))
                last = {regime: s for (_, regime), s in scorers(gallery.take(rows), model, strict=False).items()}
                rankings = [rank_matches(scores, writers[rows]) for scores in last.values()]
                figures.append([(r.soft_top(1).mean(), r.average_precision().mean()) for r in rankings])
            yield [f"{name}, {kind}", *(f"{top1:.1f} / {ap:.1f}" for top1, ap in 100 * np.mean(figures, axis=0))]


def ablation() -> Iterator[list[str]]:
    """On development data only: half of ICDAR 2013's training writers against the other half."""
    pages = wf.load_dataset(ICDAR).train
    train, test = Dataset("Fitted", pages[:200]), Dataset("Scored", pages[200:])
    mixed = rescanned(test.pages, list(conditions().values()))
    khatt = by_writer(wf.load_dataset(DATA / "khatt-paragraphs" / "train").pages)
    halves = Dataset("Halves", [half for (page,) in khatt.values() for half in page.halves()])
    for name, overrides in ABLATIONS.items():
        model = wf.fit(train, overrides=overrides)
        clean, altered, arabic = (by_regime(wf.benchmark(d, model=model).tables[-1]) for d in (test, mixed, halves))
        yield [name, *map(pair, (clean["strict"], clean["re-ranked"], altered["strict"], arabic["re-ranked"]))]


if __name__ == "__main__":
    tables = {table.__name__: table for table in (datasets, seeds, subsets, ablation)}
    headings = ["Strict", "Adapted", "Re-ranked"]
    if sys.argv[1] == "ablation":
        headings = ["Strict", "Final", "Rescanned, strict", "KHATT halves, final"]
    print_table(["Top-1 / mAP", *headings], tables[sys.argv[1]]())
