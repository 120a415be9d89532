"""Commands that show what becomes of a page."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, Typer

import writer_features as api
from writer_features.cli.options import Data, Json, OutFolder, with_shared_options
from writer_features.cli.output import show, show_json, skipped_lines

if TYPE_CHECKING:
    from writer_features.report.pictures import Pictures

app = Typer()


@app.command()
@with_shared_options
def binarize(
    data: Data,
    out: OutFolder,
    method: Annotated[
        str | None, Option(metavar="NAME", help="adaptive, otsu, sauvola or unet. Default: the pipeline's.")
    ] = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Write each page's ink: black on white, pixel for pixel over the source."""
    _show_pictures(api.binarize(data, out, method=method, **options), out, json)


@app.command()
@with_shared_options
def inspect(data: Data, out: OutFolder, json: Json = False, **options: Any) -> None:
    """Draw each step of a page's preparation, and each source's descriptors on the page."""
    _show_pictures(api.inspect(data, out, **options), out, json)


def _show_pictures(pictures: "Pictures", out: Path, json: bool) -> None:
    if json:
        show_json(asdict(pictures))
    else:
        show(*skipped_lines(pictures.skipped), f"Pictures ({len(pictures.files)}): {out}")
