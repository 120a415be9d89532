"""How far the answers of `search`, `cluster` and `compare` can be trusted."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
from scipy.signal import find_peaks
from sklearn.metrics import adjusted_rand_score

import writer_features as wf
from benchmarks import data
from benchmarks.altered import altered
from benchmarks.case import Case, Figures, Tier, execute, percent, scratch
from benchmarks.cases.retrieval import iam_pairs, icdar_english, icdar_halves, official, table_of
from benchmarks.data import ICDAR, ICDAR_TEST, ICDAR_TRAIN, KHATT_TEST, KHATT_TRAIN
from benchmarks.simulators.rescan import CONDITIONS, HARD
from writer_features.collection.search import Answer
from writer_features.datasets.dataset import Dataset, by_writer
from writer_features.pages.sample import Sample
from writer_features.retrieval.metrics import number_labels
from writer_features.scoring.calibration import cllr

TURNS = 4
SIZES, DRAWS, MOST_PAGES, STRANGERS = (1, 2, 3, 5, 20), 10, 8, 10  # Of the small collections.
ALTERED_WRITERS = 60
OTHER_WRITERS = 4  # That a sample is compared with.

type Rectangle = tuple[int, int, int, int]


class Archive:
    """A collection of pages whose writers it is not told."""

    def __init__(self, pages: Sequence[Sample], model: wf.Model | Path | None = None) -> None:
        self.folder, self.writers = scratch(), {page.name: page.writer for page in pages}
        wf.index(data.unlabelled(pages), self.folder, model=model)

    def ask(self, pages: Sequence[Sample], region: Rectangle | None = None) -> list[Answer | None]:
        """None for a page that is skipped."""
        files = data.lone_files(pages)
        try:
            answers = {Path(own.query).name: own for own in wf.search(files, self.folder, region=region).answers}
        except wf.WriterFeaturesError:
            answers = {}
        return [answers.get(file.name) for file in files]

    def writer_of(self, sample: str) -> str:
        return self.writers[sample.partition("#")[0]]

    def outcome(self, page: Sample, answer: Answer | None) -> str:
        """Right is a match to the writer, or "none" for a stranger."""
        if answer is None or answer.decision == "unsure":
            return "Unsure"
        if answer.decision == "none":
            return "Wrong" if page.writer in self.writers.values() else "Right"
        return "Right" if self.writer_of(answer.verdict.rpartition(" as ")[2]) == page.writer else "Wrong"

    def outcomes(self, pages: Sequence[Sample], region: Rectangle | None = None) -> Counter:
        return Counter(map(self.outcome, pages, self.ask(pages, region)) if pages else ())

    def hands(self) -> np.ndarray:
        """The number of each page's hand, beside that of its writer."""
        found = {name: number for number, hand in enumerate(wf.cluster(self.folder)) for name in hand}
        return np.array([number_labels(list(map(found.get, self.writers))), number_labels(list(self.writers.values()))])


def shares(outcomes: Counter, prefix: str = "", words: Sequence[str] = ("Wrong", "Right")) -> Figures:
    return {(prefix + word).capitalize(): percent([outcomes[word] / outcomes.total()]) for word in words}


def upper_halves(pages: Sequence[Sample]) -> dict[Sample, Rectangle]:
    """Of the handwriting on each page that has any."""
    halves = {}
    for page, found in zip(pages, wf.hands(data.unlabelled(pages)).pages, strict=True):
        if found.regions:
            rows = np.vstack([line.polygon for line in found.regions])[:, 1]
            halves[page] = 0, 0, found.size[0], int(rows.min() + rows.max()) // 2
    return halves


def searches(name: str, turns: int = TURNS) -> Figures:
    """In each turn, every fourth writer asks as a stranger, and every third page of the others, whole and in half."""
    written, outcomes = list(by_writer(data.judged_pages(name)).values()), Counter()
    for turn in range(turns):
        strangers = [page for pages in written[turn::TURNS] for page in pages]
        known = [pages for number, pages in enumerate(written) if number % TURNS != turn]
        asking = [page for pages in known if len(pages) > 1 for page in pages][::3]
        archive, halves = (
            Archive([page for pages in known for page in pages if page not in asking]),
            upper_halves(asking),
        )
        outcomes += archive.outcomes(strangers + asking) + Counter(Unsure=len(asking) - len(halves))
        for page, half in halves.items():
            outcomes += archive.outcomes([page], half)
    return {"Queries": outcomes.total(), **shares(outcomes)}


