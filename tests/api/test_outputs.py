import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import writer_features as wf


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def scans(own_pages, model, monkeypatch):
    """A user's folder, as the working directory."""
    monkeypatch.chdir(own_pages)
    shutil.copy(model, "model.npz")
    samples = wf.load_dataset(".").pages
    Path("labels.csv").write_text("path,writer\n" + "".join(f"{own.name},{own.writer}\n" for own in samples))
    Path("mine").mkdir()
    page = Image.open(samples[0].image)
    page.save("mine/letter.jpg")
    page.convert("1").save("mine/letter.png")
    Path("mine/link.npz").symlink_to("../model.npz")
    np.savez("mine/vectors.npz", names=["a"], vectors=[[1]])
    for name in ("report.html", "labels.csv", "clusters.csv", "tables.tex", "curves.csv"):
        Path("mine", name).write_text("My own notes")


@pytest.mark.usefixtures("scans")
@pytest.mark.parametrize(
    "command",
    [
        "benchmark labels.csv --model model.npz --out . --distances",
        "benchmark labels.csv --model model.npz --out mine",
        "binarize mine/letter.jpg --out mine",
        "inspect mine/letter.jpg --out mine",
        "encode mine --model model.npz --out mine/letter.jpg",
        "encode labels.csv --model model.npz --out mine/letter.jpg",
        "encode mine --model model.npz --out mine/link.npz",
        "encode mine --model model.npz --out mine/vectors.npz",
        "fit labels.csv --out mine/labels.csv",
        "tune labels.csv --model model.npz --out mine/letter.png",
        "tune labels.csv --model model.npz --grid labels.csv",
        "compare mine/letter.jpg generated-011 --out mine/report.html",
        "cluster --collection absent --out mine",
        "evaluate absent labels.csv --out mine",
        "demo --out mine",
    ],
)
def test_no_file_of_the_users_is_replaced(command, cli):
    before, outcome = contents(), cli(*command.split())
    assert outcome.failed and "would be lost" in outcome.err and contents() == before


@pytest.mark.usefixtures("scans")
def test_an_earlier_report_does_not_vouch_for_the_users_labels(cli):
    command = "benchmark", "labels.csv", "--model", "model.npz", "--out", "out", "--jobs=1"
    assert not cli(*command).failed
    Path("out/labels.csv").write_text("a.png,1\n")
    assert not cli(*command).failed and "would be lost" in cli(*command, "--distances").err


@pytest.mark.parametrize("out", [".", "ink"])
def test_pictures_among_the_pages_are_no_pages_of_the_next_run(out, pages, tmp_path):
    Image.open(pages / "test/generated-010/page-1.png").save(tmp_path / "letter.jpg")
    first, second = (wf.binarize(tmp_path, tmp_path / out, jobs=1) for _ in range(2))
    assert first == second and len(list(tmp_path.rglob("*.png"))) == 1


def test_a_picture_that_was_corrected_by_hand_stays(pages, tmp_path):
    (file,) = wf.binarize(pages / "test/generated-010/page-1.png", tmp_path).files.values()
    Image.open(file).rotate(180).save(file)
    with pytest.raises(wf.WriterFeaturesError, match="would be lost"):
        wf.binarize(pages / "test/generated-010/page-1.png", tmp_path)
