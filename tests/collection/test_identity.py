"""A page is its image: not its name, its labels or its XML."""

import resource
import shutil
import signal
import subprocess
import sys

import pytest
from PIL import Image

import writer_features as wf
from writer_features.errors import SettingsError
from writer_features.sources.kas import Kas

ALTO = (
    '<alto><Page WIDTH="800" HEIGHT="380"><TextBlock ID="{}" HPOS="0" VPOS="0" WIDTH="800" HEIGHT="{}"/></Page></alto>'
)
FIRST = "generated-010/page-1.png"


@pytest.fixture
def index(own_pages, model, tmp_path):
    return lambda data=own_pages, **options: wf.index(data, tmp_path / "archive", model=model, jobs=1, **options)


def hits(image, tmp_path, **options):
    (answer,) = wf.search(image, tmp_path / "archive", top=99, jobs=1, **options).answers
    return {hit.page: hit for hit in answer.hits}


@pytest.mark.parametrize("copy", ["upload.png", "smaller.jpg"])
def test_a_query_does_not_find_itself_without_its_xml(copy, index, own_pages, tmp_path):
    (own_pages / FIRST).with_suffix(".xml").write_text(ALTO.format("a", 250))
    index()
    Image.open(own_pages / FIRST).resize((800, 380) if copy == "upload.png" else (640, 304)).save(tmp_path / copy)
    for region in (None, (0, 150, 800, 230)):
        found = hits(tmp_path / copy, tmp_path, region=region)
        assert FIRST not in found and len(found) == 17


def test_an_edited_xml_updates_its_page(index, own_pages, tmp_path):
    xml, other = (own_pages / FIRST).with_suffix(".xml"), own_pages / "generated-010/page-2.png"
    xml.write_text(ALTO.format("a", 380))
    index()
    before = hits(other, tmp_path)[FIRST].similarity
    xml.write_text(ALTO.format("b", 150))
    indexed = index()
    assert (indexed.added, indexed.updated, indexed.collection.pages) == ([], [FIRST], 18)
    assert hits(other, tmp_path)[FIRST].similarity < before and len(list(tmp_path.glob("archive/images/*.xml"))) == 1
    xml.unlink()
    assert index().updated == []


def test_a_collection_among_its_pages_does_not_index_itself(own_pages, model):
    for _ in range(2):
        indexed = wf.index(own_pages, own_pages / "archive", model=model, jobs=1)
    assert len(indexed.known) == indexed.collection.pages == 18


def test_the_datas_labels_are_taken_and_the_users_stay(index, own_pages, cli, tmp_path):
    index()
    collection = wf.Collection(tmp_path / "archive")
    collection.relabel({FIRST: "Ann", "generated-010/page-2.png": None})
    indexed = index(labels="folders")
    assert len(indexed.relabelled) == 16 and list(indexed.conflicts) == [FIRST, "generated-010/page-2.png"]
    assert index().relabelled == {} and list(collection.pages().values())[:3] == ["Ann", None, "generated-010"]

    (own_pages / "pages.csv").write_text(f"path,writer,group\n{FIRST},Bob,leaf\ngenerated-011/page-1.png,Bob,leaf\n")
    said = cli("index", own_pages / "pages.csv", "--collection", tmp_path / "archive").out
    assert "generated-011/page-1.png: Bob" in said and f"{FIRST}: you gave it 'Ann', and the data says 'Bob'" in said
    assert "generated-011/page-1.png" not in hits(own_pages / FIRST, tmp_path)


def test_copies_with_two_labels_are_a_conflict_in_every_run(index, own_pages):
    shutil.copy(own_pages / FIRST, own_pages / "generated-011/copy.png")
    for _ in range(2):
        indexed = index(labels="folders")
        assert (list(indexed.conflicts), indexed.relabelled, indexed.collection.pages) == ([FIRST], {}, 18)


@pytest.mark.parametrize("change", [{"fusion.weights": "equal"}, {"fusion.weights.kas": 2}, {"fusion.bridge": 1}])
def test_other_fusion_settings_apply_to_all_pages_or_to_none(change, index, own_pages, model, tmp_path):
    index()
    with pytest.raises(SettingsError, match="collection refit"):
        wf.index(own_pages, tmp_path / "archive", overrides=change)
    with pytest.raises(SettingsError, match="collection refit"):
        hits(own_pages / FIRST, tmp_path, overrides=change)
    wf.Collection(tmp_path / "archive").refit(model, overrides=change, jobs=1)
    assert hits(own_pages / FIRST, tmp_path, overrides=change) == hits(own_pages / FIRST, tmp_path)


def test_a_new_revision_of_a_source_renews_every_vector(index, own_pages, tmp_path, monkeypatch):
    index()
    before, describe = hits(own_pages / FIRST, tmp_path), Kas.describe
    monkeypatch.setattr(Kas, "describe", lambda self, ink: (own := describe(self, ink))._replace(descriptors=-own[1]))
    monkeypatch.setattr(Kas, "revision", Kas.revision + 1)
    after = hits(own_pages / FIRST, tmp_path)
    # All pages have changed alike, which the old whitening takes for a likeness.
    assert min(hit.shares["kas"] for hit in after.values()) > max(hit.shares["kas"] for hit in before.values())


def test_odd_names_are_printed_safely_and_can_be_removed(index, own_pages, cli, tmp_path):
    (own_pages / FIRST).rename(own_pages / "a\x1b[2J\nb.png")
    (own_pages / "generated-010/page-2.png").rename(own_pages / "caf\udce9.png")
    index()
    listed = cli("collection", "info", "--pages", "--collection", tmp_path / "archive").out.splitlines()
    assert listed[:2] == [r"a\x1b[2J\nb.png", r"caf\udce9.png"]
    assert (
        "Pages: 16."
        in cli("collection", "remove", listed[0], "caf\udce9.png", "--collection", tmp_path / "archive").out
    )
    assert "no page" in cli("collection", "remove", "\udcff", "--collection", tmp_path / "archive").err


def test_a_full_disk_leaves_no_half_made_collection(own_pages, model, tmp_path):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    command = [
        sys.executable,
        "-m",
        "writer_features",
        "index",
        own_pages,
        "--model",
        model,
        "--collection",
        tmp_path / "c",
    ]
    process = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit_files)
    assert process.returncode == 1 and process.stderr.startswith("Error: ") and not list((tmp_path / "c").iterdir())
