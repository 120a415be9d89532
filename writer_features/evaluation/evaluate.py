"""Score anyone's ranking, and test whether two of them differ."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from writer_features.datasets import load_dataset
from writer_features.datasets.distances import read_scores
from writer_features.datasets.labels import Label, read_labels
from writer_features.datasets.names import NameIndex
from writer_features.errors import DataError
from writer_features.evaluation.scores import (
    ALL_PAGES,
    Row,
    Table,
    check_scorable,
    per_query,
    score_row,
    summarize_queries,
)
from writer_features.retrieval.metrics import Ranking, number_labels, rank_matches
from writer_features.retrieval.uncertainty import paired_p_values


@dataclass(frozen=True)
class Evaluation:
    """The outcome of `evaluate`.

    Attributes
    ----------
    table : Table
        With a row for each file.
    difference : Row or None
        With two files: the first's figures less the second's.
    p_values : dict of float, or None
        With two files: for each metric, that of a paired randomization test over writers.
    notes : list of str
        How the labels were read.
    """

    table: Table
    difference: Row | None = None
    p_values: dict[str, float] | None = None
    notes: list[str] = field(default_factory=list)


def evaluate_files(distances: Path, labels: Path, against: Path | None) -> Evaluation:
    if labels.is_dir():
        dataset = load_dataset(labels, protocol="all")
        known, notes = [Label(page.name, page.writer, page.group) for page in dataset.pages], dataset.notes
    else:
        known, notes = read_labels(labels)
    pages, writers, ranking = _rank(distances, known, labels)
    rows = [score_row(str(distances), "", ranking, writers)]
    table = Table(ALL_PAGES, len(pages), len({page.writer for page in pages} - {None}), len(ranking.queries), rows)
    if against is None:
        return Evaluation(table, notes=notes)

    other_pages, other_writers, other = _rank(against, known, labels, same_as=pages)
    rows.append(score_row(str(against), "", other, other_writers))
    place_of = {other_pages[query]: place for place, query in enumerate(other.queries)}
    order, second = [place_of[pages[query]] for query in ranking.queries], per_query(other)
    differences = {name: values - second[name][order] for name, values in per_query(ranking).items()}
    asking = writers[ranking.queries]
    p_values = paired_p_values(np.array(list(differences.values())), asking).tolist()
    difference = summarize_queries("difference", "", differences, asking)
    return Evaluation(table, difference, dict(zip(differences, p_values, strict=True)), notes)


def _rank(
    distances: Path, known: list[Label], labels: Path, same_as: list[Label] | None = None
) -> tuple[list[Label], np.ndarray, Ranking]:
    """The file's pages, their writers' numbers, and its ranking."""
    with read_scores(distances, [label.name for label in known]) as (names, scores):
        pages = _match(names, known, labels)
        if same_as and (odd := [page.name for page in set(pages) ^ set(same_as)]):
            raise DataError(f"Both files must hold the same pages, but {min(odd)} is in only one.")
        writers, groups = number_labels([page.writer for page in pages]), number_labels([page.group for page in pages])
        check_scorable(str(labels), [page.writer for page in pages], writers, groups)
        return pages, writers, rank_matches(scores, writers, groups)


def _match(names: list[str], labels: list[Label], origin: Path) -> list[Label]:
    """The label for each name. Case, folders and the suffix may differ where that leaves no doubt."""
    index, matched = NameIndex([label.name for label in labels], origin), dict[Label, str]()
    for name in names:
        found = index.candidates(name)
        if len({(labels[row].name, labels[row].writer) for row in found}) != 1:
            raise index.refuse(name, found)
        if (label := labels[found[0]]) in matched:
            raise DataError(f"Both {matched[label]} and {name} match the entry {label.name} of {origin}.")
        matched[label] = name
    return list(matched)
