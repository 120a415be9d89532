"""A page's lines and their hands as PAGE XML, in the schema of 2019-07-15."""

from datetime import UTC, datetime
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import cv2
import numpy as np

from writer_features import __version__
from writer_features.pages.layout import parse_xml
from writer_features.text import printable
from writer_features.volume.attribution import Line, PageHands

NAMESPACE = "http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15"


def page_xml(page: PageHands, image: str) -> str:
    """Each line has its hand in `custom`, where transcription tools keep tags, and as a `UserAttribute`."""
    assert page.size
    root, now = Element("PcGts", xmlns=NAMESPACE), datetime.now(UTC).isoformat(timespec="seconds")
    metadata = SubElement(root, "Metadata")
    about = {"Creator": f"writer-features {__version__}", "Created": now, "LastChange": now, "Comments": page.page}
    for name, text in about.items():
        SubElement(metadata, name).text = printable(text)
    width, height = map(str, page.size)
    sheet = SubElement(root, "Page", imageFilename=printable(image), imageWidth=width, imageHeight=height)
    if page.regions:
        order = SubElement(SubElement(sheet, "ReadingOrder"), "OrderedGroup", id="order")
    for index, lines in enumerate(_blocks(page.regions)):
        name, turn = f"r{index + 1}", (1 - round(lines[0].angle / 90)) % 4 * 90 - 90
        SubElement(order, "RegionRefIndexed", index=str(index), regionRef=name)
        region = SubElement(sheet, "TextRegion", id=name, custom=f"hand {{id:{lines[0].hand};}}")
        region.attrib |= {"readingOrientation": str(turn)} if turn else {}
        _add_coords(region, cv2.convexHull(np.vstack([line.polygon for line in lines]).astype(np.int32))[:, 0].tolist())
        for number, line in enumerate(lines, 1):
            _add_line(region, f"{name}l{number}", line)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'


def size_in(file: Path) -> tuple[int, int]:
    """Of the image, in a file from `page_xml`."""
    (sheet,) = parse_xml(file).iterfind("{*}Page")
    return int(sheet.attrib["imageWidth"]), int(sheet.attrib["imageHeight"])


def _add_line(region: Element, name: str, line: Line) -> None:
    element = SubElement(region, "TextLine", id=name, custom=f"hand {{id:{line.hand}; confidence:{line.confidence};}}")
    _add_coords(element, line.polygon)
    attributes = SubElement(element, "UserDefined")
    SubElement(attributes, "UserAttribute", name="hand", type="xsd:integer", value=str(line.hand))
    SubElement(attributes, "UserAttribute", name="confidence", type="xsd:float", value=str(line.confidence))


def _add_coords(element: Element, polygon: list[list[int]]) -> None:
    SubElement(element, "Coords", points=" ".join(f"{x},{y}" for x, y in polygon))


def _blocks(lines: list[Line]) -> list[list[Line]]:
    """Runs of lines by one hand that lie above one another."""

    def continues(before: Line, line: Line) -> bool:
        along = round(line.angle / 90) % 2
        spans = np.array([np.percentile(np.array(either.polygon)[:, along], [0, 100]) for either in (before, line)])
        return (
            before.hand == line.hand and abs(before.angle - line.angle) < 45 and spans[:, 0].max() < spans[:, 1].min()
        )

    blocks: list[list[Line]] = []
    for line in lines:
        if not blocks or not continues(blocks[-1][-1], line):
            blocks.append([])
        blocks[-1].append(line)
    return blocks
