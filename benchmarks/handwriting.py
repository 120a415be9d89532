"""Finding the handwriting: python benchmarks/handwriting.py clutter | archives | ink | pages

`archives` and `ink` need the two networks that `handwriting_weights.py` leaves in out/benchmarks: each page is
prepared by the one that did not see its writer.
With --development, `clutter` takes ICDAR 2013's training folder.
"""

import runpy
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
from harness import DATA, OUT, TOOLS, pair, print_table
from joblib import Parallel, delayed
from robustness import english, rescanned
from training_sheets import ARCHIVES, fold_of, is_printed

import writer_features as wf
from writer_features.api.options import start_with_model
from writer_features.datasets.generated import write_page
from writer_features.errors import PageError
from writer_features.execution.cache import Cache
from writer_features.execution.run import Run, attempt
from writer_features.model.encode import Encoded, encode_samples
from writer_features.model.preparation import prepare
from writer_features.pages import handwriting
from writer_features.pages.placement import fill_polygons
from writer_features.pages.sample import Page, Sample
from writer_features.pages.scan import DecodedPage
from writer_features.retrieval.metrics import count_matches, number_labels, rank_matches

OFF = {"prepare.handwriting": False, "prepare.hands": False, "prepare.layout": "regions"}
Rows = Iterator[list[object]]


def strict(samples: Sequence[Sample], encoded: Encoded, model: wf.Model) -> str:
    """A skipped page counts as a failed query."""
    queries = np.count_nonzero(
        count_matches(*(number_labels([getattr(s, k) for s in samples]) for k in ("writer", "group")))
    )
    ranking = rank_matches(model.whiten(encoded).strict(slice(None)), *encoded.usable.labels()[:2])
    return pair(
        {"top1": 100 * ranking.soft_top(1).sum() / queries, "map": 100 * ranking.average_precision().sum() / queries}
    )


def scored(samples: Sequence[Sample], model: wf.Model) -> str:
    model, run = start_with_model(model, {})
    return strict(samples, encode_samples(samples, model.codebooks, model.settings, run), model)


def clutter() -> Rows:
    sys.path.append(str(TOOLS))
    (icdar, pages), changes = english(), runpy.run_path(str(TOOLS / "clutter.py"))["CONDITIONS"]
    model, plain = wf.fit(icdar), wf.fit(icdar, overrides=OFF)
    mixed = rescanned(pages, list(changes.values())).pages
    yield ["Clean", scored(pages, model)]
    yield ["Conditions mixed", scored(mixed, model)]
    yield ["The same, without the step", scored(mixed, plain)]
    for name, change in changes.items():
        yield [f"`{name}`", scored(rescanned(pages, [change]).pages, model)]


@contextmanager
def unseen(fold: int) -> Iterator[None]:
    weights = {name: own.astype(np.float32) for name, own in np.load(OUT / f"handwriting-without-{fold}.npz").items()}
    with patch.object(handwriting, "shipped_weights", lambda: weights):
        yield


def scored_unseen(samples: Sequence[Sample], model: wf.Model) -> str:
    def encode(fold: int) -> Encoded:
        with unseen(fold), tempfile.TemporaryDirectory() as folder:
            own, run = [sample for sample in samples if fold_of(sample) == fold], Run(Cache(Path(folder)), jobs=1)
            return encode_samples(own, model.codebooks, model.settings, run)

    first, second = Parallel(2)(delayed(encode)(fold) for fold in (0, 1))
    return strict(samples, first.join(second), model)


def without_xml(sample: Sample) -> Sample:
    return replace(sample, page=Page(sample.image))


