"""How well `benchmark` ranks."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

import writer_features as wf
from benchmarks import data
from benchmarks.altered import every_second_altered
from benchmarks.case import Case, Figures, Tier
from benchmarks.data import ICDAR, ICDAR_TEST, ICDAR_TRAIN, KHATT, KHATT_TRAIN
from benchmarks.simulators import clutter, rescan
from writer_features.datasets.dataset import Dataset
from writer_features.evaluation.benchmark import Benchmark
from writer_features.evaluation.scores import Table
from writer_features.model.storage import BUILT_IN
from writer_features.pages.sample import Sample
from writer_features.retrieval.metrics import count_matches, number_labels

SEEDS = range(3)
ARCHIVES = {
    "forms": "`forms`: printed forms, filled in with various pens",
    "correspondence": "`correspondence`: letters of one family's archive",
    "wills": "`wills`: soldiers' wills and envelopes, with stamps and notes",
    "book-hands": "`book-hands`: Gothic manuscripts",
    "manuscripts": "`manuscripts`: Latin manuscripts",
    "letters": "`letters`: across the years of a life",
    "voynich": "`voynich`: scribes of one codex",
    "iam-subset": "`iam-subset`: cropped English forms",
}


def top1_and_map(
    result: Benchmark,
    pages: Sequence[Sample],
    *,
    method: tuple[str, str] | None = None,
    asks: Callable[[str], bool] = bool,
) -> Figures:
    """Over the pages of the writers who ask. One that was skipped, or whose matches all were, is a failed query."""
    ranking = result.rankings[method] if method else result.final_ranking
    matches = count_matches(*(number_labels([getattr(page, key) for page in pages]) for key in ("writer", "group")))
    queries = sum(bool(count) and asks(page.writer) for page, count in zip(pages, matches, strict=True))
    counts = np.array([asks(result.pages[row].writer) for row in ranking.queries])
    scores = {"Top-1": ranking.soft_top(1), "mAP": ranking.average_precision()}
    return {name: round(100 * float(own[counts].sum()) / queries, 1) for name, own in scores.items()}


def archive(
    name: str, *, xml: bool = False, groups: bool = True, writers: int | None = None, **options: object
) -> Figures:
    """The judged writers' pages ask among all pages."""
    pages = data.pages(name, xml=xml)
    pages = data.first_writers(data.judged_pages(name), writers) if writers else pages
    pages = pages if groups else [replace(page, group=None) for page in pages]
    result = wf.benchmark(Dataset(name, pages), strict=True, **(options or {"model": BUILT_IN}))
    return top1_and_map(result, pages, asks=partial(data.is_judged, name)) | {"Skipped": len(result.skipped)}


def last_strict(result: Benchmark) -> tuple[str, str]:
    return [method for method in result.rankings if method[1] == "strict"][-1]


def fitted(train: Sequence[Sample], pages: list[Sample], **options: object) -> Figures:
    """The default pipeline, with each source's own mAP: the fusion would hide that one of them got worse."""
    result = wf.benchmark(Dataset("Scored", pages), train=Dataset("Fitted", list(train)), **options)
    verification, sources = result.tables[-1].verification, list(result.rankings)[: len(result.models[0].weights)]
    return {
        **top1_and_map(result, pages, method=last_strict(result)),
        "Re-ranked mAP": top1_and_map(result, pages)["mAP"],
        "EER": round(verification.eer, 2),
        **{source[0]: top1_and_map(result, pages, method=source)["mAP"] for source in sources},
    }


def icdar_halves() -> tuple[list[Sample], list[Sample]]:
    """Of the training folder, by writer."""
    pages = data.pages(ICDAR_TRAIN)
    return pages[:200], pages[200:]


def khatt_halves() -> tuple[list[Sample], list[Sample]]:
    """Its training writers have one paragraph each, so the halves of that must find each other."""
    pages = data.pages(KHATT_TRAIN)
    return pages[::2], [half for page in pages[1::2] for half in page.halves()]


@cache
def official(name: str, seed: int = 0, pipeline: str = "default") -> Benchmark:
    """Fitted on the training folder and scored on the test folder."""
    result = wf.benchmark(data.folder(name), pipeline=pipeline, overrides={"seed": seed})
    assert not result.skipped, f"The tables would not count these pages: {result.skipped}"
    return result


def table_of(result: Benchmark, subset: str) -> Table:
    return next(table for table in result.tables if table.subset == subset)


def over_seeds(name: str, subset: str = "all") -> Figures:
    def figures(table: Table) -> dict[str, float]:
        last = {row.regime: row.scores for row in table.rows}
        unbridged = next(row.scores for row in table.rows if row.method == "corrected")
        return {
            "Top-1": last["strict"]["top1"],
            "mAP": last["strict"]["map"],
            "mAP without the bridge": unbridged["map"],
            "Adapted mAP": last["adapted"]["map"],
            "Re-ranked Top-1": last["re-ranked"]["top1"],
            "Re-ranked mAP": last["re-ranked"]["map"],
        }

    runs = [figures(table_of(official(name, seed), subset)) for seed in SEEDS]
    means = {column: round(float(np.mean([run[column] for run in runs])), 1) for column in runs[0]}
    return means | {"Deviation of mAP": round(float(np.std([run["mAP"] for run in runs], ddof=1)), 1)}


