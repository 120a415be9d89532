"""Stored vectors stay comparable only if every change of output raises a revision.

After raising one, record the new output with: python tests/extraction/test_revisions.py
"""

import json
import tempfile
import zipfile
from functools import partial
from pathlib import Path

import cv2
import matplotlib
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import writer_features as wf
from writer_features.digests import file_digest
from writer_features.encoding.fisher import GAP, STRIP, Codebook
from writer_features.encoding.gmm import Mixture
from writer_features.encoding.whitening import Whitening
from writer_features.extraction import encode, line_hands, preparation
from writer_features.extraction.sources import describe, embed
from writer_features.pages import handwriting
from writer_features.pages.ink import Ink
from writer_features.pages.sample import Page, Sample
from writer_features.pages.scan import load_scan
from writer_features.sources.registry import built_in_sources

GOLDEN = Path(__file__).with_name("golden.json")
with zipfile.ZipFile(Path(__file__).parents[1] / "released" / "0.1.0.zip") as archive:
    # Stored pixels, so that no change of the generator looks like one of preparation.
    SCANS = {
        name[6:-4]: np.asarray(Image.open(archive.open(name)).convert("L"))
        for name in archive.namelist()
        if name.startswith("scans/w") and name.endswith(".png")
    }
PAGE = SCANS["w0/0"]
ALTO = """<alto><Layout><Page WIDTH="900" HEIGHT="960"><TextBlock HPOS="20" VPOS="30" WIDTH="860" HEIGHT="620">
<TextLine HPOS="30" VPOS="60" WIDTH="840" HEIGHT="90"/><TextLine HPOS="30" VPOS="160" WIDTH="500" HEIGHT="90"/>
<TextLine HPOS="30" VPOS="540" WIDTH="840" HEIGHT="90"/></TextBlock></Page></Layout></alto>"""
SMALL_NETWORK = {"backbone": "resnet18.a1_in1k", "imagenet": "random", "patch": 160, "stride": 300}
# A stored model keeps its settings, so a new default needs no new revision.
RECORDED_WITH = {"kas.tolerances": [1, 1.5, 2.5], "cgd.narrowest": [0.8, 2, 3.5], "window.step": 4, "deslanted.step": 4}


def stacked(*names):
    return np.vstack([SCANS[name] for name in names])


