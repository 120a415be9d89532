import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import writer_features as wf
from writer_features.recipes import recipe_names
from writer_features.report.inspection import DOT

ROOT = Path(__file__).parents[2]


def test_help_loads_nothing_heavy():
    process = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "writer_features", "--help"], capture_output=True, text=True
    )
    assert "benchmark" in process.stdout
    loaded = {line.split("|")[-1].strip() for line in process.stderr.splitlines()}
    assert "typer" in loaded and loaded.isdisjoint({"numba", "sklearn", "numpy", "torch"})


def test_demo(cli, quick_flags, tmp_path):
    outcome = cli("demo", "--out", tmp_path, "--pipeline", "jain2014", *quick_flags)
    assert "Generated handwriting" in outcome.out and f"Report: {tmp_path / 'report.html'}" in outcome.out
    assert json.loads((tmp_path / "results.json").read_text())["final"]["top1"] > 90


def test_fit_tune_encode_benchmark_evaluate(cli, quick_flags, pages, tmp_path):
    def both_ways(*arguments):
        text, data = cli(*arguments), cli(*arguments, "--json")
        assert not text.failed and not data.failed
        return text.out, json.loads(data.out)

    model = ["--model", tmp_path / "model", "--jobs=1"]
    assert (
        "Weights: kas" in both_ways("fit", pages, "--out", tmp_path / "model", "--pipeline=jain2014", *quick_flags)[0]
    )
    text, data = both_ways("tune", pages, *model)
    assert len(data["grid"]) == 16 and len(text.splitlines()) < 14 and "equal" in text
    assert both_ways("encode", pages, *model, "--out", tmp_path / "v.npz")[1]["pages"] == 36
    text, data = both_ways("benchmark", pages, *model, "--out", tmp_path, "--distances")
    assert "K&S&C*" in text
    files = tmp_path / "distances.csv", tmp_path / "labels.csv"
    text, evaluated = both_ways("evaluate", *files, "--against", files[0])
    assert evaluated["map"] == data["final"]["map"] and "p (paired)" in text


def test_binarize_keeps_every_page_apart_and_its_size(cli, pages, tmp_path):
    (tmp_path / "in").mkdir()
    page = Image.open(pages / "test/generated-010/page-1.png")
    for name in ("a.png", "a.bmp", "b.v2.png"):
        page.save(tmp_path / "in" / name)
    page.save(tmp_path / "in" / "c.tif", save_all=True, append_images=[page])
    assert not cli("binarize", tmp_path / "in", "--out", tmp_path / "out", "--method=otsu", "--jobs=1").failed
    assert sorted(path.name for path in (tmp_path / "out").glob("*.png")) == [
        "a.bmp.png",
        "a.png.png",
        "b.v2.png",
        "c#1.png",
        "c#2.png",
    ]
    assert (np.asarray(Image.open(tmp_path / "out" / "b.v2.png")) == (np.asarray(page) > 127)).mean() > 0.99


def test_inspect_draws_on_the_page(cli, pages, tmp_path):
    outcome = cli("inspect", pages / "test/generated-010/page-1.png", "--out", tmp_path, "--json")
    sheet = np.asarray(Image.open(json.loads(outcome.out)["files"]["page-1.png"]))
    assert (sheet == DOT).all(axis=2).sum() > 5000


def test_a_skipped_page_is_listed_and_not_fatal(cli, own_pages, model, tmp_path):
    (own_pages / "[red]bad.png").touch()
    arguments = "encode", own_pages, "--model", model, "--out", tmp_path / "v.npz", "--jobs=1"
    outcome = cli(*arguments)
    assert not outcome.failed and "[red]bad.png: not a readable image" in outcome.out
    assert cli(*arguments, "--fail-fast").failed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("benchmark nowhere --out out", "nowhere does not exist"),
        ("benchmark empty --out out", "empty holds no images"),
        ("benchmark blank --out out", "blank has no writer labels"),
        ("fit blank --out m", "x.png: no writing found"),
        ("fit blank --out blank", "blank is a folder"),
        ("fit blank --out m --set kas.kk=4", "Unknown setting 'kas.kk'. Did you mean 'kas.k'?"),
        ("fit blank --out m --set nothing.here=4", "Unknown setting 'nothing.here'"),
        ("fit blank --out m --set kas.k=0", "Setting 'kas.k' cannot be 0"),
        ("fit blank --out m --set sources=[sift]", "'sift'"),
        ("fit blank --out m --set fusion.weights={kas:1}", "fusion.weights"),
        ("fit blank --out m --set kas.k", "key=value"),
        ("fit blank --out m --jobs 0", "jobs"),
        ("fit blank --out m --pipeline jain", "jain2014"),
        ("fit blank --out m --pipeline blank/x.png", "not valid YAML"),
        ("encode blank --model blank/x.png --out v", "no model"),
        ("encode blank --model absent --out v", "absent"),
        ("binarize blank --out out --method magic", "'magic'"),
        ("evaluate absent absent", "absent"),
    ],
)
def test_bad_input_gets_one_clear_message(cli, arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("empty").mkdir()
    Path("blank").mkdir()
    Image.new("L", (300, 200), 255).save("blank/x.png")
    outcome = cli(*arguments.split())
    assert outcome.failed and not outcome.out
    assert message in outcome.err.splitlines()[-1]


def test_config_yaml_is_what_config_prints(cli):
    assert (ROOT / "config.yaml").read_text(encoding="utf-8") == cli("config").out
    assert wf.load_settings(ROOT / "config.yaml") == wf.load_settings("default")


@pytest.mark.parametrize("name", recipe_names())
def test_a_printed_recipe_loads_as_itself(cli, name, tmp_path):
    (tmp_path / "own.yaml").write_text(cli("config", "--pipeline", name).out, encoding="utf-8")
    assert wf.load_settings(tmp_path / "own.yaml") == wf.load_settings(name)


def test_cache_info_and_clear(cli, pages, model, tmp_path):
    wf.encode(pages / "test" / "generated-010", model, cache=tmp_path, jobs=1)
    assert json.loads(cli("cache", "info", "--cache", tmp_path, "--json").out)["pages"]["entries"] == 3
    assert "Freed" in cli("cache", "clear", "--cache", tmp_path).out
    assert not list(tmp_path.rglob("*.arrays"))


def test_collection_info_loads_nothing_that_encodes(released):
    command = [sys.executable, "-X", "importtime", "-m", "writer_features", "collection", "info", "--collection"]
    process = subprocess.run([*command, released / "collection"], capture_output=True, text=True, check=True)
    assert "Pages: " in process.stdout and not [
        own for own in ("numba", "cv2", "scipy") if f" {own}\n" in process.stderr
    ]
