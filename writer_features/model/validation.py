"""What fitting can only learn from writers that the whitening has not seen: the bridge, and the evidence."""

from dataclasses import dataclass, replace

import numpy as np

from writer_features.execution.run import Run
from writer_features.extraction.encode import Encoded, encode_derived
from writer_features.model.model import Model, project_on_axis
from writer_features.model.nuisance import TrainingSet, learn_nuisance_axis, learn_whitening
from writer_features.model.reference import FEWEST_REFERENCE_WRITERS, Reference, choose_pairs
from writer_features.pages.sample import Half, Sample
from writer_features.retrieval.correction import Traits, bridge, corrected_cosines
from writer_features.retrieval.fusion import ranking_traits
from writer_features.retrieval.metrics import count_matches, rank_matches
from writer_features.retrieval.reliability import fuse_measures
from writer_features.retrieval.uncertainty import paired_p_values
from writer_features.scoring.calibration import fit_evidence
from writer_features.scoring.evidence import EvidenceModel
from writer_features.sources.given import given_sources

NO_RIVAL = -2  # Below any cosine.
MOST_CUT_PAGES, CUTS_A_PAGE, SHORTEST_CUT = 120, 3, 14  # The last in letters.
SIGNIFICANCE = 0.05
SIGNAL_MARGIN = 1.15  # Writers differ in how distinctive they are. Only power beyond this times the median is common.


@dataclass(frozen=True)
class HeldOut:
    """The training samples, and then parts of some. Each half of the writers is whitened by the other half."""

    encoded: Encoded
    wholes: np.ndarray  # The training sample that each row is, or is cut from.
    cosines: np.ndarray  # (sources, rows, rows), with `NO_RIVAL` across the halves.
    measures: np.ndarray  # (sources, rows, 3)
    folds: list[np.ndarray]  # Which training samples each half has.


def hold_out(training: TrainingSet, model: Model, run: Run, *, with_cuts: bool = False) -> HeldOut:
    """Whitening makes its own samples match perfectly, so they cannot say how well it does."""
    encoded, wholes = training.encoded, np.arange(len(training.writers))
    # A file of vectors has none for a part of a page.
    if with_cuts and not given_sources(model.settings) and (cuts := choose_cuts(training)):
        parts, cut_from = encode_derived(cuts, encoded, model.codebooks, model.settings, run)
        encoded, wholes = encoded.join(parts), np.r_[wholes, cut_from]
    odd = np.unique(training.writers, return_inverse=True)[1] % 2 == 1
    folds = [odd, ~odd] if odd.any() else [~odd]

    def of_source(source: str) -> tuple[np.ndarray, np.ndarray]:
        if source not in model.whitening or len(folds) == 1:
            vectors, measures = encoded.whiten(source, model.whitening.get(source))
            return vectors @ vectors.T, measures
        cosines, measures = np.full((len(wholes),) * 2, NO_RIVAL, np.float32), np.empty((len(wholes), 3), np.float32)
        for fold in folds:
            rows, whitening = np.flatnonzero(fold[wholes]), learn_whitening(training, source, model.settings, ~fold)
            vectors, measures[rows] = encoded.only(source).take(rows).whiten(source, whitening)
            cosines[np.ix_(rows, rows)] = vectors @ vectors.T
        return cosines, measures

    cosines, measures = zip(*run.map_threads(of_source, [(source,) for source in model.weights]), strict=True)
    return HeldOut(encoded, wholes, np.array(cosines), np.array(measures), folds)


def bridge_helps(training: TrainingSet, held: HeldOut, model: Model) -> bool:
    """Whether an axis from one half of the writers ranks the other half's pages significantly better."""
    gains, askers = [], []
    for fold in held.folds if training.labelled and len(held.folds) > 1 else []:
        rows = np.flatnonzero(fold)
        writers, groups = training.writers[rows], training.groups[rows]
        if not count_matches(writers, groups).any():
            return False
        places = project_on_axis(training.encoded.take(rows).raw, learn_nuisance_axis(training, ~fold))
        places *= model.settings.fusion.bridge**0.5
        cosines, traits = _fused(held, model, rows)
        traits = ranking_traits(traits, model.settings.fusion.correct)
        scores = corrected_cosines(cosines, traits.as_rows(), traits)
        plain, bridged = (
            rank_matches(ranked, writers, groups) for ranked in (scores, scores * bridge(places[:, None], places))
        )
        gains.append(bridged.average_precision() - plain.average_precision())
        askers.append(writers[plain.queries])
    if not gains or (gain := np.concatenate(gains)).mean() <= 0:
        return False
    return bool(paired_p_values(gain[None], np.concatenate(askers))[0] < SIGNIFICANCE)


