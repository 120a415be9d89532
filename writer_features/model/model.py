"""A fitted pipeline."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from writer_features import __version__
from writer_features.digests import digest
from writer_features.encoding.fisher import Codebook
from writer_features.encoding.whitening import Whitening
from writer_features.errors import ModelError, NoPagesError
from writer_features.execution.run import Run
from writer_features.extraction.encode import Encoded, RawVectors, Usable, encode_samples
from writer_features.model import storage
from writer_features.model.reference import Reference
from writer_features.outputs import sealing
from writer_features.pages.sample import Sample
from writer_features.retrieval.correction import Traits
from writer_features.retrieval.fusion import Gallery, WeightGrid
from writer_features.retrieval.reliability import fuse_measures
from writer_features.scoring.calibration import Pairs
from writer_features.scoring.evidence import EvidenceModel
from writer_features.settings import Settings
from writer_features.sources.protocol import Source

AT_ONCE = 1000  # Samples whose raw vectors are in memory.


@dataclass(frozen=True, eq=False)
class Model:
    """All that `fit` learns from training pages.

    Attributes
    ----------
    settings : Settings
    codebooks : dict of Codebook
        The PCA and Gaussian mixture of each local source.
    whitening : dict of Whitening
        By source. Empty if the settings ask for none.
    nuisance_axis : dict of ndarray
        Each source's part of the direction in which one writer's pages differ most. Empty unless the bridge helped.
    weights : dict of float
        Each source's share of the fused score. They add up to 1.
    grid : WeightGrid or None
        The search that chose the weights, if one did: `grid.weights` and `grid.mean_ap`.
    writers : list of str
        Of the training pages.
    fingerprints : ndarray
        Of the training pages, by which a benchmark on them is told.
    networks : dict of str
        The SHA-256 of the weights files that it was fitted with.
    revisions : dict of int
        Of the preparation, the encoder and each source that it was fitted with.
    skipped : dict of str
        The reason for each training page that was not used.
    reference : Reference or None
        Pairs for likelihood ratios, if enough labelled writers trained it.
    evidence : EvidenceModel
        The parameters by which `search`, `cluster` and `compare` weigh a pair.
    population : str
        What `compare` calls those writers' pages.
    version : str
        Of the writer-features that fitted it.
    """

    settings: Settings
    codebooks: dict[str, Codebook] = field(repr=False)
    whitening: dict[str, Whitening] = field(repr=False)
    nuisance_axis: dict[str, np.ndarray] = field(repr=False)
    weights: dict[str, float]
    grid: WeightGrid | None = field(repr=False)
    writers: list[str] = field(repr=False)
    fingerprints: np.ndarray = field(repr=False)
    networks: dict[str, str] = field(repr=False)
    revisions: dict[str, int] = field(repr=False)
    skipped: dict[str, str] = field(default_factory=dict)
    reference: Reference | None = field(default=None, repr=False)
    evidence: EvidenceModel = field(default_factory=EvidenceModel)
    population: str = "the training pages"
    version: str = __version__

    @property
    def corrects(self) -> bool:
        """Whether ranking allows for reliability. Without centring, its errors would outweigh the writers."""
        return self.settings.fusion.correct and bool(self.whitening)

    @property
    def bridges(self) -> bool:
        return bool(self.nuisance_axis and self.settings.fusion.bridge)

    @cached_property
    def reference_traits(self) -> Traits:
        assert self.reference
        return self.reference.traits(self.weights, self.settings.fusion.bridge, self.evidence)

    @cached_property
    def reference_pairs(self) -> Pairs | None:
        return self.reference.pairs(self.weights, self.reference_traits) if self.reference else None

    def whiten(self, encoded: Encoded) -> Gallery:
        """The samples, ready to be scored. `encoded` stays as it is."""
        return self._whiten(encoded, {})

    def encode(self, samples: Sequence[Sample], run: Run) -> tuple[Usable, Gallery]:
        """The usable samples, and their whitened vectors."""
        usable, traits, count = list[Usable](), list[Traits](), 0
        vectors: dict[str, np.ndarray] = {}
        for start in range(0, len(samples), AT_ONCE):
            with suppress(NoPagesError):
                encoded = encode_samples(samples[start : start + AT_ONCE], self.codebooks, self.settings, run)
                if not vectors:  # Only the whitened vectors of all samples are held, and those once.
                    vectors = {
                        name: np.empty((len(samples), raw.shape[1]), np.float32) for name, raw in encoded.raw.items()
                    }
                rows = slice(count, count := count + len(encoded.usable.samples))
                traits.append(
                    self._whiten(encoded, {name: whitened[rows] for name, whitened in vectors.items()}).traits
                )
                usable.append(encoded.usable)
        if not usable:
            raise run.nothing_usable()
        joined = Traits(*map(np.concatenate, zip(*traits, strict=True)))
        return _joined(usable), Gallery(
            {name: vectors[name][:count] for name in self.weights}, self.weights, joined, self.corrects
        )

    def digest(self) -> str:
        return digest(*storage.to_arrays(vars(self)).values())

    def save(self, path: str | Path) -> None:
        """Write the model as an `.npz` file of arrays and JSON, without pickle."""
        with sealing(Path(path), "model", is_zip=True) as scratch, scratch.open("wb") as file:
            self.write(file)

    def write(self, file: BinaryIO) -> None:
        np.savez(file, **storage.to_arrays(vars(self)))  # type: ignore[arg-type]

    @classmethod
    def load(cls, path: str | Path, sources: Sequence[Source] = ()) -> Model:
        """Read a file from `fit` or `save`.

        Parameters
        ----------
        path : str or Path
        sources : sequence of Source
            Those that the model was fitted with and that no installed package provides.
        """
        try:
            with Path(path).open("rb") as file:
                return cls.read(file, str(path), sources)
        except OSError as error:
            raise ModelError(f"Cannot read the model {path}: {error.strerror}.") from error

    @classmethod
    def read(cls, file: BinaryIO, name: str, sources: Sequence[Source] = ()) -> Model:
        return cls(**storage.read_fields(file, name, sources))

    def _whiten(self, encoded: Encoded, buffers: dict[str, np.ndarray]) -> Gallery:
        raw = encoded.raw
        for name, fitted in (
            {n: whitening.centre for n, whitening in self.whitening.items()} | self.nuisance_axis
        ).items():
            if raw[name].shape[1] != len(fitted):
                raise ModelError(
                    f"The vectors of '{name}' have the length {raw[name].shape[1]}, and the model's had {len(fitted)}."
                )
        places = project_on_axis(raw, self.nuisance_axis) * np.float32(self.settings.fusion.bridge**0.5)
        whitened = {name: encoded.whiten(name, self.whitening.get(name), buffers.get(name)) for name in self.weights}
        reliability, power = fuse_measures(np.array([measures for _, measures in whitened.values()]), self.weights)
        traits = Traits(places, reliability, self.evidence.commonness(power), encoded.usable.letters.astype(np.float32))
        return Gallery({name: vectors for name, (vectors, _) in whitened.items()}, self.weights, traits, self.corrects)


def _joined(parts: Sequence[Usable]) -> Usable:
    columns = zip(*(vars(part).values() for part in parts), strict=True)
    joined: Any = (list(chain(*parts)) if isinstance(parts[0], list) else np.concatenate(parts) for parts in columns)
    return Usable(*joined)


def project_on_axis(raw: RawVectors, axis: dict[str, np.ndarray]) -> np.ndarray:
    """Where each sample lies on the nuisance axis. Without one, all lie at 0."""
    places = np.zeros(len(next(iter(raw.values()))), np.float32)
    for name, direction in axis.items():
        places += raw[name] @ direction
    return places
