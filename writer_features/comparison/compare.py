"""The weight of evidence that a questioned sample and known samples share a writer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

import numpy as np

from writer_features.digests import file_digest
from writer_features.errors import DataError
from writer_features.execution.run import Run
from writer_features.extraction.encode import Usable
from writer_features.model.model import Model
from writer_features.model.reference import FEWEST_REFERENCE_WRITERS
from writer_features.pages.sample import Sample
from writer_features.retrieval.correction import Traits
from writer_features.retrieval.duplicates import copies_of
from writer_features.retrieval.fusion import Gallery
from writer_features.scoring.calibration import Calibration, ErrorRates, calibrate_case
from writer_features.scoring.decision import FEWEST_LETTERS, Decision, decide_pair
from writer_features.scoring.evidence import evidence_scores
from writer_features.text import counted

ANSWERS = {
    "match": "The samples are probably by one hand.",
    "none": "The samples are probably by two hands.",
    "unsure": "It is unsure whether the samples are by one hand.",
}
# The verbal scale of the ENFSI Guideline for Evaluative Reporting in Forensic Science (2015): each grade's upper end.
SUPPORT = {
    10: "weak",
    100: "moderate",
    1000: "moderately strong",
    10_000: "strong",
    1_000_000: "very strong",
    np.inf: "extremely strong",
}
COMMONNESS_MARGIN = 0.1  # Beyond that of the reference pairs, the ratio would rest on no data.


@dataclass(frozen=True)
class Exhibit:
    """One sample of a comparison.

    Attributes
    ----------
    name : str
    sha256 : str or None
        Of its file.
    letters : int
        Roughly how much writing it has.
    score, likelihood_ratio, decision
        For a known sample: as in `Comparison`, for this sample alone.
    """

    name: str
    sha256: str | None
    letters: int
    score: float | None = None
    likelihood_ratio: float | None = None
    decision: Decision | None = None


@dataclass(frozen=True)
class Comparison:
    """The outcome of `compare`.

    Attributes
    ----------
    questioned : Exhibit
    known : list of Exhibit
    score : float
        The fused cosine, from −1 to 1, as a mean over the known samples.
    shares : dict of float
        Each source's part of it.
    likelihood_ratio : float or None
        How many times as probable the similarity is for one writer as for two. Without one, `statement` says why.
    at_bound : bool
        Whether the ratio was held to what the reference writers can support.
    statement : str
        The result in words.
    decision : {"match", "none", "unsure"}
    error_rates : ErrorRates or None
        Of the reference pairs with about this much writing.
    warnings : list of str
    conclusion : str
        Which way the evidence points, and how strongly on ENFSI's verbal scale.
    """

    questioned: Exhibit
    known: list[Exhibit]
    score: float
    shares: dict[str, float]
    likelihood_ratio: float | None
    at_bound: bool
    statement: str
    decision: Decision
    error_rates: ErrorRates | None
    warnings: list[str]
    conclusion: str


@dataclass(frozen=True)
class Weighed:
    """The evidence of some known samples together."""

    decision: Decision
    log_ratio: float | None = None  # Before the bounds. Without one, there is a reason.
    calibration: Calibration | None = None
    reason: str = ""

    @property
    def bounded(self) -> float | None:
        return None if self.calibration is None else float(np.clip(self.log_ratio or 0, *self.calibration.bounds))

    @property
    def likelihood_ratio(self) -> float | None:
        return None if self.bounded is None else float(f"{10**self.bounded:.3g}")


def compare_samples(questioned: Sample, known: Sequence[Sample], model: Model, run: Run) -> Comparison:
    usable, gallery = model.encode([questioned, *known], replace(run, fail_fast=True))
    vectors, rows = gallery.vectors, range(1, len(gallery))
    shares = {name: weight * (vectors[name][1:] @ vectors[name][0]) for name, weight in model.weights.items()}
    cosines = np.sum(list(shares.values()), axis=0)
    each = [_weigh_checked(usable, gallery, [row], model) for row in rows]
    together = each[0] if len(each) == 1 else _weigh_checked(usable, gallery, list(rows), model)
    if warnings := _disagreements(usable, gallery, each, model):
        together = Weighed("unsure", reason="the known samples disagree, so see the figure for each")
    if usable.letters.min() < FEWEST_LETTERS:
        warnings.append(f"{usable.samples[usable.letters.argmin()].name} has too little writing to trust by itself.")
    for sample, division in zip(usable.samples, usable.divisions, strict=True):
        if division and division.count > 1:
            warnings.append(
                f"{sample.name} seems to have {division.count} hands. Only the one with the most writing was compared."
            )
    if model.reference and not model.reference.is_measured and model.codebooks:
        warnings.append("The model's reference pairs have whole pages only. Fit it again to compare short samples.")
    first, *others = (
        Exhibit(sample.name, file_digest(sample.image) if isinstance(sample.image, Path) else None, round(letters))
        for sample, letters in zip(usable.samples, usable.letters.tolist(), strict=True)
    )
    return Comparison(
        questioned=first,
        known=[
            replace(
                sample, score=round(float(cosine), 4), likelihood_ratio=alone.likelihood_ratio, decision=alone.decision
            )
            for sample, cosine, alone in zip(others, cosines, each, strict=True)
        ],
        score=round(float(cosines.mean()), 4),
        shares={name: round(float(share.mean()), 4) for name, share in shares.items()},
        likelihood_ratio=together.likelihood_ratio,
        at_bound=together.bounded != together.log_ratio,
        statement=_statement(together, model),
        decision=together.decision,
        error_rates=together.calibration.errors if together.calibration else None,
        warnings=warnings,
        conclusion=conclude(together.likelihood_ratio, together.decision),
    )


def weigh(cosines: np.ndarray, questioned: Traits, known: Traits, model: Model) -> Weighed:
    """The known samples' scores are averaged by their amounts of writing. The ratio is that of one such sample."""

    def pooled(values: np.ndarray) -> float:
        return float(np.average(values, weights=known.letters))

    letters, score = float(questioned.letters[0]), pooled(evidence_scores(cosines, questioned, known))
    log_ratio = model.evidence.weigh(np.array(score), questioned.letters[0], known.letters.sum())
    caution = pooled(model.evidence.caution(questioned, known))
    without = Weighed(decide_pair(float(log_ratio), letters, known.letters.sum(), caution))
    if model.reference is None or model.reference_pairs is None:
        needed = f"{FEWEST_REFERENCE_WRITERS} labelled writers or more, with two pages each"
        return replace(without, reason=f"that needs a model fitted on {needed}")
    usual = np.sqrt(model.reference_traits.commonness[model.reference.rows].prod(axis=1))
    if pooled(np.sqrt(questioned.commonness * known.commonness)) > np.percentile(usual, 99.5) + COMMONNESS_MARGIN:
        return replace(without, reason=f"the samples share a kind of writing too unlike that of {model.population}")
    amounts = letters, pooled(known.letters)
    if (calibration := calibrate_case(model.reference_pairs, amounts)) is None:
        lacking = f"too few reference pairs have about {amounts[0]:.0f} and {amounts[1]:.0f} letters, as this case does"
        return replace(without, reason=lacking)
    if not model.reference.is_measured:
        score = pooled(evidence_scores(cosines, Traits.usual(questioned.places), Traits.usual(known.places)))
    calibrated = float(calibration.unbounded(score))
    return Weighed(decide_pair(calibrated, letters, known.letters.sum()), calibrated, calibration)


