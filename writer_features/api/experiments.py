"""The verbs for researchers. Each also takes the keywords of `writer_features.api.options.Options`."""

import logging
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

import numpy as np

from writer_features.api import outputs
from writer_features.api.options import Data, GivenModel, Options, describe_model, open_data, start, start_with_model
from writer_features.atomic import replacing, write_text
from writer_features.datasets import load_dataset
from writer_features.datasets.dataset import Dataset, summarize
from writer_features.datasets.folder import Labels
from writer_features.datasets.generated import page_file, write_dataset
from writer_features.errors import SettingsError
from writer_features.evaluation.benchmark import Benchmark, run_benchmark
from writer_features.evaluation.evaluate import Evaluation, evaluate_files
from writer_features.execution.run import Run
from writer_features.extraction.amount import warn_of_little_writing
from writer_features.model.fit import fit_model, tune_model
from writer_features.model.model import Model
from writer_features.pages.sample import Sample
from writer_features.recipes import VectorFiles
from writer_features.settings import Settings
from writer_features.sources.given import given_sources
from writer_features.text import counted
lazy from writer_features.report.latex import evaluation_latex
lazy from writer_features.report.results import write_results
lazy from writer_features.report.tables import weight_grid_csv

log = logging.getLogger(__name__)

DEMO_WRITERS, DEMO_PAGES = {"train": range(12), "test": range(100, 130)}, 4


@dataclass(frozen=True)
class Encoding:
    """The vectors of some pages. Row i of every array belongs to `names[i]`.

    Attributes
    ----------
    names : list of str
    vectors : ndarray
        Fused unit vectors: the dot product of two rows is the weighted sum of the sources' cosines.
    sources : dict of ndarray
        Each source's unit vectors.
    places : ndarray
        Where each page lies on the nuisance axis, for the bridge.
    reliability : ndarray
        The share of each vector that is no sampling noise.
    commonness : ndarray
        The share of the rest that is not the writer's own.
    letters : ndarray
        Roughly how much writing each page has.
    skipped : dict of str
        The reason, by page name.
    """

    names: list[str]
    vectors: np.ndarray
    sources: dict[str, np.ndarray]
    places: np.ndarray
    letters: np.ndarray
    skipped: dict[str, str]
    reliability: np.ndarray
    commonness: np.ndarray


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
    inputs += _check_vectors(settings, [*dataset.pages, *([] if fitted else training)])
    if out is not None:
        outputs.claim(outputs.benchmark_files(Path(out), distances=distances), inputs)
        if not distances and (earlier := Path(out, "distances.csv")).exists():
            log.warning("%s is from an earlier run: this one is without --distances.", earlier)
    run.imports += ["scipy.optimize", "scipy.sparse.csgraph", *["writer_features.report.results"] * (out is not None)]
    result = run_benchmark(dataset, settings, run, train=training, model=fitted, strict=strict)

    given = {
        "--train": train,
        "--model": model,
        "--protocol": dataset.protocol,
        "--labels": None if labels == "auto" else labels,
    }
    words = [word for flag, value in given.items() if isinstance(value, str | Path) for word in (flag, str(value))]
    words += ["--strict"] * strict + ["--pipeline", str(Path(out or "", "settings.yaml")), "--out", "again"]
    command = shlex.join(["writer-features", "benchmark", str(dataset.path), *words])
    if fitted:
        origin = describe_model(fitted, model)
    elif training:
        origin = f"fitted in this run on {other.title if other else 'the training split'} ({summarize(training)})"
    else:
        origin = f"fitted in this run by {len(result.models)}-fold cross-validation on the scored pages"
    result = replace(result, command=command, model_origin=origin)
    if out is not None:
        write_results(result, Path(out), distances=distances)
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
    pages = Path(out, "pages")
    files = [
        page_file(pages / split, w, n)
        for split, numbers in DEMO_WRITERS.items()
        for w in numbers
        for n in range(DEMO_PAGES)
    ]
    outputs.claim(
        {**dict.fromkeys(files, outputs.is_generated_page), **outputs.benchmark_files(Path(out), distances=False)}
    )
    for split, writers in DEMO_WRITERS.items():
        write_dataset(pages / split, writers, pages=DEMO_PAGES, lines=2)
    notes = ["The pages are generated, not written by people: these scores say nothing about real handwriting."]
    return benchmark(replace(load_dataset(pages), title="Generated handwriting", notes=notes), out=out, **options)


