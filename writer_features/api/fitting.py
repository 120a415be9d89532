"""The verbs `fit` and `tune`."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

from writer_features.api.options import (
    Data,
    GivenModel,
    Options,
    check_vectors,
    open_data,
    start,
    start_with_model,
    training_samples,
)
from writer_features.datasets.folder import Labels
from writer_features.errors import SettingsError
from writer_features.model.fit import fit_model, tune_model
from writer_features.model.model import Model
from writer_features.outputs import OutputFolder, claim_file
from writer_features.recipes import VectorFiles
lazy from writer_features.report.tables import weight_grid_csv


def fit(
    data: Data,
    *,
    out: str | Path | None = None,
    labels: Labels = "auto",
    vectors: VectorFiles | None = None,
    **options: Unpack[Options],
) -> Model:
    """Fit codebooks, whitening and fusion weights.

    Parameters
    ----------
    data : str, Path or Dataset
        Its training split is taken, or all of it if it has none. Labels are optional.
    out : str or Path, optional
        The model file to write.
    labels : {"auto", "folders", "names", "none"}
        The labels of a plain folder count only with "folders" or "names".
    vectors : mapping, optional
        `.npz` files of page vectors, by the name under which each joins the sources.

    Returns
    -------
    Model
    """
    settings, run = start(options, vectors)
    dataset = open_data(data, run, labels=labels, guess=False)
    claim_file(out, "model", [*dataset.files, *check_vectors(settings, dataset.fitting_pages)])
    model = replace(fit_model(training_samples(dataset, run), settings, run), population=dataset.title)
    if out is not None:
        model.save(out)
    return model


def tune(
    data: Data,
    model: GivenModel,
    *,
    out: str | Path | None = None,
    grid: str | Path | None = None,
    labels: Labels = "auto",
    vectors: VectorFiles | None = None,
    **options: Unpack[Options],
) -> Model:
    """Search the fusion weights on a grid, for the highest mAP.

    Parameters
    ----------
    data : str, Path or Dataset
        Its training split is taken, or all of it if it has none.
    model : Model, str or Path
    out : str or Path, optional
        The file for the tuned model.
    grid : str or Path, optional
        A CSV file for the mAP at every point of the grid.
    labels : {"auto", "folders", "names", "none"}
        Where a plain folder's writers stand.
    vectors : mapping, optional
        `.npz` files of page vectors, by the name under which each joins the sources.

    Returns
    -------
    Model
        With the best weights. Its `grid` is the search.
    """
    fitted, run = start_with_model(model, options, vectors)
    dataset = open_data(data, run, labels=labels)
    inputs = [*dataset.files, *check_vectors(fitted.settings, dataset.fitting_pages)]
    if out is not None and grid is not None and Path(out).resolve() == Path(grid).resolve():
        raise SettingsError("The model and the grid need a file each.")
    claim_file(out, "model", inputs)
    # A CSV file has no room for a checksum, so its folder has it.
    folder = None if grid is None else OutputFolder(Path(grid).parent, "tune").claim([Path(grid).name], inputs)
    tuned = tune_model(training_samples(dataset, run), fitted, run)
    if out is not None:
        tuned.save(out)
    if grid is not None and folder:
        folder.write_text(Path(grid).name, weight_grid_csv(tuned))
    return tuned