def jain2014(method: str) -> Figures:
    figures: Figures = {}
    for table in official("icdar2013", pipeline="jain2014").tables:
        ours = next(row.scores for row in table.rows if (row.method, row.regime) == (method, "strict"))
        subset = table.subset.capitalize()
        figures |= {f"{subset} Top-1": round(ours["top1"], 1), f"{subset} mAP": round(ours["map"], 1)}
        for paper in (row.scores for row in table.published if row.method == method):
            figures[f"{subset} in the paper"] = f"{paper['top1']:.1f} / {paper['map']:.1f}"
    return figures


def simulated(pages: Callable[[], list[Sample]], conditions: dict, fitted_on: str | None = None) -> Figures:
    mixed = every_second_altered(pages(), list(conditions.values()))
    model = official(fitted_on).models[0] if fitted_on else BUILT_IN
    result = wf.benchmark(Dataset("Altered", mixed), model=model, strict=True)
    return top1_and_map(result, mixed) | {"Skipped": len(result.skipped)}


def iam_pairs() -> list[Sample]:
    return data.two_each(data.judged_pages("iam-subset"))


def icdar_english() -> list[Sample]:
    return data.english(data.pages(ICDAR_TEST))


def _archive_case(name: str, row: str, title: str, tier: Tier = Tier.MIDDLE, **options: object) -> Case:
    return Case(f"archives/{row}", title, tier, (name,), partial(archive, name, **options))


def _test_case(row: str, title: str, sets: tuple[str, ...], subset: str = "all") -> Case:
    return Case(f"test-folders/{row}", title, Tier.FULL, sets, partial(over_seeds, sets[0].partition("/")[0], subset))


def _simulated_case(row: str, title: str, tier: Tier, sets: tuple[str, ...], *arguments: object) -> Case:
    return Case(f"simulated/{row}", title, tier, sets, partial(simulated, *arguments))


RESCANS, CLUTTER = rescan.CONDITIONS, clutter.CONDITIONS
# fmt: off
CASES = [
    Case("fitted/icdar-halves", "ICDAR 2013's training folder: 50 writers fit, and 50 are scored", Tier.DEFAULT,
         (ICDAR_TRAIN,), lambda: fitted(*icdar_halves())),
    Case("fitted/khatt-halves", "`khatt-paragraphs/train`, likewise, with half paragraphs", Tier.DEFAULT,
         (KHATT_TRAIN,), lambda: fitted(*khatt_halves())),
    Case("fitted/iam-subset", "`iam-subset`, two forms a writer", Tier.DEFAULT,
         ("iam-subset",), lambda: fitted(data.two_each(data.fitted_pages("iam-subset")), iam_pairs())),
    *(_archive_case(name, name, title, groups=name != "wills") for name, title in ARCHIVES.items()),
    _archive_case("wills", "wills-envelopes", "`wills` with XML: a will against its envelope", xml=True),
    _archive_case("forms", "forms-part", "", Tier.DEFAULT, writers=14),
    _archive_case("correspondence", "correspondence-part", "", Tier.DEFAULT, writers=20),
    _archive_case("wills", "wills-part", "", Tier.DEFAULT, writers=20, groups=False),
    _archive_case("manuscripts", "manuscripts-part", "", Tier.DEFAULT, writers=7, xml=True),
    _test_case("icdar-english", "ICDAR 2013, English", ICDAR, "English"),
    _test_case("icdar-greek", "ICDAR 2013, Greek", ICDAR, "Greek"),
    _test_case("icdar", "ICDAR 2013: 1,000 clean pages in English and Greek", ICDAR),
    _test_case("khatt", "KHATT: short paragraphs in Arabic", KHATT),
    *(Case(f"jain2014/{row}", method, Tier.FULL, ICDAR, partial(jain2014, method))
      for row, method in {"kas": "K", "surf": "S", "cgd": "C", "fused": "K&S&C", "tuned": "K&S&C*"}.items()),
    _simulated_case("iam-rescans", "`iam-subset`, rescanned", Tier.DEFAULT, ("iam-subset",), iam_pairs, RESCANS),
    _simulated_case("iam-clutter", "`iam-subset`, cluttered", Tier.DEFAULT,
                    ("iam-subset", clutter.CLOTH), iam_pairs, CLUTTER),
    _simulated_case("icdar-rescans", "ICDAR 2013's English pages, with simulated rescans", Tier.FULL,
                    ICDAR, icdar_english, RESCANS, "icdar2013"),
    _simulated_case("icdar-clutter", "ICDAR 2013's English pages, with simulated print, rulers and stamps", Tier.FULL,
                    (*ICDAR, clutter.CLOTH), icdar_english, CLUTTER, "icdar2013"),
]
# fmt: on
