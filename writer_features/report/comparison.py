"""The printable report of `compare`."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

import numpy as np

from writer_features import __version__
from writer_features.atomic import encoded
from writer_features.comparison.compare import SUPPORT, Comparison
from writer_features.comparison.forms import Writing, explain_pair
from writer_features.model.model import Model
from writer_features.outputs import sealing
from writer_features.pages.ink import resize
from writer_features.pages.sample import Sample
from writer_features.pages.scan import read_image
from writer_features.report.forms import detail
from writer_features.report.images import data_url, encode_jpeg
from writer_features.report.templating import TEMPLATES
from writer_features.report.wording import error_line, exhibit_answer

LONGEST = 2400  # Pixels of a sample's picture.
MARGIN = 2  # Around its writing, in writing sizes.


def write_comparison(
    path: Path, comparison: Comparison, samples: Sequence[Sample], model: Model, model_name: str
) -> None:
    """The details are those of the questioned sample and of the known one that is most like it."""
    nearest = 1 + int(np.argmax([known.score or 0 for known in comparison.known]))
    pictures, sides = [], []
    for number, sample in enumerate(samples):
        writing, pixels = Writing.of(sample, model), read_image(sample.page, colour=True)
        pictures.append(_picture(writing, pixels))
        if number in (0, nearest):
            sides.append((writing, pixels))
    explanation = explain_pair(sides[0][0], sides[1][0], model)
    shared, differing = (
        [
            (
                pair[0].sample,
                [detail(sides[form.sample][1], sides[form.sample][0].geometry, form) for form in sorted(pair)],
            )
            for pair in pairs
        ]
        for pairs in (explanation.shared, explanation.differing)
    )
    page = TEMPLATES.get_template("comparison.html").render(
        comparison=comparison,
        samples=list(zip([comparison.questioned, *comparison.known], pictures, strict=True)),
        nearest=comparison.known[nearest - 1],
        shared=shared,
        differing=differing,
        scale=SUPPORT,
        model=model,
        model_name=model_name,
        version=__version__,
        today=date.today(),
        errors=error_line(comparison),
        answer=exhibit_answer,
    )
    with sealing(path, "comparison") as scratch:
        scratch.write_bytes(encoded(page))


def _picture(writing: Writing, pixels: np.ndarray) -> str:
    """The part of the image that was compared, upright."""
    places, geometry = writing.ink.locate(writing.ink.contours.points[::5]), writing.geometry
    (left, top), (right, bottom) = (
        (edge + sign * MARGIN * geometry.size).clip(0).astype(int)
        for edge, sign in ((places.min(axis=0), -1), (places.max(axis=0), 1))
    )
    part = np.ascontiguousarray(np.rot90(pixels[top:bottom, left:right], round(geometry.angle / 90)))
    return data_url(encode_jpeg(resize(part, min(1, LONGEST / max(part.shape)))), "jpeg")