@cache
def first_pages(pairs: Callable[[], list[Sample]]) -> Archive:
    return Archive(pairs()[: 2 * ALTERED_WRITERS : 2])


def altered_queries(pairs: Callable[[], list[Sample]], condition: str) -> Figures:
    """Each writer's first page is indexed, and the second asks."""
    archive, asking = first_pages(pairs), pairs()[1 : 2 * ALTERED_WRITERS : 2]
    if condition != "clean":
        asking = altered(asking[:12] if condition == "1200dpi" else asking, [(CONDITIONS | HARD)[condition]])
    answers = archive.ask(asking)
    firsts = [answer and archive.writer_of(answer.hits[0].page) for answer in answers]
    found = [first == page.writer for first, page in zip(firsts, asking, strict=True)]
    return {"Top-1": percent(found), **shares(Counter(map(archive.outcome, asking, answers)))}


def b_cubed(found: np.ndarray, truth: np.ndarray) -> float:
    """The F-measure of Bagga and Baldwin, from 0 to 1."""
    same, together = truth[:, None] == truth, found[:, None] == found
    precision, recall = (((same & together).sum(axis=1) / own.sum(axis=1)).mean() for own in (together, same))
    return 2 * precision * recall / (precision + recall)


def small_collections(name: str, model: Path | None = None) -> Figures:
    """The means over the sizes. Each page of a collection asks, and so do some pages by other writers."""
    pages, sizes = data.judged_pages(name), []
    written = [own for own in by_writer(pages).values() if len(own) > 1]
    for size in SIZES:
        scores, of_members, of_strangers = [], Counter(), Counter()
        for rng in (np.random.default_rng([size, draw]) for draw in range(DRAWS)):
            chosen = [written[number] for number in rng.permutation(len(written))[:size]]
            members = [page for own in chosen for page in rng.permutation(own)[:MOST_PAGES]]
            archive = Archive(members, model)
            strangers = [page for page in rng.permutation(pages) if page.writer not in archive.writers.values()]
            of_members += archive.outcomes(members)
            of_strangers += archive.outcomes(strangers[:STRANGERS])
            scores.append(b_cubed(*archive.hands()))
        of_others = shares(of_strangers, "strangers: ", ("Wrong", "Unsure")) if of_strangers else {}
        sizes.append({"B-cubed F": percent(scores), **shares(of_members, "own pages: "), **of_others})
    return {key: round(float(np.mean([size[key] for size in sizes if key in size])), 1) for key in sizes[0]}


def with_arabic_unseen() -> Figures:
    execute(sys.executable, "-m", "tools.built_in_model", "--without", "khatt", "--out", model := scratch() / "m.npz")
    return small_collections(KHATT_TEST, model)


def large_collection(pages: list[Sample], model: wf.Model) -> Figures:
    """All pages are clustered. Then every second writer is indexed, and all pages ask."""
    hands, enrolled = Archive(pages, model).hands(), set(list(by_writer(pages))[::2])
    half = Archive([page for page in pages if page.writer in enrolled], model)
    own, strangers = ([page for page in pages if (page.writer in enrolled) == is_in] for is_in in (True, False))
    return {
        "Adjusted Rand index": round(adjusted_rand_score(*hands), 3),
        **shares(half.outcomes(own), "own pages: "),
        **shares(half.outcomes(strangers), "strangers: ", ("Wrong", "Unsure")),
    }


def on_icdar_halves() -> Figures:
    train, pages = icdar_halves()
    return large_collection(pages, wf.fit(Dataset("Fitted", train)))


def verification(subset: str) -> Figures:
    figures = table_of(official("icdar2013"), subset).verification
    return {"EER": round(figures.eer, 2), "Cllr": round(figures.cllr, 3)}


