"""Volumes as libraries publish them: manifests of the IIIF Presentation API, versions 2 and 3."""

import json
import logging
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from writer_features.datasets.dataset import Dataset
from writer_features.datasets.download import Downloader, DownloadError
from writer_features.errors import DataError
from writer_features.pages.sample import Page, Sample
from writer_features.text import clean_text, counted, is_address

log = logging.getLogger(__name__)

LARGEST_MANIFEST, LARGEST_IMAGE, MOST_CANVASES = 64 * 2**20, 256 * 2**20, 20_000
AT_A_TIME, GIVE_UP_AFTER = 3, 9  # Downloads; and failures in a row.
LONGEST_LABEL = 80
SUFFIX = ".jpg"  # Images are read by their contents.


class Canvas(NamedTuple):
    label: str
    addresses: list[str]  # Of its image, from the best down.


def load_iiif(data: str | Path, folder: Path) -> Dataset:
    """The canvases in their order, named by their labels. Their images are downloaded into `folder`."""
    downloader = Downloader(folder, str(data) if is_address(data) else None)
    file, warnings = _manifest_file(data, downloader)
    title, canvases = read_manifest(file, data)
    labels = _distinct([canvas.label or str(number) for number, canvas in enumerate(canvases, 1)])
    images = _download(canvases, downloader)
    pages, failed, addresses = [], {}, {}
    for label, image in zip(labels, images, strict=True):
        if isinstance(image, DownloadError):
            failed[label] = f"cannot be downloaded: {image}"
        else:
            addresses[label] = image
        pages.append(Sample(label, Page(downloader.file_of(addresses.get(label, ""), SUFFIX))))
    return Dataset(title or "IIIF manifest", pages, order=labels, failed=failed, addresses=addresses, warnings=warnings)


def read_manifest(file: Path, origin: object) -> tuple[str, list[Canvas]]:
    """Its title and its canvases."""
    if file.stat().st_size > LARGEST_MANIFEST:
        raise DataError(f"{origin} is larger than the limit of {LARGEST_MANIFEST // 2**20} MB.")
    try:
        manifest = json.loads(file.read_bytes())
        if _kind(manifest) == "Collection":
            raise DataError(f"{origin} is a IIIF collection. Give the address of one of its manifests.")
        sequence = _first(manifest.get("sequences")).get("canvases") or manifest.get("items")
        entries = [canvas for canvas in _listed(sequence) if _kind(canvas) in ("Canvas", "")]
        if len(entries) > MOST_CANVASES:
            raise DataError(f"{origin} has more than the limit of {MOST_CANVASES:,} canvases.")
        title, canvases = (
            _text(manifest.get("label")),
            [Canvas(_text(entry.get("label")), _images(entry)) for entry in entries],
        )
    except (ValueError, AttributeError, TypeError, RecursionError) as error:
        raise DataError(f"{origin} is no IIIF manifest: it is not JSON of that form.") from error
    if not any(canvas.addresses for canvas in canvases):
        raise DataError(f"{origin} is no IIIF manifest with images, of the Presentation API 2 or 3.")
    return title, canvases


def _manifest_file(data: str | Path, downloader: Downloader) -> tuple[Path, list[str]]:
    """A manifest may change, so its copy serves only when the server does not."""
    if downloader.named is None:
        return Path(data), []
    try:
        return downloader.fetch(downloader.named, ".json", LARGEST_MANIFEST), []
    except DownloadError as error:
        if (copy := downloader.file_of(downloader.named, ".json")).exists():
            return copy, [f"Cannot download {data}: {error}. The copy in the cache is used."]
        raise DataError(f"Cannot download {data}: {error}.") from error


def _download(canvases: list[Canvas], downloader: Downloader) -> list[str | DownloadError]:
    """The address from which each canvas has its image, or why it has none."""
    failures: list[DownloadError] = []

    def held(canvas: Canvas) -> str | None:
        return next((address for address in canvas.addresses if downloader.file_of(address, SUFFIX).exists()), None)

    def fetch(canvas: Canvas) -> str | DownloadError:
        if address := held(canvas):
            return address
        if not canvas.addresses:
            return DownloadError("the canvas has no image")
        if len(failures) >= GIVE_UP_AFTER:
            return DownloadError(f"it was not tried, after {GIVE_UP_AFTER} failures in a row")
        for address in canvas.addresses:
            try:
                downloader.fetch(address, SUFFIX, LARGEST_IMAGE)
            except DownloadError as error:
                failure = error
            else:
                failures.clear()
                return address
        failures.append(failure)
        return failure

    if lacking := sum(held(canvas) is None for canvas in canvases):
        log.info("Downloading %s to %s.", counted(lacking, "image"), downloader.folder)
    threads = ThreadPoolExecutor(AT_A_TIME)
    try:
        return list(threads.map(fetch, canvases))
    finally:
        downloader.stop()
        threads.shutdown(wait=False, cancel_futures=True)


def _images(canvas: dict[str, Any]) -> list[str]:
    """At full size from an image service, and else the image that the canvas names, which may be smaller."""
    annotation = _first(canvas.get("images")) or _first(_first(canvas.get("items")).get("items"))
    image = _first(annotation.get("resource") or annotation.get("body"))
    if _kind(image) == "Choice":
        image = _first(image.get("default") or image.get("items") or image.get("item"))
    if _kind(image) == "SpecificResource":
        image = _first(image.get("full") or image.get("source"))
    if _kind(image) not in ("Image", ""):
        return []
    addresses = []
    for service in map(_first, _listed(image.get("service"))):
        said = f"{_kind(service)} {service.get('@context')} {service.get('profile')}"
        if _id(service) and any(sign in said for sign in ("ImageService", "/image", "level")):
            size = "max" if "ImageService3" in said or "/image/3/" in said else "full"
            quality = "native" if "ImageService1" in said or "/image/1/" in said or "/1.1/" in said else "default"
            addresses.append(f"{_id(service).removesuffix('/info.json').rstrip('/')}/full/{size}/0/{quality}.jpg")
    return list(dict.fromkeys(filter(None, [*addresses[:1], _id(image)])))


def _text(label: Any) -> str:
    """Of a string, a list, a `@value` or a map of languages.

    >>> [_text(own) for own in ("1r", [{"@value": "1r"}], {"fr": ["f. 1"], "none": ["1r"]}, None)]
    ['1r', '1r', '1r', '']
    """
    if isinstance(label, dict):
        return _text(label.get("@value") or label.get("none") or label.get("en") or next(iter(label.values()), ""))
    if isinstance(label, list):
        return _text(label[0]) if label else ""
    return clean_text(" ".join(str("" if label is None else label).split()))[:LONGEST_LABEL]


def _distinct(labels: list[str]) -> list[str]:
    """Libraries give many canvases one label, such as "NP". Those get their place in the volume."""
    taken, names = set[str](), []
    for number, name in enumerate(labels, 1):
        while name.casefold() in taken:
            name = f"{name} ({number})"
        taken.add(name.casefold())
        names.append(name)
    return names


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _first(value: Any) -> dict[str, Any]:
    first: Any = next(iter(_listed(value)), {})
    return {"id": first} if isinstance(first, str) else first


def _kind(resource: dict[str, Any]) -> str:
    return str(resource.get("type") or resource.get("@type") or "").rpartition(":")[2]


def _id(resource: dict[str, Any]) -> str:
    return str(resource.get("id") or resource.get("@id") or "")
