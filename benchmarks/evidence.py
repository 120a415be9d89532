"""The tables of docs/collections.md: python benchmarks/evidence.py [--development]

With --development, half of ICDAR 2013's training writers stand in for the test folder.
"""

import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from harness import DATA, pair, print_table
from robustness import conditions, english, rescanned
from sklearn.metrics import adjusted_rand_score

import writer_features as wf
from writer_features.collection.search import Searcher
from writer_features.collection.store import Store
from writer_features.datasets.dataset import Dataset, by_writer
from writer_features.evidence.heat import CELL, SPREAD, heat_map
from writer_features.model.preparation import prepare
from writer_features.model.reference import verify
from writer_features.pages.sample import Sample
from writer_features.retrieval.fusion import bridge
from writer_features.sources.protocol import local_sources

Rows = Iterator[list[str]]


def searcher(pages: list[Sample], folder: Path, model: wf.Model) -> Searcher:
    wf.index(Dataset("Indexed", pages), folder, model=model)
    return Searcher(Store(folder), {})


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
    verdicts = {page: answer.verdict for page, answer in zip(pages, half.search(pages, top=1), strict=True)}
    rejected = [
        verdict == "probably none of these writers" for page, verdict in verdicts.items() if page.writer not in enrolled
    ]
    accepted = [
        verdict == f"probably by {page.writer}" for page, verdict in verdicts.items() if page.writer in enrolled
    ]
    yield [
        "Half the writers left out: their pages rejected; the others' accepted and right",
        f"{np.mean(rejected):.1%}; {np.mean(accepted):.1%}",
    ]


def clustering(name: str, pages: list[Sample], folder: Path) -> list[str]:
    hands = wf.cluster(folder)
    found = {name: number for number, hand in enumerate(hands) for name in hand}
    index = adjusted_rand_score([page.writer for page in pages], [found[page.name] for page in pages])
    return [f"`cluster`, {name}: adjusted Rand index", f"{index:.3f} ({len(hands)} hands)"]


def verification(name: str, pages: list[Sample], model: wf.Model, *, one_language: bool) -> list[str]:
    encoding = wf.encode(Dataset(name, pages), model)
    by_name = {page.name: page for page in pages}
    writers, languages = np.array([(by_name[name].writer, by_name[name].subset) for name in encoding.names]).T
    cosines, bridges = encoding.vectors @ encoding.vectors.T, bridge(encoding.places, encoding.places)
    chosen, same = np.triu((languages[:, None] == languages) == one_language, 1), writers[:, None] == writers
    scores, ratios = (
        [m[chosen & same], m[chosen & ~same]]
        for m in (cosines * bridges, model.calibration.log_ratio(cosines, bridges))
    )
    figures = verify(scores, ratios)
    return [f"EER; Cllr, {name}", f"{figures.eer:.2f}%; {figures.cllr:.3f}"]


def erasing(pages: list[Sample], model: wf.Model) -> list[str]:
    """The random tenth is erased in patches as large as the hot ones, since specks would do other damage."""

    def vectors(ink):
        raw = {
            n: model.codebooks[n].encode(s.describe(ink, model.settings).descriptors)[None]
            for n, s in local_sources(model.settings).items()
        }
        return model.finish(raw)

    rng, falls = np.random.default_rng(0), []
    for first, second in zip(pages[:80:2], pages[1:80:2], strict=True):
        ink, other = prepare(first, model.settings), vectors(prepare(second, model.settings))
        chance = cv2.GaussianBlur(rng.random(ink.coverage.shape, np.float32), (0, 0), CELL * SPREAD)
        versions = [ink] + [
            replace(ink, coverage=ink.coverage * (heat < np.percentile(heat[ink.coverage > 127], 90)))
            for heat in (heat_map(ink, other.vectors, model), chance)
        ]
        whole, *erased = ((vectors(version).fused() @ other.fused().T).item() for version in versions)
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
    if "--development" not in sys.argv:
        manuscripts = wf.load_dataset(DATA / "manuscripts").pages
        for name, given in {"that model": model, "no model and no labels": None}.items():
            wf.index(DATA / "manuscripts", scratch / name, model=given)
            yield clustering(f"`manuscripts`, with {name}", manuscripts, scratch / name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print_table(["Measure", "Result"], rows(Path(folder)))