def fit(
    data: Data,
    *,
    out: str | Path | None = None,
    labels: Labels = "auto",
    vectors: VectorFiles | None = None,
    **options: Unpack[Options],
) -> Model:
    """Fit codebooks, whitening and fusion weights.

    Parameters
    ----------
    data : str, Path or Dataset
        Its training split is taken, or all of it if it has none. Labels are optional.
    out : str or Path, optional
        The model file to write.
    labels : {"auto", "folders", "names", "none"}
        The labels of a plain folder count only with "folders" or "names".
    vectors : mapping, optional
        `.npz` files of page vectors, by the name under which each joins the sources.

    Returns
    -------
    Model
    """
    settings, run = start(options, vectors)
    dataset = open_data(data, run, labels=labels, guess=False)
    _claim(out, outputs.is_model, [*dataset.files, *_check_vectors(settings, dataset.fitting_pages)])
    model = replace(fit_model(training_samples(dataset, run), settings, run), population=dataset.title)
    if out is not None:
        model.save(out)
    return model


def tune(
    data: Data,
    model: GivenModel,
    *,
    out: str | Path | None = None,
    grid: str | Path | None = None,
    labels: Labels = "auto",
    vectors: VectorFiles | None = None,
    **options: Unpack[Options],
) -> Model:
    """Search the fusion weights on a grid, for the highest mAP.

    Parameters
    ----------
    data : str, Path or Dataset
        Its training split is taken, or all of it if it has none.
    model : Model, str or Path
    out : str or Path, optional
        The file for the tuned model.
    grid : str or Path, optional
        A CSV file for the mAP at every point of the grid.
    labels : {"auto", "folders", "names", "none"}
        Where a plain folder's writers stand.
    vectors : mapping, optional
        `.npz` files of page vectors, by the name under which each joins the sources.

    Returns
    -------
    Model
        With the best weights. Its `grid` is the search.
    """
    fitted, run = start_with_model(model, options, vectors)
    dataset = open_data(data, run, labels=labels)
    inputs = [*dataset.files, *_check_vectors(fitted.settings, dataset.fitting_pages)]
    if out is not None and grid is not None and Path(out).resolve() == Path(grid).resolve():
        raise SettingsError("The model and the grid need a file each.")
    _claim(out, outputs.is_model, inputs)
    _claim(grid, outputs.is_weight_grid, inputs)
    tuned = tune_model(training_samples(dataset, run), fitted, run)
    if out is not None:
        tuned.save(out)
    if grid is not None:
        write_text(Path(grid), weight_grid_csv(tuned))
    return tuned


def encode(
    data: Data,
    model: GivenModel,
    *,
    out: str | Path | None = None,
    vectors: VectorFiles | None = None,
    **options: Unpack[Options],
) -> Encoding:
    """The vectors of every page, of all splits.

    Parameters
    ----------
    data : str, Path or Dataset
    model : Model, str or Path
    out : str or Path, optional
        An `.npz` file to write, which plain NumPy loads.
    vectors : mapping, optional
        `.npz` files of page vectors, by the name under which each joins the sources.

    Returns
    -------
    Encoding
    """
    fitted, run = start_with_model(model, options, vectors)
    dataset = open_data(data, run, labels="none")
    _claim(out, outputs.is_encoding, [*dataset.files, model, *_check_vectors(fitted.settings, dataset.every_page)])
    usable, gallery = fitted.encode(dataset.every_page, run)
    warn_of_little_writing(usable, run)
    names, traits = [sample.name for sample in usable.samples], gallery.traits._asdict()
    encoding = Encoding(names, gallery.fused(), dict(gallery.vectors), skipped=run.skipped, **traits)
    if out is not None:
        with replacing(Path(out)) as scratch, scratch.open("wb") as file:
            np.savez(file, names=names, vectors=encoding.vectors, **traits, **encoding.sources)  # type: ignore[arg-type]
    return encoding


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
    table = None if out is None else Path(out, "tables.tex")
    _claim(table, outputs.is_evaluation_table, [distances, labels, against])
    evaluation = evaluate_files(Path(distances), Path(labels), None if against is None else Path(against))
    for note in evaluation.notes:
        log.info("%s", note)
    if table:
        write_text(table, evaluation_latex(evaluation))
    return evaluation


def training_samples(dataset: Dataset, run: Run) -> list[Sample]:
    run.note(f"Training on {summarize(dataset.fitting_pages)}.")
    return dataset.fitting_pages


def _claim(out: str | Path | None, recognizer: outputs.Recognizer, inputs: Sequence[object]) -> None:
    if out is not None:
        outputs.claim({Path(out): recognizer}, inputs)


def _check_vectors(settings: Settings, samples: Sequence[Sample]) -> list[str]:
    """The files of given vectors, once they are known to be sound. Pages that they lack may yet be skipped."""
    for source in given_sources(settings).values():
        source.look_up(samples, partial=True)
    return [file for source in given_sources(settings).values() for file in source.vectors]
