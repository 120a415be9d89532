"""The handwriting that an XML file outlines: ALTO, PAGE, and the formats of IAM, CVL and MADCAT."""

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError

import cv2
import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from writer_features.errors import PageError

WORD_MARGIN = 8  # Pixels around IAM's boxes, which touch the ink.
UNITS_PER_INCH = {"pixel": None, "mm10": 254, "inch1200": 1200}  # ALTO's.
# The zones of SegmOnto, the tags of eScriptorium and Transkribus, and the types of PAGE that hold no handwriting.
NO_HANDWRITING = re.compile(
    r"(?<![a-z])(drop.?capital(?!line)|decoration|graphic|illustration|stamp|seal|music|digitization"
    r"|print(ed|zone|line|\b)|typewritten|typescript)",
    re.IGNORECASE,
)
TEXT_ELEMENTS = {"TextBlock", "TextRegion", "TableCell", "TextLine"}
ALTO_BOX = "HPOS", "VPOS", "WIDTH", "HEIGHT"

type Size = tuple[float, float]


class Zone(NamedTuple):
    polygon: np.ndarray  # (corners, 2) x and y
    turn: float = 0  # Degrees clockwise that make its writing upright.
    lines: Sequence[np.ndarray] = ()  # Their polygons.


@dataclass(frozen=True)
class Layout:
    zones: list[Zone]
    size: Size | None  # The width and height of the page, in the polygons' unit.
    lines: list[np.ndarray] = field(default_factory=list)  # The polygons of the lines of writing, if any are given.
    units_per_inch: int | None = None  # None: the polygons count in pixels.
    extent: Size | None = None  # Of all that the file places. It may be the page's size.

    @property
    def turn(self) -> float:
        """That of most of the writing."""
        turns = np.array([zone.turn for zone in self.zones])
        areas = np.array([cv2.contourArea(zone.polygon.astype(np.float32)) for zone in self.zones])
        alike = np.abs((turns[:, None] - turns + 180) % 360 - 180) < 10
        return float(turns[(alike @ areas).argmax()])


class Heading(NamedTuple):
    """What the start of a layout file says."""

    image: str | None  # The name of the image that it describes.


def parse_xml(path: Path) -> Element:
    """Never fetches a DTD or expands an entity."""
    with _reading(path) as text:
        return ElementTree.fromstring(text.read())


def read_heading(path: Path) -> Heading | None:
    """None for XML of another kind, such as a catalogue record, and for a layout that marks no text."""
    image = None
    with _reading(path) as text:
        events = ElementTree.iterparse(text, ("start", "end"))
        if (kind := _name(next(events)[1]).lower()) not in READERS:
            return None
        for event, element in events:
            image = element.text if _name(element) == "fileName" else element.get("imageFilename", image)
            if event == "start" and (_name(element) in {*TEXT_ELEMENTS, "AttrRegion"} or kind in ("form", "madcat")):
                return Heading(image and image.strip())
    return None


def read_layout(path: Path) -> Layout | None:
    """None where `read_heading` gives None."""
    root = parse_xml(path)
    if (reader := READERS.get(_name(root).lower())) is None:
        return None
    try:
        layout = reader(root)
    except (KeyError, ValueError) as error:
        raise PageError(f"{path.name} has a region with missing or invalid coordinates ({error})") from error
    if not layout.zones and any(_name(element) in TEXT_ELEMENTS for element in root.iter()):
        raise PageError(f"{path.name} outlines no handwriting: its text is print or stamps, or has no coordinates")
    if not np.isfinite([zone.turn for zone in layout.zones]).all():
        raise PageError(f"{path.name} has an invalid angle")
    return layout if layout.zones else None


@contextmanager
def _reading(path: Path) -> Iterator[io.StringIO]:
    try:
        # The bytes decide, since CVL's files declare an encoding that they are not in.
        contents = path.read_bytes()
        yield io.StringIO(contents.decode(json.detect_encoding(contents), "replace").lstrip())
    except DefusedXmlException as error:
        raise PageError(f"{path.name} declares XML entities, which are refused") from error
    except (ParseError, OSError) as error:
        raise PageError(f"{path.name} is not readable XML: {error}") from error


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _find_zones(
    element: Element,
    outline: Callable[[Element], np.ndarray | None],
    handwritten: Callable[[Element], bool | None],
    turn: Callable[[Element], float | None],
    inherited: tuple[bool, float] = (True, 0),
) -> Iterator[Zone]:
    """The outermost elements of text that have an outline and hold nothing but handwriting.

    `handwritten` and `turn` give None where an element does not say, and then its parent's answer holds.
    """
    stated = handwritten(element), turn(element)
    is_hand, degrees = (theirs if said is None else said for said, theirs in zip(stated, inherited, strict=True))
    if is_hand and (_name(element) in TEXT_ELEMENTS or (stated[0] and _name(element) == "GraphicRegion")):
        parts = [part for part in element.iter() if _name(part) in TEXT_ELEMENTS]
        if False not in map(handwritten, parts) and (polygon := outline(element)) is not None and len(polygon) >= 3:
            yield Zone(polygon, degrees, _lines(element, outline))
            return
    for child in element:
        yield from _find_zones(child, outline, handwritten, turn, (bool(is_hand), degrees))


def _lines(root: Element, outline: Callable[[Element], np.ndarray | None]) -> list[np.ndarray]:
    polygons = (outline(line) for line in root.iter() if _name(line) == "TextLine")
    return [polygon for polygon in polygons if polygon is not None and len(polygon) >= 3]


