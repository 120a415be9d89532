"""The verbs. Each takes the keyword `Options`: pipeline, overrides, jobs, scheduler, cache and fail_fast."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Unpack

import numpy as np

from writer_features.atomic import replacing
from writer_features.datasets import load_dataset
from writer_features.datasets.dataset import Dataset, counted, summarize
from writer_features.datasets.folder import Labels
from writer_features.datasets.generated import write_dataset
from writer_features.errors import SettingsError
from writer_features.pages.page import Page
from writer_features.stages.benchmark import Benchmark, run_benchmark
from writer_features.stages.evaluate import Evaluation, evaluate_files
from writer_features.stages.fit import fit_model, tune_model
from writer_features.stages.hygiene import warn_of_little_writing
from writer_features.stages.images import Pictures, binarized, write_pictures
from writer_features.stages.model import Model, write_arrays
from writer_features.stages.run import Run
from writer_features.stages.setup import Options, check_output, start, start_with_model

if TYPE_CHECKING:
    from writer_features.training.loop import Trained

Data = str | Path | Dataset
DEMO_TRAINING_WRITERS, DEMO_TEST_WRITERS = range(12), range(100, 130)


@dataclass(frozen=True)
class Encoding:
    """Row i of every array belongs to `names[i]`."""

    names: list[str]
    vectors: np.ndarray  # Fused: a dot product of two rows is their score.
    sources: dict[str, np.ndarray]  # Each source's unit vectors.
    places: np.ndarray  # Across the divide that `bridge` spans.
    letters: np.ndarray  # Roughly how much writing each page has.
    skipped: dict[str, str]  # The reason, by page name.


def benchmark(
    data: Data,
    *,
    train: Data | None = None,
    model: Model | str | Path | None = None,
    protocol: str | None = None,
    labels: Labels = "auto",
    strict: bool = False,
    out: str | Path | None = None,
    distances: bool = False,
    **options: Unpack[Options],
) -> Benchmark:
    """Leave-one-out scores of each source and of their fusion, with a report in the folder `out`.

    The model is `model`, or is fitted on `train`, or on the data's training split, or by cross-validation.
    """
    if train is not None and model is not None:
        raise SettingsError("Give either training data or a model, not both.")
    folder = None if out is None else check_output(out, folder=True)
    if model is None:
        fitted, (settings, run) = None, start(options)
    else:
        fitted, run = start_with_model(model, options)
        settings = fitted.settings
    dataset = _open(data, run, protocol=protocol or settings.protocol, labels=labels)
    run.note(f"Scored: {summarize(dataset.pages)}.")
    if dataset.unused:
        run.note(f"Left out: {counted(len(dataset.unused), 'page')} of neither the training nor the test split.")
    training = dataset.train if train is None else _open(train, run, labels=labels).fitting_pages
    if folder and not distances and (folder / "distances.csv").exists():
        run.note(f"{folder / 'distances.csv'} is from an earlier run: this one is without --distances.", warning=True)
    result = run_benchmark(dataset, settings, run, train=training, model=fitted, strict=strict)

    given = {
        "--train": train,
        "--model": model,
        "--protocol": dataset.protocol,
        "--labels": None if labels == "auto" else labels,
    }
    words = [word for flag, value in given.items() if isinstance(value, str | Path) for word in (flag, str(value))]
    words += ["--strict"] * strict + ["--pipeline", str(Path(out or "", "settings.yaml")), "--out", "again"]
    result = replace(result, command=shlex.join(["writer-features", "benchmark", str(dataset.path), *words]))
    if folder:
        from writer_features.report.results import write_results

        write_results(result, folder, distances=distances)
    return result


def demo(out: str | Path = "out/demo", **options: Unpack[Options]) -> Benchmark:
    """`benchmark` on generated handwriting, which is kept in `out`/pages."""
    start(options)
    pages = check_output(out, folder=True) / "pages"
    write_dataset(pages / "train", DEMO_TRAINING_WRITERS, lines=2)
    write_dataset(pages / "test", DEMO_TEST_WRITERS, lines=2)
    notes = ["The pages are generated, not written by people: these scores say nothing about real handwriting."]
    return benchmark(replace(load_dataset(pages), title="Generated handwriting", notes=notes), out=out, **options)


def fit(data: Data, *, out: str | Path | None = None, labels: Labels = "auto", **options: Unpack[Options]) -> Model:
    """Fit a model on the data's training split, or on all of it if it has none, and save it as `out`.

    Labels are optional. Those of a plain folder count only with `labels="folders"` or `"names"`.
    """
    file = None if out is None else check_output(out, data)
    settings, run = start(options)
    dataset = _open(data, run, labels=labels, guess=False)
    model = replace(fit_model(_training_pages(dataset, run), settings, run), population=dataset.title)
    if file:
        model.save(file)
    return model


def tune(
    data: Data,
    model: Model | str | Path,
    *,
    out: str | Path | None = None,
    labels: Labels = "auto",
    **options: Unpack[Options],
) -> Model:
    """The model with fusion weights from a grid search on the data's training split. `.grid` is that search."""
    file = None if out is None else check_output(out, data)
    fitted, run = start_with_model(model, options)
    tuned = tune_model(_training_pages(_open(data, run, labels=labels), run), fitted, run)
    if file:
        tuned.save(file)
    return tuned


