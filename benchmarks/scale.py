"""The tables of docs/scale.md: python benchmarks/scale.py ranking | shortlist | collection | accuracy [--development]

Generated pages have the writer structure of real ones: each generated writer's four pages score with each other as a
real writer's do, and strangers scatter as widely as real strangers.
"""

import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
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
from writer_features.pages.sample import Page, Sample
from writer_features.retrieval import pools
from writer_features.retrieval.duplicates import LENGTH
from writer_features.retrieval.evidence import Traits, bridge
from writer_features.retrieval.fusion import Gallery
from writer_features.retrieval.hashing import BITS, HashIndex, sign_hashes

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


def ranking(scratch: Path, count: int = 20_000) -> Rows:
    """All of `benchmark`, its report included, but for the encoding of pages."""
    writers = Writers()
    model, image = writers.model, write_page(0, 0, lines=2, width=600)
    pages = [Sample(str(number), Page(image), writer=f"w{number // 4}") for number in range(count)]
    raw = {name: np.empty((count, length), np.float32) for name, length in writers.lengths.items()}
    ends, axis = np.cumsum(list(writers.lengths.values())), np.hstack(list(model.nuisance_axis.values()))
    for rows, vectors, places in writers.generate(count, ends[-1], at_once=500):
        across = places / model.settings.fusion.bridge**0.5 / (axis @ axis)
        for name, part in zip(raw, np.split(vectors, ends[:-1], axis=1), strict=True):
            raw[name][rows] = (
                model.whitening[name].centre + unit_length(part) + np.outer(across, model.nuisance_axis[name])
            )
    fingerprints = unit_length(np.random.default_rng(0).standard_normal((count, LENGTH), np.float32))
    usable = Usable(
        pages, [page.name for page in pages], fingerprints, np.full(count, 200), np.ones((count, 6)), [None] * count
    )
    # The halves are there for the time and memory that they take.
    halves = {name: np.repeat(quantize(own)[:, None], 2, axis=1) for name, own in raw.items()}
    encoded = Encoded(usable, raw, halves, {})
    started = time.perf_counter()
    with patch("writer_features.model.model.encode_samples", return_value=encoded):
        result = wf.benchmark(Dataset("Generated", pages), model=model, out=scratch)
    yield ["Seconds", round(time.perf_counter() - started)]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    yield ["Peak memory; of that, the vectors", f"{peak / 1e9:.1f} GB; {6 * count * ends[-1] / 1e9:.1f} GB"]
    for row in result.tables[-1].rows[-3:]:
        yield [f"Top-1 / mAP, {row.regime}", pair(row.scores)]


def exact_search(codes: np.ndarray, places: np.ndarray, query: np.ndarray, place: float, count: int) -> np.ndarray:
    """In blocks that fit the processor's cache, which is NumPy's fastest way."""
    words, asked = codes.view(np.uint64), sign_hashes(query).view(np.uint64)
    blocks = (words[start : start + 1024] for start in range(0, len(words), 1024))
    differing = np.concatenate([np.bitwise_count(block ^ asked).sum(axis=1, dtype=np.int16) for block in blocks])
    return np.argpartition((differing - BITS // 2) * bridge(np.float32([place]), places)[0], count)[:count]


def shortlist(_scratch: Path, count: int = 1_000_000) -> Rows:
    """Both return as many pages. NumPy's search can use one core only."""
    codes, places, queries = np.empty((count, BITS // 8), np.uint8), np.empty(count, np.float32), {}
    for rows, vectors, places[rows] in Writers().generate(count, BITS, at_once=4000):
        codes[rows], turn = sign_hashes(vectors), len(queries) % 4
        queries[rows.start + turn] = vectors[turn].copy()
    index = HashIndex(codes, places)
    index.shortlist(queries[0], 0, search.SHORTLIST)
    times, exact_finds, kept = [], 0, 0
    for page, query in queries.items():
        asked, matches = (query, places[page], search.SHORTLIST), {page // 4 * 4 + n for n in range(4)} - {page}
        slow, exact = timed(exact_search, codes, places, *asked)
        index.threads = 1 + len(times) % 2
        fast, ours = timed(index.shortlist, *asked)
        times.append([slow, fast])
        exact_finds, kept = exact_finds + len(matches & set(exact)), kept + len(matches & set(exact) & set(ours))
    held = sum(array.nbytes for array in (codes, places, index.order, index.planes)) + 8 * count  # With the ids.
    yield ["Bytes a page in memory", round(held / count)]
    yield ["Exact NumPy search", f"{1000 * np.mean(times, axis=0)[0]:.0f} ms"]
    for first, cores in enumerate(["one core", "two cores"]):
        slow, fast = np.mean(times[first::2], axis=0)
        yield [f"The shortlist, on {cores}", f"{1000 * fast:.1f} ms ({slow / fast:.0f}×)"]
    yield ["Same-writer pages that exact search finds", f"{exact_finds} of {3 * len(queries)}"]
    yield ["Of those, the shortlist keeps", f"{kept / exact_finds:.1%}"]


def collection(scratch: Path, count: int = 100_000) -> Rows:
    """Real paragraphs are sought among generated pages."""
    writers, queries = Writers(), inputs(scratch)["1,000 ICDAR paragraphs"]
    store = Store.create(scratch / "archive", writers.model, "given")
    for rows, vectors, places in writers.generate(count, sum(writers.lengths.values()), at_once=1000):
        names = [f"{number:032}" for number in range(count)[rows]]
        pages = [Sample(name, Page(queries[0]), writer=f"w{int(name) // 4}") for name in names]
        usable = Usable(
            pages, names, vectors[:, :LENGTH], np.full(len(pages), 200), np.ones((len(pages), 6)), [None] * len(pages)
        )
        with patch.object(Sample, "identity", lambda sample: sample.name):  # They all show one file.
            gallery = Gallery({"all": vectors}, {"all": 1}, Traits.usual(places))
            store.add(Batch(usable, gallery, np.arange(len(pages))), 1, {})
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
        table = {table.__name__: table for table in (ranking, shortlist, collection, accuracy)}[sys.argv[1]]
        print_table(["Measure", "Result"], table(Path(folder)))
