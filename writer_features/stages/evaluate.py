"""Score anyone's distance file, and test whether two of them differ."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from writer_features.datasets import load_dataset
from writer_features.datasets.dataset import by_writer
from writer_features.datasets.distances import match_names, read_distances, read_labels
from writer_features.errors import DataError
from writer_features.pages.page import Page
from writer_features.retrieval.metrics import Ranking, number_labels, rank_matches
from writer_features.retrieval.uncertainty import paired_p_values
from writer_features.stages.scores import ALL_PAGES, Row, Table, check_scorable, per_query, score_row, summarize_queries


@dataclass(frozen=True)
class Evaluation:
    """A row of `table` for each file. With two, `difference` is the first's figures less the second's."""

    table: Table
    difference: Row | None = None
    p_values: dict[str, float] | None = None


def evaluate_files(distances: Path, labels: Path, against: Path | None) -> Evaluation:
    known = load_dataset(labels, protocol="all").pages if labels.is_dir() else read_labels(labels)
    pages, writers, ranking = _rank(distances, known, labels)
    rows = [score_row(str(distances), "", ranking, writers)]
    table = Table(ALL_PAGES, len(pages), len(by_writer(pages)), len(ranking.queries), rows)
    if against is None:
        return Evaluation(table)

    other_pages, other_writers, other = _rank(against, known, labels, same_as=pages)
    rows.append(score_row(str(against), "", other, other_writers))
    place_of = {other_pages[query]: place for place, query in enumerate(other.queries)}
    order, second = [place_of[pages[query]] for query in ranking.queries], per_query(other)
    differences = {name: values - second[name][order] for name, values in per_query(ranking).items()}
    asking = writers[ranking.queries]
    p_values = paired_p_values(np.array(list(differences.values())), asking).tolist()
    difference = summarize_queries("difference", "", differences, asking)
    return Evaluation(table, difference, dict(zip(differences, p_values, strict=True)))


def _rank(
    distances: Path, known: list[Page], labels: Path, same_as: list[Page] | None = None
) -> tuple[list[Page], np.ndarray, Ranking]:
    """The file's pages, their writers' numbers, and its ranking."""
    with read_distances(distances) as (names, scores):
        pages = match_names(names, known, labels)
        if same_as and (odd := [page.name for page in set(pages) ^ set(same_as)]):
            raise DataError(f"Both distance files must hold the same pages, but {min(odd)} is in only one.")
        writers, groups = number_labels([page.writer for page in pages]), number_labels([page.group for page in pages])
        check_scorable(str(labels), [page.writer for page in pages], writers, groups)
        return pages, writers, rank_matches(scores, writers, groups)
