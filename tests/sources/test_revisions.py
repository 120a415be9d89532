"""Stored vectors stay comparable only if every change of output raises a revision.

After raising one, record the new output with: python tests/sources/test_revisions.py
"""

import json
import zipfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import writer_features as wf
from writer_features.encoding.fisher import GAP, STRIP, Codebook
from writer_features.encoding.gmm import Mixture
from writer_features.encoding.whitening import Whitening
from writer_features.model import encode, preparation
from writer_features.model.extraction import describe, embed
from writer_features.pages.ink import Ink
from writer_features.pages.sample import Page, Sample
from writer_features.pages.scan import load_scan
from writer_features.sources.registry import built_in_sources

GOLDEN = Path(__file__).with_name("golden.json")
with zipfile.ZipFile(Path(__file__).parents[1] / "released" / "0.1.0.zip") as archive:
    PAGE = np.asarray(Image.open(archive.open("scans/w0/0.png")).convert("L"))
SMALL_NETWORK = {"backbone": "resnet18.a1_in1k", "imagenet": "random", "patch": 160, "stride": 300}
# A stored model keeps its settings, so a new default needs no new revision.
RECORDED_WITH = {"kas.tolerances": [1, 1.5, 2.5], "cgd.narrowest": [0.8, 2, 3.5], "window.step": 4, "deslanted.step": 4}


def of_preparation():
    """A clean page, and one that needs every step: grey, unevenly lit, ruled, skewed, coarse, in a black border."""
    y, x = np.indices(PAGE.shape)
    sheared = np.where(y % 100 < 2, 0, PAGE[(y + x // 25).clip(0, len(PAGE) - 1), x])
    shabby = np.pad((sheared * 0.5 + 70 + x / 20).reshape(240, 2, 450, 2).mean(axis=(1, 3)), 30, constant_values=9)
    inks = [preparation.prepare(Sample("", Page(np.uint8(page))), wf.load_settings()) for page in (PAGE, shabby)]
    layouts = [cv2.resize(ink.coverage / 255, (6, 3), interpolation=cv2.INTER_AREA).ravel() for ink in inks]
    return [*layouts, [ink.letters for ink in inks], [side for ink in inks for side in ink.coverage.shape]]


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


PARTS = {"prepare": (preparation.REVISION, of_preparation), "codebook": (encode.REVISION, of_encoder)}
PARTS |= {name: (source.revision, partial(of_source, name)) for name, source in built_in_sources().items()}


@pytest.mark.parametrize("part", PARTS)
def test_the_output_moves_only_with_the_revision(part):
    if getattr(built_in_sources().get(part), "uses_torch", False):
        pytest.importorskip("torch")
    (revision, output), golden = PARTS[part], json.loads(GOLDEN.read_text())[part]
    assert revision == golden["revision"], f"Record the output of the new revision: python {__file__}"
    for now, then in zip(output(), golden["output"], strict=True):
        change = np.linalg.norm(np.subtract(now, then)) / np.linalg.norm(then)
        assert change < 0.01, f"The output of '{part}' has changed. Raise its revision."


if __name__ == "__main__":
    recorded = json.loads(GOLDEN.read_text()) if GOLDEN.exists() else {}
    for part, (revision, output) in PARTS.items():
        if recorded.get(part, {}).get("revision") != revision:
            recorded[part] = {
                "revision": revision,
                "output": [np.round(np.float64(own), 5).tolist() for own in output()],
            }
    GOLDEN.write_text("{\n" + ",\n".join(f'"{part}": {json.dumps(own)}' for part, own in recorded.items()) + "\n}\n")
