"""Fit the model that ships with the package: python -m tools.built_in_model"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

import writer_features as wf
from benchmarks.data import DATA
from writer_features.api.options import start
from writer_features.datasets.dataset import by_writer
from writer_features.encoding.whitening import Whitening
from writer_features.extraction.encode import Encoded, encode_derived, encode_samples, revisions
from writer_features.model.adjustment import choose_weights
from writer_features.model.codebooks import fit_codebooks
from writer_features.model.model import Model
from writer_features.model.nuisance import TrainingSet, learn_whitening, matched_samples, with_augmented_copies
from writer_features.model.reference import choose_pairs
from writer_features.model.storage import BUILT_IN
from writer_features.model.validation import SIGNAL_MARGIN, choose_cuts
from writer_features.pages.sample import Sample
from writer_features.retrieval.correction import Traits
from writer_features.retrieval.metrics import number_labels
from writer_features.retrieval.reliability import Signal, fuse_measures
from writer_features.scoring.calibration import Pairs, fit_evidence
from writer_features.scoring.evidence import EvidenceModel, evidence_scores

DIRECTIONS = 62  # Of each source's whitening, the most damped. More would not fit in 5 MB.
# It must hold for many kinds of writing at once, so what whole kinds share is damped more than by default.
OVERRIDES = {"whitening.between": 30, "fusion.bridge": 0}
WHOLE_PAGES = {"prepare.hands": False}  # Dividing pages into hands needs a part of the very model that is fitted.
UNSEEN_KINDS = ("khatt", "manuscripts", "wills")  # Each also stands in for writing that the whitening does not know.
ONLY_FOR_EVIDENCE = "letters"  # Six writers, over many years.
MOST_PAIRS = 2000  # Of each kind, in each condition.


def development_sets() -> dict[str, list[Sample]]:
    """A few hundred samples of each kind of writing. A page and its own halves are one group, and never a pair."""
    iam = [own[:2] for own in by_writer(wf.load_dataset(DATA / "iam-subset", protocol="all").pages).values() if own[1:]]
    manuscripts = [replace(page, group=page.name) for page in wf.load_dataset(DATA / "manuscripts").pages]
    return {
        "icdar": wf.load_dataset(DATA / "icdar2013").train[:200],
        "iam": [page for own in iam[::2] for page in own],
        "khatt": [half for page in wf.load_dataset(DATA / "khatt-paragraphs").train for half in page.halves()],
        "manuscripts": [sample for page in manuscripts for sample in (page, *page.halves())],
        "wills": [replace(page, group=page.name) for page in wf.load_dataset(DATA / "wills" / "pages.csv").pages],
        ONLY_FOR_EVIDENCE: wf.load_dataset(DATA / "letters" / "pages.csv").pages,
    }


def fit_built_in(sets: dict[str, list[Sample]]) -> Model:
    settings, run = start({"overrides": OVERRIDES | WHOLE_PAGES})
    named = {kind: [replace(own, writer=f"{kind}/{own.writer}") for own in samples] for kind, samples in sets.items()}
    extra, samples = named.pop(ONLY_FOR_EVIDENCE), [sample for own in named.values() for sample in own]
    codebooks = fit_codebooks(samples, settings, run)
    training = matched_samples(encode_samples(samples, codebooks, settings, run), codebooks, settings, run)
    training = with_augmented_copies(training, codebooks, settings, run)
    # Nothing of the pages or their writers ships, and these are no population for a likelihood ratio.
    nothing = {"nuisance_axis": {}, "grid": None, "writers": [], "networks": {}}
    model = Model(
        settings,
        codebooks,
        whitening={source: _strongest(learn_whitening(training, source, settings)) for source in settings.sources},
        weights=choose_weights(settings, None),
        fingerprints=training.encoded.usable.fingerprints[:0].astype(np.float16),
        revisions=revisions(settings),
        population="the development sets",
        **nothing,
    )
    scored = [
        _with_cuts(own, model, run) for own in (training.encoded, encode_samples(extra, codebooks, settings, run))
    ]
    evidence = _fit_evidence(list(_conditions(training, scored[0].join(scored[1]), model)))
    return replace(model, evidence=evidence, settings=wf.load_settings(overrides=OVERRIDES))


def _strongest(whitening: Whitening) -> Whitening:
    return replace(whitening, directions=whitening.directions[-DIRECTIONS:], kept=whitening.kept[-DIRECTIONS:])


def _with_cuts(encoded: Encoded, model: Model, run) -> Encoded:
    """With parts of the pages, each in its page's group."""
    samples = [replace(own, group=own.group or own.name) for own in encoded.usable.samples]
    encoded = encoded._replace(usable=replace(encoded.usable, samples=samples))
    cuts = choose_cuts(TrainingSet(encoded, *encoded.usable.labels()[:2]))
    return encoded.join(encode_derived(cuts, encoded, model.codebooks, model.settings, run)[0])