def first_lines(page: Sample, count: int) -> Rectangle | None:
    """IAM's lines are well apart, so the peaks of the smoothed row profile find them."""
    ink = cv2.imread(str(page.image), cv2.IMREAD_GRAYSCALE) < 128
    profile = cv2.GaussianBlur(np.float32(ink.sum(axis=1))[:, None], (1, 0), 1, sigmaY=20).ravel()
    peaks = find_peaks(profile, distance=90, prominence=profile.max() / 6)[0]
    if len(peaks) <= count:
        return None
    return 0, 0, ink.shape[1], int(peaks[count - 1] + profile[peaks[count - 1] : peaks[count]].argmin())


@cache
def reference_model() -> wf.Model:
    return wf.fit(Dataset("Reference", data.two_each(data.fitted_pages("iam-subset"))))


def likelihood_ratios(lines: int | None) -> Figures:
    """A sample against its writer's other page, and against some other writers' pages. No ratio counts as 1."""
    pages = iam_pairs()
    files, ratios = data.lone_files(pages), []
    for number in range(0, len(pages), 2):
        region = lines and first_lines(pages[number], lines)
        known = [files[(number + 1 + 2 * step) % len(files)] for step in range(1 + OTHER_WRITERS)]
        compared = (wf.compare(files[number], file, model=reference_model(), region=region) for file in known)
        ratios.append([comparison.likelihood_ratio or 1 for comparison in compared])
    same, different = np.log10(ratios)[:, 0], np.log10(ratios)[:, 1:].ravel()
    return {
        "Cllr": round(cllr(same, different), 3),
        "Tenfold against one writer": percent(same < -1),
        "Tenfold for two writers as one": percent(different > 1),
    }


BUILT_IN_SETS = (ICDAR_TRAIN, "iam-subset", KHATT_TRAIN, "manuscripts", "wills", "letters")
AMOUNTS = {"line": ("One line", 1), "two-lines": ("Two lines", 2), "page": ("A page", None)}
# fmt: off
CASES = [
    *(Case(f"searches/{name}", f"`{name}`", Tier.MIDDLE, (name,), partial(searches, name))
      for name in ("forms", "correspondence", "manuscripts")),
    Case("searches/correspondence-part", "", Tier.DEFAULT, ("correspondence",), partial(searches, "correspondence", 1)),
    *(Case(f"altered/{name}", f"`{name}`", Tier.MIDDLE, ("iam-subset",), partial(altered_queries, iam_pairs, name))
      for name in ("clean", *CONDITIONS, *HARD)),
    *(Case(f"altered-icdar/{name}", f"`{name}`", Tier.FULL, (ICDAR_TEST,),
           partial(altered_queries, icdar_english, name))
      for name in ("clean", *HARD)),
    *(Case(f"small/{name}", f"`{name}`", Tier.MIDDLE, (name,), partial(small_collections, name))
      for name in ("iam-subset", "manuscripts", "letters", "wills")),
    Case("small/khatt", f"`{KHATT_TEST}`", Tier.FULL, (KHATT_TEST,), partial(small_collections, KHATT_TEST)),
    Case("small/khatt-unseen", "The same, by a model that has seen no Arabic", Tier.FULL,
         (KHATT_TEST, *BUILT_IN_SETS), with_arabic_unseen),
    Case("large/icdar-halves", "200 pages of ICDAR 2013's training folder", Tier.DEFAULT,
         (ICDAR_TRAIN,), on_icdar_halves),
    Case("large/icdar", "Its 1,000 test pages", Tier.FULL,
         ICDAR, lambda: large_collection(data.pages(ICDAR_TEST), official("icdar2013").models[0])),
    *(Case(f"pairs/icdar-{subset.lower()}", f"ICDAR 2013, {subset}", Tier.FULL, ICDAR, partial(verification, subset))
      for subset in ("English", "Greek", "all")),
    *(Case(f"ratios/{row}", title, Tier.MIDDLE, ("iam-subset",), partial(likelihood_ratios, lines))
      for row, (title, lines) in AMOUNTS.items()),
]
# fmt: on
