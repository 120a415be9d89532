"""A IIIF server on loopback that behaves as libraries' servers do.

    python -m benchmarks.simulators.iiif_server CASE COMMAND...

It serves four `iam-subset` pages by two writers, and runs the command with URL replaced by the manifest's address.
In every case the right answer is four pages, at the best size on offer, with two hands.
"""

import io
import json
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from PIL import Image

from benchmarks.data import folder

FORMS = "a01-000u", "a01-003u", "c03-000a", "c03-003a"
STANDARD = "http://iiif.io/api"  # Only an identifier: nothing is fetched from it.


@dataclass(frozen=True)
class Rules:
    version: int = 2
    max_area: float = 1e12  # Larger images are refused.
    tiles_only: bool = False  # Level 0: tiles of 512 pixels, and the preview.
    preview: bool = False  # The manifest's own image addresses are 250 pixels wide.
    per_minute: int = 10**6  # Images. More are refused, without Retry-After.
    busy_status: int = 429
    closed: int = 0  # Restricted canvases after the first page.
    closed_status: int = 403
    spreads: bool = False  # Two canvases are regions of one image.
    bad_first: bytes | None = None  # The first reply for each image, with status 200.


CASES = {
    "size-limit": Rules(max_area=1_500_000),
    "preview": Rules(max_area=1_500_000, preview=True),
    "tiles": Rules(tiles_only=True, preview=True),
    "rate-limit": Rules(per_minute=2),
    "closed-run": Rules(closed=20),
    "region": Rules(version=3, spreads=True),
    "bad-body": Rules(bad_first=b'{"error": "try again"}'),
}


def canvas(base: str, rules: Rules, number: int, name: str, size: tuple[int, int], region: str | None) -> dict:
    address, service, two = f"{base}/canvas/{number}", f"{base}/iiif/{name}", rules.version == 2
    level, shape = f"level{int(not rules.tiles_only)}", {"width": size[0], "height": size[1]}
    image = f"{service}/full/{'250,' if rules.preview else 'full' if two else 'max'}/0/default.jpg"
    if two:
        about = {
            "@context": f"{STANDARD}/image/2/context.json",
            "@id": service,
            "profile": f"{STANDARD}/image/2/{level}.json",
        }
        body = {"@type": "dctypes:Image", "@id": image, "service": about}
        if region:
            body = {
                "@type": "oa:SpecificResource",
                "full": body,
                "selector": {"@type": "iiif:ImageApiSelector", "region": region},
            }
        painting = {"@type": "oa:Annotation", "motivation": "sc:painting", "on": address, "resource": body}
        return {"@id": address, "@type": "sc:Canvas", "label": f"p{number}", **shape, "images": [painting]}
    body = {"type": "Image", "id": image, "service": [{"id": service, "type": "ImageService3", "profile": level}]}
    if region:
        body = {"type": "SpecificResource", "source": body, "selector": {"type": "ImageApiSelector", "region": region}}
    painting = {"id": f"{address}/a", "type": "Annotation", "motivation": "painting", "target": address, "body": body}
    page = {"id": f"{address}/p", "type": "AnnotationPage", "items": [painting]}
    return {"id": address, "type": "Canvas", "label": {"none": [f"p{number}"]}, **shape, "items": [page]}


def manifest(base: str, rules: Rules, listed: Sequence[tuple[str, tuple[int, int], str | None]]) -> dict:
    canvases = [canvas(base, rules, number, *entry) for number, entry in enumerate(listed, 1)]
    context, address = {"@context": f"{STANDARD}/presentation/{rules.version}/context.json"}, f"{base}/manifest.json"
    if rules.version == 2:
        return context | {
            "@id": address,
            "@type": "sc:Manifest",
            "label": "A volume",
            "sequences": [{"canvases": canvases}],
        }
    return context | {"id": address, "type": "Manifest", "label": {"en": ["A volume"]}, "items": canvases}