def _kinds(samples: Sequence[Sample]) -> np.ndarray:
    return np.array([sample.writer.partition("/")[0] for sample in samples])


class Condition(NamedTuple):
    """Pairs of one kind of writing, whitened without their writers."""

    cosines: np.ndarray
    rows: np.ndarray  # (pairs, 2)
    same: np.ndarray
    signal: Signal
    letters: np.ndarray
    is_known: bool  # Whether the whitening saw other writers of the kind. There are two such conditions of each.


def _conditions(training: TrainingSet, scored: Encoded, model: Model) -> Iterator[Condition]:
    """Each kind weighs alike, known or unknown. Pairs across languages are left out: this model has no bridge."""
    taught, asked = training.encoded.usable.samples, scored.usable.samples
    writers = sorted({sample.writer for sample in asked})
    left_out = [set(writers[::2]), set(writers[1::2])]
    left_out += [{writer for writer in writers if writer.startswith(kind)} for kind in UNSEEN_KINDS]
    for number, unseen in enumerate(filter(None, left_out)):
        mask, rows = (np.array([sample.writer in unseen for sample in part]) for part in (taught, asked))
        whitening = {name: _strongest(learn_whitening(training, name, model.settings, ~mask)) for name in model.weights}
        for kind in np.unique(_kinds(asked)[rows]):
            own = scored.take(np.flatnonzero(rows & (_kinds(asked) == kind)))
            vectors, measures = zip(*(own.whiten(name, whitening[name]) for name in model.weights), strict=True)
            cosines = sum(weight * part @ part.T for weight, part in zip(model.weights.values(), vectors, strict=True))
            writers, groups, subsets = (
                number_labels([getattr(sample, label) or "" for sample in own.usable.samples])
                for label in ("writer", "group", "subset")
            )
            pairs = choose_pairs(writers, groups, subsets[:, None] == subsets)
            same = np.equal(*writers[pairs.T])
            if same.any() and not same.all():
                kept = np.r_[np.flatnonzero(same)[:MOST_PAIRS], np.flatnonzero(~same)[:MOST_PAIRS]]
                signal = fuse_measures(np.array(measures), model.weights)
                yield Condition(
                    cosines[*pairs[kept].T], pairs[kept], same[kept], signal, own.usable.letters, number < 2
                )


def _fit_evidence(conditions: Sequence[Condition]) -> EvidenceModel:
    """A writer's own signal is that of the known kinds. The share of the excess is found by a grid search."""

    def fitted(prior: EvidenceModel) -> tuple[float, EvidenceModel]:
        columns = []
        for cosines, rows, same, (reliability, power), letters, is_known in conditions:
            traits = Traits(0 * power, reliability, prior.commonness(power), letters)
            weights = (0.5 if is_known else 1) / np.where(same, same.sum(), (~same).sum())
            columns.append((evidence_scores(cosines, *map(traits.take, rows.T)), letters[rows], same, weights))
        scores, letters, same, weights = map(np.concatenate, zip(*columns, strict=True))
        evidence = fit_evidence(Pairs(scores, letters, same, writers=1000), prior, weights)
        wrong = evidence.weigh(scores, *letters.T) * np.where(same, -1, 1)
        return float(np.average(np.log2(1 + 10**wrong), weights=weights)), evidence

    own_signal = SIGNAL_MARGIN * np.median([np.median(own.signal.power) for own in conditions if own.is_known])
    tried = (fitted(EvidenceModel(own_signal, share)) for share in np.linspace(0, 1, 21))
    return min(tried, key=lambda outcome: outcome[0])[1]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--without", metavar="KIND", help="leave out one kind of writing, such as khatt")
    parser.add_argument("--out", default=BUILT_IN, help="another file than the one that ships")
    asked = parser.parse_args()
    built_in = fit_built_in({kind: pages for kind, pages in development_sets().items() if kind != asked.without})
    built_in.save(asked.out)
    print(built_in.evidence)
