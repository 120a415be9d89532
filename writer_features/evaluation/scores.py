"""Rankings as tables of figures in percent, and the published figures to set beside them."""

from dataclasses import dataclass, field

import numpy as np
import yaml

from writer_features.datasets.dataset import Dataset
from writer_features.errors import DataError
from writer_features.evaluation.verification import Verification
from writer_features.recipes import RECIPES
from writer_features.retrieval.metrics import Ranking, count_matches
from writer_features.retrieval.uncertainty import bootstrap_intervals

SOFT_TOP, HARD_TOP = (1, 2, 5, 10), (2, 3, 4, 5, 7, 9)
ALL_PAGES = "all"


@dataclass(frozen=True)
class Row:
    """One method's figures.

    Attributes
    ----------
    method : str
    regime : {"strict", "adapted", "re-ranked"}
    scores : dict of float
        In percent: `top1`, `top2`, `top5`, `top10`, `hard2` and so on, and `map`.
    intervals : dict of (float, float)
        The 95% bootstrap interval of each, over writers.
    cited : str or None
        The source of a published figure.
    """

    method: str
    regime: str
    scores: dict[str, float]
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    cited: str | None = None


@dataclass(frozen=True)
class Table:
    """The figures of all methods on one set of pages.

    Attributes
    ----------
    subset : str
        Such as a language, or "all".
    pages, writers, queries : int
        A page is a query if it has a match.
    rows : list of Row
        The last is the pipeline's final ranking.
    published : list of Row
        What others report for this very test.
    verification : Verification or None
        Of the last strict row.
    lost_queries : int
        Pages that would be queries, had not they or all their matches been skipped. The rows do not count them.
    """

    subset: str
    pages: int
    writers: int
    queries: int
    rows: list[Row]
    published: list[Row] = field(default_factory=list)
    verification: Verification | None = None
    lost_queries: int = 0

    @property
    def final(self) -> Row:
        return self.rows[-1]

    @property
    def with_lost_queries(self) -> dict[str, float]:
        """The final Top-N and mAP, with the lost queries counted as misses."""
        share = self.queries / (self.queries + self.lost_queries)
        return {name: round(score * share, 4) for name, score in self.final.scores.items() if "hard" not in name}


def per_query(ranking: Ranking) -> dict[str, np.ndarray]:
    """Each metric for each query, from 0 to 1. Hard Top-N is given where most queries have N matches."""
    hard = [n for n in HARD_TOP if n <= np.median(ranking.matches)]
    return {
        **{f"top{n}": ranking.soft_top(n) for n in SOFT_TOP},
        **{f"hard{n}": ranking.hard_top(n) for n in hard},
        "map": ranking.average_precision(),
    }


def summarize_queries(method: str, regime: str, metrics: dict[str, np.ndarray], writers: np.ndarray) -> Row:
    """The means over queries, whose writers are given."""
    values = 100 * np.array(list(metrics.values()))
    means, intervals = np.nanmean(values, axis=1).round(4), bootstrap_intervals(values, writers).round(4)
    bounds = {name: (low, high) for name, (low, high) in zip(metrics, intervals.tolist(), strict=True)}
    return Row(method, regime, dict(zip(metrics, means.tolist(), strict=True)), bounds)


def score_row(method: str, regime: str, ranking: Ranking, writers: np.ndarray) -> Row:
    return summarize_queries(method, regime, per_query(ranking), writers[ranking.queries])


def can_be_scored(writers: np.ndarray, groups: np.ndarray) -> bool:
    return len(set(writers.tolist())) > 1 and bool(count_matches(writers, groups).any())


def check_scorable(title: str, labels: list[str | None], writers: np.ndarray, groups: np.ndarray) -> None:
    named = set(labels) - {None}
    if not named:
        raise DataError(
            f"{title} has no writer labels. Use a folder for each writer, names like 017_2.png, or a CSV manifest."
        )
    if len(named) == 1:
        raise DataError(f"{title} has a single writer ({named.pop()}). Scoring needs two at least.")
    if not can_be_scored(writers, groups):
        raise DataError(
            f"No writer in {title} has two pages that are neither copies nor of one group: nothing can be found."
        )


def published_rows(dataset: Dataset, subset: str) -> list[Row]:
    """The figures that others report for this very test."""
    if dataset.key is None:
        return []
    entries = yaml.safe_load((RECIPES / "published" / f"{dataset.key}.yaml").read_bytes())
    return [
        Row(method, entry["regime"], dict(zip(entry["metrics"], values, strict=True)), cited=entry["source"])
        for entry in entries
        if dataset.protocol in entry["protocols"] and entry.get("subset", ALL_PAGES) == subset
        for method, values in entry["rows"].items()
    ]
