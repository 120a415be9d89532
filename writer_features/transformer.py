"""Pages to vectors, in the manner of scikit-learn."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from writer_features.errors import DataError
from writer_features.pages.page import Page
from writer_features.recipes import Pipeline
from writer_features.stages.fit import fit_model
from writer_features.stages.setup import Options, start, start_with_model

Images = Iterable[str | Path | np.ndarray | Page]


class PageEncoder(TransformerMixin, BaseEstimator):
    """Turns image files or arrays into unit vectors, whose dot products are the fused scores.

    Every image must give a row, so a bad one raises `PageError`. After `fit`, `model_` is the `Model`.
    """

    def __init__(
        self,
        pipeline: Pipeline = "default",
        *,
        overrides: Mapping[str, Any] | None = None,
        jobs: int | None = None,
        cache: str | Path | None = None,
    ) -> None:
        self.pipeline = pipeline
        self.overrides = overrides
        self.jobs = jobs
        self.cache = cache

    def fit(self, X: Images, y: Iterable[object] | None = None) -> Self:
        """`y`, the writer of each image, is optional."""
        pages = _as_pages(X)
        if y is not None:
            writers = list(y)
            if len(writers) != len(pages):
                raise DataError(f"There are {len(pages)} images, but {len(writers)} writers.")
            pages = [
                replace(page, writer=None if w is None else str(w)) for page, w in zip(pages, writers, strict=True)
            ]
        self.model_ = fit_model(pages, *start({"pipeline": self.pipeline, "overrides": self.overrides, **self._run()}))
        return self

    def transform(self, X: Images) -> np.ndarray:
        check_is_fitted(self)
        model, run = start_with_model(self.model_, self._run())
        return model.encode(_as_pages(X), run)[1].fused()

    def _run(self) -> Options:
        return {"jobs": self.jobs, "cache": self.cache, "fail_fast": True}


def _as_pages(images: Images) -> list[Page]:
    if isinstance(images, str | Path):
        raise DataError("PageEncoder takes a list of images. For a folder, pass load_dataset(folder).pages.")
    pages = []
    for number, image in enumerate(images):
        if isinstance(image, Page):
            pages.append(replace(image))  # A page given twice is two rows.
        elif isinstance(image, str | Path):
            pages.append(Page(str(image), Path(image).absolute()))
        else:
            pages.append(Page(f"image {number}", np.asarray(image)))
    return pages
