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
