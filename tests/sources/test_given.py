import json
import shlex

import numpy as np
import pytest

import writer_features as wf
from writer_features.errors import DataError, SettingsError


@pytest.fixture(scope="module")
def arrays(pages):
    """In shuffled order and of any length: a writer's part, and much noise."""
    samples, rng = wf.load_dataset(pages).every_page, np.random.default_rng(0)
    hands = {sample.writer: rng.normal(size=20) for sample in samples}
    shuffled = [samples[row] for row in rng.permutation(len(samples))]
    vectors = np.array([(hands[own.writer] + 1.3 * rng.normal(size=20)) * rng.uniform(1, 9) for own in shuffled])
    return {"names": np.array([own.name for own in shuffled]), "vectors": vectors}


@pytest.fixture
def file(arrays, tmp_path):
    np.savez(tmp_path / "mine.npz", **arrays)
    return tmp_path / "mine.npz"


def test_they_score_as_in_evaluate_and_the_run_can_be_repeated(arrays, file, cli, pages, quick_flags, tmp_path):
    flags = "--vectors", f"mine={file}", "--set=whitening.enabled=false", "--json", *quick_flags
    result = json.loads(cli("benchmark", pages, "--out", tmp_path / "out", *flags).out)
    tested = np.char.startswith(arrays["names"], "test/")
    np.savez(tmp_path / "test.npz", **{name: array[tested] for name, array in arrays.items()})
    (row,) = (row for row in result["tables"][0]["rows"] if row["method"] == "mine")
    assert row["scores"] == wf.evaluate(tmp_path / "test.npz", pages).table.final.scores
    assert 30 < row["scores"]["map"] < 100 and "mine" in result["weights"][0]
    again = cli(*shlex.split(result["command"])[1:-1], tmp_path / "again", "--json", "--jobs=1")
    assert json.loads(again.out)["tables"] == result["tables"]


def test_alone_they_are_whitened_adapted_and_reranked(file, pages, quick):
    alone = quick | {"overrides": quick["overrides"] | {"sources": ["mine"]}}
    result = wf.benchmark(pages / "test", train=pages / "train", vectors={"mine": file}, **alone)
    assert list(result.models[0].whitening) == ["mine"]
    assert [row.regime for row in result.tables[0].rows][-2:] == ["adapted", "re-ranked"]


def test_they_join_a_fitted_model_and_are_tuned(arrays, file, pages, model, tmp_path):
    tuned = wf.tune(pages / "test", model, vectors={"mine": file}, out=tmp_path / "tuned.npz", jobs=1)
    assert list(tuned.weights) == [*wf.Model.load(model).weights, "mine"]
    encoding = wf.encode(pages, tmp_path / "tuned.npz", vectors={"mine": file.rename(tmp_path / "moved.npz")}, jobs=1)
    expected = arrays["vectors"][arrays["names"] == encoding.names[0]][0]
    np.testing.assert_allclose(encoding.sources["mine"][0], expected / np.linalg.norm(expected), atol=1e-6)


def with_row(vectors, value):
    changed = vectors.copy()
    changed[3] = value
    return changed


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda n, v: {"names": np.delete(n, 3), "vectors": np.delete(v, 3, 0)}, "no entry for {}"),
        (lambda n, v: {"names": n, "vectors": with_row(v, np.nan)}, "{} holds NaN"),
        (lambda n, v: {"names": n, "vectors": with_row(v, 0)}, "{} is all zeros"),
        (lambda n, v: {"names": n, "vectors": v[:3]}, "{} has none"),
        (
            lambda n, v: {"names": n[[3, *range(len(n))]], "vectors": v[[3, *range(len(n))]]},
            "more than one entry for {}",
        ),
        (lambda n, v: {"names": n, "vectors": v[:, :, None]}, "has the shape"),
        (lambda n, v: {"names": n.astype(object), "vectors": v}, "dtype=str"),
        (lambda n, v: {"vectors": v}, "lacks `names`"),
    ],
)
def test_a_fault_names_its_page(change, message, arrays, pages, model, tmp_path):
    np.savez(tmp_path / "bad.npz", **change(*arrays.values()))
    with pytest.raises(DataError, match=message.format(arrays["names"][3])):
        wf.encode(pages, model, vectors={"mine": tmp_path / "bad.npz"}, jobs=1)


@pytest.mark.parametrize("name", ["kas", "fusion", "names", "a.b", "=1"])
def test_a_name_that_would_clash_is_refused(name, file):
    with pytest.raises(SettingsError, match=f"'{name}'"):
        wf.load_settings(vectors={name: file})