def conclude(ratio: float | None, decision: Decision) -> str:
    """
    >>> conclude(0.02, "none")
    'The handwriting gives moderate support for two different writers.'
    """
    sides = {"match": "one and the same writer", "none": "two different writers"}
    if ratio is None and decision in sides:
        return f"The handwriting points to {sides[decision]}, but how strongly cannot be stated."
    if ratio is None:
        return "The handwriting allows no conclusion."
    if (factor := max(ratio, 1 / ratio)) < 2:
        return "The handwriting supports neither one writer nor two."
    grade = next(grade for highest, grade in SUPPORT.items() if factor <= highest)
    return f"The handwriting gives {grade} support for {sides['match' if ratio > 1 else 'none']}."


def single_page(pages: Sequence[Sample], name: object) -> Sample:
    if len(pages) != 1:
        raise DataError(f"{name} has {len(pages)} pages, and the questioned sample must be one. Name it as FILE#N.")
    return pages[0]


def _weigh_checked(usable: Usable, gallery: Gallery, rows: list[int], model: Model) -> Weighed:
    """`weigh` for the first sample against these, unless the figure would be circular."""
    if copies_of(usable.fingerprints[0], usable.fingerprints[rows]).any():
        return Weighed("unsure", reason="the questioned image is among the known ones")
    weighed = weigh(gallery.cosines(slice(0, 1))[0, rows], gallery.traits.take([0]), gallery.traits.take(rows), model)
    for row in (0, *rows):
        if model.reference and copies_of(usable.fingerprints[row], model.fingerprints).any():
            return Weighed("unsure", reason=f"the model was fitted on {usable.samples[row].name}")
    return weighed


def _disagreements(usable: Usable, gallery: Gallery, each: Sequence[Weighed], model: Model) -> list[str]:
    names, ratios = [sample.name for sample in usable.samples], model.evidence.log_ratio_rows(gallery, slice(None))
    for first, second in sorted(combinations(range(1, len(names)), 2), key=ratios.__getitem__):
        if decide_pair(ratios[first, second], usable.letters[first], usable.letters[second]) == "none":
            return [f"The known samples {names[first]} and {names[second]} seem to be by two hands."]
    by_decision = {weighed.decision: name for weighed, name in zip(each, names[1:], strict=True)}
    if {"match", "none"} <= by_decision.keys():
        return [f"The known sample {by_decision['match']} speaks for one hand, and {by_decision['none']} against."]
    return []


def _statement(weighed: Weighed, model: Model) -> str:
    if (bounded := weighed.bounded) is None:
        return f"{ANSWERS[weighed.decision]} No likelihood ratio is given: {weighed.reason}."
    assert model.reference
    population = f"{counted(int(model.reference.writers), 'writer')} of {model.population}"
    same, different = "one person wrote the samples", "two people did"
    if bounded < 0:
        same, different = "two people wrote the samples", "one did"
    factor = 10 ** abs(bounded)
    rounded = round(factor - 0.5 * 10 ** (int(abs(bounded)) - 1) + 1e-9, 1 - int(abs(bounded)))  # Down, to two digits.
    times = f"{'about' if bounded == weighed.log_ratio else 'at least'} {rounded:,g} times"
    return f"This similarity is {times} as probable if {same} as if {different}, among writers like the {population}."
