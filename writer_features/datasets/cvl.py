"""The CVL database: whole forms in `trainset/pages` and `testset/pages`, or the flat `-cropped` copy."""

import re
from pathlib import Path

from writer_features.datasets.dataset import Dataset, KnownDataset, Tree

NAME = re.compile(r"(\d{4})-([1-8])(-cropped)?")
TRAINING_WRITERS = {*range(1, 7), *range(12, 19), *range(20, 30), 41, 42, 47, 50}
SHARED_TEXTS = {1, 2, 3, 4, 6}
WRITER_WITH_BLANK_PAGES = 431


def _files(tree: Tree) -> dict[tuple[int, int], Path]:
    """By writer and text. Where both copies are there, the cropped one wins."""
    found: dict[tuple[int, int], Path] = {}
    for path in tree.images:
        name = NAME.fullmatch(path.stem)
        if name and name[3]:
            found[int(name[1]), int(name[2])] = path
        elif name and path.parent.name == "pages" and path.parent.parent.name in ("trainset", "testset"):
            found.setdefault((int(name[1]), int(name[2])), path)
    return dict(sorted(found.items()))


def _load(tree: Tree, protocol: str) -> Dataset:
    train, test = [], []
    for (writer, text), path in _files(tree).items():
        form = not path.stem.endswith("-cropped")
        xml = tree.xml_by_name.get(f"{path.stem}_attributes.xml")
        page = tree.sample(path, writer=f"{writer:04}", layout=xml, form=form)
        if protocol == "paper":
            if text in SHARED_TEXTS and writer != WRITER_WITH_BLANK_PAGES:
                test.append(page)
        elif writer in TRAINING_WRITERS:
            train.append(page)
        elif protocol == "all" or not (writer == WRITER_WITH_BLANK_PAGES and text in (3, 4)):
            test.append(page)
    if protocol == "paper":
        notes = ["Five texts of every writer but 0431. The training writers are among them, so that split is not used."]
        return Dataset("CVL", test, [], "cvl", protocol, 309 * 5, notes)
    complete = 283 * 5 - (2 if protocol == "official" else 0)
    return Dataset("CVL", test or train, train if test else [], "cvl", protocol, complete, held_out=bool(test))


DATASET = KnownDataset(("paper", "official", "all"), lambda tree: bool(_files(tree)), _load)