def information(address: str, rules: Rules, image: Image.Image) -> dict:
    level, limits = f"level{int(not rules.tiles_only)}", {"maxArea": int(rules.max_area)}
    shared = {"@context": f"{STANDARD}/image/{rules.version}/context.json", "protocol": f"{STANDARD}/image"}
    shared |= {"width": image.width, "height": image.height, "tiles": [{"width": 512, "scaleFactors": [1]}]}
    if rules.version == 2:
        return shared | {"@id": address, "profile": [f"{STANDARD}/image/2/{level}.json", limits]}
    return shared | {"id": address, "type": "ImageService3", "profile": level} | limits


def render(image: Image.Image, rules: Rules, region: str, size: str) -> bytes | None:
    if region != "full":
        x, y, width, height = map(int, region.split(","))
        image = image.crop((x, y, min(image.width, x + width), min(image.height, y + height)))
    area = image.width * image.height
    if size in ("full", "max"):
        scale = min(1, 0.999 * (rules.max_area / area) ** 0.5) if size == "max" else 1
    elif size.startswith("pct:"):
        scale = float(size[4:]) / 100
    else:
        sides = zip(size.lstrip("!^").split(","), image.size, strict=False)
        scale = min(int(asked) / side for asked, side in sides if asked)
    if area * scale**2 > (512**2 if rules.tiles_only else rules.max_area):
        return None
    resized = image.resize((round(image.width * scale), round(image.height * scale)), Image.LANCZOS)
    resized.save(data := io.BytesIO(), "JPEG", quality=90)
    return data.getvalue()


@contextmanager
def serving(files: Sequence[Path], rules: Rules) -> Iterator[str]:
    """Yields the manifest's address."""
    images = {f"i{number}": Image.open(file).convert("L") for number, file in enumerate(files)}
    listed = [(name, image.size, None) for name, image in images.items()]
    if rules.spreads:
        pages, listed = list(images.values()), []
        images["all"] = Image.new("L", (sum(page.width for page in pages), max(page.height for page in pages)), 255)
        for number, page in enumerate(pages):
            images["all"].paste(page, (left := sum(before.width for before in pages[:number]), 0))
            listed.append(("all", page.size, f"{left},0,{page.width},{page.height}"))
    listed[1:1] = [(f"closed{number}", (2000, 3000), None) for number in range(rules.closed)]
    given, asked_for, lock = [], set(), threading.Lock()

    def answer(path: str) -> tuple[int, bytes, str]:
        match path.strip("/").split("/"):
            case ["manifest.json"]:
                return 200, json.dumps(manifest(base, rules, listed)).encode(), "application/json"
            case ["iiif", name, *_] if name not in images:
                return rules.closed_status, b"", "text/plain"
            case ["iiif", name, "info.json"]:
                return (
                    200,
                    json.dumps(information(f"{base}/iiif/{name}", rules, images[name])).encode(),
                    "application/json",
                )
            case ["iiif", name, region, size, "0", _]:
                if sum(time.time() - moment < 60 for moment in given) >= rules.per_minute:
                    return rules.busy_status, b"", "text/plain"
                if rules.bad_first is not None and name not in asked_for:
                    asked_for.add(name)
                    return 200, rules.bad_first, "image/jpeg"
                if data := render(images[name], rules, region, size):
                    given.append(time.time())
                    return 200, data, "image/jpeg"
        return 404, b"", "text/plain"

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            with lock:
                status, body, kind = answer(self.path)
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        base = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"{base}/manifest.json"
        server.shutdown()


def four_forms() -> list[Path]:
    return [folder("iam-subset") / "forms" / f"{name}.png" for name in FORMS]


if __name__ == "__main__":
    with serving(four_forms(), CASES[sys.argv[1]]) as url:
        sys.exit(subprocess.run([url if word == "URL" else word for word in sys.argv[2:]]).returncode)
