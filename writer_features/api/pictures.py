"""The verbs `binarize` and `inspect`, which show what becomes of a page."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from writer_features.api.options import Data, Options, open_data, start
from writer_features.outputs import OutputFolder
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
    return _draw(data, OutputFolder(out, "binarize"), binarized, options)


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
    return _draw(data, OutputFolder(out, "inspect"), inspection_sheet, options)


def _draw(data: Data, out: OutputFolder, draw: Draw, options: Options) -> Pictures:
    settings, run = start(options)
    samples = _without_earlier_pictures(open_data(data, run, labels="none").every_page, out)
    files = files_for(samples)
    out.claim(files.values(), (sample.image for sample in samples))
    return write_pictures(out, files, draw, settings, run)


def _without_earlier_pictures(samples: Sequence[Sample], out: OutputFolder) -> list[Sample]:
    """Where `out` lies among the pages, a second run finds the first one's pictures there."""
    folder, earlier = out.path.resolve(), dict[Sample, str]()
    for sample in samples:
        if isinstance(sample.image, Path) and (image := sample.image.resolve()).is_relative_to(folder):
            earlier |= {sample: name} if out.holds(name := image.relative_to(folder).as_posix()) else {}
    targets = set(files_for([sample for sample in samples if sample not in earlier]).values())
    return [sample for sample in samples if earlier.get(sample) not in targets]