def _alto(root: Element) -> Layout:
    excluded = {tag.get("ID") for tag in root.iterfind(".//*[@LABEL]") if NO_HANDWRITING.search(tag.attrib["LABEL"])}

    def handwritten(element: Element) -> bool | None:
        tagged = excluded.intersection(element.get("TAGREFS", "").split())
        return False if tagged or NO_HANDWRITING.search(element.get("TYPE", "")) else None

    def turn(element: Element) -> float | None:
        return float(element.get("ROTATION") or 0) or None

    pages, unit = root.findall(".//{*}Page"), (root.findtext(".//{*}MeasurementUnit") or "").strip().lower() or "pixel"
    if len(pages) > 1:
        raise PageError(f"its ALTO file describes {len(pages)} pages, and must describe this one alone")
    if unit not in UNITS_PER_INCH:
        raise PageError(f"its ALTO file has the unknown MeasurementUnit '{unit}'")
    spaces = [box for page in pages for space in page if (box := _alto_outline(space)) is not None]
    corners = np.vstack([np.zeros((0, 2)), *spaces])
    extent = tuple(corners.max(axis=0)) if len(corners) and not corners.min(axis=0).any() else None
    zones = list(_find_zones(root, _alto_outline, handwritten, turn))
    size = _size(root.find(".//{*}Page"), "WIDTH", "HEIGHT")
    return Layout(zones, size, _lines(root, _alto_outline), UNITS_PER_INCH[unit], extent)


def _alto_outline(element: Element) -> np.ndarray | None:
    for shape in element.iterfind("{*}Shape/*"):
        if _name(shape) == "Polygon":
            return _listed(shape.attrib["POINTS"])
        x, y, diameter = float(shape.attrib["HPOS"]), float(shape.attrib["VPOS"]), 2 * float(shape.get("RADIUS", 0))
        width, height = (diameter or float(shape.attrib[name]) for name in ("HLENGTH", "VLENGTH"))
        angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)
        tilt = np.exp(-1j * np.radians(float(shape.get("ROTATION", 0))))
        rim = complex(x, y) + tilt * (width / 2 * np.cos(angles) + 0.5j * height * np.sin(angles))
        return np.column_stack([rim.real, rim.imag])
    box = _box(element, ALTO_BOX) if all(map(element.get, ALTO_BOX)) else None
    return box if box is not None and np.ptp(box, axis=0).all() else None


def _page(root: Element) -> Layout:
    def handwritten(element: Element) -> bool | None:
        structure = re.search(r"structure\s*\{[^}]*type:([^;}]*)", element.get("custom", ""))
        production, kind = element.get("production", ""), element.get("type", "")
        if NO_HANDWRITING.search(f"{production} {kind} {structure[1] if structure else ''}"):
            return False
        return True if production or kind in ("handwritten-annotation", "signature") else None

    def turn(element: Element) -> float | None:
        degrees = sum(float(element.get(name) or 0) for name in ("orientation", "readingOrientation"))
        # A region's slight skew does not undo the turn of its page.
        return degrees if _name(element) == "Page" or abs(degrees) > 45 else None

    def outline(element: Element) -> np.ndarray | None:
        coords = element.find("{*}Coords")
        return None if coords is None else _listed(coords.attrib["points"]) if coords.get("points") else _points(coords)

    # CVL's files are PAGE with regions of their own, in which font type 2 is handwriting.
    cvl = root.findall(".//{*}AttrRegion[@attrType='3'][@fontType='2']/{*}minAreaRect")
    zones = _zones(map(_points, cvl)) or list(_find_zones(root, outline, handwritten, turn))
    return Layout(zones, _size(root.find(".//{*}Page"), "imageWidth", "imageHeight"), _lines(root, outline))


def _iam(root: Element) -> Layout:
    boxes = root.iterfind(".//{*}handwritten-part//{*}cmp")
    polygons = (_box(box, ("x", "y", "width", "height"), WORD_MARGIN) for box in boxes)
    return Layout(_zones(polygons), _size(root, "width", "height"))


def _madcat(root: Element) -> Layout:
    zones = [zone.findall("{*}polygon/{*}point") or zone.findall("{*}point") for zone in root.iterfind(".//{*}zone")]
    return Layout(_zones(map(_points, zones)), _size(root.find(".//{*}page"), "width", "height"))


READERS: dict[str, Callable[[Element], Layout]] = {"alto": _alto, "pcgts": _page, "form": _iam, "madcat": _madcat}


def _zones(polygons: Iterable[np.ndarray]) -> list[Zone]:
    return [Zone(polygon) for polygon in polygons if len(polygon) >= 3]


def _size(page: Element | None, width: str, height: str) -> Size | None:
    size = (0.0, 0.0) if page is None else (float(page.get(width) or 0), float(page.get(height) or 0))
    return size if min(size) > 0 else None


def _numbers(values: object) -> np.ndarray:
    return np.asarray_chkfinite(values, float)


def _listed(points: str) -> np.ndarray:
    return _numbers(re.sub("[,()]", " ", points).split()).reshape(-1, 2)


def _points(points: Iterable[Element]) -> np.ndarray:
    return _numbers([(point.attrib["x"], point.attrib["y"]) for point in points])


def _box(element: Element, names: tuple[str, ...], margin: float = 0) -> np.ndarray:
    x, y, width, height = _numbers([element.attrib[name] for name in names])
    left, top, right, bottom = x - margin, y - margin, x + width + margin, y + height + margin
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
