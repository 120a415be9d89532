"""Pages to vectors, in the manner of scikit-learn."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from writer_features.api.options import Options, start, start_with_model
from writer_features.errors import DataError
from writer_features.model.fit import fit_model
from writer_features.pages.sample import Page, Sample
from writer_features.recipes import Pipeline

type Images = Iterable[str | Path | np.ndarray | Sample]


class PageEncoder(TransformerMixin, BaseEstimator):
    """Turns image files or arrays into unit vectors, whose dot products are the fused scores.

    Every image must give a row, so a bad one raises `PageError`.

    Parameters
    ----------
    pipeline : str, Path or Settings
        A recipe's name, a YAML file, or what `load_settings` gives, which may hold your own sources.
    overrides : mapping, optional
        Settings by dotted key.
    jobs : int, optional
        Worker processes. The default is all cores.
    cache : str or Path, optional

    Attributes
    ----------
    model_ : Model
        After `fit`.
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
        samples = _as_samples(X)
        if y is not None:
            writers = list(y)
            if len(writers) != len(samples):
                raise DataError(f"There are {len(samples)} images, but {len(writers)} writers.")
            samples = [
                replace(sample, writer=None if w is None else str(w))
                for sample, w in zip(samples, writers, strict=True)
            ]
        self.model_ = fit_model(
            samples, *start({"pipeline": self.pipeline, "overrides": self.overrides, **self._run()})
        )
        return self

    def transform(self, X: Images) -> np.ndarray:
        """A row for each image."""
        check_is_fitted(self)
        model, run = start_with_model(self.model_, self._run())
        return model.encode(_as_samples(X), run)[1].fused()

    def _run(self) -> Options:
        return {"jobs": self.jobs, "cache": self.cache, "fail_fast": True}


def _as_samples(images: Images) -> list[Sample]:
    if isinstance(images, str | Path):
        raise DataError("PageEncoder takes a list of images. For a folder, pass load_dataset(folder).pages.")
    samples = []
    for number, image in enumerate(images):
        if isinstance(image, Sample):
            samples.append(replace(image))  # A page given twice is two rows.
        elif isinstance(image, str | Path):
            samples.append(Sample(str(image), Page(Path(image).absolute())))
        else:
            samples.append(Sample(f"image {number}", Page(np.asarray(image))))
    return samples
