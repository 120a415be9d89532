"""The `train` commands."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Typer

import writer_features as api
from writer_features.cli.options import Json, Labels, OutFolder, with_shared_options
from writer_features.cli.output import show, show_json
lazy from writer_features.training.loop import Trained, is_first_process

app = Typer()
train = Typer(no_args_is_help=True, help="Train a network. Run again, it goes on from its last epoch.")
app.add_typer(train, name="train")


@train.command()
@with_shared_options
def unet(
    data: Annotated[list[Path], Argument(metavar="DATA", help="Folders of images, each with its `name_gt.png`.")],
    out: OutFolder,
    json: Json = False,
    **options: Any,
) -> None:
    """Train the U-Net binarizer."""
    _show(api.train("unet", data, out, **options), "F-measure", json)


@train.command()
@with_shared_options
def writer(
    data: Annotated[list[Path], Argument(metavar="DATA", help="Pages, as `benchmark` takes them.")],
    out: OutFolder,
    labels: Labels = "auto",
    json: Json = False,
    **options: Any,
) -> None:
    """Train a network that tells writers apart.

    That is the source `outline` of the pipeline fusion-deep, for which labels are optional. With a pipeline
    such as wang-dgmp, it is the source `network`.
    """
    _show(api.train("writer", data, out, labels=labels, **options), "mAP", json)


@train.command()
@with_shared_options
def texture(
    data: Annotated[Path, Argument(metavar="DATA", help="MIT-Indoor, FMD, MINC-2500, or a folder for each class.")],
    out: OutFolder,
    json: Json = False,
    **options: Any,
) -> None:
    """Train the same encoders as a texture classifier."""
    _show(api.train("texture", data, out, **options), "Top-1", json)


def _show(trained: Trained, metric: str, json: bool) -> None:
    if not is_first_process():
        return
    if json:
        show_json(asdict(trained))
        return
    best = max(reversed(trained.curves), key=lambda row: row["validation"])
    tested = [] if trained.test_score is None else [f"Test {metric}: {trained.test_score:.1f}"]
    show(
        f"Best validation {metric}: {best['validation']:.1f}, in epoch {best['epoch']}",
        *tested,
        f"Weights: {trained.weights}",
    )
