"""MADCAT: `<document>_<page>_<scribe>.tif`, with line zones in `<the same>.madcat.xml`."""

import re
from pathlib import Path

from writer_features.datasets.dataset import Dataset, KnownDataset, Tree, by_writer
from writer_features.text import counted

NAME = re.compile(r".+_\d+_[A-Za-z]+\d+")
WRITERS, PAGES_EACH = 300, 10


def _xml(tree: Tree, image: Path) -> Path | None:
    return tree.xml_by_name.get(f"{image.stem.lower()}.madcat.xml")


def _recognizes(tree: Tree) -> bool:
    return any(_xml(tree, path) or re.fullmatch(r".+_\d+_LDC\d{4}", path.stem) for path in tree.images)


def _load(tree: Tree, protocol: str) -> Dataset:
    files = sorted((path for path in tree.images if NAME.fullmatch(path.stem)), key=lambda path: path.stem)
    pages = [tree.sample(path, writer=path.stem.rpartition("_")[2], layout=_xml(tree, path)) for path in files]
    if protocol == "all":
        return Dataset("MADCAT", pages, key="madcat")
    # Writers with too few pages come last, and so fill in only for a partial copy.
    written = sorted(by_writer(pages).items(), key=lambda entry: (len(entry[1]) < PAGES_EACH, entry[0]))[:WRITERS]
    notes = [
        f"The first {PAGES_EACH} pages, by name, of the first {counted(len(written), 'scribe')}. "
        "Jain & Doermann do not say which they took."
    ]
    chosen = [page for _, written_pages in written for page in written_pages[:PAGES_EACH]]
    return Dataset("MADCAT", chosen, [], "madcat", protocol, WRITERS * PAGES_EACH, notes)


DATASET = KnownDataset(("paper", "all"), _recognizes, _load)
