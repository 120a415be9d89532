"""Commands that show what becomes of a page, and who wrote it."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

import writer_features as api
from writer_features.cli.options import Data, Json, OutFolder, OwnModel, Strictness, with_shared_options
from writer_features.cli.output import listed_lines, show, show_json, skipped_lines
from writer_features.text import counted, percent
lazy from writer_features.report.pictures import Pictures

app = Typer()


@app.command()
@with_shared_options
def hands(
    data: Data, out: OutFolder, model: OwnModel = None, strictness: Strictness = 0, json: Json = False, **options: Any
) -> None:
    """Find who wrote what: the hand of each line, and where the scribe changes. It needs no labels."""
    volume = api.hands(data, out, model=model, strictness=strictness, **options)
    if json:
        show_json([asdict(page) for page in volume.pages])
        return
    changes = [f"{page.page}: hand {page.hand}, {percent(page.change or 0)} sure" for page in volume.changes]
    shared = [f"{page.page}: hands {', '.join(map(str, page.hands))}" for page in volume.pages if page.hands[1:]]
    show(*skipped_lines(volume.skipped), *listed_lines("Pages with several hands", shared, most=20))
    show(*listed_lines("The main hand changes at", changes, most=20))
    show(f"{counted(volume.count, 'hand')} on {counted(len(volume.pages), 'page')}.", f"Report: {out / 'hands.html'}")
    show(f"Table: {out / 'hands.csv'}", f"PAGE XML: {out / 'page-xml'}")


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


def _show_pictures(pictures: Pictures, out: Path, json: bool) -> None:
    if json:
        show_json(asdict(pictures))
    else:
        show(*skipped_lines(pictures.skipped), f"Pictures ({len(pictures.files)}): {out}")
