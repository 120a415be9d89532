"""Verdicts and hands in collections that are too small to learn from."""

import json

import pytest
from PIL import Image

import writer_features as wf
from writer_features.datasets.generated import write_dataset, write_page

SIZE = {"lines": 6, "width": 1200}


def collection(folder, writers, each, **options):
    data = write_dataset(folder / "pages", writers, pages=each, **SIZE)
    wf.index(data, folder / "archive", jobs=1, **options)
    return folder / "archive"


def ask(writer, archive, **options):
    Image.fromarray(write_page(writer, 30, **SIZE)).save(archive.parent / "query.png")
    return wf.search(archive.parent / "query.png", archive, jobs=1, **options).answers[0]


@pytest.mark.parametrize(("writers", "each"), [(1, 1), (1, 20), (2, 8)])
def test_the_size_of_the_collection_changes_no_answer(writers, each, tmp_path):
    archive = collection(tmp_path, range(12, 12 + writers), each)
    assert [ask(writer, archive).decision for writer in (12, 77)] == ["match", "none"]
    assert [len(hand) for hand in wf.cluster(archive)] == [each] * writers


def test_a_few_words_are_unsure_and_never_none(tmp_path):
    answer = ask(77, collection(tmp_path, range(12, 14), 2), region=(0, 0, 500, 150))
    assert (answer.decision, answer.verdict) == ("unsure", "unsure: there is too little writing")


def test_the_only_page_is_not_compared_with_itself(tmp_path):
    archive = collection(tmp_path, range(12, 13), 1)
    (answer,) = wf.search(tmp_path / "pages", archive, jobs=1).answers
    assert (answer.decision, answer.hits) == ("unsure", [])


def test_cluster_follows_labels_and_says_where_it_disagrees(tmp_path, cli):
    archive, stray = collection(tmp_path, range(12, 14), 3, labels="folders"), "generated-012/page-1.png"
    wf.Collection(archive).relabel({stray: "generated-013"})
    hands = wf.cluster(archive)
    assert [len(hand) for hand in hands] == [4, 2] and stray in hands[0]
    assert hands.confidence[stray] == min(hands.confidence.values()) < 0.1
    assert hands.disagreements == [f"{stray} is labelled 'generated-013', but is more like 'generated-012'."]
    unlabelled = json.loads(
        cli("cluster", "--collection", archive, "--ignore-labels", "--json", "--out", tmp_path / "out").out
    )
    assert [len(hand) for hand in unlabelled["clusters"]] == [3, 3]
    assert len(wf.cluster(archive, strictness=99, use_labels=False)) == 6


def test_two_names_for_one_hand_are_pointed_out(tmp_path):
    archive = collection(tmp_path, range(12, 13), 4)
    wf.Collection(archive).relabel({f"generated-012/page-{n}.png": "Ann" if n < 3 else "Bob" for n in range(1, 5)})
    assert wf.cluster(archive).disagreements == ["'Ann' and 'Bob' seem to be one hand."]