def learn_evidence(training: TrainingSet, held: HeldOut, model: Model) -> Model:
    """The model with its evidence parameters, and with reference pairs if it has enough labelled writers."""
    model = replace(model, evidence=_unlabelled_evidence(training, held, model))
    writers, groups = training.writers[held.wholes], training.groups[held.wholes]
    rows = choose_pairs(writers, groups, (held.cosines != NO_RIVAL).all(axis=0))
    same = writers[rows[:, 0]] == writers[rows[:, 1]]
    if not training.labelled or (matched := len(set(writers[rows[same, 0]].tolist()))) < FEWEST_REFERENCE_WRITERS:
        return model
    reference = Reference(
        cosines=held.cosines[:, *rows.T].T.copy(),
        rows=rows.astype(np.int32),
        same=same,
        writers=np.array(matched),
        measures=held.measures,
        letters=held.encoded.usable.letters,
        places=project_on_axis(held.encoded.raw, model.nuisance_axis),
    )
    model = replace(model, reference=reference)
    assert model.reference_pairs
    return replace(model, evidence=fit_evidence(model.reference_pairs, model.evidence))


def _unlabelled_evidence(training: TrainingSet, held: HeldOut, model: Model) -> EvidenceModel:
    """The defaults, on the scale of this model's vectors. That takes no labels, only pages by several hands."""
    rows = np.arange(len(training.writers))
    (cosines, traits), power = _fused(held, model, rows), fuse_measures(held.measures[:, rows], model.weights).power
    strangers = (training.writers[:, None] != training.writers) & (
        held.cosines[:, rows[:, None], rows] != NO_RIVAL
    ).all(axis=0)
    if not strangers.any():
        return EvidenceModel()
    common = float(np.median(corrected_cosines(cosines, traits.as_rows(), traits)[strangers]).clip(0, 0.95))
    if not power.any():  # No source has halves, so commonness is the same for all.
        default = EvidenceModel().narrowed(common)
        return replace(default, threshold=default.threshold + common, half_letters=0)
    if not model.whitening:
        return EvidenceModel().narrowed(common)
    return EvidenceModel(own_signal=SIGNAL_MARGIN * float(np.median(power)) * (1 - common))


def _fused(held: HeldOut, model: Model, rows: np.ndarray) -> tuple[np.ndarray, Traits]:
    cosines = np.tensordot(np.array(list(model.weights.values()), np.float32), held.cosines[:, rows[:, None], rows], 1)
    reliability = fuse_measures(held.measures[:, rows], model.weights).reliability
    return cosines, Traits.usual(np.zeros(len(rows), np.float32))._replace(reliability=reliability)


def choose_cuts(training: TrainingSet) -> dict[Sample, int]:
    """Parts of several lengths, down to less than a line, of two pages for each of some writers. With their rows."""
    usable, rng, cuts = training.encoded.usable, np.random.default_rng(0), dict[Sample, int]()
    matched = np.flatnonzero(count_matches(training.writers, training.groups))
    pages = [
        row
        for writer in np.unique(training.writers[matched])
        for row in matched[training.writers[matched] == writer][:2]
    ]
    for row in pages[:MOST_CUT_PAGES]:
        deepest, sample = int(np.log2(max(usable.letters[row] / SHORTEST_CUT, 1))), usable.samples[row]
        depths = {-(-deepest * step // CUTS_A_PAGE) for step in range(1, CUTS_A_PAGE + 1)}
        for depth in range(1, deepest + 1):
            sample = replace(sample, region=Half(int(rng.integers(2)), sample.region))
            cuts |= {sample: row} if depth in depths else {}
    return cuts
