"""Find the ALTO or PAGE file that belongs to each image."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PureWindowsPath

from writer_features.errors import PageError
from writer_features.pages.layout import Heading, read_heading
from writer_features.pages.reading import SUFFIXES
from writer_features.pages.sample import Sample
from writer_features.text import clean_text, counted, examples

EXPORT_FOLDERS = ("page", "alto")  # Of transcription tools, below the images' folder.


@dataclass(frozen=True)
class Pairing:
    layouts: dict[Path, Path]  # By image.
    offered: set[Path]  # The XML files that a user would expect to count.

    def warnings(self, samples: Iterable[Sample]) -> list[str]:
        unused = [
            clean_text(file.name) for file in sorted(self.offered.difference(sample.page.layout for sample in samples))
        ]
        rule = "One is used if it is ALTO or PAGE, marks text, and belongs to an image of one page that has no other"
        return [f"Not used: {counted(len(unused), 'XML file')} ({examples(unused)}). {rule}."] * bool(unused)


def pair_layouts(images: Sequence[Path], listed: Iterable[Path] = ()) -> Pairing:
    """First by the XML's own name, then by the image that it names.

    `listed` are XML files to consider besides those near the images. They are reported if they go unused,
    and so are nearby ones that seem to be meant for these images.
    """
    listed = set(listed)
    nearby = {file for folder in {image.parent for image in images} for file in _files_near(folder)}
    by_name = {_folded(file): file for file in sorted(listed | nearby)}
    heading = cache(_heading)
    layouts: dict[Path, Path] = {}
    for image in images:
        named = [by_name[place] for place in _places(image) if place in by_name]
        listed.update(named)
        if found := next(filter(heading, named), None):
            layouts[image] = found

    by_stem = defaultdict(list)
    for image in images:
        by_stem[_stem(image.name)].append(image)
    spare = set(by_name.values()) - set(layouts.values()) if len(layouts) < len(images) else ()
    for file in sorted(spare):
        if (start := heading(file)) and (described := _described_image(file, start, by_stem)):
            listed.add(file)
            layouts.setdefault(described, file)
    return Pairing(layouts, listed)


def _files_near(folder: Path) -> Iterator[Path]:
    """OCR-D keeps each step's files in a folder of its own, beside that of the images."""
    inner = [path for path in folder.glob("*/") if path.name.lower() in EXPORT_FOLDERS]
    siblings = folder.parent.glob("OCR-D-*/") if folder.name.startswith("OCR-D-") else ()
    for place in (folder, *inner, *siblings):
        yield from place.glob("[!.]*.[xX][mM][lL]")


def _places(image: Path) -> Iterator[str]:
    names = f"{image.stem}.xml", f"{image.name}.xml", f"{image.stem}.alto.xml", f"{image.stem}.page.xml"
    return (_folded(image.parent / folder / name) for folder in ("", *EXPORT_FOLDERS) for name in names)


def _described_image(file: Path, heading: Heading, by_stem: dict[str, list[Path]]) -> Path | None:
    """The image may have been converted since, so its suffix does not count. Its folders settle a doubt."""
    written = PureWindowsPath(heading.image or file.name)
    folders = written.parts[:-1]
    images = by_stem.get(_stem(written.name)) or by_stem.get(_stem(file.name), [])
    for exact in map(_folded, [file.parent.joinpath(*folders), file.parent.parent.joinpath(*folders), file.parent]):
        if len(found := [image for image in images if _folded(image.parent) == exact]) == 1:
            return found[0]
    # As in `images/a.png` and `xml/a.xml`. A folder with images of its own is another writer's.
    cousins = [image for image in images if image.is_relative_to(file.parent.parent)]
    only_xml = len(cousins) == 1 and not any(other.suffix.lower() in SUFFIXES for other in file.parent.iterdir())
    return cousins[0] if only_xml else None


def _heading(file: Path) -> Heading | None:
    try:
        return read_heading(file)
    except PageError:  # The fault is reported when its page is read.
        return Heading(None)


def _stem(name: str) -> str:
    return _folded(Path(name).stem)


def _folded(path: Path | str) -> str:
    return clean_text(str(path)).casefold()