def shabby():
    """Grey, unevenly lit, ruled, skewed, coarse, in a black border."""
    y, x = np.indices(PAGE.shape)
    sheared = np.where(y % 100 < 2, 0, PAGE[(y + x // 25).clip(0, len(PAGE) - 1), x])
    return np.pad((sheared * 0.5 + 70 + x / 20).reshape(240, 2, 450, 2).mean(axis=(1, 3)), 30, constant_values=9)


def large_colour_scan():
    soft = cv2.GaussianBlur(cv2.resize(stacked("w0/0", "w0/1"), None, fx=4, fy=4), (0, 0), 2)
    return np.dstack([np.uint8(np.arange(256) * gain + ink)[soft] for gain, ink in ((0.5, 95), (0.55, 60), (0.5, 40))])


def spread():
    gutter = np.tile(np.abs(np.arange(-40, 40)) * 5 + 50, (2 * len(PAGE), 1))
    return np.hstack([stacked("w0/0", "w0/1"), gutter, stacked("w0/1", "w0/0")])


def squared():
    y, x = np.indices(PAGE.shape)
    return np.where((y % 60 < 2) | (x % 60 < 2), 0, PAGE)


def cluttered():
    """Print above, and a blot and hatching below."""
    head = Image.new("L", (900, 200), 255)
    font = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSerif.ttf"), 40)
    ImageDraw.Draw(head).multiline_text(
        (30, 30), "OFFICE OF THE HARBOUR MASTER\nReturn this sheet when it is signed", 0, font
    )
    y, x = np.indices((260, 900))
    foot = np.where(((y - 130) ** 2 + (x - 150) ** 2 < 90**2) | (x > 450) & ((x + y) % 22 < 4), 0, 255)
    return np.vstack([head, PAGE, foot])


def with_an_odd_line():
    """Too short to be a hand of its own."""
    leaning = cv2.warpAffine(SCANS["w1/0"][:160], np.array([[1, 0.9, -90], [0, 1, 0]]), (900, 160), borderValue=255)
    return np.vstack([stacked("w0/0", "w0/1"), leaning])


PREPARED = {
    "clean": lambda: PAGE,
    "shabby": shabby,
    "large colour scan": large_colour_scan,
    "spread": spread,
    "squared": squared,
    "cluttered": cluttered,
    "sideways": lambda: np.rot90(PAGE),
    "XML": lambda: stacked("w0/0", "w1/0"),
    "two hands": lambda: stacked("w0/0", "w0/1", "w1/0"),
    "a doubtful line": with_an_odd_line,
}


def of_preparation(kind):
    with tempfile.TemporaryDirectory() as folder:
        (alto := Path(folder, "page.xml")).write_text(ALTO)
        page = Page(np.uint8(PREPARED[kind]()), layout=alto if kind == "XML" else None)
        ink = preparation.prepare(Sample("", page), wf.load_settings())
    layout, lines = cv2.resize(ink.coverage / 255, (6, 3), interpolation=cv2.INTER_AREA).ravel(), ink.division
    middles = np.ravel([polygon.min(axis=0) + polygon.max(axis=0) for polygon in lines.polygons])
    return [layout, [ink.letters], ink.coverage.shape, lines.hands + 1, lines.confidence, middles]


def of_shipped_files():
    """Those that preparation reads. Other weights change some pages, if none of those above."""
    return [list(bytes.fromhex(file_digest(file))[:8]) for file in (line_hands.WEIGHTS, handwriting.WEIGHTS)]


def of_encoder():
    rng = np.random.RandomState(0)
    codebook = Codebook(
        rng.rand(5), rng.randn(3, 5), Mixture(np.array([0.3, 0.7]), rng.randn(2, 3), 1 + rng.rand(2, 3))
    )
    descriptors = rng.randn(50, 5)
    positions = np.resize([[144, 0], [70, 0], [200, 0]], (50, 2))
    raw, intra = codebook.encode(descriptors), codebook.encode_with_halves(descriptors, positions, "intra")
    return [
        raw,
        *intra,
        [STRIP, GAP],
        Whitening(rng.rand(12) / 9, np.eye(2, 12), np.array([0.2, 0.6])).apply(raw[None])[0],
    ]


def of_source(name):
    settings = wf.load_settings(
        overrides={"sources": [name], "network": SMALL_NETWORK, "device": "cpu"} | RECORDED_WITH
    )
    ink = Ink(~PAGE, np.eye(3), load_scan(Sample("", Page(PAGE))), 100, 28)
    if isinstance(getattr(settings, name), wf.GlobalSource):
        return [embed(name, [ink], settings)[0][::8]]
    ((positions, descriptors, _),) = describe(name, [ink], settings)
    thinned = descriptors[:, :: descriptors.shape[1] // 24 + 1]
    return [[len(descriptors)], positions.mean(axis=0), thinned.mean(axis=0), thinned.std(axis=0)]


PARTS = {f"prepare: {kind}": (preparation.REVISION, partial(of_preparation, kind)) for kind in PREPARED}
PARTS |= {"prepare: weights": (preparation.REVISION, of_shipped_files), "codebook": (encode.REVISION, of_encoder)}
PARTS |= {name: (source.revision, partial(of_source, name)) for name, source in built_in_sources().items()}


@pytest.mark.parametrize("part", PARTS)
def test_the_output_moves_only_with_the_revision(part):
    if getattr(built_in_sources().get(part), "uses_torch", False):
        pytest.importorskip("torch")
    (revision, output), golden = PARTS[part], json.loads(GOLDEN.read_text())[part]
    assert revision == golden["revision"], f"Record the output of the new revision: python {__file__}"
    for now, then in zip(output(), golden["output"], strict=True):
        is_alike = len(now) == len(then) and np.linalg.norm(np.subtract(now, then)) < 0.01 * np.linalg.norm(then)
        assert is_alike, f"The output of '{part}' has changed. Raise its revision."


if __name__ == "__main__":
    recorded = {part: entry for part, entry in json.loads(GOLDEN.read_text()).items() if part in PARTS}
    for part, (revision, output) in PARTS.items():
        if recorded.get(part, {}).get("revision") != revision:
            recorded[part] = {
                "revision": revision,
                "output": [np.round(np.float64(own), 5).tolist() for own in output()],
            }
    GOLDEN.write_text("{\n" + ",\n".join(f'"{part}": {json.dumps(own)}' for part, own in recorded.items()) + "\n}\n")
