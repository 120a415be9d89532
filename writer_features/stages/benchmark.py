"""Leave-one-out scores of a pipeline on a labelled dataset."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from writer_features.datasets.dataset import Dataset, by_writer, counted, summarize
from writer_features.pages.page import Page
from writer_features.recipes import load_settings
from writer_features.retrieval.metrics import Ranking, ScoreRows, number_labels, rank_matches
from writer_features.settings import Settings
from writer_features.stages.cache import digest
from writer_features.stages.codebooks import fit_codebooks
from writer_features.stages.encode import Encoded, content_keys, encode_pages, encode_with_each, no_usable_page
from writer_features.stages.fit import fit_model
from writer_features.stages.hygiene import examples, label_pages, report_overlap, warn_of_little_writing
from writer_features.stages.model import Model
from writer_features.stages.reference import split_pairs, verify
from writer_features.stages.regimes import MOST_ADAPTED, scorers
from writer_features.stages.run import Run
from writer_features.stages.scores import ALL_PAGES, Table, can_be_scored, check_scorable, published_rows, score_row


@dataclass(frozen=True)
class Benchmark:
    """`tables` has one for each subset, such as a language, and last the one of all pages."""

    title: str
    protocol: str
    partial: bool
    tables: list[Table]
    notes: list[str]
    skipped: dict[str, str]  # The reason, by page name.
    duplicates: list[list[str]]
    models: list[Model] = field(repr=False)  # One, or one a fold.
    pages: list[Page] = field(repr=False)
    groups: np.ndarray = field(repr=False)
    contents: str = field(repr=False)  # A digest of the scored images and their labels.
    rankings: dict[tuple[str, str], Ranking] = field(repr=False)  # Of all pages, by method and regime.
    scores: ScoreRows = field(repr=False)  # Those of the final ranking.
    log_ratios: tuple[np.ndarray, np.ndarray] | None = field(repr=False)  # Of same-writer pairs, and of others.
    command: str = ""  # That repeats the run.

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
    encoded: Encoded
    asks: np.ndarray


def run_benchmark(
    dataset: Dataset, settings: Settings, run: Run, *, train: Sequence[Page], model: Model | None, strict: bool
) -> Benchmark:
    """Score with `model`, else with one fitted on `train`, else by cross-validation."""
    labels = [page.writer for page in dataset.pages]
    check_scorable(dataset.title, labels, number_labels(labels), number_labels([page.group for page in dataset.pages]))
    if len(labels) > MOST_ADAPTED and settings.collection.adapt and not strict:
        run.note(f"With more than {MOST_ADAPTED:,} pages, only the strict regime is scored.", warning=True)
        strict = True
    if model is None and not train:
        folds = _cross_validate(dataset.pages, settings, run)
    else:
        if model is None:
            run.note(f"Fitted on {summarize(train)}.")
            model = fit_model(train, settings, run)
        encoded = encode_pages(dataset.pages, model.codebooks, settings, run)
        report_overlap(encoded, model, run)
        folds = [Fold(model, encoded, np.ones(len(encoded.pages), bool))]

    pages, keys = folds[0].encoded.pages, folds[0].encoded.keys
    writers, groups, duplicates = label_pages(folds[0].encoded)
    check_scorable(dataset.title, [page.writer for page in pages], writers, groups)
    if duplicates:
        sets = examples([" = ".join(names) for names in duplicates])
        run.note(
            f"{counted(len(duplicates), 'image')} with duplicates, which never count as hits: {sets}", warning=True
        )
    warn_of_little_writing(folds[0].encoded, run)
    is_partial = dataset.partial or (dataset.complete is not None and len(pages) < len(dataset.pages))
    if is_partial:
        run.note(f"A partial copy of {dataset.title}, so not comparable with published figures.", warning=True)

    subsets = {
        name: np.flatnonzero([page.subset == name for page in pages])
        for name in sorted({p.subset for p in pages if p.subset})
    }
    subsets = {
        name: rows
        for name, rows in subsets.items()
        if len(rows) < len(pages) and can_be_scored(writers[rows], groups[rows])
    }
    tables = []
    for name, rows in (subsets | {ALL_PAGES: np.arange(len(pages))}).items():
        by_fold, ratios = zip(
            *(scorers(_take(fold.encoded, rows).vectors, fold.model, strict=strict) for fold in folds), strict=True
        )
        asks = [fold.asks[rows] for fold in folds]
        joined = {key: partial(_join_folds, [found[key] for found in by_fold], asks) for key in by_fold[0]}
        rankings = {key: rank_matches(scores, writers[rows], groups[rows]) for key, scores in joined.items()}
        scored = [score_row(method, regime, ranking, writers[rows]) for (method, regime), ranking in rankings.items()]
        sizes = (len(rows), len(by_writer(pages[row] for row in rows)), len(next(iter(rankings.values())).queries))
        last_strict = [scores for (_, regime), scores in joined.items() if regime == "strict"][-1]
        log_ratios = (
            split_pairs(partial(_join_folds, ratios, asks), writers[rows], groups[rows]) if all(ratios) else None
        )
        verification = verify(split_pairs(last_strict, writers[rows], groups[rows]), log_ratios)
        tables.append(Table(name, *sizes, scored, [] if is_partial else published_rows(dataset, name), verification))

    contents = digest(*sorted((key, page.writer or "") for key, page in zip(keys, pages, strict=True)))
    return Benchmark(
        title=dataset.title,
        protocol=dataset.protocol,
        partial=is_partial,
        tables=tables,
        notes=run.notes,
        skipped=run.skipped,
        duplicates=duplicates,
        models=[fold.model for fold in folds],
        pages=pages,
        groups=groups,
        contents=contents,
        rankings=rankings,
        scores=list(joined.values())[-1],
        log_ratios=log_ratios,
    )


def _take(encoded: Encoded, rows: np.ndarray) -> Encoded:
    return encoded if len(rows) == len(encoded.pages) else encoded.take(rows)


def _join_folds(scores: Sequence[ScoreRows], asks: Sequence[np.ndarray], block: slice) -> np.ndarray:
    joined = scores[0](block)
    for fold_scores, asked in zip(scores[1:], asks[1:], strict=True):
        joined = np.where(asked[block, None], fold_scores(block), joined)
    return joined


def _cross_validate(pages: Sequence[Page], settings: Settings, run: Run) -> list[Fold]:
    """Each writer's queries are answered by a model that saw no page of that writer."""
    keys = content_keys(pages, run)
    if not keys:
        raise no_usable_page(run)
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
    return [
        Fold(
            fit_model(part, settings, run),
            encoded,
            np.array([fold_of.get(p.writer or "", 0) == fold for p in encoded.pages]),
        )
        for fold, (part, encoded) in enumerate(zip(training, encodings, strict=True))
    ]
