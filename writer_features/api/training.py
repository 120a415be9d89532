"""The verb `train`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Unpack

from writer_features.api.options import Data, Options, open_data, start, training_samples
from writer_features.datasets.dataset import Dataset
from writer_features.datasets.folder import Labels
from writer_features.errors import SettingsError
from writer_features.extraction.sources import weights_files
from writer_features.migrations.weights_1 import unrecorded_files
from writer_features.outputs import OutputFolder
lazy from writer_features.report.plots import training_curves
lazy from writer_features.training.checkpoint import FILES, PLOT
lazy from writer_features.training.loop import Trained, is_first_process
lazy from writer_features.training.texture import train_texture
lazy from writer_features.training.unet import train_unet
lazy from writer_features.training.writer import train_writer


def train(
    kind: Literal["unet", "writer", "texture"],
    data: Data | Sequence[Data],
    out: str | Path,
    *,
    labels: Labels = "auto",
    **options: Unpack[Options],
) -> Trained:
    """Train a network, going on from where an earlier call stopped. Needs the extra `deep`.

    Parameters
    ----------
    kind : {"unet", "writer", "texture"}
        The binarizer, the pipeline's deep source, or a texture classifier.
    data : str, Path, Dataset, or a sequence of them
        "unet" takes folders, and "texture" one folder.
    out : str or Path
        A folder for the weights, the checkpoint and the curves.
    labels : {"auto", "folders", "names", "none"}
        Where a plain folder's writers stand.

    Returns
    -------
    Trained
    """
    given = [data] if isinstance(data, str | Path | Dataset) else data
    paths = [part.path if isinstance(part, Dataset) else Path(part) for part in given]
    folder, (settings, run) = OutputFolder(out, "train"), start(options)
    folder.adopt(unrecorded_files(folder.path))
    folder.claim(FILES, [*paths, *weights_files(settings).values()])
    if kind == "unet":
        trained = train_unet(paths, folder, settings)
    elif kind == "writer":
        parts = [training_samples(open_data(part, run, labels=labels), run) for part in given]
        trained = train_writer(parts, folder, settings, run)
    elif kind == "texture" and len(paths) == 1:
        trained = train_texture(paths[0], folder, settings)
    else:
        raise SettingsError("`train` takes unet or writer with any number of folders, or texture with one.")
    if is_first_process():
        with folder.replacing(PLOT) as scratch:
            scratch.write_bytes(training_curves(trained.curves))
    return trained
