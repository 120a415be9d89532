"""Text regions from the XML of ALTO, PAGE, IAM, CVL and MADCAT."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

import cv2
import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from writer_features.errors import PageError

WORD_MARGIN = 8  # Pixels around IAM's boxes, which touch the ink.
NOT_TEXT = ("dropcapital", "decoration", "graphic", "illustration", "stamp", "seal", "music", "digitization")

Size = tuple[float, float]


@dataclass(frozen=True)
class Regions:
    polygons: list[np.ndarray]  # (corners, 2) x and y
    size: Size | None  # The width and height of the page, in the polygons' unit.

    def fit(self, shape: tuple[int, ...]) -> bool:
        """Whether an image has the page's proportions."""
        return self.size is None or abs(self.size[0] * shape[0] / (self.size[1] * shape[1]) - 1) < 0.02

    def mask(self, shape: tuple[int, ...]) -> np.ndarray:
        """uint8, 255 inside a region, for an image of the page at any resolution."""
        scale = np.divide(shape[1::-1], self.size) if self.size else 1
        mask = np.zeros(shape[:2], np.uint8)
        for polygon in self.polygons:  # One by one: drawn together, overlaps would cancel.
            cv2.fillPoly(mask, [(polygon * scale).clip(-(10**6), 10**6).round().astype(np.int32)], 255)
        return mask


def parse_xml(path: Path) -> Element:
    """Never fetches a DTD or expands an entity."""
    try:
        # Only ASCII tags and numbers matter here, and CVL's files declare an encoding that they are not in.
        return ElementTree.fromstring(path.read_text(encoding="utf-8-sig", errors="replace"))
    except DefusedXmlException as error:
        raise PageError(f"{path.name} declares XML entities, which are refused") from error
    except (ParseError, OSError) as error:
        raise PageError(f"{path.name} is not readable UTF-8 XML: {error}") from error


def read_regions(path: Path) -> Regions | None:
    """None for XML of another kind, such as a catalogue record, and for a layout that marks no text."""
    root = parse_xml(path)
    reader = READERS.get(root.tag.rpartition("}")[2].lower())
    try:
        regions = reader(root) if reader else None
    except (KeyError, ValueError) as error:
        raise PageError(f"{path.name} has a region with missing or invalid coordinates ({error})") from error
    return regions if regions and regions.polygons else None


def _alto(root: Element) -> Regions:
    tags = root.iterfind(".//{*}OtherTag")
    pictures = {tag.get("ID") for tag in tags if tag.get("LABEL", "").lower().startswith(NOT_TEXT)}
    polygons = []
    for block in root.iterfind(".//{*}TextBlock"):
        if pictures.isdisjoint(block.get("TAGREFS", "").split()):
            # Editors keep stray lines in a block without coordinates.
            placed = block.get("HPOS") or block.find("{*}Shape") is not None
            for part in [block] if placed else block.findall("{*}TextLine"):
                shape = part.find("{*}Shape/{*}Polygon")
                box = ("HPOS", "VPOS", "WIDTH", "HEIGHT")
                polygons.append(_box(part, box) if shape is None else _listed(shape.attrib["POINTS"]))
    return _regions(polygons, root.find(".//{*}Page"), "WIDTH", "HEIGHT")


def _page(root: Element) -> Regions:
    """CVL's files are PAGE with regions of their own, in which font type 2 is handwriting."""
    outlines = root.findall(".//{*}AttrRegion[@attrType='3'][@fontType='2']/{*}minAreaRect")
    outlines = outlines or root.findall(".//{*}TextRegion/{*}Coords")
    polygons = [_listed(o.attrib["points"]) if o.get("points") else _points(o) for o in outlines]
    return _regions(polygons, root.find(".//{*}Page"), "imageWidth", "imageHeight")


def _iam(root: Element) -> Regions:
    boxes = root.iterfind(".//{*}handwritten-part//{*}cmp")
    polygons = [_box(box, ("x", "y", "width", "height"), WORD_MARGIN) for box in boxes]
    return _regions(polygons, root, "width", "height")


def _madcat(root: Element) -> Regions:
    zones = [zone.findall("{*}polygon/{*}point") or zone.findall("{*}point") for zone in root.iterfind(".//{*}zone")]
    return _regions([_points(zone) for zone in zones], root.find(".//{*}page"), "width", "height")


READERS: dict[str, Callable[[Element], Regions]] = {"alto": _alto, "pcgts": _page, "form": _iam, "madcat": _madcat}


def _regions(polygons: list[np.ndarray], page: Element | None, width: str, height: str) -> Regions:
    size = (0.0, 0.0) if page is None else (float(page.get(width, 0)), float(page.get(height, 0)))
    return Regions([polygon for polygon in polygons if len(polygon) >= 3], size if min(size) > 0 else None)


def _listed(points: str) -> np.ndarray:
    return np.array(points.replace(",", " ").split(), float).reshape(-1, 2)


def _points(points: Iterable[Element]) -> np.ndarray:
    return np.array([(point.attrib["x"], point.attrib["y"]) for point in points], float)


def _box(element: Element, names: tuple[str, ...], margin: float = 0) -> np.ndarray:
    x, y, width, height = (float(element.attrib[name]) for name in names)
    left, top, right, bottom = x - margin, y - margin, x + width + margin, y + height + margin
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
