"""Leave-one-out scores of a pipeline on a labelled dataset."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from writer_features.datasets.dataset import Dataset, by_writer, summarize
from writer_features.digests import digest
from writer_features.evaluation.leakage import report_duplicates, report_overlap, report_trained_pages
from writer_features.evaluation.regimes import log_ratios, scorers
from writer_features.evaluation.scores import ALL_PAGES, Table, can_be_scored, check_scorable, published_rows, score_row
from writer_features.evaluation.verification import PairScores, Verification, verify
from writer_features.execution.run import Run
from writer_features.extraction.amount import warn_of_little_writing
from writer_features.extraction.encode import Usable, encode_with_each
from writer_features.model.codebooks import fit_codebooks
from writer_features.model.fit import fit_model
from writer_features.model.model import Model
from writer_features.pages.sample import Sample
from writer_features.recipes import in_force, load_settings
from writer_features.retrieval.fusion import Gallery
from writer_features.retrieval.metrics import Ranker, Ranking, ScoreRows, blocks, count_matches, number_labels
from writer_features.settings import Settings


@dataclass(frozen=True)
class Benchmark:
    """The outcome of `benchmark`.

    Attributes
    ----------
    title, protocol : str
        Of the dataset.
    partial : bool
        Whether pages of a known dataset are missing or were skipped.
    tables : list of Table
        One for each subset, such as a language, and last the one of all pages.
    notes : list of str
        All that the run had to say.
    warnings : list of str
        Those of the notes that qualify the figures, such as an overlap of training and test.
    skipped : dict of str
        The reason, by page name.
    duplicates : list of list of str
        The names of pages that show one image.
    models : list of Model
        One, or one a fold.
    settings : Settings
        As they were in force.
    pages : list of Sample
        Those that were scored.
    groups : ndarray
        A number for each. A query's own group is left out of its ranking.
    contents : str
        A digest of the scored images and their labels.
    rankings : dict of Ranking
        Of all pages, by method and regime.
    scores : callable
        From a slice of the pages to their final scores with all pages.
    log_ratios : (ndarray, ndarray) or None
        log₁₀ likelihood ratios of the pairs by one writer, and of the others.
    command : str
        That repeats the run.
    model_origin : str
        What the model was fitted on, and the SHA-256 of its file if it came from one.
    """

    title: str
    protocol: str
    partial: bool
    tables: list[Table]
    notes: list[str]
    warnings: list[str]
    skipped: dict[str, str]
    duplicates: list[list[str]]
    models: list[Model] = field(repr=False)
    settings: Settings = field(repr=False)
    pages: list[Sample] = field(repr=False)
    groups: np.ndarray = field(repr=False)
    contents: str = field(repr=False)
    rankings: dict[tuple[str, str], Ranking] = field(repr=False)
    scores: ScoreRows = field(repr=False)
    log_ratios: tuple[np.ndarray, np.ndarray] | None = field(repr=False)
    command: str = ""
    model_origin: str = ""

    @property
    def final(self) -> dict[str, float]:
        """The final ranking's figures on all pages, in percent."""
        return self.tables[-1].final.scores

    @property
    def final_ranking(self) -> Ranking:
        return list(self.rankings.values())[-1]


@dataclass(frozen=True)
class Fold:
    """A model, all pages as it encodes them, and the pages whose queries it answers."""

    model: Model
    gallery: Gallery
    asks: np.ndarray


@dataclass(frozen=True)
class Scored:
    rankings: dict[tuple[str, str], Ranking]
    final: ScoreRows
    log_ratios: tuple[np.ndarray, np.ndarray] | None
    verification: Verification


def run_benchmark(
    dataset: Dataset, settings: Settings, run: Run, *, train: Sequence[Sample], model: Model | None, strict: bool
) -> Benchmark:
    """Score with `model`, else with one fitted on `train`, else by cross-validation."""
    labels = [page.writer for page in dataset.pages]
    check_scorable(dataset.title, labels, number_labels(labels), number_labels([page.group for page in dataset.pages]))
    if model is None and not train:
        usable, folds = _cross_validate(dataset.pages, settings, run)
    else:
        if model is None:
            run.note(f"Fitted on {summarize(train)}.")
            model = fit_model(train, settings, run)
        usable, gallery = model.encode(dataset.pages, run)
        report_overlap(usable, model, run)
        folds = [Fold(model, gallery, np.ones(len(usable.samples), bool))]

    pages, keys = usable.samples, usable.keys
    writers, groups, duplicates = usable.labels()
    check_scorable(dataset.title, [page.writer for page in pages], writers, groups)
    report_duplicates(duplicates, run)
    report_trained_pages(usable, settings, run)
    warn_of_little_writing(usable, run)
    is_partial = dataset.partial or (dataset.complete is not None and len(pages) < len(dataset.pages))
    if is_partial:
        run.note(f"A partial copy of {dataset.title}, so not comparable with published figures.", warning=True)

    tables, kept = [], set(pages)
    skipped = [page for page in dataset.pages if page not in kept]
    for name, rows in _subsets(pages, writers, groups).items():
        subset_folds = [Fold(fold.model, fold.gallery.take(rows), fold.asks[rows]) for fold in folds]
        scored = _score(subset_folds, writers[rows], groups[rows], strict=strict)
        figures = [score_row(*key, ranking, writers[rows]) for key, ranking in scored.rankings.items()]
        queries = len(next(iter(scored.rankings.values())).queries)
        sizes = len(rows), len(by_writer(pages[row] for row in rows)), queries
        published = [] if is_partial else published_rows(dataset, name)
        left_out = [page for page in skipped if name in (ALL_PAGES, page.subset)]
        lost = _count_queries([pages[row] for row in rows], groups[rows], left_out) - queries
        tables.append(Table(name, *sizes, figures, published, scored.verification, lost))

    contents = digest(*sorted((key, page.writer or "") for key, page in zip(keys, pages, strict=True)))
    return Benchmark(
        title=dataset.title,
        protocol=dataset.protocol,
        partial=is_partial,
        tables=tables,
        notes=run.notes,
        warnings=run.warnings,
        skipped=run.skipped,
        duplicates=duplicates,
        models=[fold.model for fold in folds],
        settings=in_force(folds[0].model.settings, strict=strict),
        pages=pages,
        groups=groups,
        contents=contents,
        rankings=scored.rankings,
        scores=scored.final,
        log_ratios=scored.log_ratios,
    )


