"""The descriptor of docs/sources.md on ICDAR 2013: python benchmarks/outside_source.py"""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from accuracy import ICDAR, by_regime
from harness import pair, print_table

import writer_features as wf
from writer_features.datasets.dataset import Dataset

DOCS = Path(__file__).parents[1] / "docs" / "sources.md"


def documented_source() -> wf.LocalSource:
    """The very code that the docs show."""
    (code,) = (block for block in re.findall(r"```python\n(.*?)```", DOCS.read_text(), re.S) if "class " in block)
    exec(code, globals())
    return globals()["RootSift"]()


def rows(scratch: Path) -> Iterator[list[str]]:
    source, alone = documented_source(), {"sources": ["rootsift"]}
    for name, overrides in {"Alone": alone, "Beside the default sources": {}}.items():
        result = wf.benchmark(ICDAR, sources=[source], overrides=overrides)
        yield [name, *map(pair, by_regime(result.tables[-1]).values())]

    plain = {"whitening.enabled": False, "fusion.bridge": 0}
    model, icdar = wf.fit(ICDAR, sources=[source], overrides=alone | plain), wf.load_dataset(ICDAR)
    train, test = (wf.encode(Dataset("Part", pages), model) for pages in (icdar.train, icdar.pages))
    np.savez(scratch / "all.npz", names=train.names + test.names, vectors=np.vstack([train.vectors, test.vectors]))
    np.savez(scratch / "test.npz", names=test.names, vectors=test.vectors)
    given = {"vectors": {"mine": scratch / "all.npz"}, "overrides": {"sources": ["mine"]} | plain}
    yield ["Unwhitened, through `--vectors`", pair(wf.benchmark(ICDAR, strict=True, **given).final), "", ""]
    yield [
        "The same vectors, through `evaluate`",
        pair(wf.evaluate(scratch / "test.npz", ICDAR).table.final.scores),
        "",
        "",
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print_table(["Top-1 / mAP", "Strict", "Adapted", "Re-ranked"], rows(Path(folder)))
