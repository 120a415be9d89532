"""A figure says how it came about."""

import importlib.metadata
import json
import shutil

import pytest
import yaml
from PIL import Image

import writer_features as wf


def test_queries_that_were_lost_to_skipped_pages_are_counted(own_pages, model, cli, tmp_path):
    for page in (1, 2):  # Which also leaves the writer's third page without a match.
        Image.new("L", (300, 300 + page), 255).save(own_pages / f"generated-010/page-{page}.png")
    Image.new("L", (300, 400), 255).save(own_pages / "by-no-one.png")
    shown = cli("benchmark", own_pages, "--model", model, "--out", out := tmp_path / "out", "--jobs=1").out
    results = json.loads((out / "results.json").read_text())
    assert (results["tables"][0]["queries"], results["lost_queries"]) == (15, 3)
    assert results["final_with_lost_queries"]["map"] == pytest.approx(results["final"]["map"] * 15 / 18, abs=1e-3)
    top1 = results["final"]["top1"] * 15 / 18
    line = f"3 more queries failed because of skipped pages. Counted as misses, that gives Top-1 {top1:.1f}"
    assert all(line in text for text in (shown, (out / "report.html").read_text(), (out / "tables.tex").read_text()))


def test_a_step_without_effect_is_not_shown_as_on(cli, pages, model, tmp_path):
    shown = yaml.safe_load(cli("config", "--pipeline", "wang-dgmp").out)
    assert (shown["collection"]["rerank"], shown["fusion"]["correct"]) == (False, False)
    assert yaml.safe_load(cli("config", "--pipeline", "wang-dgmp", "--set", "collection.adapt=true").out)["collection"][
        "rerank"
    ]
    wf.benchmark(pages, model=model, strict=True, out=tmp_path, jobs=1)
    assert not wf.load_settings(tmp_path / "settings.yaml").collection.rerank


def test_folders_label_training_pages_with_the_names_of_iam(pages, quick, tmp_path):
    for number, page in enumerate(wf.load_dataset(pages).train):
        (tmp_path / page.writer).mkdir(exist_ok=True)
        shutil.copy(page.image, tmp_path / page.writer / f"a01-{number:03}.png")
    assert len(wf.benchmark(pages / "test", train=tmp_path, **quick).models[0].writers) == 6


def test_libraries_may_come_from_another_distribution(pages, model, tmp_path, monkeypatch):
    monkeypatch.setattr(importlib.metadata.Distribution, "discover", lambda **_: iter(()))
    wf.benchmark(pages, model=model, out=tmp_path, jobs=1)
    assert json.loads((tmp_path / "results.json").read_text())["versions"]["opencv"][0].isdigit()
