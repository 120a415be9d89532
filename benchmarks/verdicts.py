"""Verdicts: python benchmarks/verdicts.py small | unseen | ratios

The built-in model has seen some of these writers. So its recipe is fitted on half of them and judged on the others,
and then the halves swap. To save time, collections are held in memory, and pass through the functions that `index`,
`cluster` and `search` call. The first draw of each kind also goes through those commands, and must agree.
"""

import sys
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from built_in_model import development_sets, fit_built_in
from harness import DATA, OUT, print_table, shares
from robustness import first_lines

import writer_features as wf
from writer_features.api.options import start_with_model
from writer_features.collection import fitting
from writer_features.datasets.dataset import Dataset, by_writer
from writer_features.evidence.compare import weigh
from writer_features.execution.cache import code_digest
from writer_features.model import centring
from writer_features.model.encode import Encoded, encode_samples
from writer_features.model.storage import BUILT_IN
from writer_features.pages.sample import Sample
from writer_features.retrieval.calibration import cllr
from writer_features.retrieval.clustering import find_hands
from writer_features.retrieval.decision import decide, gather_candidates
from writer_features.retrieval.evidence import evidence_scores
from writer_features.retrieval.metrics import number_labels

SETS = {
    "iam-subset": DATA / "iam-subset",
    "khatt-paragraphs/test": DATA / "khatt-paragraphs" / "test",
    "manuscripts": DATA / "manuscripts",
    "letters": DATA / "letters" / "pages.csv",
    "wills": DATA / "wills" / "pages.csv",
}
SEEN = ("iam-subset", "manuscripts", "wills")  # Of the others, the whitening knows no writer.
SIZES, DRAWS, MOST_PAGES, STRANGERS = (1, 2, 3, 5, 20), 50, 8, 10
Rows = Iterator[list[object]]


def half_of(sample: Sample) -> int:
    return zlib.crc32(sample.writer.encode()) % 2


def recipe_model(name: str, sets: dict[str, list[Sample]]) -> tuple[wf.Model, Path]:
    if not (file := OUT / f"built-in-{name}-{code_digest()[:8]}.npz").exists():
        fit_built_in(sets).save(file)
    return wf.Model.load(file), file


def encoded_set(samples: Sequence[Sample], model: wf.Model) -> Encoded:
    """A skipped page would count as a failure, and there is none."""
    model, run = start_with_model(model, {"fail_fast": True})
    return encode_samples([replace(own, group=None) for own in samples], model.codebooks, model.settings, run)


def b_cubed(truth: np.ndarray, found: np.ndarray) -> float:
    same, together = truth[:, None] == truth, found[:, None] == found
    precision, recall = (((same & together).sum(axis=1) / own.sum(axis=1)).mean() for own in (together, same))
    return 200 * precision * recall / (precision + recall)


def judge(
    model: wf.Model, encoded: Encoded, members: np.ndarray, strangers: np.ndarray
) -> tuple[np.ndarray, list[str]]:
    """The hands of a collection without labels, and the outcome of a search for each member and each stranger."""
    own, count = encoded.take(np.r_[members, strangers]), len(members)
    if count >= centring.FEWEST_TO_FIT:
        model = centring.centre_on_hands(model, encoded.take(members)) or model
    gallery, writers, outcomes = model.whiten(own), [sample.writer for sample in own.usable.samples], []
    cosines, traits = gallery.cosines(slice(None)), gallery.traits
    for query in range(len(gallery)):
        others, letters = np.delete(np.arange(count), [query] * (query < count)), traits.letters[query]
        scores = evidence_scores(cosines[query, others], traits.take([query]), traits.take(others))
        candidates = gather_candidates(model.evidence, scores, traits.letters[others], [None] * len(others), letters)
        caution = model.evidence.caution(traits.take([query]), traits.take([others[candidates[0].row]]))[0]
        decision = decide(candidates, count, letters, caution)
        right = writers[others[candidates[0].row]] == writers[query] if decision == "match" else query >= count
        outcomes.append("unsure" if decision == "unsure" else "right" if right else "wrong")
    return find_hands(gallery.take(np.arange(count)), model.evidence), outcomes


def check_commands(file: Path, members: Sequence[Sample], hands: np.ndarray, outcomes: Sequence[str]) -> None:
    with tempfile.TemporaryDirectory() as folder, patch.object(fitting, "BUILT_IN", file):
        wf.index(Dataset("Drawn", [replace(own, writer=None) for own in members]), folder)
        found = {name: number for number, hand in enumerate(wf.cluster(folder)) for name in hand}
        answers = wf.search([own.image for own in members], folder).answers
    assert b_cubed(hands, np.array([found[own.name] for own in members])) > 98
    assert sum((a.decision == "unsure") != (own == "unsure") for a, own in zip(answers, outcomes, strict=False)) <= 1


