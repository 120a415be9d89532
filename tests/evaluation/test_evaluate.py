from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import writer_features as wf
from writer_features.errors import DataError

# c's nearest page is a, by another writer, so its match comes second.
DISTANCES = "a.png,0,0.1,0.2,0.9\nb.png,0.1,0,0.8,0.9\nc.png,0.2,0.8,0,0.5\nd.png,0.9,0.9,0.5,0\n"
LABELS = "a.png,01\nb.png,01\nc.png,1\nd.png,1\n"


@pytest.fixture
def evaluate(tmp_path):
    def evaluate(distances=DISTANCES, labels=LABELS, against=None):
        for name, text in {"distances": distances, "labels": labels, "against": against or ""}.items():
            (tmp_path / name).write_text(text)
        return wf.evaluate(tmp_path / "distances", tmp_path / "labels", against=against and tmp_path / "against")

    return evaluate


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"distances": DISTANCES.replace(",", ";").replace("0.", "0,")},
        {"distances": "My system\nname,a.png,b.png,c.png,d.png\n" + DISTANCES.replace("\n", ",\r\n\n")},
        {"labels": "Name;Writer\n" + LABELS.replace(",", ";")},
        {"distances": DISTANCES.replace(".png,", ".png,1,")},
        {"labels": "name,writer,remarks\n" + LABELS.replace("\n", ",checked\n")},
        {"labels": LABELS.replace("\n", ",NA\n")},
        {"labels": "d 1\nC 1\nb 01\na 01\n"},
        {"labels": LABELS.replace("a.png", "scans\\a.png")},
    ],
)
def test_a_case_worked_by_hand(evaluate, files):
    scores = evaluate(**files).table.final.scores
    assert (scores["top1"], scores["top2"], scores["map"]) == (75, 100, 87.5)


def test_equal_file_names_are_told_apart_by_their_last_folders(evaluate):
    distances, labels = (text.replace("a.png", "x/1.png").replace("c.png", "y/1.png") for text in (DISTANCES, LABELS))
    assert (
        evaluate(distances.replace("x/", "test/x/").replace("y/", "test/y/"), labels).table.final.scores["map"] == 87.5
    )


def test_the_second_file_is_paired_by_name(evaluate):
    perfect = "d.png,0,1,5,5\nc.png,1,0,5,5\nb.png,5,5,0,1\na.png,5,5,1,0\n"
    evaluation = evaluate(against=perfect)
    assert (evaluation.difference.scores["top1"], evaluation.p_values["top1"]) == (-25, 1)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"distances": DISTANCES.replace(",0.5\n", "\n")}, "c.png has 3 distances"),
        ({"distances": DISTANCES.replace("0.8,0,", "x,0,")}, "line 3"),
        ({"distances": DISTANCES.replace("0.8,0,", "nan,0,")}, "line 3"),
        ({"distances": DISTANCES.replace("0,0.1,", "0,NA,")}, "line 1"),
        ({"distances": DISTANCES.replace(",0,", ",1,")}, "similarities"),
        ({"labels": LABELS[:-8]}, "no entry for d.png"),
        ({"labels": LABELS + "a.png,1\n"}, "more than one entry for a.png"),
        ({"labels": LABELS.replace("\n", ",checked\n")}, "groups or remarks, such as 'checked'"),
        ({"against": "a.png,0,1\nb.png,1,0\n"}, "c.png is in only one"),
    ],
)
def test_bad_files_name_their_fault(evaluate, files, message):
    with pytest.raises(DataError, match=message):
        evaluate(**files)


def test_a_benchmarks_distances_score_as_it_did(pages, quick, tmp_path):
    weak = quick | {"overrides": quick["overrides"] | {"sources": ["kas"], "codebook.gaussians": 1, "kas.k": 1}}
    result = wf.benchmark(pages, out=tmp_path, distances=True, **weak)
    assert result.final["map"] < 100
    for labels in (tmp_path / "labels.csv", pages):
        assert wf.evaluate(tmp_path / "distances.csv", labels).table.final.scores == result.final
    matrix = np.loadtxt(tmp_path / "distances.csv", delimiter=",", usecols=range(1, 19))
    assert ((matrix == 0) == np.eye(18)).all() and matrix.min() == 0


def test_the_contests_scorer_reads_the_export_and_evaluate_gets_the_groups_back(pages, model, tmp_path):
    dataset = wf.load_dataset(pages / "test")
    wrong = [replace(own, writer=f"w,{n % 5}") for n, own in enumerate(dataset.pages)]
    wrong[0], wrong[1] = replace(wrong[0], writer=None), replace(wrong[1], writer=None)
    plain = wf.benchmark(replace(dataset, pages=wrong), model=model, out=tmp_path, distances=True, jobs=1)

    # As the HisIR19 scorer does it.
    def rows(name):
        lines = (line.split(",") for line in (tmp_path / name).read_text().splitlines())
        return {Path(cells[0]).name.split(".")[0]: cells[1:] for cells in lines}

    writers = np.array([int(*rows("labels.csv")[key]) for key in rows("distances.csv")])
    same = writers[np.argsort(np.array(list(rows("distances.csv").values()), float))[:, 1:]] == writers[:, None]
    precisions = [np.mean((own.cumsum() / np.arange(1, 18))[own]) for own in same if own.any()]
    assert 100 * np.mean(precisions) == pytest.approx(plain.final["map"], abs=1e-3)

    wrong = [replace(own, group=str(n // 2)) for n, own in enumerate(wrong)]
    grouped = wf.benchmark(replace(dataset, pages=wrong), model=model, out=tmp_path, distances=True, jobs=1)
    for labels in ("labels.csv", "names.csv"):
        table = wf.evaluate(tmp_path / "distances.csv", tmp_path / labels).table
        assert table.final.scores == grouped.final != plain.final and table.writers == 5


def test_a_matrix_and_vectors_score_as_their_distances(evaluate, tmp_path):
    angles = np.array([0, -0.1, 0.2, 0.7])
    np.save(tmp_path / "d.npy", np.abs(angles[:, None] - angles))
    vectors = np.column_stack([np.cos(angles), np.sin(angles)]) * [[1], [2], [3], [4]]
    np.savez(tmp_path / "v.npz", names=["d", "c", "b", "a"], vectors=vectors[::-1])
    evaluate()
    both = wf.evaluate(tmp_path / "d.npy", tmp_path / "labels", against=tmp_path / "v.npz")
    assert [row.scores["map"] for row in both.table.rows] == pytest.approx([100 * (3 + 1 / 3) / 4] * 2, abs=1e-3)
    for matrix, message in ((vectors, "needs 4 × 4"), (np.diag([0, 0, np.nan, 0]), r"c\.png is NaN")):
        np.save(tmp_path / "d.npy", matrix)
        with pytest.raises(DataError, match=message):
            wf.evaluate(tmp_path / "d.npy", tmp_path / "labels")
