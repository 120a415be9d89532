"""Sources from outside the package. RootSIFT is the one that the docs show."""

import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import writer_features as wf
from writer_features.errors import ModelError, SettingsError

DOCS = (Path(__file__).parents[2] / "docs" / "sources.md").read_text(encoding="utf-8")
ROOTSIFT = next(code for code in re.findall(r"```python\n(.*?)```", DOCS, re.DOTALL) if "class RootSift" in code)


@pytest.fixture(scope="module")
def rootsift():
    """As in a notebook, where a class has no file."""
    exec(ROOTSIFT, defined := {"__name__": "notebook"})
    return defined["RootSift"]


class Profile(wf.GlobalSource):
    name = "profile"
    batch = 5

    def embed_batch(self, inks, settings):
        Profile.batches.append(len(inks))
        return [np.histogram(ink.contours.directions, 36, (0, 1))[0] for ink in inks]


def test_a_local_source_is_scored_alone_and_fused_by_workers(rootsift, pages, quick):
    result = wf.benchmark(pages, sources=[rootsift()], **quick | {"jobs": 2})
    scores = {row.method: row.scores["top1"] for row in result.tables[0].rows}
    assert scores["rootsift"] > 80 and any(method.endswith("&rootsift*") for method in scores)
    assert result.models[0].codebooks["rootsift"].centre.shape == (128,)


def test_a_model_needs_its_source_again_with_the_same_settings(rootsift, pages, quick, tmp_path):
    overrides, file = quick["overrides"] | {"sources": ["rootsift"]}, tmp_path / "model.npz"
    fitted = wf.fit(pages, out=file, sources=[rootsift(step=20)], overrides=overrides, jobs=1)
    again = wf.encode(pages / "test", file, sources=[rootsift(step=20)], jobs=1)
    np.testing.assert_array_equal(again.vectors, wf.encode(pages / "test", fitted, jobs=1).vectors)
    with pytest.raises(ModelError, match="names 'rootsift'"):
        wf.encode(pages, file)
    with pytest.raises(SettingsError, match="other settings of 'rootsift'"):
        wf.encode(pages, file, sources=[rootsift(step=21)])


def test_a_global_source_gets_batches_and_the_cache(own_pages, tmp_path, monkeypatch):
    monkeypatch.setattr(Profile, "batches", [], raising=False)
    (own_pages / "generated-010" / "broken.png").write_text("no image")
    settings = wf.load_settings("jain2014", {"sources": ["profile"]}, sources=[Profile()])
    model = wf.fit(own_pages, pipeline=settings, jobs=1, cache=tmp_path / "cache")
    encoding = wf.encode(own_pages, model, jobs=1, cache=tmp_path / "cache")
    assert Profile.batches == [4, 5, 5, 4] and list(encoding.skipped) == ["generated-010/broken.png"]
    np.testing.assert_allclose(np.linalg.norm(encoding.vectors, axis=1), 1, atol=1e-5)


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (np.zeros((4, 3)), "must return LocalFeatures"),
        (wf.LocalFeatures(np.zeros((3, 2)), np.zeros((4, 3)), np.ones(4)), r"\(n, 2\) positions"),
        (wf.LocalFeatures(np.zeros((4, 2)), np.full((4, 3), np.nan), np.ones(4)), r"page-\d\.png: .*'odd' gave NaN"),
    ],
)
def test_a_faulty_source_is_named(output, message, pages):
    class Odd(wf.LocalSource):
        name = "odd"

        def describe(self, ink):
            return output

    with pytest.raises(wf.WriterFeaturesError, match=message):
        wf.fit(pages / "test" / "generated-010", sources=[Odd()], overrides={"sources": ["odd"]}, jobs=1)


def test_an_installed_package_is_a_source_for_every_command(pages, quick_flags, tmp_path):
    files = {
        "my_package.py": ROOTSIFT,
        "mine-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: mine\nVersion: 1\n",
        "mine-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "mine-1.dist-info/entry_points.txt": "[writer_features.sources]\nrootsift = my_package:RootSift\nbad=gone:X\n",
        "mine-1.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(wheel := tmp_path / "mine-1-py3-none-any.whl", "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    install = ["pip", "install", "--no-index", "--quiet", "--target", tmp_path / "site", wheel]
    subprocess.run([sys.executable, "-m", *install], check=True, capture_output=True)

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        command = [sys.executable, "-m", "writer_features", *arguments]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    chosen = "--set=sources=[cgd, rootsift]", "--set=rootsift.step=16", "--jobs=2"
    result = json.loads(run("benchmark", pages, "--out", tmp_path / "out", "--json", *quick_flags, *chosen).stdout)
    assert result["weights"] == [{"cgd": 0.5, "rootsift": 0.5}] and result["final"]["top1"] > 80
    assert result["settings"]["rootsift"] == {"size": 4, "step": 16}
    assert "The source 'bad' (gone:X) cannot be loaded" in run("config", "--set=sources=[bad]").stderr