def draws(encoded: Encoded, size: int, seeds: range) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The rows of a collection, and of some pages by other writers."""
    writers = number_labels([sample.writer for sample in encoded.usable.samples])
    for rng in (np.random.default_rng([size, seed]) for seed in seeds):
        chosen = rng.permutation(np.flatnonzero(np.bincount(writers) > 1))[:size]
        members = [rng.permutation(np.flatnonzero(writers == writer))[:MOST_PAGES] for writer in chosen]
        yield np.concatenate(members), rng.permutation(np.flatnonzero(~np.isin(writers, chosen)))[:STRANGERS]


def measure(cases: Sequence[tuple[wf.Model, Path, Encoded]]) -> Rows:
    """The draws are shared out among the cases."""
    for size in SIZES:
        scores, own, others = [], Counter(), Counter()
        for turn, (model, file, encoded) in enumerate(cases):
            for number, (members, strangers) in enumerate(draws(encoded, size, range(turn, DRAWS, len(cases)))):
                hands, outcomes = judge(model, encoded, members, strangers)
                samples = [encoded.usable.samples[row] for row in members]
                if number == turn == 0:
                    check_commands(file, samples, hands, outcomes)
                scores.append(b_cubed(number_labels([sample.writer for sample in samples]), hands))
                own.update(outcomes[: len(members)])
                others.update(outcomes[len(members) :])
        yield [len(by_writer(samples)), float(np.mean(scores)), shares(own), shares(others)]


def small() -> Rows:
    sets = development_sets()
    halves = [
        recipe_model(f"half-{n}", {k: [s for s in own if half_of(s) != n] for k, own in sets.items()}) for n in (0, 1)
    ]
    for name, data in SETS.items():
        pages, cases = wf.load_dataset(data, protocol="all").pages, []
        for number, (model, file) in enumerate(halves):
            unseen = [page for page in pages if name not in SEEN or half_of(page) == number]
            cases.append((model, file, encoded_set(unseen, model)))
        yield from ([f"`{name}`", *row] for row in measure(cases))
    shipped, name = wf.Model.load(BUILT_IN), "khatt-paragraphs/test"
    case = shipped, BUILT_IN, encoded_set(wf.load_dataset(SETS[name]).pages, shipped)
    yield from ([f"`{name}`, by the shipped model", *row] for row in measure([case]))


def unseen() -> Rows:
    """Arabic, by a model that has seen none."""
    model, file = recipe_model("no-arabic", {kind: own for kind, own in development_sets().items() if kind != "khatt"})
    arabic = wf.load_dataset(SETS["khatt-paragraphs/test"]).pages
    encoded = encoded_set(arabic, model)
    yield from (["Arabic", *row] for row in measure([(model, file, encoded)]))
    english = [page for page in wf.load_dataset(DATA / "icdar2013").train[200:] if page.subset == "English"][:48]
    mixed, outcomes = encoded_set(english, model).join(encoded), Counter()
    for rng in map(np.random.default_rng, range(DRAWS)):
        one, *rest = 48 + rng.permutation(len(arabic))
        strangers = np.array([row for row in rest if arabic[row - 48].writer != arabic[one - 48].writer][:80])
        outcomes.update(judge(model, mixed, np.r_[:48, one], strangers)[1][49:])
    yield ["48 English pages and one Arabic", 25, "", "", shares(outcomes)]


def ratios() -> Rows:
    """Half of the writers are the reference for the other half, and then they swap. Each has two pages."""
    pairs = [
        own[:2] for own in by_writer(wf.load_dataset(SETS["iam-subset"], protocol="all").pages).values() if own[1:]
    ]
    found: dict[str, list[tuple[bool, float | None]]] = {}
    for reference, cases in ((pairs[::2], pairs[1::2]), (pairs[1::2], pairs[::2])):
        model, run = start_with_model(wf.fit(Dataset("Reference", [page for own in reference for page in own])), {})
        for name, lines in {"One line": 1, "Two lines": 2, "A page": None}.items():
            asked = [first_lines(page, lines) if lines else page for own in cases for page in own]
            whole = [page for own in cases for page in own]
            (usable, gallery), count = model.encode([*asked, *whole], run), len(asked)
            rows, cosines = {own: row for row, own in enumerate(usable.samples)}, gallery.cosines(slice(None))
            for number, sample in enumerate(asked):  # Against the writer's other page, and against ten other writers'.
                for other in (number ^ 1, *((number + 2 + 13 * step) % count for step in range(10))):
                    ratio, row, known = None, rows.get(sample), [rows[whole[other]]]
                    if row is not None:  # A skipped sample gets no ratio.
                        ratio = weigh(cosines[row, known], *map(gallery.traits.take, ([row], known)), model).bounded
                    found.setdefault(name, []).append((number // 2 == other // 2, ratio))
    for name, outcomes in found.items():
        same, ratio = np.array(outcomes, float).T
        kinds = ratio[same == 1], ratio[same == 0]
        one, two = (own[~np.isnan(own)] for own in kinds)
        given = " / ".join(f"{100 * np.isfinite(own).mean():.1f}" for own in kinds)
        yield [name, given, f"{cllr(one, two):.3f}", f"{100 * np.mean(one < -1):.1f} / {100 * np.mean(two > 1):.1f}"]


if __name__ == "__main__":
    headings = ["Set", "Writers", "B-cubed F", "Own pages: wrong / unsure", "Strangers: wrong / unsure"]
    if sys.argv[1] == "ratios":
        headings = ["Against a page", "Given: one writer / two", "Cllr", "Misleading tenfold: one writer / two"]
    print_table(headings, {table.__name__: table for table in (small, unseen, ratios)}[sys.argv[1]]())