def _subsets(pages: Sequence[Sample], writers: np.ndarray, groups: np.ndarray) -> dict[str, np.ndarray]:
    """The rows of each subset that can be scored alone, and last those of all pages."""
    subsets = {}
    for name in sorted({page.subset for page in pages if page.subset}):
        rows = np.flatnonzero([page.subset == name for page in pages])
        if len(rows) < len(pages) and can_be_scored(writers[rows], groups[rows]):
            subsets[name] = rows
    return subsets | {ALL_PAGES: np.arange(len(pages))}


def _count_queries(pages: Sequence[Sample], groups: np.ndarray, skipped: Sequence[Sample]) -> int:
    """How many there would be if the skipped pages had been scored too."""
    known = {page.group: group for page, group in zip(pages, groups.tolist(), strict=True) if page.group}
    all_groups = number_labels([*groups.tolist(), *(known.get(page.group or "", page.group) for page in skipped)])
    return int(np.count_nonzero(count_matches(number_labels([page.writer for page in (*pages, *skipped)]), all_groups)))


def _score(folds: Sequence[Fold], writers: np.ndarray, groups: np.ndarray, *, strict: bool) -> Scored:
    """In one pass over the blocks, since all rankings start from the same cosines."""
    asks, by_fold = [fold.asks for fold in folds], [scorers(f.gallery, f.model, strict=strict) for f in folds]
    joined = {key: partial(_join_folds, [found[key] for found in by_fold], asks) for key in by_fold[0]}
    last_strict = [scores for (_, regime), scores in joined.items() if regime == "strict"][-1]
    ratios = [rows for fold in folds if (rows := log_ratios(fold.gallery, fold.model))]
    calibrated = len(ratios) == len(folds)

    rankers = {key: Ranker(writers, groups) for key in joined}
    score_pairs, ratio_pairs = PairScores(writers, groups), PairScores(writers, groups)
    for block in blocks(len(writers)):
        for key, ranker in rankers.items():
            ranker.add(block, joined[key](block))
        score_pairs.add(block, last_strict(block))
        if calibrated:
            ratio_pairs.add(block, _join_folds(ratios, asks, block))
    split_ratios = ratio_pairs.split() if calibrated else None
    rankings = {key: ranker.ranking() for key, ranker in rankers.items()}
    return Scored(rankings, list(joined.values())[-1], split_ratios, verify(score_pairs.split(), split_ratios))


def _join_folds(scores: Sequence[ScoreRows], asks: Sequence[np.ndarray], block: slice) -> np.ndarray:
    joined = scores[0](block)
    for fold_scores, asked in zip(scores[1:], asks[1:], strict=True):
        joined = np.where(asked[block, None], fold_scores(block), joined)
    return joined


def _cross_validate(pages: Sequence[Sample], settings: Settings, run: Run) -> tuple[Usable, list[Fold]]:
    """Each writer's queries are answered by a model that saw no page of that writer."""
    keys = run.content_keys(pages)
    if not keys:
        raise run.nothing_usable()
    written = by_writer(keys)
    # Writers with matches are dealt out first, so that every fold gets its share of queries.
    order = sorted(
        written, key=lambda w: (len(written[w]) == 1, digest(min(map(keys.__getitem__, written[w])), settings.seed))
    )
    count = min(settings.folds, len(order))
    fold_of = {writer: turn % count for turn, writer in enumerate(order)}
    run.note(
        f"No training data: fitted by {count}-fold cross-validation over writers. "
        "Each query is ranked against the whole set by a model that never saw its writer."
    )
    if settings.whitening.enabled:
        settings = load_settings(settings, {"whitening.enabled": False})
        run.note(
            "Whitening is off, since it would push the other folds' pages out of the ranking and so flatter. "
            "Give --train for the whole pipeline."
        )
    # A page without a label might be by anyone, so it trains no fold.
    training = [[page for page in keys if page.writer and fold_of[page.writer] != fold] for fold in range(count)]
    encodings = encode_with_each(list(keys), [fit_codebooks(part, settings, run) for part in training], settings, run)
    folds = []
    for number, (part, encoded) in enumerate(zip(training, encodings, strict=True)):
        model, asks = (
            fit_model(part, settings, run),
            [fold_of.get(p.writer or "", 0) == number for p in encoded.usable.samples],
        )
        folds.append(Fold(model, model.whiten(encoded), np.array(asks)))
    if not all(fold.model.bridges for fold in folds):  # All folds must have the same rows in the table.
        folds = [_without_bridge(fold) for fold in folds]
    return encodings[0].usable, folds


def _without_bridge(fold: Fold) -> Fold:
    traits = fold.gallery.traits._replace(places=np.zeros(len(fold.gallery), np.float32))
    return Fold(replace(fold.model, nuisance_axis={}), replace(fold.gallery, traits=traits), fold.asks)
