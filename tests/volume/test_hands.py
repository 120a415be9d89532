import csv
import json
import shutil
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from PIL import Image

import writer_features as wf
from writer_features.datasets.generated import write_page
from writer_features.errors import SettingsError
from writer_features.model.storage import BUILT_IN
from writer_features.pages.layout import read_layout
from writer_features.pages.placement import fill_polygons

A, B, C = 10, 12, 14
PAGE_2019 = "{http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15}"


def written(writer, page, lines=6):
    return write_page(writer, page, lines=lines, width=1200)


@pytest.fixture(scope="module")
def codex(tmp_path_factory):
    folder = tmp_path_factory.mktemp("codex")
    pages = {
        "f1r": written(A, 0),
        "f2r": written(A, 1),
        "f2v": np.full((680, 1200), 255, np.uint8),
        "f3r": np.vstack([written(B, 0, 4), written(A, 2, 2), written(B, 1, 3)]),
        "f9v": written(C, 0),
        "f10r & 'é'": written(A, 3),
    }
    for name, pixels in pages.items():
        Image.fromarray(pixels).save(folder / f"{name}.png")
    return folder


@pytest.fixture(scope="module")
def out(codex, tmp_path_factory):
    wf.hands(codex, folder := tmp_path_factory.mktemp("out"), jobs=1)
    return folder


def test_hands_keep_their_number_along_the_volume(codex, cli, tmp_path):
    pages = json.loads(cli("hands", codex, "--out", tmp_path, "--json", "--jobs=1").out)
    assert [page["page"][:-4] for page in pages] == ["f1r", "f2r", "f2v", "f3r", "f9v", "f10r & 'é'"]
    assert [page["hand"] for page in pages] == [1, 1, None, 2, 3, 1] and "blank" in pages[2]["skipped"]
    assert [line["hand"] for line in pages[3]["regions"]] == [2] * 4 + [1] * 2 + [2] * 3
    assert [page["change"] > 0.5 for page in pages if page["hand"]] == [False, False, True, True, True]
    ink = np.asarray(Image.open(codex / "f3r.png")) < 128
    note = fill_polygons([np.array(line["polygon"]) for line in pages[3]["regions"][4:6]], ink.shape) > 0
    assert note[480:760][ink[480:760]].mean() > 0.98 and not note[:470].any() and not note[770:].any()


def test_a_manifest_gives_the_order(codex, tmp_path):
    (tmp_path / "pages.csv").write_text(
        f"path,split\n{codex}/f9v.png,test\n{codex}/f2r.png,train\n{codex}/f1r.png,test"
    )
    assert [(page.page[-7:], page.hand) for page in wf.hands(tmp_path / "pages.csv", jobs=1).pages] == [
        ("f9v.png", 1),
        ("f2r.png", 2),
        ("f1r.png", 2),
    ]


def test_the_files_say_the_same(out, codex):
    with (out / "hands.csv").open(encoding="utf-8-sig") as table:
        rows = [row for row in csv.DictReader(table) if row["page"] == "f3r.png"]
    root = ElementTree.parse(out / "page-xml/f3r.xml").getroot()
    metadata, page = root
    assert [part.tag.removeprefix(PAGE_2019) for part in metadata][:3] == ["Creator", "Created", "LastChange"]
    assert page.attrib == {"imageFilename": "f3r.png", "imageWidth": "1200", "imageHeight": "1140"}
    hands = [own.get("value") for own in page.iterfind(f".//{PAGE_2019}TextLine//*[@name='hand']")]
    assert hands == [row["hand"] for row in rows] == list("222211222")
    for zone in read_layout(out / "page-xml/f3r.xml").zones:
        corners = np.vstack(zone.lines).tolist()
        assert all(cv2.pointPolygonTest(np.float32(zone.polygon), corner, False) >= 0 for corner in corners)
    report = (out / "hands.html").read_text(encoding="utf-8")
    assert report.count("<polygon") == 33 and "3 hands on 6 pages" in report and "f10r & '" not in report


def test_its_xml_as_input_gives_the_same_lines(out, codex, tmp_path):
    for file in (codex / "f3r.png", out / "page-xml/f3r.xml"):
        shutil.copy(file, tmp_path)
    (page,) = wf.hands(tmp_path, jobs=1).pages
    assert [line.polygon for line in page.regions] == [own.tolist() for own in read_layout(tmp_path / "f3r.xml").lines]
    assert [line.hand for line in page.regions] == [1] * 4 + [2] * 2 + [1] * 3
    (tmp_path / "f3r.xml").write_text("<PcGts><TextRegion")
    assert len(wf.hands(tmp_path, jobs=1, overrides={"prepare.layout": "ignore"}).pages[0].regions) == 9


def test_corrected_xml_is_not_overwritten(out, codex, tmp_path):
    again = shutil.copytree(out, tmp_path / "again")
    wf.hands(codex, again, jobs=1)
    (file := again / "page-xml/f1r.xml").write_text(file.read_text().replace("<LastChange>2", "<LastChange>3"))
    with pytest.raises(SettingsError, match="would be lost"):
        wf.hands(codex, again, jobs=1)


@pytest.fixture(scope="module")
def spread(tmp_path_factory):
    """The second hand is half as large again."""
    right = cv2.resize(write_page(B, 5, lines=4, width=1000), None, fx=1.5, fy=1.5)
    file = tmp_path_factory.mktemp("spread") / "spread.png"
    Image.fromarray(
        np.hstack(
            [
                np.pad(written(A, 5, 9), ((0, 0), (0, 100)), constant_values=255),
                np.pad(right, ((0, 260), (0, 0)), constant_values=255),
            ]
        )
    ).save(file)
    return file


def test_encode_describes_the_main_hand_at_its_own_size(spread, tmp_path):
    Image.fromarray(written(A, 5, 9)).save(tmp_path / "left.png")
    left, whole = (wf.encode(file, BUILT_IN, jobs=1) for file in (tmp_path / "left.png", spread))
    assert whole.vectors[0] @ left.vectors[0] > 0.7 and whole.letters == pytest.approx(left.letters, rel=0.03)


def test_search_answers_for_each_hand_and_finds_each(spread, codex, tmp_path):
    indexed = wf.index(codex, tmp_path, jobs=1)
    assert (len(indexed.added), indexed.collection.pages, indexed.collection.other_hands) == (5, 5, 1)
    wf.Collection(tmp_path).relabel({"f3r.png": "Bob"})
    (answer,) = wf.search(spread, tmp_path, jobs=1).answers
    (other,) = answer.other_hands
    hits = {hit.page: hit for hit in answer.hits[:4]}
    assert hits.keys() == {"f1r.png", "f2r.png", "f10r & 'é'.png", "f3r.png#hand2"}
    assert hits["f3r.png#hand2"].writer is None and 480 < hits["f3r.png#hand2"].box.y < 580
    assert other.verdict.endswith("by Bob") and other.box.x > 1300 and answer.box is None
    (own,) = wf.search(codex / "f3r.png", tmp_path, jobs=1).answers
    assert not [hit for part in (own, *own.other_hands) for hit in part.hits if hit.page.startswith("f3r")]


def test_compare_warns_of_two_hands(spread, codex):
    comparison = wf.compare(spread, codex / "f1r.png", jobs=1)
    assert comparison.decision == "match" and ["2 hands" in warning for warning in comparison.warnings] == [True]
