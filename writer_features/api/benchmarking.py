"""The verbs `benchmark`, `demo` and `evaluate`."""

import logging
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from writer_features.api.options import (
    Data,
    GivenModel,
    Options,
    check_vectors,
    describe_model,
    open_data,
    start,
    start_with_model,
)
from writer_features.datasets import load_dataset
from writer_features.datasets.contest import DISTANCES, LABELS, NAMES
from writer_features.datasets.dataset import Dataset, summarize
from writer_features.datasets.folder import Labels
from writer_features.datasets.generated import page_file, save_page
from writer_features.errors import SettingsError
from writer_features.evaluation.benchmark import Benchmark, run_benchmark
from writer_features.evaluation.evaluate import Evaluation, evaluate_files
from writer_features.outputs import OutputFolder
from writer_features.pages.sample import Sample
from writer_features.recipes import VectorFiles
from writer_features.text import counted
lazy from writer_features.report.latex import evaluation_latex
lazy from writer_features.report.results import write_results

log = logging.getLogger(__name__)

DEMO_WRITERS, DEMO_PAGES = {"train": range(12), "test": range(100, 130)}, 4


def benchmark(
    data: Data,
    *,
    train: Data | None = None,
    model: GivenModel | None = None,
    vectors: VectorFiles | None = None,
    protocol: str | None = None,
    labels: Labels = "auto",
    strict: bool = False,
    out: str | Path | None = None,
    distances: bool = False,
    **options: Unpack[Options],
) -> Benchmark:
    """Score each source and their fusion, leave-one-out.

    Parameters
    ----------
    data : str, Path or Dataset
        Labelled pages: a folder, a CSV manifest or a known dataset.
    train : str, Path or Dataset, optional
        The pages to fit on. Without these and without `model`, the data's training split is taken, and else
        the model is fitted by cross-validation.
    model : Model, str or Path, optional
    vectors : mapping, optional
        `.npz` files of page vectors, by the name under which each joins the sources.
    protocol : str, optional
        Which pages of a known dataset to score.
    labels : {"auto", "folders", "names", "none"}
        Where a plain folder's writers stand.
    strict : bool
        Do not adapt to the scored pages, and do not re-rank.
    out : str or Path, optional
        A folder for the report and the tables.
    distances : bool
        Also write the final ranking there, in the contests' format.

    Returns
    -------
    Benchmark

    Examples
    --------
    >>> benchmark("pages/test", train="pages/train").final["map"]  # doctest: +SKIP
    """
    if train is not None and model is not None:
        raise SettingsError("Give either training data or a model, not both.")
    if model is None:
        fitted, (settings, run) = None, start(options, vectors)
    else:
        fitted, run = start_with_model(model, options, vectors)
        settings = fitted.settings
    dataset = open_data(data, run, protocol=protocol or settings.protocol, labels=labels)
    run.note(f"Scored: {summarize(dataset.pages)}.")
    if dataset.unused:
        run.note(f"Left out: {counted(len(dataset.unused), 'page')} of neither the training nor the test split.")
    other = None if train is None else open_data(train, run, labels=labels)
    training = other.fitting_pages if other else dataset.train
    inputs = [*dataset.files, *(other.files if other else []), model]
    inputs += check_vectors(settings, [*dataset.pages, *([] if fitted else training)])
    folder = None if out is None else OutputFolder(out, "benchmark").claim(_result_files(distances), inputs)
    if out is not None and not distances and (earlier := Path(out, DISTANCES)).exists():
        log.warning("%s is from an earlier run: this one is without --distances.", earlier)
    run.imports += ["scipy.optimize", "scipy.sparse.csgraph", *["writer_features.report.results"] * (out is not None)]
    result = run_benchmark(dataset, settings, run, train=training, model=fitted, strict=strict)

    flags = {"--train": train, "--model": model, "--protocol": dataset.protocol, "--labels": labels}
    origin = describe_model(fitted, model) if fitted else _fitted_here(result, training, other)
    result = replace(result, command=_command(dataset, flags, strict, out), model_origin=origin)
    if folder:
        write_results(result, folder, distances=distances)
    return result


def demo(out: str | Path = "out/demo", **options: Unpack[Options]) -> Benchmark:
    """Run `benchmark` on generated handwriting.

    Parameters
    ----------
    out : str or Path
        A folder for the report. The pages are kept in its subfolder `pages`.

    Returns
    -------
    Benchmark
    """
    start(options)
    pages = {
        page_file(Path("pages", split), writer, page).as_posix(): (writer, page)
        for split, writers in DEMO_WRITERS.items()
        for writer in writers
        for page in range(DEMO_PAGES)
    }
    folder = OutputFolder(out, "benchmark").claim([*pages, *_result_files(distances=False)])
    for name, numbers in pages.items():
        with folder.replacing(name, durable=False) as scratch:
            save_page(scratch, *numbers, lines=2)
    notes = ["The pages are generated, not written by people: these scores say nothing about real handwriting."]
    return benchmark(
        replace(load_dataset(Path(out, "pages")), title="Generated handwriting", notes=notes), out=out, **options
    )


def evaluate(
    distances: str | Path, labels: str | Path, *, against: str | Path | None = None, out: str | Path | None = None
) -> Evaluation:
    """Score anyone's ranking with the metrics of `benchmark`.

    Parameters
    ----------
    distances : str or Path
        Rows of `name,d1,…,dN`; or an `.npy` matrix of distances, in the order of the labels; or an `.npz` file with
        `names` and `vectors`, which are compared by their cosine.
    labels : str or Path
        Rows of `name,writer`, a manifest, or the pages' folder.
    against : str or Path, optional
        A second ranking of the same pages, for a paired test.
    out : str or Path, optional
        A folder for `tables.tex`.

    Returns
    -------
    Evaluation
    """
    folder = None if out is None else OutputFolder(out, "evaluate").claim(["tables.tex"], [distances, labels, against])
    evaluation = evaluate_files(Path(distances), Path(labels), None if against is None else Path(against))
    for note in evaluation.notes:
        log.info("%s", note)
    if folder:
        folder.write_text("tables.tex", evaluation_latex(evaluation))
    return evaluation


def _result_files(distances: bool) -> list[str]:
    always = "tables.csv", "tables.tex", "queries.csv", "settings.yaml", "report.html", "results.json"
    return [*always, *(DISTANCES, LABELS, NAMES) * distances]


def _command(dataset: Dataset, flags: Mapping[str, object], strict: bool, out: str | Path | None) -> str:
    """That repeats a benchmark."""
    given = {flag: value for flag, value in flags.items() if isinstance(value, str | Path) and value != "auto"}
    words = [word for flag, value in given.items() for word in (flag, str(value))]
    words += ["--strict"] * strict + ["--pipeline", str(Path(out or "", "settings.yaml")), "--out", "again"]
    return shlex.join(["writer-features", "benchmark", str(dataset.path), *words])


def _fitted_here(result: Benchmark, training: Sequence[Sample], other: Dataset | None) -> str:
    if not training:
        return f"fitted in this run by {len(result.models)}-fold cross-validation on the scored pages"
    return f"fitted in this run on {other.title if other else 'the training split'} ({summarize(training)})"
