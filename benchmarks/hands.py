"""The tables of the hands on a page and along a volume: python benchmarks/hands.py pages | single | volumes

Settings were chosen on every other writer of `iam-subset`, which --development takes. The tables are of the others.
"""

import runpy
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np
from harness import DATA, ICDAR_TRAIN, TOOLS, print_table

import writer_features as wf
from writer_features.api.options import start_with_model
from writer_features.datasets.dataset import by_writer
from writer_features.model.storage import BUILT_IN
from writer_features.pages import layout
from writer_features.pages.sample import Sample
from writer_features.retrieval.sequence import follow_hands

Rows = Iterator[list[object]]


def iam_writers() -> dict[str, list[Sample]]:
    written = by_writer(wf.load_dataset(DATA / "iam-subset.csv").pages)
    return {writer: written[writer] for writer in sorted(written)["--development" not in sys.argv :: 2]}


def pages() -> Rows:
    tool = runpy.run_path(str(TOOLS / "mix_hands.py"))
    english = [page for page in wf.load_dataset(ICDAR_TRAIN).every_page if page.subset.lower() == "english"]
    iam = [page for own in iam_writers().values() for page in own]
    for name, samples in {"`iam-subset`": iam, "ICDAR 2013, English": english}.items():
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch)
            (out / "pages.csv").write_text("path,writer\n" + "".join(f"{s.image},{s.writer}\n" for s in samples))
            tool["make"](out / "pages.csv", out)
            for truth in (out / "truth").iterdir():  # The tool cannot score a page whose first part is blank.
                if not (cv2.imread(str(truth), cv2.IMREAD_GRAYSCALE) == 1).any():
                    truth.unlink()
            scores = tool["score"](out, list(map(asdict, wf.hands(out / "pages").pages)))
        yield [name, *(f"{scores[kind][0]:.1f} / {scores[kind][1]:.1f}" for kind in tool["KINDS"])]


def main_zones(sample: Sample) -> list[np.ndarray]:
    root = layout.parse_xml(sample.page.layout)
    main = {tag.get("ID") for tag in root.iterfind(".//*[@LABEL]") if tag.get("LABEL").startswith("MainZone")}
    blocks = [block for block in root.iterfind(".//{*}TextBlock") if block.get("TAGREFS") in main]
    return [zone.astype(np.float32) for zone in map(layout._alto_outline, blocks) if zone is not None]


def single() -> Rows:
    for name in ("iam-subset.csv", "khatt-paragraphs", "letters/pages.csv", "manuscripts"):
        dataset = wf.load_dataset(DATA / name, protocol="all")
        samples, several = {sample.name: sample for sample in dataset.every_page}, []
        for page in wf.hands(dataset).pages:
            lines = page.regions
            if name == "manuscripts":
                zones = main_zones(samples[page.page])
                centres = [np.mean(line.polygon, axis=0).tolist() for line in lines]
                inside = [any(cv2.pointPolygonTest(zone, centre, False) > 0 for zone in zones) for centre in centres]
                lines = [line for line, is_inside in zip(lines, inside, strict=True) if is_inside]
            several.append(len({line.hand for line in lines}) > 1)
        yield [f"`{Path(name).parts[0].removesuffix('.csv')}`", len(several), 100 * float(np.mean(several))]


def make_volume(written: list[list[int]], rng: np.random.Generator) -> list[int]:
    """Rows of 8 to 30 pages by one to six writers, in runs of which a quarter are single leaves."""
    while True:
        chosen = rng.choice(len(written), rng.integers(1, 7), replace=False)
        stocks, rows, last = [rng.permutation(written[writer])[:10].tolist() for writer in chosen], [], None
        while others := [stock for stock in stocks if stock and stock is not last]:
            last = others[rng.integers(len(others))]
            length = len(last) if len(stocks) == 1 else 1 if rng.random() < 0.25 else rng.integers(2, 8)
            rows += [last.pop() for _ in range(min(length, len(last)))]
        if len(rows) >= 8:
            return rows[:30]


def volumes() -> Rows:
    model, run = start_with_model(BUILT_IN, {})
    usable, gallery = model.encode([page for own in iam_writers().values() if len(own) >= 4 for page in own], run)
    writers, rng = usable.labels().writers, np.random.default_rng(0)
    written, counts = [np.flatnonzero(writers == writer).tolist() for writer in np.unique(writers)], np.zeros(4)
    for _ in range(100):
        rows = np.array(make_volume(written, rng))
        hands = follow_hands(gallery.take(rows), model.evidence, np.arange(len(rows))).hands
        true, found = np.diff(writers[rows]) != 0, np.diff(hands) != 0
        counts += true.sum(), (true & found).sum(), (found & ~true).sum(), hands.max() + 1 == len(set(writers[rows]))
    yield [int(counts[0]), 100 * counts[1] / counts[0], int(counts[2]), int(counts[3])]


if __name__ == "__main__":
    headings = {
        pages: ["Right number of hands / ink given to its hand", "same", "same-spread", "change", "note", "spread"],
        single: ["Set", "Pages", "With a second hand, %"],
        volumes: ["Changes in 100 volumes", "Found, %", "False changes", "Volumes with the right number of hands"],
    }
    table = {own.__name__: own for own in headings}[sys.argv[1]]
    print_table(headings[table], table())
