"""Write one picture for each page of a dataset."""

import io
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from PIL import Image

from writer_features.atomic import replacing
from writer_features.errors import SettingsError
from writer_features.pages.page import Page
from writer_features.pages.scan import whole_scan
from writer_features.settings import Settings
from writer_features.stages.encode import no_usable_page
from writer_features.stages.prepare import binarize_scan
from writer_features.stages.run import Run

Draw = Callable[[Page, Settings], Image.Image]


@dataclass(frozen=True)
class Pictures:
    files: dict[str, Path]  # By page name.
    skipped: dict[str, str]  # The reason, by page name.


def binarized(page: Page, settings: Settings) -> Image.Image:
    """Black on white, pixel for pixel over the source."""
    return Image.fromarray(binarize_scan(whole_scan(page), settings) == 0)


def write_pictures(pages: Sequence[Page], draw: Draw, out: Path, settings: Settings, run: Run) -> Pictures:
    short = [_file_name(page, keep_suffix=False) for page in pages]
    uses = Counter(name.casefold() for name in short)
    names = [
        name if uses[name.casefold()] == 1 else _file_name(page, keep_suffix=True)
        for page, name in zip(pages, short, strict=True)
    ]
    targets = [(out / name).absolute() for name in names]
    sources = {page.image.resolve() for page in pages if isinstance(page.image, Path)}
    if lost := [target for target in targets if target.resolve() in sources]:
        raise SettingsError(f"{lost[0]} is also an input, and would be lost. Choose another --out.")
    files, drawn = {}, run.map_pages(_png, [(page, draw, settings) for page in pages], "Drawing")
    for png, page, target in zip(drawn, pages, targets, strict=True):
        if png:
            with replacing(target, durable=False) as scratch:
                scratch.write_bytes(png)
            files[page.name] = target
    if not files:
        raise no_usable_page(run)
    return Pictures(files, run.skipped)


def _file_name(page: Page, *, keep_suffix: bool) -> str:
    """A manifest may name files anywhere, and their pictures still stay below the output folder."""
    name = PurePosixPath(*("up" if part == ".." else part for part in PurePosixPath(page.name.lstrip("/")).parts))
    frame = "".join(name.suffix.partition("#")[1:])
    return f"{name if keep_suffix else name.with_suffix('')}{'' if keep_suffix else frame}.png"


def _png(page: Page, draw: Draw, settings: Settings) -> bytes:
    file = io.BytesIO()
    draw(page, settings).save(file, "PNG", compress_level=3)
    return file.getvalue()
