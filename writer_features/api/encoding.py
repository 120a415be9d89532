"""The verb `encode`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import numpy as np

from writer_features.api.options import Data, GivenModel, Options, check_vectors, open_data, start_with_model
from writer_features.extraction.amount import warn_of_little_writing
from writer_features.outputs import claim_file, sealing
from writer_features.recipes import VectorFiles


@dataclass(frozen=True)
class Encoding:
    """The vectors of some pages. Row i of every array belongs to `names[i]`.

    Attributes
    ----------
    names : list of str
    vectors : ndarray
        Fused unit vectors: the dot product of two rows is the weighted sum of the sources' cosines.
    sources : dict of ndarray
        Each source's unit vectors.
    places : ndarray
        Where each page lies on the nuisance axis, for the bridge.
    reliability : ndarray
        The share of each vector that is no sampling noise.
    commonness : ndarray
        The share of the rest that is not the writer's own.
    letters : ndarray
        Roughly how much writing each page has.
    skipped : dict of str
        The reason, by page name.
    """

    names: list[str]
    vectors: np.ndarray
    sources: dict[str, np.ndarray]
    places: np.ndarray
    letters: np.ndarray
    skipped: dict[str, str]
    reliability: np.ndarray
    commonness: np.ndarray


def encode(
    data: Data,
    model: GivenModel,
    *,
    out: str | Path | None = None,
    vectors: VectorFiles | None = None,
    **options: Unpack[Options],
) -> Encoding:
    """The vectors of every page, of all splits.

    Parameters
    ----------
    data : str, Path or Dataset
    model : Model, str or Path
    out : str or Path, optional
        An `.npz` file to write, which plain NumPy loads.
    vectors : mapping, optional
        `.npz` files of page vectors, by the name under which each joins the sources.

    Returns
    -------
    Encoding
    """
    fitted, run = start_with_model(model, options, vectors)
    dataset = open_data(data, run, labels="none")
    claim_file(out, "vectors", [*dataset.files, model, *check_vectors(fitted.settings, dataset.every_page)])
    usable, gallery = fitted.encode(dataset.every_page, run)
    warn_of_little_writing(usable, run)
    names, traits = [sample.name for sample in usable.samples], gallery.traits._asdict()
    encoding = Encoding(names, gallery.fused(), dict(gallery.vectors), skipped=run.skipped, **traits)
    if out is not None:
        with sealing(Path(out), "vectors", is_zip=True) as scratch, scratch.open("wb") as file:
            np.savez(file, names=names, vectors=encoding.vectors, **traits, **encoding.sources)  # type: ignore[arg-type]
    return encoding
