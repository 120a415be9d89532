"""A model's file: arrays and JSON in one `.npz`, with no pickle."""

import json
import logging
import re
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from writer_features import __version__
from writer_features.encoding.fisher import Codebook
from writer_features.encoding.whitening import Whitening
from writer_features.errors import ModelError, SettingsError, UnknownSettingError
from writer_features.migrations import model_1
from writer_features.model.reference import Reference
from writer_features.recipes import build_settings
from writer_features.retrieval.fusion import WeightGrid
from writer_features.scoring.evidence import EvidenceModel
from writer_features.settings import Settings
from writer_features.sources.protocol import Source

log = logging.getLogger(__name__)

BUILT_IN = Path(__file__).with_name("built-in.npz")
FORMAT = 2
DESCRIBED = "weights", "writers", "networks", "revisions", "skipped", "population", "version"  # Stored as JSON.
STORED_SETTINGS = "sources", "seed", "protocol", "prepare", "codebook", "whitening", "fusion", "collection"


def stored_settings(values: Mapping[str, Any]) -> dict[str, Any]:
    """Those that decide a model's results: not how networks were trained, nor the sections of unused sources."""
    return {key: values[key] for key in (*STORED_SETTINGS, *values["sources"]) if key in values}


def to_arrays(model: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """From the fields of a `Model`."""
    about = {"format": FORMAT, "settings": stored_settings(model["settings"].model_dump(mode="json"))}
    about |= {name: model[name] for name in DESCRIBED} | {"evidence": vars(model["evidence"])}
    parts = {"divide": model["nuisance_axis"]} | {
        name: model[name] and vars(model[name]) for name in ("grid", "reference")
    }
    parts |= {f"codebook/{source}": codebook.to_arrays() for source, codebook in model["codebooks"].items()}
    for source, whitening in model["whitening"].items():
        parts[f"whitening/{source}"] = vars(whitening) | {"directions": whitening.directions.astype(np.float16)}
    arrays = {f"{prefix}/{name}": array for prefix, part in parts.items() for name, array in (part or {}).items()}
    return {"about": np.array(json.dumps(about)), "fingerprints": model["fingerprints"], **arrays}


def read_fields(file: BinaryIO, name: str, sources: Sequence[Source]) -> dict[str, Any]:
    """The fields of a `Model`, from a file of this format or an earlier one."""
    try:
        with np.lib.npyio.NpzFile(file) as stored:
            about = json.loads(stored["about"].item())
            if about["format"] > FORMAT:
                raise _newer(name)
            arrays = dict(stored)
        if about["format"] == 1:
            model_1.migrate(about, arrays)
        settings = _read_settings(about, name, sources)
        return _fields(about, settings, arrays)
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ModelError(f"{name} is damaged, or is no model from `writer-features fit`.") from error


def _read_settings(about: dict[str, Any], name: str, sources: Sequence[Source]) -> Settings:
    values = stored_settings(about["settings"])
    while True:
        try:
            return build_settings(values, {source.name: type(source) for source in sources})
        except UnknownSettingError as error:
            if _release(about["version"]) > _release(__version__):
                raise _newer(name) from error
            log.warning(
                "%s has the setting '%s', which no longer exists and is passed over.", name, ".".join(error.key)
            )
            section = values
            for part in error.key[:-1]:
                section = section[part]
            del section[error.key[-1]]
        except SettingsError as error:
            raise ModelError(f"{name} cannot be used. {error}") from error


def _fields(about: dict[str, Any], settings: Settings, arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    def below(prefix: str) -> dict[str, np.ndarray]:
        return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

    codebooks, whitening = {}, {}
    for source in settings.sources:
        if part := below(f"codebook/{source}/"):
            codebooks[source] = Codebook.from_arrays(
                {name: np.asarray_chkfinite(array) for name, array in part.items()}
            )
        if part := below(f"whitening/{source}/"):
            whitening[source] = Whitening(
                **{name: np.asarray_chkfinite(array, np.float32) for name, array in part.items()}
            )
    return {
        "settings": settings,
        "codebooks": codebooks,
        "whitening": whitening,
        "nuisance_axis": below("divide/"),
        "grid": WeightGrid(**part) if (part := below("grid/")) else None,
        "reference": Reference(**part) if (part := below("reference/")) else None,
        "fingerprints": arrays["fingerprints"],
        "evidence": EvidenceModel(**about["evidence"]),
        **{name: about[name] for name in DESCRIBED},
    }


def _newer(name: str) -> ModelError:
    return ModelError(f"{name} was written by a newer writer-features. Upgrade to open it.")


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]
