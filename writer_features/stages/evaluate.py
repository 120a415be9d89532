"""Score anyone's distance file, and test whether two of them differ."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from writer_features.datasets import load_dataset
from writer_features.datasets.dataset import by_writer
from writer_features.datasets.distances import match_names, read_distances, read_labels
from writer_features.errors import DataError
from writer_features.retrieval.metrics import number_labels, rank_matches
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
    names, matrix = read_distances(distances)
    pages = match_names(names, known, labels)
    writers, groups = (number_labels([page.writer for page in pages]), number_labels([page.group for page in pages]))
    check_scorable(str(labels), [page.writer for page in pages], writers, groups)
    ranking = rank_matches(-matrix, writers, groups)
    rows = [score_row(str(distances), "", ranking, writers)]
    table = Table(ALL_PAGES, len(pages), len(by_writer(pages)), len(ranking.queries), rows)
    if against is None:
        return Evaluation(table)

    other_names, other_matrix = read_distances(against)
    row_of = {page: row for row, page in enumerate(match_names(other_names, known, labels))}
    if set(row_of) != set(pages):
        odd = min(page.name for page in set(row_of) ^ set(pages))
        raise DataError(f"{distances} and {against} must hold the same pages, but {odd} is in only one.")
    order = [row_of[page] for page in pages]
    other = rank_matches(-other_matrix[np.ix_(order, order)], writers, groups)
    rows.append(score_row(str(against), "", other, writers))
    second, asking = per_query(other), writers[ranking.queries]
    differences = {name: values - second[name] for name, values in per_query(ranking).items()}
    p_values = paired_p_values(np.array(list(differences.values())), asking).tolist()
    return Evaluation(
        table, summarize_queries("difference", "", differences, asking), dict(zip(differences, p_values, strict=True))
    )
