"""The verb `hands`."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

from writer_features.api.options import Data, GivenModel, Options, check_strictness, open_data, start_with_model
from writer_features.datasets.dataset import Dataset
from writer_features.digests import digest
from writer_features.errors import SettingsError
from writer_features.model.storage import BUILT_IN
from writer_features.outputs import OutputFolder
from writer_features.recipes import load_settings
from writer_features.report.pictures import files_for
from writer_features.text import is_address
from writer_features.volume.attribution import Volume, attribute_volume
lazy from writer_features.report.volume import write_volume


def hands(
    data: Data,
    out: str | Path | None = None,
    *,
    model: GivenModel | None = None,
    strictness: float = 0,
    **options: Unpack[Options],
) -> Volume:
    """Find the hands on each page and along the pages. It needs no labels and no number of hands.

    Parameters
    ----------
    data : str, Path or Dataset
        A folder, a PDF, a CSV manifest, or the file or address of a IIIF manifest.
    out : str or Path, optional
        A folder for the report `hands.html`, for `hands.csv`, and for PAGE XML.
    model : Model, str or Path, optional
        By which hands are followed from page to page. The default is the built-in one.
    strictness : float
        As in `cluster`: above 0, pages need more evidence to share a hand.

    Returns
    -------
    Volume

    Examples
    --------
    >>> [page.page for page in hands("codex.pdf").changes]  # doctest: +SKIP
    """
    check_strictness(strictness)
    overrides = dict(options.get("overrides") or {})
    layout = overrides.pop("prepare.layout", None)  # The model does not depend on whose lines are taken.
    fitted, run = start_with_model(model or BUILT_IN, options | {"overrides": overrides})
    if layout is not None:
        fitted = replace(fitted, settings=load_settings(fitted.settings, {"prepare.layout": layout}))
    if not fitted.settings.prepare.hands:
        raise SettingsError("This model does not divide pages into hands. Leave it out, or fit it with prepare.hands.")
    dataset = open_data(data, run, labels="none")
    samples = dataset.in_reading_order
    if out is not None:
        xml_files = files_for(samples, "page-xml/", ".xml")
        folder = OutputFolder(out, "hands", _key_of(data))
        folder.claim(["hands.csv", "hands.html", *xml_files.values()], dataset.files)
    volume = attribute_volume(dataset.title, samples, fitted, run, centre=model is None, strictness=strictness)
    if out is not None:
        write_volume(folder, volume, xml_files, dataset.addresses, run)
    return volume


def _key_of(data: Data) -> str | None:
    """A `Dataset` may be any part of what it was read from, so a page that it lacks has not left."""
    return None if isinstance(data, Dataset) else digest(data if is_address(data) else str(Path(data).resolve()))
