"""From the options that every verb takes to settings, a model and a run, all checked before the work starts."""

import atexit
import math
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any, TypedDict

from joblib import cpu_count

from writer_features.datasets import load_dataset
from writer_features.datasets.dataset import Dataset, summarize
from writer_features.datasets.folder import Labels
from writer_features.digests import file_digest
from writer_features.errors import PageError, SettingsError
from writer_features.execution.cache import Cache
from writer_features.execution.run import Run
from writer_features.extraction.sources import code_files, outside_code, weights_files
from writer_features.locations import default_cache
from writer_features.migrations import model_1
from writer_features.model.adjustment import adjust, check_revisions
from writer_features.model.model import Model
from writer_features.outputs import check_folder
from writer_features.pages.sample import Sample
from writer_features.recipes import Pipeline, VectorFiles, load_settings
from writer_features.settings import Settings
from writer_features.sources.given import given_sources
from writer_features.sources.protocol import Source, sources_of
from writer_features.text import counted
lazy from writer_features.deep.device import choose_device

MOST_JOBS_ON_A_GPU = 4  # That binarize by the U-Net, of which each holds a copy.

type Data = str | Path | Dataset
type GivenModel = Model | str | Path
type Images = str | Path | Sequence[str | Path]
type Rectangle = tuple[int, int, int, int]  # x, y, width and height, in the image's pixels


class Options(TypedDict, total=False):
    """The keywords that every verb takes.

    Attributes
    ----------
    pipeline : str, Path or Settings
        A recipe's name, or a YAML file.
    overrides : mapping
        Settings by dotted key, such as `{"seed": 1}`.
    sources : sequence of Source
        Your own, which join the pipeline's.
    jobs : int
        Worker processes. The default is all cores.
    scheduler : str
        The address of a Dask scheduler, whose workers then do the pages.
    cache : str or Path
        The default is the user's cache folder.
    fail_fast : bool
        Raise at the first bad page, and do not skip it.
    """

    pipeline: Pipeline | None
    overrides: Mapping[str, Any] | None
    sources: Sequence[Source] | None
    jobs: int | None
    scheduler: str | None
    cache: str | Path | None
    fail_fast: bool


def start(options: Options, vectors: VectorFiles | None = None) -> tuple[Settings, Run]:
    settings = _settings(options.get("pipeline") or "default", options, vectors)
    return settings, open_run(settings, options)


def start_with_model(model: GivenModel, options: Options, vectors: VectorFiles | None = None) -> tuple[Model, Run]:
    """The model, under whichever of the options do not need another fit."""
    if not isinstance(model, Model):
        model = Model.load(model, options.get("sources") or ())
    base = model.settings
    if pipeline := options.get("pipeline"):
        known = {key: attrgetter(key)(base) for key in model_1.UNNAMED_SETTINGS}
        base = load_settings(pipeline, known, sources=options.get("sources") or (), vectors=vectors)
    if base.fusion.weights == "tuned" and any(
        key.startswith("fusion.weights.") for key in options.get("overrides") or {}
    ):
        base = load_settings(base, {"fusion.weights": model.weights})
    adjusted = adjust(model, _settings(base, options, vectors))
    run = open_run(adjusted.settings, options)
    check_revisions(adjusted, run)
    return adjusted, run


def open_run(settings: Settings, options: Options) -> Run:
    if unknown := set(options) - set(Options.__annotations__):
        raise TypeError(f"unexpected keyword argument '{min(unknown)}'")
    jobs = cpu_count() if (asked := options.get("jobs")) in (None, -1) else asked
    if jobs is None or jobs < 1:
        raise SettingsError(f"jobs must be 1 or more, not {jobs}.")
    is_unet, on_gpu = settings.prepare.binarizer == "unet", False
    if is_unet or any(source.uses_torch for source in sources_of(settings).values()):
        on_gpu = choose_device(settings.device).type == "cuda"
    jobs = min(jobs, MOST_JOBS_ON_A_GPU) if on_gpu and is_unet else jobs
    scheduler, files = options.get("scheduler"), [*weights_files(settings).values(), *code_files(settings)]
    return Run(
        Cache(cache_folder(options)),
        jobs,
        options.get("fail_fast", False),
        scheduler,
        files,
        outside_code(settings),
        shares_networks=on_gpu and not scheduler,
    )


def open_data(
    data: Data, run: Run, *, protocol: str | None = "all", labels: Labels = "auto", guess: bool = True
) -> Dataset:
    """The dataset, once the user is told how it was read."""
    if not isinstance(data, Dataset):
        data = load_dataset(data, protocol=protocol, labels=labels, guess=guess, cache=run.cache.folder)
    for note in (*data.notes, *data.warnings):
        run.note(note, warning=note in data.warnings)
    for sample in data.pages:
        if sample.name in data.failed:
            run.skip(sample, PageError(data.failed[sample.name]))
    return data


def training_samples(dataset: Dataset, run: Run) -> list[Sample]:
    run.note(f"Training on {summarize(dataset.fitting_pages)}.")
    return dataset.fitting_pages


def check_vectors(settings: Settings, samples: Sequence[Sample]) -> list[str]:
    """The files of given vectors, once they are known to be sound. Pages that they lack may yet be skipped."""
    for source in given_sources(settings).values():
        source.look_up(samples, partial=True)
    return [file for source in given_sources(settings).values() for file in source.vectors]


def describe_model(model: Model, given: GivenModel | None) -> str:
    """For a report, which must say what it rests on."""
    pages = f" ({counted(len(model.fingerprints), 'page')})" if len(model.fingerprints) else ""
    file = f"{Path(given).name}, SHA-256 {file_digest(Path(given))}, " if isinstance(given, str | Path) else ""
    return f"{file}fitted on {model.population}{pages}"


def check_strictness(strictness: float) -> None:
    if not math.isfinite(strictness):
        raise SettingsError(f"strictness must be a number, not {strictness}.")


def _settings(pipeline: Pipeline, options: Options, vectors: VectorFiles | None) -> Settings:
    return load_settings(pipeline, options.get("overrides"), sources=options.get("sources") or (), vectors=vectors)


def cache_folder(options: Options) -> Path:
    if asked := options.get("cache"):
        return check_folder(asked).absolute()
    try:
        return check_folder(default_cache()).absolute()
    except SettingsError:  # As for a user without a home folder.
        return _temporary_folder()


@cache
def _temporary_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="writer-features-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
