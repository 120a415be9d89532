"""The verbs `binarize` and `inspect`, which show what becomes of a page."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from writer_features.api import outputs
from writer_features.api.options import Data, Options, open_data, start
from writer_features.pages.sample import Sample
from writer_features.report.pictures import Draw, Pictures, binarized, files_for, write_pictures
lazy from writer_features.report.inspection import inspection_sheet


def binarize(data: Data, out: str | Path, *, method: str | None = None, **options: Unpack[Options]) -> Pictures:
    """Write each page's ink: black on white, pixel for pixel over the source.

    Parameters
    ----------
    data : str, Path or Dataset
    out : str or Path
        The folder to write to.
    method : {"adaptive", "otsu", "sauvola", "unet"}, optional
        The default is the pipeline's.

    Returns
    -------
    Pictures
    """
    if method:
        options["overrides"] = {**(options.get("overrides") or {}), "prepare.binarizer": method}
    return _draw(data, Path(out), binarized, outputs.is_binarized, options)


def inspect(data: Data, out: str | Path, **options: Unpack[Options]) -> Pictures:
    """Write a picture for each page: every step of preparation, and every source's descriptors.

    Parameters
    ----------
    data : str, Path or Dataset
    out : str or Path
        The folder to write to.

    Returns
    -------
    Pictures
    """
    return _draw(data, Path(out), inspection_sheet, outputs.is_inspection_sheet, options)


def _draw(data: Data, out: Path, draw: Draw, is_own: outputs.Recognizer, options: Options) -> Pictures:
    settings, run = start(options)
    samples = _without_earlier_pictures(open_data(data, run, labels="none").every_page, out, is_own)
    files = files_for(samples, out)
    outputs.claim(dict.fromkeys(files.values(), is_own), (sample.image for sample in samples))
    return write_pictures(files, draw, settings, run)


def _without_earlier_pictures(samples: Sequence[Sample], out: Path, is_own: outputs.Recognizer) -> list[Sample]:
    """Where `out` lies among the pages, a second run finds the first one's pictures there."""
    folder, images = out.resolve(), {page: page.image for page in samples if isinstance(page.image, Path)}
    earlier = {
        page
        for page, image in images.items()
        if image.is_file() and is_own(image) and image.resolve().is_relative_to(folder)
    }
    others = [sample for sample in samples if sample not in earlier]
    targets = {file.resolve() for file in files_for(others, out).values()}
    return [sample for sample in samples if sample not in earlier or images[sample].resolve() not in targets]
