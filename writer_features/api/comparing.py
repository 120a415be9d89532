"""The verb `compare`."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

from writer_features.api.options import (
    GivenModel,
    Images,
    Options,
    Rectangle,
    describe_model,
    open_data,
    start_with_model,
)
from writer_features.comparison.compare import Comparison, compare_samples, single_page
from writer_features.datasets import load_images
from writer_features.model.storage import BUILT_IN
from writer_features.outputs import claim_file
from writer_features.pages.sample import Box
lazy from writer_features.report.comparison import write_comparison


def compare(
    questioned: str | Path,
    known: Images,
    *,
    model: GivenModel | None = None,
    region: Rectangle | None = None,
    out: str | Path | None = None,
    **options: Unpack[Options],
) -> Comparison:
    """Weigh the evidence that a page and known samples share a writer.

    Parameters
    ----------
    questioned : str or Path
        One page. `FILE#N` is a page of a file.
    known : str, Path, or a sequence of them
        Images or folders, all by one writer.
    model : Model, str or Path, optional
        A likelihood ratio needs one that was fitted with labelled writers.
    region : (x, y, width, height), optional
        Only this part of the questioned page, in pixels.
    out : str or Path, optional
        An HTML file for a printable report.

    Returns
    -------
    Comparison
    """
    fitted, run = start_with_model(model or BUILT_IN, options)
    first, others = (open_data(load_images(images), run).pages for images in (questioned, known))
    samples = [replace(single_page(first, questioned), region=region and Box(*region)), *others]
    claim_file(out, "comparison", [model, *(file for sample in samples for file in sample.page.files)])
    comparison = compare_samples(samples[0], samples[1:], fitted, run)
    if out is not None:
        used = describe_model(fitted, model or BUILT_IN)
        write_comparison(Path(out), comparison, samples, fitted, used)
    return comparison
