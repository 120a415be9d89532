"""Fit the model that ships with the package: python benchmarks/built_in_model.py"""

from dataclasses import replace

from harness import DATA

import writer_features as wf
from writer_features.datasets.dataset import Dataset, by_writer
from writer_features.model.model import BUILT_IN

DIRECTIONS = 76  # Of each source's whitening, the most damped. More would not fit in 5 MB.

if __name__ == "__main__":
    iam = by_writer(wf.load_dataset(DATA / "iam-subset", protocol="all").pages)
    sets = {
        "icdar": wf.load_dataset(DATA / "icdar2013").train,
        "iam": [page for own in [own for own in iam.values() if len(own) > 1][:60] for page in own[:2]],
        "khatt": [half for page in wf.load_dataset(DATA / "khatt-paragraphs").train for half in page.halves()],
        "manuscripts": [
            page for own in by_writer(wf.load_dataset(DATA / "manuscripts").pages).values() for page in own[:2]
        ],
    }
    pages = [replace(page, writer=f"{name}/{page.writer}") for name, own in sets.items() for page in own]
    model = wf.fit(Dataset("the development sets", pages))
    whitening = {
        source: replace(full, directions=full.directions[-DIRECTIONS:], kept=full.kept[-DIRECTIONS:])
        for source, full in model.whitening.items()
    }
    # Nothing of the pages or their writers ships, and these are no population for a likelihood ratio.
    replace(model, whitening=whitening, writers=[], fingerprints=model.fingerprints[:0], reference=None).save(BUILT_IN)
