"""How well `hands` tells who wrote what, on a page and along a volume."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from sklearn.metrics import adjusted_rand_score

import writer_features as wf
from benchmarks import data
from benchmarks.case import Case, Figures, Tier, percent, scratch
from benchmarks.data import ICDAR_TRAIN, KHATT_TRAIN
from benchmarks.simulators import iiif_server, mix_hands
from writer_features.datasets.dataset import by_writer
from writer_features.pages.layout import parse_xml
from writer_features.pages.sample import Sample

DEALT_VOLUMES = 100
KINDS = {
    "same": "one writer, above and below",
    "same-spread": "one writer, side by side",
    "change": "a change of writer",
    "note": "two lines by another, in between",
    "spread": "two writers, side by side",
}


def volume(name: str) -> Figures:
    """A skipped page counts as a hand of its own."""
    pages = data.pages(name)
    found = wf.hands(data.unlabelled(pages))
    hands = [page.hand or -number for number, page in enumerate(found.pages)]
    return {
        "Adjusted Rand index": round(adjusted_rand_score([page.writer for page in pages], hands), 2),
        "Scribes": len(by_writer(pages)),
        "Main hands found": len({page.hand for page in found.pages} - {None}),
        "Skipped": len(found.skipped),
    }


def deal_volume(written: Sequence[list[Sample]], rng: np.random.Generator) -> list[Sample]:
    """8 to 30 pages by one to six writers, in runs of which a quarter are single leaves."""
    while True:
        chosen = rng.choice(len(written), rng.integers(1, 7), replace=False)
        stocks, pages, last = [list(rng.permutation(written[writer])[:10]) for writer in chosen], [], None
        while others := [stock for stock in stocks if stock and stock is not last]:
            last = others[rng.integers(len(others))]
            length = len(last) if len(stocks) == 1 else 1 if rng.random() < 0.25 else rng.integers(2, 8)
            pages += [last.pop() for _ in range(min(length, len(last)))]
        if len(pages) >= 8:
            return pages[:30]


def dealt_volumes() -> Figures:
    written = [pages for pages in by_writer(data.judged_pages("iam-subset")).values() if len(pages) >= 4]
    rng, true, found, counted = np.random.default_rng(0), [], [], []
    for _ in range(DEALT_VOLUMES):
        pages = deal_volume(written, rng)
        hands = np.array([page.hand or 0 for page in wf.hands(data.unlabelled(pages)).pages])
        writers = np.array([page.writer for page in pages])
        true += list(writers[1:] != writers[:-1])
        found += list(hands[1:] != hands[:-1])
        counted.append(len(set(hands)) == len(set(writers)))
    return {
        "Changes": int(sum(true)),
        "Found": percent(np.compress(true, found)),
        "False changes": int(np.greater(found, true).sum()),
        "Right number of hands": percent(counted),
    }


@cache
def joined_scores(name: str) -> dict[str, tuple[float, float]]:
    pages, out = data.english(data.pages(name)) if name == ICDAR_TRAIN else data.judged_pages(name), scratch()
    (out / "pages.csv").write_text("path,writer\n" + "".join(f"{page.image},{page.writer}\n" for page in pages))
    mix_hands.make(out / "pages.csv", out)
    for truth in (out / "truth").iterdir():  # A page whose first part is blank has only one hand.
        if not (cv2.imread(str(truth), cv2.IMREAD_GRAYSCALE) == 1).any():
            truth.unlink()
    return mix_hands.score(out, list(map(asdict, wf.hands(out / "pages").pages)))


def joined(name: str, kind: str) -> Figures:
    counted, ink = joined_scores(name)[kind]
    return {"Right number of hands": round(float(counted), 1), "Ink given to its hand": round(float(ink), 1)}


def main_zones(alto: Path) -> list[np.ndarray]:
    root = parse_xml(alto)
    main = {tag.get("ID") for tag in root.iterfind(".//*[@LABEL]") if tag.get("LABEL").startswith("MainZone")}
    blocks = (block for block in root.iterfind(".//{*}TextBlock") if block.get("TAGREFS") in main)
    shapes = (shape for block in blocks for shape in block.iterfind("{*}Shape/{*}Polygon"))
    return [np.float32(shape.get("POINTS").replace(",", " ").split()).reshape(-1, 2) for shape in shapes]


def single_writer(name: str) -> Figures:
    """Manuscripts have real glosses, so only their main zones count."""
    pages, several = data.pages(name) if name == KHATT_TRAIN else data.judged_pages(name, xml=True), []
    for page, found in zip(pages, wf.hands(data.unlabelled(pages)).pages, strict=True):
        lines = found.regions
        if name == "manuscripts":
            zones, centres = main_zones(page.page.layout), (np.mean(line.polygon, axis=0).tolist() for line in lines)
            inside = [any(cv2.pointPolygonTest(zone, centre, False) > 0 for zone in zones) for centre in centres]
            lines = [line for line, is_inside in zip(lines, inside, strict=True) if is_inside]
        several.append(len({line.hand for line in lines}) > 1)
    return {"Pages": len(pages), "With a second hand": percent(several)}


def from_iiif_server(behaviour: str) -> Figures:
    """Right is four pages, at the best size on offer, by two hands."""
    files, rules = iiif_server.four_forms(), iiif_server.CASES[behaviour]
    with iiif_server.serving(files, rules) as address:
        try:
            pages = wf.hands(address, cache=scratch()).pages
        except wf.WriterFeaturesError:
            pages = []
    areas = (min(np.prod(Image.open(file).size), rules.max_area) for file in files)
    right = [0.9 < np.prod(page.size or 0) / area < 1.1 for page, area in zip(pages, areas, strict=False)]
    return {
        "Pages at the best size": int(sum(right)),
        "Hands too many or too few": abs(len({page.hand for page in pages} - {None}) - 2),
    }


JOINED = {"iam": ("iam-subset", "`iam-subset`", Tier.DEFAULT), "icdar": (ICDAR_TRAIN, "ICDAR 2013", Tier.MIDDLE)}
CASES = [
    *(
        Case(
            f"volumes/{name}",
            f"`{name}`",
            Tier.DEFAULT if name == "otinel" else Tier.MIDDLE,
            (name,),
            partial(volume, name),
        )
        for name in ("eutyches", "copyists", "otinel", "voynich")
    ),
    Case("dealt/iam-subset", f"{DEALT_VOLUMES} volumes", Tier.MIDDLE, ("iam-subset",), dealt_volumes),
    *(
        Case(f"joined/{short}-{kind}", f"{title}: {words}", tier, (name,), partial(joined, name, kind))
        for short, (name, title, tier) in JOINED.items()
        for kind, words in KINDS.items()
    ),
    *(
        Case(f"single/{name.partition('/')[0]}", f"`{name}`", Tier.MIDDLE, (name,), partial(single_writer, name))
        for name in ("iam-subset", KHATT_TRAIN, "letters", "manuscripts")
    ),
    *(
        Case(f"iiif/{name}", f"`{name}`", Tier.MIDDLE, ("iam-subset",), partial(from_iiif_server, name))
        for name in iiif_server.CASES
    ),
]
