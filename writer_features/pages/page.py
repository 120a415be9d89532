"""A page of a dataset: where its pixels are, and what is known about it."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np


@dataclass(frozen=True, eq=False)
class Page:
    name: str
    image: Path | np.ndarray
    frame: int = 0  # In a multi-page file, from 0.
    writer: str | None = None
    group: str | None = None  # Pages of one sheet or codex. They never answer each other.
    subset: str | None = None  # Such as a language. Each is also scored alone.
    layout: Path | None = None  # XML that outlines the handwriting.
    form: bool = False  # Whether there may be printed text above and below the handwriting.
    half: int | None = None  # 0 or 1, for the first or second half of the writing.
    alteration: int | None = None  # The seed of an altered copy.

    def halves(self) -> list["Page"]:
        return [replace(self, name=f"{self.name}#half{half + 1}", half=half) for half in (0, 1)]
