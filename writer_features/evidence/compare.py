"""The weight of evidence that a questioned page and known samples share a writer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from writer_features.digests import file_digest
from writer_features.errors import DataError
from writer_features.evidence.amount import FEWEST_LETTERS
from writer_features.execution.run import Run
from writer_features.model.encode import Usable
from writer_features.model.model import Model
from writer_features.model.reference import FEWEST_REFERENCE_WRITERS
from writer_features.pages.sample import Sample
from writer_features.retrieval.duplicates import copies_of
from writer_features.retrieval.fusion import bridge
from writer_features.text import counted

SHORTEST = 0.6  # Of the letters that nine in ten calibration pages have.
# Deviations below the calibration pages' likelihood. Samples that are foreign alike would seem to share a hand.
UNLIKE_ALONE, UNLIKE_TOGETHER = 4, 1.9


@dataclass(frozen=True)
class Exhibit:
    name: str
    sha256: str | None  # Of the file.
    letters: int


@dataclass(frozen=True)
class Comparison:
    """Figures are means over the known samples. Without a `likelihood_ratio`, `statement` says why."""

    questioned: Exhibit
    known: list[Exhibit]
    score: float  # The fused cosine, from −1 to 1.
    shares: dict[str, float]  # Each source's part of it.
    likelihood_ratio: float | None
    at_bound: bool  # Whether the ratio was held to what the calibration data can support.
    statement: str


def compare_samples(questioned: Sample, known: Sequence[Sample], model: Model, run: Run) -> Comparison:
    encoded, gallery = model.encode([questioned, *known], replace(run, fail_fast=True))
    whitened, places = gallery.vectors, gallery.places
    shares = {name: weight * (whitened[name][1:] @ whitened[name][0]) for name, weight in model.weights.items()}
    cosines = np.sum(list(shares.values()), axis=0)
    first, *others = (
        Exhibit(page.name, file_digest(page.image) if isinstance(page.image, Path) else None, round(letters))
        for page, letters in zip(encoded.samples, encoded.letters.tolist(), strict=True)
    )
    scored = (
        first,
        others,
        round(float(cosines.mean()), 4),
        {name: round(float(s.mean()), 4) for name, s in shares.items()},
    )
    if reason := _no_ratio(encoded, model):
        return Comparison(*scored, None, False, f"No likelihood ratio is given: {reason}.")

    assert model.calibration and model.reference
    unbounded = float(model.calibration.unbounded(cosines, bridge(places[:1], places[1:])[0]).mean())
    bounded = float(np.clip(unbounded, *model.calibration.bounds))
    population = f"{counted(int(model.reference.writers), 'writer')} of {model.population}"
    same, different = "one person wrote the samples", "two people did"
    if bounded < 0:
        same, different = "two people wrote the samples", "one did"
    factor = 10 ** abs(bounded)
    rounded = round(factor - 0.5 * 10 ** (int(abs(bounded)) - 1) + 1e-9, 1 - int(abs(bounded)))  # Down, to two digits.
    times = f"{'about' if bounded == unbounded else 'at least'} {rounded:,g} times"
    statement = (
        f"This similarity is {times} as probable if {same} as if {different}, among writers like the {population}."
    )
    return Comparison(*scored, float(f"{10**bounded:.3g}"), bounded != unbounded, statement)


def single_page(pages: Sequence[Sample], name: object) -> Sample:
    if len(pages) != 1:
        raise DataError(f"{name} has {len(pages)} pages, and the questioned sample must be one. Name it as FILE#N.")
    return pages[0]


def _no_ratio(encoded: Usable, model: Model) -> str | None:
    if model.reference is None:
        return f"that needs a model fitted on {FEWEST_REFERENCE_WRITERS} labelled writers or more, with two pages each"
    if copies_of(encoded.fingerprints[0], encoded.fingerprints[1:]).any():
        return "the questioned image is among the known ones"
    fewest = max(FEWEST_LETTERS, SHORTEST * np.percentile(model.reference.letters, 10))
    trained = [copies_of(own, model.fingerprints).any() for own in encoded.fingerprints]
    for row, page in enumerate(encoded.samples):
        if encoded.letters[row] < fewest:
            return f"{page.name} has about {encoded.letters[row]:.0f} letters, and this calibration needs {fewest:.0f}"
        if trained[row]:
            return f"the model was fitted on {page.name}"
    usual = model.reference.likelihoods
    below = (usual.mean(axis=0) - encoded.likelihoods) / usual.std(axis=0)
    if (below > UNLIKE_ALONE).any() or (below.mean(axis=0) > UNLIKE_TOGETHER).any():
        oddest = encoded.samples[below.max(axis=1).argmax()]
        return f"{oddest.name} is too unlike the calibration pages of {model.population}"
    return None