def ink_shares(sample: Sample, *, held_out: bool) -> tuple[float, float]:
    """Without the XML: how much of the ink in its lines is kept, and how much of what is kept lies in its blocks."""
    steps, page = {}, DecodedPage(sample.page)
    with unseen(fold_of(sample)) if held_out else nullcontext():
        if isinstance(attempt(prepare, without_xml(sample), wf.load_settings(), None, steps), PageError):
            return 0, 0
    ink, kept, zones = steps["binarized"] > 0, steps["cleaned"] > 0, page.layout.zones
    lines, blocks = (
        cv2.resize(fill_polygons(own, page.whole.grey.shape), ink.shape[::-1]) > 0
        for own in ([line for zone in zones for line in zone.lines], [zone.polygon for zone in zones])
    )
    return kept[ink & lines].mean(), (blocks | lines)[kept].mean()


def archives() -> Rows:
    model, plain = wf.fit(DATA / "icdar2013"), wf.fit(DATA / "icdar2013", overrides=OFF)
    sets = {name: wf.load_dataset(DATA / data).pages for name, data in ARCHIVES.items()}
    cases = {
        "`wills` without XML, groups ignored": [replace(without_xml(own), group=None) for own in sets["wills"]],
        "`wills` with XML, will against envelope": sets["wills"],
    }
    for name, samples in cases.items():
        yield [name, scored(samples, model), scored_unseen(samples, model), scored(samples, plain)]
    voynich = wf.load_dataset(DATA / "voynich" / "pages.csv").pages
    yield ["`voynich`", *[scored(voynich, model)] * 2, scored(voynich, plain)]


def ink() -> Rows:
    for name in ("manuscripts", "letters"):
        samples, cells = [own for own in wf.load_dataset(DATA / ARCHIVES[name]).pages if own.page.layout], []
        for held_out in (True, False):
            shares = np.array(Parallel(-1)(delayed(ink_shares)(own, held_out=held_out) for own in samples))
            cells += [
                " / ".join(f"{100 * own:.1f}" for own in shares.mean(axis=0)),
                np.count_nonzero(shares[:, 0] == 0),
            ]
        yield [f"`{name}`", *cells]


def outcome(sample: Sample) -> str:
    if isinstance(ink := attempt(prepare, sample, wf.load_settings()), PageError):
        return "skipped"
    return "upright" if ink.to_image[0, 0] > abs(ink.to_image[1, 0]) else "turned"


def pages() -> Rows:
    def files(pattern: str) -> list[Sample]:
        return [Sample(own.name, Page(own)) for own in sorted(DATA.glob(pattern)) if "_gt" not in own.name]

    sets = {
        "DIBCO 2013, printed": files("dibco/2013/*_P*"),
        "Blank margins, typescript, a picture and noise": files("../cases/no-handwriting/*"),
        "DIBCO, handwritten": [own for own in files("dibco/*/*") if not is_printed(own.image)],
        "Generated": [Sample("", Page(write_page(writer, 0, lines=1 + writer % 6))) for writer in range(200)],
        "ICDAR 2013": files("icdar2013/*/*.tif"),
        "`iam-subset`": files("iam-subset/forms/*"),
        "`khatt-paragraphs`": files("khatt-paragraphs/*/*.png"),
        **{f"`{name}`, without XML": files(f"{name}/**/*.jpg") for name in (*ARCHIVES, "voynich")},
    }
    for name, samples in sets.items():
        found = Parallel(-1)(delayed(outcome)(sample) for sample in samples)
        print(*(f"{s.name}: {own}" for s, own in zip(samples, found, strict=True) if own != "upright"), file=sys.stderr)
        yield [name, len(samples), *(Counter(found)[own] for own in ("skipped", "turned"))]


if __name__ == "__main__":
    headings = {
        clutter: ["English pages", "Top-1 / mAP"],
        archives: ["Top-1 / mAP", "As shipped", "Writer not seen", "Without these steps, and with whole regions"],
        ink: ["Kept / in the blocks", "Writer not seen", "Pages skipped", "The shipped networks", "Pages skipped"],
        pages: ["Set", "Pages", "Skipped", "Turned"],
    }
    table = {own.__name__: own for own in headings}[sys.argv[1]]
    print_table(headings[table], table())
