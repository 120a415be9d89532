"""Verdicts: python benchmarks/evidence.py [--development]

With --development, half of ICDAR 2013's training writers stand in for the test folder.
"""

import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from harness import pair, print_table, shares
from robustness import conditions, english, rescanned
from sklearn.metrics import adjusted_rand_score

import writer_features as wf
from writer_features.api.collections import open_collection
from writer_features.api.options import start_with_model
from writer_features.collection.search import Searcher
from writer_features.collection.store import Store
from writer_features.datasets.dataset import Dataset, by_writer
from writer_features.evaluation.regimes import log_ratios
from writer_features.evaluation.verification import verify
from writer_features.evidence.heat import CELL, SPREAD, heat_map
from writer_features.model.extraction import describe
from writer_features.model.preparation import prepare
from writer_features.pages.sample import Sample
from writer_features.retrieval.fusion import fuse

Rows = Iterator[list[str]]


def searcher(pages: list[Sample], folder: Path, model: wf.Model) -> Searcher:
    wf.index(Dataset("Indexed", pages), folder, model=model)
    return Searcher(*open_collection(Store(folder), {}))


def ranked_by_search(collection: Searcher, pages: list[Sample], *, top: int = 1000) -> str:
    """Top-1 / mAP, where a match beyond the `top` hits counts as never found."""
    firsts, precisions, written = [], [], by_writer(pages)
    for page, answer in zip(pages, collection.search(pages, top=top), strict=True):
        ranks = 1 + np.flatnonzero([hit.writer == page.writer for hit in answer.hits])
        firsts.append(1 in ranks)
        precisions.append((np.arange(1, len(ranks) + 1) / ranks).sum() / (len(written[page.writer]) - 1))
    return pair({"top1": 100 * np.mean(firsts), "map": 100 * np.mean(precisions)})


def searching(pages: list[Sample], model: wf.Model, scratch: Path) -> Rows:
    yield ["`search`, Top-1 / mAP", ranked_by_search(searcher(pages, scratch / "all", model), pages)]
    enrolled = set(sorted({page.writer for page in pages})[::2])
    half = searcher([page for page in pages if page.writer in enrolled], scratch / "half", model)
    outcomes = {True: Counter(), False: Counter()}
    for page, answer in zip(pages, half.search(pages, top=1), strict=True):
        truth = f"probably by {page.writer}" if page.writer in enrolled else "probably none of these writers"
        outcome = "unsure" if answer.decision == "unsure" else "right" if answer.verdict == truth else "wrong"
        outcomes[page.writer in enrolled][outcome] += 1
    yield [
        "Half the writers indexed: wrong / unsure for their pages; for strangers",
        "; ".join(map(shares, outcomes.values())),
    ]


def clustering(name: str, pages: list[Sample], folder: Path) -> list[str]:
    hands = wf.cluster(folder, use_labels=False)
    found = {name: number for number, hand in enumerate(hands) for name in hand}
    index = adjusted_rand_score([page.writer for page in pages], [found[page.name] for page in pages])
    return [f"`cluster`, {name}: adjusted Rand index", f"{index:.3f} ({len(hands)} hands)"]


def verification(name: str, pages: list[Sample], model: wf.Model, *, one_language: bool) -> list[str]:
    usable, gallery = model.encode(pages, start_with_model(model, {})[1])
    writers, languages = np.array([(page.writer, page.subset) for page in usable.samples]).T
    chosen, same = np.triu((languages[:, None] == languages) == one_language, 1), writers[:, None] == writers
    matrices = (of_block(slice(None)) for of_block in (gallery.strict, log_ratios(gallery, model)))
    scores, ratios = ([matrix[chosen & same], matrix[chosen & ~same]] for matrix in matrices)
    figures = verify(scores, ratios)
    return [f"EER; Cllr, {name}", f"{figures.eer:.2f}%; {figures.cllr:.3f}"]


def erasing(pages: list[Sample], model: wf.Model) -> list[str]:
    """The random tenth is erased in patches as large as the hot ones, since specks would do other damage."""

    def vectors(ink):
        found = {}
        for name, codebook in model.codebooks.items():
            raw = codebook.encode(
                describe(name, [ink], model.settings)[0].descriptors, model.settings.codebook.normalization
            )
            found[name] = model.whitening[name].apply(raw[None])
        return found

    def fused(sources):
        return fuse([sources[name] for name in model.weights], list(model.weights.values()))[0]

    rng, falls = np.random.default_rng(0), []
    for first, second in zip(pages[:80:2], pages[1:80:2], strict=True):
        ink, other = prepare(first, model.settings), vectors(prepare(second, model.settings))
        chance = cv2.GaussianBlur(rng.random(ink.coverage.shape, np.float32), (0, 0), CELL * SPREAD)
        versions = [ink] + [
            replace(ink, coverage=ink.coverage * (heat < np.percentile(heat[ink.coverage > 127], 90)))
            for heat in (heat_map(ink, other, model), chance)
        ]
        whole, *erased = (fused(vectors(version)) @ fused(other) for version in versions)
        falls.append(whole - np.array(erased))
    hottest, random = np.mean(falls, axis=0)
    return [
        "Fall of the similarity with a tenth of the ink erased: hottest; random",
        f"{hottest:.3f}; {random:.3f} ({hottest / random:.1f}×)",
    ]


def rows(scratch: Path) -> Rows:
    icdar, in_english = english()
    model = wf.fit(icdar)
    yield from searching(icdar.pages, model, scratch)
    yield clustering("ICDAR 2013", icdar.pages, scratch / "all")
    yield verification("pairs in one language", icdar.pages, model, one_language=True)
    yield verification("pairs across languages", icdar.pages, model, one_language=False)
    yield verification(
        "rescanned English", rescanned(in_english, list(conditions().values())).pages, model, one_language=True
    )
    yield erasing(icdar.pages, model)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print_table(["Measure", "Result"], rows(Path(folder)))
