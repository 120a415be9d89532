"""What release 0.2.0 stored opens whole. `make_0_2_0.py` says what that is."""

import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

import writer_features as wf

HERE = Path(__file__).parent
MAKER = runpy.run_path(HERE / "make_0_2_0.py")


@pytest.fixture
def released(tmp_path):
    shutil.unpack_archive(HERE / "0.2.0.zip", tmp_path)
    return tmp_path


def state(collection):
    return json.loads(json.dumps(MAKER["state"](collection)))


def test_the_model_encodes_as_it_did(released):
    encoding, then = wf.encode(released / "scans", released / "model.npz", jobs=1), np.load(released / "vectors.npz")
    assert encoding.names == then["names"].tolist()
    assert np.vecdot(encoding.vectors, then["vectors"]).min() > 0.98


def test_the_collection_has_every_edit_and_each_can_be_undone(released):
    collection = wf.Collection(released / "collection")
    *earlier, last = json.loads((released / "edits.json").read_text()).values()
    assert state(collection) == last and last["writers"]["w4/1.png"] == "Zoë"
    for before in reversed(earlier):
        collection.undo(jobs=1)
        assert state(collection) == before
    with pytest.raises(wf.WriterFeaturesError, match="undo"):
        collection.undo(jobs=1)


def test_the_collection_answers_with_its_names(released):
    (answer,) = wf.search(released / "scans/w0/0.png", released / "collection", jobs=1).answers
    assert (answer.hits[0].page, answer.hits[0].writer) == ("w0/1.png", "Zoë")


def test_its_settings_load_and_its_distances_score_as_they_did(released):
    stored = wf.load_settings(released / "benchmark/settings.yaml")
    assert stored == wf.Model.load(released / "model.npz").settings
    evaluation = wf.evaluate(released / "benchmark/distances.csv", released / "benchmark/labels.csv")
    assert evaluation.table.final.scores == json.loads((released / "benchmark/results.json").read_text())["final"]


def test_its_training_run_goes_on(released):
    pytest.importorskip("torch")
    longer = {"train.outline": MAKER["TRAINING"]["train.outline"] | {"epochs": 2}}
    first_loss = float((released / "train/curves.csv").read_text().splitlines()[1].split(",")[1])
    first, second = wf.train("writer", released / "scans", released / "train", overrides=longer, jobs=1).curves
    assert first["loss"] == pytest.approx(first_loss, rel=1e-5) and second["loss"] < first["loss"]


def test_its_edits_can_be_redone_and_its_placements_are_kept(released):
    collection, states = wf.Collection(released / "collection"), json.loads((released / "edits.json").read_text())
    assert {"w4/1.png", "w2/1.png"}.isdisjoint(wf.cluster(released / "collection").confidence)
    for _ in collection.history():
        collection.undo(jobs=1)
    assert len(wf.cluster(released / "collection").confidence) == sum(map(len, states["none"]["hands"]))
    for after in list(states.values())[1:]:
        collection.redo(jobs=1)
        assert state(collection) == after


def test_curves_that_the_user_has_changed_stop_its_training_run(released):
    pytest.importorskip("torch")
    with (released / "train/curves.csv").open("a") as curves:
        curves.write("Looks good\n")
    with pytest.raises(wf.WriterFeaturesError, match=r"curves\.csv is not on record"):
        wf.train("writer", released / "scans", released / "train", overrides=MAKER["TRAINING"], jobs=1)
