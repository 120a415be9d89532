import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import writer_features as wf
from writer_features.outputs import RECORD, OutputFolder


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


@pytest.mark.usefixtures("scans")
@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("hands generated-010 --out out", "out/hands.csv"),
        ("hands generated-010 --out out", "out/page-xml/page-1.xml"),
        ("benchmark labels.csv --model model.npz --out out", "out/tables.tex"),
        ("compare generated-010/page-1.png generated-010/page-2.png --out case.html", "case.html"),
        ("encode generated-010 --model model.npz --out found.npz", "found.npz"),
        ("tune labels.csv --model model.npz --out tuned.npz --set fusion.steps=1", "tuned.npz"),
        ("tune labels.csv --model model.npz --grid grid.csv --set fusion.steps=1", "grid.csv"),
    ],
)
def test_an_output_is_replaced_until_the_user_changes_it(command, file, cli):
    assert [cli(*command.split(), "--jobs=1").failed for _ in range(2)] == [False, False]
    written = bytearray(Path(file).read_bytes())
    written[len(written) * 2 // 3] ^= 1
    Path(file).write_bytes(written)
    before, outcome = contents(), cli(*command.split(), "--jobs=1")
    assert f"{file} has changed since" in outcome.err and contents() == before


def test_a_file_that_is_changed_during_the_work_stays(tmp_path):
    OutputFolder(tmp_path, "hands").write_text("a.csv", "first")
    folder = OutputFolder(tmp_path, "hands").claim(["a.csv"])
    (tmp_path / "a.csv").write_text("mine")
    with pytest.raises(wf.WriterFeaturesError, match="has changed"):
        folder.write_text("a.csv", "second")
    assert (tmp_path / "a.csv").read_text() == "mine"


@pytest.mark.parametrize("is_swapped", [False, True])
def test_a_run_that_is_killed_around_a_swap_goes_on(tmp_path, monkeypatch, is_swapped):
    def killed(scratch, file, swap=Path.replace):
        if is_swapped or file.name == RECORD:
            swap(scratch, file)
        if file.name != RECORD:
            raise KeyboardInterrupt

    OutputFolder(tmp_path, "hands").write_text("a.csv", "first")
    for text in ("second", "third"):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Path, "replace", killed)
            OutputFolder(tmp_path, "hands").write_text("a.csv", text)
    with (tmp_path / RECORD).open("a") as record:
        record.write('\n{"file": "a.c')
    OutputFolder(tmp_path, "hands").claim(["a.csv"]).write_text("a.csv", "last")
    assert (tmp_path / "a.csv").read_text() == "last"


def test_only_the_unchanged_xml_of_a_page_that_left_the_same_data_is_removed(own_pages, tmp_path):
    data, out = own_pages / "generated-010", tmp_path / "out"
    shutil.copy(own_pages / "generated-011/page-1.png", other := tmp_path / "other.png")
    shutil.copy(own_pages / "generated-011/page-2.png", data / "page-4.png")
    wf.hands(other, out, jobs=1), wf.hands(data, out, jobs=1)
    (out / "page-xml/page-2.xml").write_text("corrected")
    (data / "page-1.png").unlink(), (data / "page-2.png").unlink()
    Image.new("L", (300, 300), 255).save(data / "page-4.png")
    wf.hands(data, out, jobs=1)
    assert {file.stem for file in (out / "page-xml").iterdir()} == {"other", "page-2", "page-3", "page-4"}
    assert "TextLine" not in (out / "page-xml/page-4.xml").read_text()
