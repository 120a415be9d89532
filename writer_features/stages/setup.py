"""From the options that every verb takes to settings, a model and a run, all checked before the work starts."""

import os
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, TypedDict

from joblib import cpu_count

from writer_features.errors import ModelError, SettingsError
from writer_features.recipes import Pipeline, load_settings
from writer_features.settings import Settings
from writer_features.stages.cache import Cache, default_folder
from writer_features.stages.fit import choose_weights
from writer_features.stages.model import Model
from writer_features.stages.prepare import weights_digests, weights_files
from writer_features.stages.run import Run
from writer_features.stages.sources import SOURCES, check_sources

# What may change after fitting. Weights files may move, since their contents are checked.
ADJUSTABLE = {
    **dict.fromkeys(("fusion", "collection", "protocol", "folds", "device", "train"), True),
    "codebook": {"backend"},
    "prepare": {"unet_weights"},
    "outline": {"weights"},
    "network": {"weights"},
}
MOST_JOBS_ON_A_GPU = 4  # Each holds its own copy of the network.


class Options(TypedDict, total=False):
    pipeline: Pipeline | None  # A recipe's name, a YAML file, or Settings.
    overrides: Mapping[str, Any] | None  # By dotted key, such as {"kas.k": 4}.
    jobs: int | None  # None: all cores.
    scheduler: str | None  # The address of a Dask scheduler, whose workers then do the pages.
    cache: str | Path | None  # None: the user's cache folder.
    fail_fast: bool  # Raise at the first bad page, and do not skip it.


def start(options: Options) -> tuple[Settings, Run]:
    settings = load_settings(options.get("pipeline") or "default", options.get("overrides"))
    return settings, _open_run(settings, options)


def start_with_model(model: Model | str | Path, options: Options) -> tuple[Model, Run]:
    """The model, under whichever of the options do not need another fit."""
    if not isinstance(model, Model):
        model = Model.load(model)
    settings = load_settings(options.get("pipeline") or model.settings, options.get("overrides"))
    asked, fitted = (s.model_dump(exclude=ADJUSTABLE) for s in (settings, model.settings))  # type: ignore[arg-type]
    if changed := [key for key in asked if asked[key] != fitted[key]]:
        raise SettingsError(
            f"The model was fitted with other settings of '{changed[0]}'. Leave them as they are, or fit again."
        )
    if weights_digests(settings) != model.networks:
        raise ModelError("The model was fitted with other network weights than those now in their place. Fit it again.")
    if settings.fusion.weights == "tuned" and model.grid is None and len(settings.sources) > 1:
        raise SettingsError("This model's weights were never tuned. Run `tune` on it first.")
    return replace(model, settings=settings, weights=choose_weights(settings, model.grid)), _open_run(settings, options)


def check_output(out: str | Path, *inputs: object, folder: bool = False) -> Path:
    """Fail now, and not after the work, if `out` cannot be written or is one of the inputs."""
    path = Path(out)
    existing = next(place for place in (path, *path.absolute().parents) if place.exists())
    if existing.is_dir() != (folder or existing != path):
        raise SettingsError(f"Cannot write {out}: {existing} is a {'folder' if existing.is_dir() else 'file'}.")
    if not os.access(existing, os.W_OK):
        raise SettingsError(f"Cannot write {out}: {existing} is read-only.")
    if not folder and any(
        isinstance(given, str | Path) and Path(given).resolve() == path.resolve() for given in inputs
    ):
        raise SettingsError(f"{out} is also an input, and would be lost. Choose another --out.")
    return path


def _open_run(settings: Settings, options: Options) -> Run:
    if unknown := set(options) - set(Options.__annotations__):
        raise TypeError(f"unexpected keyword argument '{min(unknown)}'")
    check_sources(settings)
    jobs = cpu_count() if (asked := options.get("jobs")) in (None, -1) else asked
    if jobs is None or jobs < 1:
        raise SettingsError(f"jobs must be 1 or more, not {jobs}.")
    if settings.prepare.binarizer == "unet" or any(SOURCES[name].deep for name in settings.sources):
        device = import_module("writer_features.deep.device").choose_device(settings.device)
        jobs = min(jobs, MOST_JOBS_ON_A_GPU) if device.type == "cuda" else jobs
    cache = check_output(options.get("cache") or default_folder(), folder=True)
    weights = list(weights_files(settings).values())
    return Run(Cache(cache.absolute()), jobs, options.get("fail_fast", False), options.get("scheduler"), weights)
