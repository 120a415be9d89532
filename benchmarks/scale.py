"""Many pages: python benchmarks/scale.py ranking | shortlist | collection | views | accuracy [--development]

`shortlist` needs faiss-cpu, and `views` Chromium.

Generated pages have the writer structure of real ones: each generated writer's four pages score with each other as a
real writer's do, and strangers scatter as widely as real strangers.
"""

import resource
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
from evidence import ranked_by_search, searcher
from harness import COMMAND, DATA, inputs, pair, print_table, query_seconds, seconds, serving, timed
from robustness import english

import writer_features as wf
from writer_features.collection import search
from writer_features.collection.store import Store
from writer_features.collection.vectors import Batch
from writer_features.datasets.dataset import Dataset
from writer_features.datasets.generated import write_page
from writer_features.encoding.fisher import quantize, unit_length
from writer_features.locations import COLLECTION_FILE
from writer_features.model.encode import Encoded, Usable
from writer_features.model.model import AT_ONCE
from writer_features.model.storage import BUILT_IN
from writer_features.pages.sample import Page, Sample
from writer_features.retrieval import pools
from writer_features.retrieval.duplicates import LENGTH
from writer_features.retrieval.evidence import Traits, bridge
from writer_features.retrieval.fusion import Gallery
from writer_features.retrieval.hashing import BITS, HashIndex, project, sign_hashes

SHARED_STYLES = 256  # Directions in which strangers resemble each other.
Rows = Iterator[list[object]]


