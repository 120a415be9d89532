"""What release 0.1.0 stored opens whole. `make_0_1_0.py` says what that is."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest

import writer_features as wf
from writer_features.collection import database, store
from writer_features.collection.vectors import read_model
from writer_features.errors import CollectionError

PAGES = {
    **{f"w{writer}/{page}.png": f"w{writer}" for writer in range(3) for page in range(2)},
    "w0/1.png": "Zoë",
    "w2/print.png": "w2",
    "w1/0.png (2)": "w1",
}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def hits(released):
    (answer,) = wf.search(released / "scans/w1/1.png", released / "collection", jobs=1).answers
    return [hit.page for hit in answer.hits]


def test_the_model_encodes_and_compares(released):
    encoding, then = wf.encode(released / "scans", released / "model.npz", jobs=1), np.load(released / "vectors.npz")
    assert encoding.names == then["names"].tolist()
    assert np.vecdot(encoding.vectors, then["vectors"]).min() > 0.98
    same, different = (
        wf.compare(released / "scans/w0/0.png", released / f"scans/{other}.png", model=released / "model.npz")
        for other in ("w0/1", "w2/0")
    )
    assert different.likelihood_ratio < 1 < same.likelihood_ratio and "Fit it again" in same.warnings[-1]


def test_the_collection_is_encoded_again_and_keeps_every_page(released, cli, caplog):
    collection = wf.Collection(released / "collection")
    assert collection.pages() == PAGES
    with caplog.at_level("INFO", "writer_features"):
        assert sorted(hits(released)[:2]) == ["w1/0.png", "w1/0.png (2)"] and "w2/print.png" not in hits(released)
    assert caplog.text.count("encoded again") == 1
    assert collection.pages() == PAGES and len(list((released / "collection/images").iterdir())) == 10
    listed = cli("collection", "info", "--collection", released / "collection").out
    assert "w2/print.png: " in listed and "outlines no handwriting" in listed and "w1/0.png = w1/0.png (2)" in listed
    assert collection.refit(jobs=1).skipped.keys() == {"w2/print.png"} and collection.pages() == PAGES


def test_its_labels_count_as_the_users(released):
    indexed = wf.index(released / "scans", released / "collection", labels="folders", jobs=1)
    assert (indexed.added, list(indexed.conflicts)) == ([], ["w0/1.png"])
    assert wf.Collection(released / "collection").pages() == PAGES


def test_a_page_that_was_skipped_returns_once_its_xml_is_mended(released):
    xml = released / "scans/w2/print.xml"
    xml.write_text(xml.read_text().replace("printed", "handwritten-cursive"))
    indexed = wf.index(released / "scans", released / "collection", jobs=1)
    assert (indexed.updated, indexed.collection.skipped) == (["w2/print.png"], {}) and "w2/print.png" in hits(released)


def test_an_interrupted_encoding_changes_no_vector(released, monkeypatch):
    def vectors():
        with closing(sqlite3.connect(released / "collection/collection.sqlite")) as connection:
            return connection.execute("SELECT * FROM vectors").fetchall()

    def interrupt(*_):
        raise KeyboardInterrupt

    before = vectors()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(store, "put_vectors", interrupt)
        hits(released)
    assert vectors() == before and len(hits(released)) == 6


@pytest.mark.parametrize("up_to_date", [False, True])
def test_a_read_only_collection_is_searched_without_writing(released, monkeypatch, up_to_date):
    if up_to_date:
        hits(released)
    before = contents(released)
    # Permissions do not bind the root user, as whom tests may run.
    monkeypatch.setattr(database, "_is_writable", lambda file: not file.is_relative_to(released))
    assert hits(released)[0].startswith("w1/0.png") and wf.Collection(released / "collection").pages() == PAGES
    with pytest.raises(CollectionError, match="read-only"):
        wf.Collection(released / "collection").relabel({"w0/0.png": "Ann"})
    assert contents(released) == before


@pytest.mark.parametrize(
    "command",
    [
        "benchmark scans --model model.npz --out benchmark --distances",
        "encode scans --model model.npz --out vectors.npz",
        "compare scans/w0/0.png scans/w0/1.png --out comparison.html",
        "binarize scans/w0/0.png --out binarize",
        "inspect word.png --out inspect",
        "cluster --collection collection --out cluster",
        "tune scans --model model.npz --out model.npz --set fusion.steps=2",
    ],
)
def test_its_outputs_have_no_record_and_count_as_the_users(command, released, cli, monkeypatch):
    monkeypatch.chdir(released)
    assert "is not on record" in cli(*command.split(), "--jobs=1").err


def test_its_distances_score_as_they_did(released):
    evaluation = wf.evaluate(released / "benchmark/distances.csv", released / "benchmark/labels.csv")
    assert evaluation.table.final.scores == json.loads((released / "benchmark/results.json").read_text())["final"]


def test_refit_gives_the_collection_the_handwriting_step(released, cli):
    def advised(*command):
        outcome = cli(*command, "--collection", released / "collection")
        return "`collection refit` leaves those out" in outcome.out + outcome.err

    assert advised("collection", "info") and advised("search", released / "scans/w0/0.png", "--jobs=1")
    assert not advised("collection", "refit", "--jobs=1") and not advised("collection", "info")
    with wf.Collection(released / "collection").store.reading() as held:
        assert read_model(held).model.settings.prepare == wf.load_settings().prepare


def test_a_model_without_whitening_gives_verdicts(released, tmp_path):
    arrays = {name: own for name, own in np.load(released / "model.npz").items() if not name.startswith("whitening")}
    about = json.loads(arrays["about"].item())
    about["settings"]["whitening"]["enabled"] = False
    np.savez(tmp_path / "plain.npz", **arrays | {"about": json.dumps(about)})
    evidence = wf.Model.load(tmp_path / "plain.npz").evidence
    # Under `jain2014`, one hand's pages score 0.9 and strangers' 0.36, and every vector has the power 1.
    same, different = evidence.weigh(np.array([0.9, 0.36]) - evidence.commonness(np.ones(2)), 200, 200)
    assert different < -1 < 1 < same
