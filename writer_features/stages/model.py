"""A fitted pipeline, and its file: arrays and JSON in one `.npz`, with no pickle."""

import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from writer_features.atomic import replacing
from writer_features.encoding.fisher import Codebook
from writer_features.encoding.whitening import Whitening
from writer_features.errors import ModelError
from writer_features.retrieval.fusion import WeightGrid, fuse
from writer_features.settings import Settings
from writer_features.stages.encode import Vectors

FORMAT = 1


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

    def whiten(self, raw: Vectors) -> Vectors:
        return {
            name: self.whitening[name].apply(vectors) if self.whitening else vectors for name, vectors in raw.items()
        }

    def places(self, raw: Vectors) -> np.ndarray:
        """Where each page lies across the divide, for `retrieval.fusion.bridge`."""
        places = np.zeros(len(next(iter(raw.values()))), np.float32)
        for name, direction in self.divide.items():
            places += raw[name] @ direction
        return places * np.float32(self.settings.fusion.bridge**0.5)

    def fuse(self, vectors: Vectors) -> np.ndarray:
        """Unit vectors whose dot products are the fused scores."""
        return fuse([vectors[name] for name in self.weights], list(self.weights.values()))

    def save(self, path: str | Path) -> None:
        about = {
            "format": FORMAT,
            "settings": self.settings.model_dump(mode="json"),
            "weights": self.weights,
            "writers": self.writers,
            "networks": self.networks,
            "skipped": self.skipped,
        }
        arrays = {"about": np.array(json.dumps(about)), "fingerprints": self.fingerprints}
        for source, codebook in self.codebooks.items():
            arrays |= {f"codebook/{source}/{name}": array for name, array in codebook.to_arrays().items()}
        for source, whitening in self.whitening.items():
            parts = vars(whitening) | {"directions": whitening.directions.astype(np.float16)}
            arrays |= {f"whitening/{source}/{name}": array for name, array in parts.items()}
        arrays |= {f"divide/{source}": direction for source, direction in self.divide.items()}
        if self.grid:
            arrays |= {"grid/weights": self.grid.weights, "grid/mean_ap": self.grid.mean_ap}
        write_arrays(Path(path), arrays)

    @classmethod
    def load(cls, path: str | Path) -> "Model":
        try:
            with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
                about = json.loads(stored["about"].item())
                if about["format"] > FORMAT:
                    raise ModelError(f"{path} was written by a newer writer-features. Upgrade to open it.")
                arrays = dict(stored)
            settings = Settings.model_validate(about["settings"])
            codebooks, whitening = {}, {}
            for source in settings.sources:
                if part := _below(arrays, f"codebook/{source}/"):
                    codebooks[source] = Codebook.from_arrays(part)
                if part := _below(arrays, f"whitening/{source}/"):
                    whitening[source] = Whitening(**{name: array.astype(np.float32) for name, array in part.items()})
            grid = WeightGrid(**part) if (part := _below(arrays, "grid/")) else None
            described = {name: about[name] for name in ("weights", "writers", "networks", "skipped")}
            return cls(
                settings,
                codebooks,
                whitening,
                _below(arrays, "divide/"),
                grid=grid,
                fingerprints=arrays["fingerprints"],
                **described,
            )
        except OSError as error:
            raise ModelError(f"Cannot read the model {path}: {error.strerror}.") from error
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise ModelError(f"{path} is damaged, or is no model from `writer-features fit`.") from error


def write_arrays(path: Path, arrays: dict[str, np.ndarray]) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]


def _below(arrays: dict[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
