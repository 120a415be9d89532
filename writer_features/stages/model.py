"""A fitted pipeline, and its file: arrays and JSON in one `.npz`, with no pickle."""

import json
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from writer_features.atomic import replacing
from writer_features.encoding.fisher import Codebook
from writer_features.encoding.whitening import Whitening
from writer_features.errors import ModelError
from writer_features.pages.page import Page
from writer_features.retrieval.calibration import Calibration
from writer_features.retrieval.fusion import Gallery, WeightGrid, bridge
from writer_features.retrieval.metrics import blocks
from writer_features.settings import Settings
from writer_features.stages.cache import digest
from writer_features.stages.encode import Encoded, Vectors, encode_pages
from writer_features.stages.reference import Reference
from writer_features.stages.run import Run

FORMAT = 1
BUILT_IN = Path(__file__).with_name("built-in.npz")
DESCRIBED = "weights", "writers", "networks", "skipped", "population"  # The fields that are stored as JSON.


@dataclass(frozen=True, eq=False)
class Model:
    settings: Settings
    codebooks: dict[str, Codebook] = field(repr=False)
    whitening: dict[str, Whitening] = field(repr=False)  # Empty if the settings ask for none.
    divide: dict[str, np.ndarray] = field(repr=False)  # Where a writer's pages differ most. May be empty.
    weights: dict[str, float]
    grid: WeightGrid | None = field(repr=False)  # The search that chose the weights, if one did.
    writers: list[str] = field(repr=False)  # Of the training pages.
    fingerprints: np.ndarray = field(repr=False)  # Of the training pages.
    networks: dict[str, str] = field(repr=False)  # SHA-256 of the weights files that it was fitted with.
    skipped: dict[str, str] = field(default_factory=dict)  # Training pages, each with its reason.
    reference: Reference | None = field(default=None, repr=False)  # If enough labelled writers trained it.
    population: str = "the training pages"

    @cached_property
    def calibration(self) -> Calibration | None:
        if self.reference is None:
            return None
        bridges = bridge(np.zeros(1), self.reference.apart * self.settings.fusion.bridge**0.5)[0]
        return self.reference.calibrate(self.weights, bridges)

    def finish(self, raw: Vectors) -> Gallery:
        """The pages, ready to be scored. `raw` is whitened in place, so that no vector is held twice."""
        places = across_divide(raw, self.divide) * np.float32(self.settings.fusion.bridge**0.5)
        for name, whitening in self.whitening.items():
            for block in blocks(*raw[name].shape):
                raw[name][block] = whitening.apply(raw[name][block])
        return Gallery(raw, self.weights, places)

    def encode(self, pages: Sequence[Page], run: Run) -> tuple[Encoded, Gallery]:
        """The usable pages. The two results share their vectors, which are whitened."""
        encoded = encode_pages(pages, self.codebooks, self.settings, run)
        return encoded, self.finish(encoded.vectors)

    def digest(self) -> str:
        return digest(*self.to_arrays().values())

    def save(self, path: str | Path) -> None:
        write_arrays(Path(path), self.to_arrays())

    def to_arrays(self) -> dict[str, np.ndarray]:
        about = {"format": FORMAT, "settings": self.settings.model_dump(mode="json")}
        about |= {name: getattr(self, name) for name in DESCRIBED}
        parts = {
            "divide": self.divide,
            "grid": self.grid and vars(self.grid),
            "reference": self.reference and vars(self.reference),
        }
        parts |= {f"codebook/{source}": codebook.to_arrays() for source, codebook in self.codebooks.items()}
        for source, whitening in self.whitening.items():
            parts[f"whitening/{source}"] = vars(whitening) | {"directions": whitening.directions.astype(np.float16)}
        arrays = {f"{prefix}/{name}": array for prefix, part in parts.items() for name, array in (part or {}).items()}
        return {"about": np.array(json.dumps(about)), "fingerprints": self.fingerprints, **arrays}

    @classmethod
    def load(cls, path: str | Path) -> "Model":
        try:
            with Path(path).open("rb") as file:
                return cls.read(file, str(path))
        except OSError as error:
            raise ModelError(f"Cannot read the model {path}: {error.strerror}.") from error

    @classmethod
    def read(cls, file: BinaryIO, name: str) -> "Model":
        try:
            with np.lib.npyio.NpzFile(file) as stored:
                about = json.loads(stored["about"].item())
                if about["format"] > FORMAT:
                    raise ModelError(f"{name} was written by a newer writer-features. Upgrade to open it.")
                return cls._from_arrays(about, dict(stored))
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise ModelError(f"{name} is damaged, or is no model from `writer-features fit`.") from error

    @classmethod
    def _from_arrays(cls, about: dict[str, Any], arrays: dict[str, np.ndarray]) -> "Model":
        settings = Settings.model_validate(about["settings"])
        codebooks, whitening = {}, {}
        for source in settings.sources:
            if part := _below(arrays, f"codebook/{source}/"):
                codebooks[source] = Codebook.from_arrays(part)
            if part := _below(arrays, f"whitening/{source}/"):
                whitening[source] = Whitening(**{name: array.astype(np.float32) for name, array in part.items()})
        return cls(
            settings=settings,
            codebooks=codebooks,
            whitening=whitening,
            divide=_below(arrays, "divide/"),
            grid=WeightGrid(**part) if (part := _below(arrays, "grid/")) else None,
            reference=Reference(**part) if (part := _below(arrays, "reference/")) else None,
            fingerprints=arrays["fingerprints"],
            **{name: about[name] for name in DESCRIBED},
        )


def across_divide(raw: Vectors, divide: dict[str, np.ndarray]) -> np.ndarray:
    """Where each page lies. Without a divide, all lie at 0."""
    places = np.zeros(len(next(iter(raw.values()))), np.float32)
    for name, direction in divide.items():
        places += raw[name] @ direction
    return places


def write_arrays(path: Path, arrays: dict[str, np.ndarray]) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]


def _below(arrays: dict[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