def encode(
    data: Data, model: Model | str | Path, *, out: str | Path | None = None, **options: Unpack[Options]
) -> Encoding:
    """The vectors of every page, of all splits. `out` is an `.npz` that plain NumPy loads."""
    file = None if out is None else check_output(out, data, model)
    fitted, run = start_with_model(model, options)
    encoded, gallery = fitted.encode(_open(data, run, labels="none").every_page, run)
    warn_of_little_writing(encoded, run)
    names = [page.name for page in encoded.pages]
    encoding = Encoding(names, gallery.fused(), encoded.vectors, gallery.places, encoded.letters, run.skipped)
    if file:
        facts = {"names": np.array(names), "places": gallery.places, "letters": encoded.letters}
        write_arrays(file, {"vectors": encoding.vectors, **facts, **encoding.sources})
    return encoding


def evaluate(distances: str | Path, labels: str | Path, *, against: str | Path | None = None) -> Evaluation:
    """Score a distance file in the contests' format, and with `against` test it against a second one."""
    return evaluate_files(Path(distances), Path(labels), None if against is None else Path(against))


def binarize(data: Data, out: str | Path, *, method: str | None = None, **options: Unpack[Options]) -> Pictures:
    """Write each page's ink to the folder `out`: black on white, pixel for pixel over the source."""
    if method:
        options["overrides"] = {**(options.get("overrides") or {}), "prepare.binarizer": method}
    settings, run = start(options)
    return write_pictures(
        _open(data, run, labels="none").every_page, binarized, check_output(out, folder=True), settings, run
    )


def inspect(data: Data, out: str | Path, **options: Unpack[Options]) -> Pictures:
    """Write a picture for each page to the folder `out`: every step of preparation, and every descriptor."""
    from writer_features.report.inspection import inspection_sheet

    settings, run = start(options)
    return write_pictures(
        _open(data, run, labels="none").every_page, inspection_sheet, check_output(out, folder=True), settings, run
    )


def train(
    kind: Literal["unet", "writer", "texture"],
    data: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    labels: Labels = "auto",
    **options: Unpack[Options],
) -> "Trained":
    """Train a network into the folder `out`, going on from where an earlier call stopped."""
    from writer_features.report.plots import training_curves
    from writer_features.training.texture import train_texture
    from writer_features.training.unet import train_unet
    from writer_features.training.writer import train_writer

    paths = [Path(data)] if isinstance(data, str | Path) else [Path(path) for path in data]
    folder, (settings, run) = check_output(out, folder=True), start(options)
    if kind == "unet":
        trained = train_unet(paths, folder, settings)
    elif kind == "writer":
        parts = [_training_pages(_open(path, run, labels=labels), run) for path in paths]
        trained = train_writer(parts, folder, settings, run)
    elif kind == "texture" and len(paths) == 1:
        trained = train_texture(paths[0], folder, settings)
    else:
        raise SettingsError("`train` takes unet or writer with any number of folders, or texture with one.")
    with replacing(folder / "curves.png") as scratch:
        scratch.write_bytes(training_curves(trained.curves))
    return trained


def _open(
    data: Data, run: Run, *, protocol: str | None = "all", labels: Labels = "auto", guess: bool = True
) -> Dataset:
    dataset = data if isinstance(data, Dataset) else load_dataset(data, protocol=protocol, labels=labels, guess=guess)
    for note in dataset.notes:
        run.note(note)
    return dataset


def _training_pages(dataset: Dataset, run: Run) -> list[Page]:
    run.note(f"Training on {summarize(dataset.fitting_pages)}.")
    return dataset.fitting_pages
