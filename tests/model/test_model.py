import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import writer_features as wf
from writer_features.datasets.dataset import Dataset
from writer_features.datasets.generated import write_page
from writer_features.errors import ModelError, SettingsError
from writer_features.pages.sample import Page, Sample


def test_a_saved_model_gives_the_same_vectors(pages, model, quick):
    fresh = wf.fit(pages, labels="folders", **quick)
    np.testing.assert_array_equal(*(wf.encode(pages / "test", m, jobs=1).vectors for m in (fresh, model)))
    assert fresh.writers == [f"generated-{n:03}" for n in range(6)]  # The training split alone.


def test_the_encoded_file_is_plain_numpy(pages, model, tmp_path):
    wf.encode(pages, model, out=tmp_path / "vectors.npz", jobs=1)
    stored, weights = np.load(tmp_path / "vectors.npz"), wf.Model.load(model).weights
    assert len(stored["names"]) == 36 and stored["names"][0] == "test/generated-010/page-1.png"
    fused = sum(weight * stored[name] @ stored[name].T for name, weight in weights.items())
    np.testing.assert_allclose(stored["vectors"] @ stored["vectors"].T, fused, atol=1e-5)
    assert all(stored[name].shape == (36,) for name in ("places", "letters", "reliability", "commonness"))


def test_less_writing_is_less_reliable(model):
    samples = [Sample(f"{lines:02}", Page(write_page(10, 0, lines=lines, width=800))) for lines in (1, 4, 16)]
    assert (np.diff(wf.encode(Dataset("Three lengths", samples), model, jobs=1).reliability) > 0).all()


def test_without_labels_halves_stand_in(pages, quick, caplog):
    with caplog.at_level("INFO", "writer_features"):
        unlabelled = wf.fit(pages / "train", pipeline="jain2014", **quick)
    assert unlabelled.writers == [] and unlabelled.grid.mean_ap.max() > 30
    assert "halves of pages" in caplog.text
    assert not wf.fit(pages / "train", **quick).bridges


def test_tune_writes_only_to_out(pages, model, tmp_path):
    before = model.read_bytes()
    tuned = wf.tune(pages, model, out=tmp_path / "tuned.npz", jobs=1)
    assert model.read_bytes() == before
    assert wf.Model.load(tmp_path / "tuned.npz").weights == tuned.weights
    assert list(tuned.weights.values()) == pytest.approx(tuned.grid.best)


def test_a_model_refuses_settings_that_need_another_fit(pages, model):
    with pytest.raises(SettingsError, match="'kas'"):
        wf.encode(pages, model, overrides={"kas.k": 4})


def test_a_newer_or_damaged_model_is_refused(model, tmp_path):
    arrays = dict(np.load(model))
    arrays["about"] = np.array(json.dumps(json.loads(arrays["about"].item()) | {"format": 99}))
    np.savez(tmp_path / "newer.npz", **arrays)
    with pytest.raises(ModelError, match="newer"):
        wf.Model.load(tmp_path / "newer.npz")
    (tmp_path / "cut.npz").write_bytes(model.read_bytes()[:5000])
    with pytest.raises(ModelError, match="damaged"):
        wf.Model.load(tmp_path / "cut.npz")


def test_no_input_is_written_over(own_pages, model, tmp_path):
    own = shutil.copy(model, tmp_path)
    with pytest.raises(SettingsError, match="would be lost"):
        wf.encode(own_pages, own, out=own)
    with pytest.raises(SettingsError, match="would be lost"):
        wf.binarize(own_pages, own_pages)


def test_the_transformer_works_in_a_scikit_learn_pipeline(quick):
    writers = [0, 1, 2, 3] * 2
    known, questioned = (
        [write_page(w, page + n // 4, lines=3, width=800) for n, w in enumerate(writers)] for page in (0, 5)
    )
    classifier = clone(make_pipeline(wf.PageEncoder(**quick), KNeighborsClassifier(1, metric="cosine")))
    assert classifier.fit(known, writers).predict(questioned).tolist() == writers


def rewritten(model, folder, change):
    arrays = dict(np.load(model))
    change(about := json.loads(arrays["about"].item()))
    np.savez(folder / "changed.npz", **arrays | {"about": np.array(json.dumps(about))})
    return folder / "changed.npz"


def test_a_model_stores_only_the_settings_that_matter(model):
    about = json.loads(np.load(model)["about"].item())
    assert {"train", "device", "network", "outline"}.isdisjoint(about["settings"])
    assert about["revisions"].keys() == {"prepare", "codebook", *about["settings"]["sources"]}


def test_a_setting_that_is_gone_is_named_and_one_from_the_future_is_refused(model, tmp_path, caplog):
    loaded = wf.Model.load(rewritten(model, tmp_path, lambda about: about["settings"]["kas"].update(gone=1)))
    assert loaded.digest() == wf.Model.load(model).digest() and "'kas.gone'" in caplog.text
    with pytest.raises(ModelError, match="newer"):
        wf.Model.load(rewritten(tmp_path / "changed.npz", tmp_path, lambda about: about.update(version="99.0")))


def test_a_model_of_a_later_revision_is_refused(pages, model, tmp_path):
    with pytest.raises(ModelError, match="newer revision of 'kas'"):
        wf.encode(pages, rewritten(model, tmp_path, lambda about: about["revisions"].update(kas=99)))


def test_one_weight_changes_alone_and_several_replace_all(model):
    for pipeline in ("default", wf.Model.load(model).settings):
        usual = wf.load_settings(pipeline).fusion.weights
        assert wf.load_settings(pipeline, {"fusion.weights.kas": 0.1}).fusion.weights == usual | {"kas": 0.1}
        assert wf.load_settings(pipeline, {"fusion.weights": {"cgd": 2}}).fusion.weights == {"cgd": 2}


def test_tuning_on_unseen_pages_is_on_the_benchmarks_scale(pages, model, tmp_path):
    dataset = wf.load_dataset(pages / "test")
    hard = replace(dataset, pages=[replace(own, writer=str((n + 1) // 3)) for n, own in enumerate(dataset.pages)])
    tuned = wf.tune(hard, model, grid=tmp_path / "grid.csv", jobs=1)
    (row,) = (row for row in wf.benchmark(hard, model=tuned, jobs=1).tables[0].rows if row.method.endswith("*"))
    grid = np.loadtxt(tmp_path / "grid.csv", delimiter=",", skiprows=1)
    assert len(grid) == len(tuned.grid.mean_ap) and grid[0, -1] == pytest.approx(row.scores["map"], abs=1e-3)
    assert row.scores["map"] < 90


def test_encoding_in_parts_gives_the_same(own_pages, model, monkeypatch):
    for name in "abcde":
        (own_pages / f"{name}.png").write_text("no image")
    whole = wf.encode(own_pages, model, jobs=1)
    monkeypatch.setattr("writer_features.model.model.AT_ONCE", 4)
    parts = wf.encode(own_pages, model, jobs=1)
    assert parts.names == whole.names and len(parts.skipped) == 5
    for name in ("vectors", "reliability", "letters"):
        np.testing.assert_allclose(getattr(parts, name), getattr(whole, name), atol=1e-4)
