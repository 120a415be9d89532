"""Write one picture for each page of a dataset."""

import io
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from PIL import Image

from writer_features.errors import SettingsError
from writer_features.execution.run import Run
from writer_features.extraction.preparation import binarize_scan
from writer_features.outputs import OutputFolder
from writer_features.pages.reading import SUFFIXES
from writer_features.pages.sample import Sample
from writer_features.pages.scan import DecodedPage
from writer_features.settings import Settings

type Draw = Callable[[Sample, Settings], Image.Image]


@dataclass(frozen=True)
class Pictures:
    """The outcome of `binarize` and `inspect`.

    Attributes
    ----------
    files : dict of Path
        By page name.
    skipped : dict of str
        The reason, by page name.
    """

    files: dict[str, Path]
    skipped: dict[str, str]


def binarized(sample: Sample, settings: Settings) -> Image.Image:
    """Black on white, pixel for pixel over the source."""
    return Image.fromarray(binarize_scan(DecodedPage(sample.page).whole.dark_on_light(), settings) == 0)


def files_for(samples: Sequence[Sample], folder: str = "", suffix: str = ".png") -> dict[Sample, str]:
    """`a/b.jpg` becomes `a/b.png`, or `a/b.jpg.png` where two would collide."""
    uses = Counter(_file_name(sample.name, keep_suffix=False).casefold() for sample in samples)
    names = {
        sample: _file_name(sample.name, keep_suffix=uses[_file_name(sample.name, keep_suffix=False).casefold()] > 1)
        for sample in samples
    }
    if twice := [name for name, count in Counter(map(str.casefold, names.values())).items() if count > 1]:
        raise SettingsError(f"Two pages would both be written to {folder}{twice[0]}{suffix}. Rename one of them.")
    return {sample: f"{folder}{name}{suffix}" for sample, name in names.items()}


def write_pictures(
    out: OutputFolder, files: Mapping[Sample, str], draw: Draw, settings: Settings, run: Run
) -> Pictures:
    written = {}
    for sample, png in run.map_each(partial(_png, draw, settings), files, "Drawing"):
        with out.replacing(files[sample], durable=False) as scratch:
            scratch.write_bytes(png)
        written[sample.name] = (out.path / files[sample]).absolute()
    if not written:
        raise run.nothing_usable()
    return Pictures(written, run.skipped)


def _file_name(page_name: str, *, keep_suffix: bool) -> str:
    r"""A manifest may name files anywhere, and their pictures still stay below the output folder, also on Windows.

    >>> [_file_name(name, keep_suffix=False) for name in ("C:/scans/a.jpg", "..\\b.tif#2", "//host/c.png")]
    ['C/scans/a', 'up/b#2', 'host/c']
    """
    parts = re.split(r"[/\\]", re.sub(r"^([A-Za-z]):[/\\]?", r"\1/", page_name))
    safe = ("up" if part == ".." else re.sub(r'[<>:"|?*\x00-\x1f]', "_", part) for part in parts)
    name = PurePosixPath(*safe)
    suffix, mark, frame = name.suffix.partition("#")
    if keep_suffix or suffix.lower() not in SUFFIXES:  # A IIIF label such as "f. 1r" has none.
        return str(name) if name.name else "_"
    return f"{name.with_suffix('')}{mark}{frame}"


def _png(draw: Draw, settings: Settings, sample: Sample) -> bytes:
    file = io.BytesIO()
    draw(sample, settings).save(file, "PNG", compress_level=3)
    return file.getvalue()