class Writers:
    """Learned from the 50 writers of ICDAR 2013's training folder that a model of the other 50 has not seen."""

    def __init__(self) -> None:
        pages = wf.load_dataset(DATA / "icdar2013").train
        self.model = wf.fit(Dataset("Fitted", pages[:200]))
        real = wf.encode(Dataset("Unseen", pages[200:]), self.model)
        by_writer, writers = real.vectors.reshape(50, 4, -1), np.arange(200) // 4
        self.mixings, self.places = np.linalg.cholesky(by_writer @ by_writer.mT), real.places.reshape(50, 4)
        self.spread = (real.vectors @ real.vectors.T)[writers[:, None] != writers].std()
        self.lengths = {name: vectors.shape[1] for name, vectors in real.sources.items()}

    def generate(self, pages: int, length: int, *, at_once: int) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """Some rows, their unit vectors and their places. Page i is by writer i // 4."""
        rng = np.random.default_rng(0)
        styles = rng.standard_normal((SHARED_STYLES, length), np.float32)
        share = float(self.spread * SHARED_STYLES**0.5)
        for start in range(0, pages, at_once):
            like = rng.integers(50, size=at_once // 4)
            draws = rng.standard_normal((at_once, length), np.float32)
            draws += (
                rng.standard_normal((at_once, SHARED_STYLES), np.float32)
                * (share / (1 - share) / SHARED_STYLES) ** 0.5
                @ styles
            )
            vectors = (self.mixings[like] @ draws.reshape(-1, 4, length)).reshape(at_once, length)
            yield slice(start, start + at_once), unit_length(vectors), self.places[like].ravel()


def generated(pages: list[Sample], fingerprints: np.ndarray) -> Usable:
    geometry = np.tile([1200, 280, 30, 600, 140, 0], (len(pages), 1))
    return Usable(
        pages, [own.name for own in pages], fingerprints, np.full(len(pages), 200), geometry, [None] * len(pages)
    )


def fill(store: Store, file: Path, rows: slice, vectors: np.ndarray, places: np.ndarray, *, labelled: bool) -> None:
    """With generated pages, which all show one file."""
    pages = [
        Sample(f"{n:032}", Page(file), writer=f"w{n // 4}" if labelled else None) for n in range(rows.start, rows.stop)
    ]
    gallery = Gallery({"all": vectors}, {"all": 1}, Traits.usual(places))
    with patch.object(Sample, "identity", lambda sample: sample.name):
        store.add(Batch(generated(pages, vectors[:, :LENGTH]), gallery, np.arange(len(pages))), 1, {})


def ranking(scratch: Path, count: int = 20_000) -> Rows:
    """All of `benchmark`, its report included, but for the encoding of pages."""
    writers = Writers()
    model, image = writers.model, write_page(0, 0, lines=2, width=600)
    pages = [Sample(str(number), Page(image), writer=f"w{number // 4}") for number in range(count)]
    ends, axis = np.cumsum(list(writers.lengths.values())), np.hstack(list(model.nuisance_axis.values()))
    batches, rng = writers.generate(count, ends[-1], at_once=AT_ONCE), np.random.default_rng(0)

    def encode_samples(own: list[Sample], *_: object) -> Encoded:
        _, vectors, places = next(batches)
        across = np.float32(places / model.settings.fusion.bridge**0.5 / (axis @ axis))
        raw = {
            name: model.whitening[name].centre + unit_length(part) + np.outer(across, model.nuisance_axis[name])
            for name, part in zip(writers.lengths, np.split(vectors, ends[:-1], axis=1), strict=True)
        }
        # The halves are there for the time and memory that they take.
        halves = {name: np.repeat(quantize(part)[:, None], 2, axis=1) for name, part in raw.items()}
        return Encoded(
            generated(own, unit_length(rng.standard_normal((len(own), LENGTH), np.float32))), raw, halves, {}
        )

    started = time.perf_counter()
    with patch("writer_features.model.model.encode_samples", encode_samples):
        wf.benchmark(Dataset("Generated", pages), model=model, out=scratch)
    yield ["Seconds", round(time.perf_counter() - started)]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    yield ["Peak memory; of that, the vectors", f"{peak / 1e9:.1f} GB; {4 * count * ends[-1] / 1e9:.1f} GB"]


def exact_search(codes: np.ndarray, places: np.ndarray, query: np.ndarray, place: float, count: int) -> np.ndarray:
    """In blocks that fit the processor's cache, which is NumPy's fastest way."""
    words, asked = codes.view(np.uint64), sign_hashes(query).view(np.uint64)
    blocks = (words[start : start + 1024] for start in range(0, len(words), 1024))
    differing = np.concatenate([np.bitwise_count(block ^ asked).sum(axis=1, dtype=np.int16) for block in blocks])
    return np.argpartition((differing - BITS // 2) * bridge(np.float32([place]), places)[0], count)[:count]


def shortlist(_scratch: Path, count: int = 1_000_000) -> Rows:
    """The 1,000 real test pages of ICDAR 2013 are sought among generated ones. On one core."""
    import faiss

    writers = Writers()
    real = wf.encode(Dataset("Real", wf.load_dataset(DATA / "icdar2013").pages), writers.model)
    codes, places = np.empty((count, BITS // 8), np.uint8), np.empty(count, np.float32)
    for rows, vectors, places[rows] in writers.generate(count, BITS, at_once=4000):
        codes[rows] = sign_hashes(vectors)
    projected = project(real.vectors - real.vectors.mean(axis=0))
    codes[:1000], places[:1000] = sign_hashes(projected), real.places
    index, flat = HashIndex(codes, places), faiss.IndexBinaryFlat(BITS)
    flat.add(codes)
    faiss.omp_set_num_threads(1)
    searches = {
        "Every hash, by NumPy": partial(exact_search, codes, places),
        "Every hash, by faiss's `IndexBinaryFlat`": lambda query, _, top: flat.search(sign_hashes(query)[None], top)[1][
            0
        ],
        "The shortlist": index.shortlist,
    }
    for name, find in searches.items():
        runs = {page: timed(find, projected[page], places[page], search.SHORTLIST) for page in range(0, 1000, 11)}
        found = sum(np.count_nonzero((rows // 4 == page // 4) & (rows != page)) for page, (_, rows) in runs.items())
        yield [
            name,
            f"{1000 * np.median([taken for taken, _ in runs.values()]):.1f} ms; {found} of {3 * len(runs)} matches",
        ]
    held = sum(array.nbytes for array in (codes, places, index.order, index.planes)) + 8 * count  # With the ids.
    yield ["Bytes a page in memory", round(held / count)]


def views(scratch: Path, count: int = 10_000) -> Rows:
    """From the address to the view, once the pages are clustered. The views read no vectors, so these are short."""
    from playwright.sync_api import sync_playwright

    store, file = Store.create(scratch / "archive", wf.Model.load(BUILT_IN), "given"), inputs(scratch)["1 line"][0]
    for batch in Writers().generate(count, LENGTH, at_once=1000):
        fill(store, file, *batch, labelled=False)
    yield ["Hands", f"{len(wf.cluster(store.folder)):,}"]
    shown = {
        "pages": ".card",
        "pages?containing=9999": ".card",
        "hands": ".card",
        "hand/1": ".card",
        "volume": ".strip a",
        "page/5000": "#query",
    }
    with serving(store.folder) as (address, _), sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.route("**/search", lambda route: route.abort())  # `collection` times that.
        for view, selector in shown.items():
            page.goto("about:blank")
            taken = (
                timed(page.goto, f"http://{address}/#/{view}", wait_until="commit")[0]
                + timed(page.locator(selector).first.wait_for)[0]
            )
            yield [f"`#/{view}`", f"{taken:.2f} s"]


def collection(scratch: Path, count: int = 100_000) -> Rows:
    """Real paragraphs are sought among generated pages."""
    writers, queries = Writers(), inputs(scratch)["1,000 ICDAR paragraphs"]
    store = Store.create(scratch / "archive", writers.model, "given")
    for rows, vectors, places in writers.generate(count, sum(writers.lengths.values()), at_once=1000):
        fill(store, queries[0], rows, vectors, places, labelled=True)
        if rows.stop in (count // 10, count):
            with serving(store.folder) as (address, process):
                query, encoding = query_seconds(address, queries[1], writers.model, scratch)
                held = psutil.Process(process).memory_info().rss
            figures = f"{1000 * query:.0f} ms ({query / encoding:.2f}× encoding); {held / 1e6:.0f} MB"
            yield [f"`serve` with {rows.stop:,} pages: a query; its memory", figures]
    yield ["`search`, from its start", f"{seconds(*COMMAND, 'search', queries[1], '--collection', store.folder):.1f} s"]
    yield ["On disk, without images", f"{(store.folder / COLLECTION_FILE).stat().st_size / count / 1000:.0f} KB a page"]


def accuracy(scratch: Path) -> Rows:
    """ICDAR 2013, with the limits lowered until its pages are many."""
    icdar, _ = english()
    model, count = wf.fit(icdar), len(icdar.pages)
    yield ["`search`, all pages in memory", ranked_by_search(searcher(icdar.pages, scratch, model), icdar.pages)]
    with patch.object(search, "COHORT", count // 4), patch.object(search, "SHORTLIST", count // 10):
        by_codes = ranked_by_search(searcher(icdar.pages, scratch, model), icdar.pages, top=count // 20)
    yield [f"`search`, {count // 4} pages in memory, a shortlist of {count // 10}", by_codes]
    for size in (count, count // 2):
        with patch.object(pools, "POOL", size):
            result = wf.benchmark(replace(icdar, key=None), model=model)
        yield [f"Re-ranked, in pools of {size:,}", pair(result.final)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        table = {table.__name__: table for table in (ranking, shortlist, collection, views, accuracy)}[sys.argv[1]]
        print_table(["Measure", "Result"], table(Path(folder)))
