import csv
import json

import numpy as np
import pytest
from PIL import Image

import writer_features as wf
from writer_features.collection import database
from writer_features.collection.vectors import read_rows
from writer_features.datasets.generated import write_dataset, write_page
from writer_features.errors import CollectionError

SIZE = {"lines": 6, "width": 1200}
STRAY = "generated-012/page-1.png"


def by_id(hands):
    return {hand: set(names) for hand, names in zip(hands.ids, hands, strict=True)}


def state(folder):
    with wf.Collection(folder).store.reading() as held:
        vectors = read_rows(held, held.searchable_ids()).vectors.tobytes()
    hands = wf.Collection(folder).hands()
    return hands.members, hands.notes, vectors


def test_identifiers_stay_when_pages_come_and_go(folder, tmp_path):
    before = by_id(wf.cluster(folder))
    wf.index(write_dataset(tmp_path / "more", range(11, 12), pages=4, **SIZE), folder, jobs=1)
    after = by_id(wf.cluster(folder))
    assert after == before | {4: after[4]} and next(iter(after)) == 4
    wf.Collection(folder).remove([*after[4], *after[1]])
    wf.index(write_dataset(tmp_path / "last", range(13, 14), pages=1, **SIZE), folder, jobs=1)
    assert wf.cluster(folder).ids == [2, 3, 5]


def test_edits_outlast_indexing_and_refitting_and_steer_the_clustering(folder, clustered, tmp_path):
    collection = wf.Collection(folder)
    assert collection.move(STRAY) == 4
    collection.name(1, "=Scribe Zoë")
    collection.note("Upright\nand round", hand=3)
    collection.note("<b>torn</b>", page=STRAY)
    assert collection.merge([1, 3]) == 1
    Image.fromarray(write_page(14, 8, **SIZE)).save(tmp_path / "new.png")
    assert wf.search(tmp_path / "new.png", folder, jobs=1).answers[0].verdict.endswith("by =Scribe Zoë")
    wf.index(tmp_path / "new.png", folder, jobs=1)
    wf.index(clustered / "scans", folder, jobs=1)
    collection.refit(jobs=1)
    hands = wf.cluster(folder, out=tmp_path)
    assert {hand: len(names) for hand, names in by_id(hands).items()} == {1: 7, 2: 2, 4: 1}
    assert (hands.names, hands.notes, hands.page_notes) == (
        {1: "=Scribe Zoë"},
        {1: "Upright\nand round"},
        {STRAY: "<b>torn</b>"},
    )
    with (tmp_path / "clusters.csv").open(encoding="utf-8") as table:
        rows = {row["page"]: row for row in csv.DictReader(table)}
    assert (rows["new.png"]["hand_name"], rows[STRAY]["cluster"], rows[STRAY]["note"]) == (
        "'=Scribe Zoë",
        "4",
        "<b>torn</b>",
    )
    assert "&lt;b&gt;torn" in (tmp_path / "clusters.html").read_text(encoding="utf-8")
    assert sorted(map(len, wf.cluster(folder, use_labels=False))) == [3, 3, 4]


def test_undo_and_redo_go_through_every_kind_of_edit(folder):
    collection, states = wf.Collection(folder), []
    for edit in (
        lambda: collection.name(2, "Ann"),
        lambda: collection.note("a note", hand=1),
        lambda: collection.move(STRAY, to=1),
        lambda: collection.move("generated-010/page-1.png", region=(0, 0, 1200, 250), jobs=1),
        lambda: collection.name(1, "Ann", replace=True),
        lambda: collection.merge([3, 2]),
    ):
        states.append(state(folder))
        edit()
        assert state(folder) != states[-1]
    assert collection.hands().names == {3: "Ann"}
    last = state(folder)
    for before in reversed(states):
        collection.undo(jobs=1)
        assert state(folder) == before
    with pytest.raises(CollectionError, match="nothing to undo"):
        collection.undo()
    for after in [*states[1:], last]:
        collection.redo(jobs=1)
        assert state(folder) == after


def test_an_undone_merge_stays_undone_after_a_clustering(folder):
    before = by_id(wf.cluster(folder))
    wf.Collection(folder).merge([1, 2])
    assert len(wf.cluster(folder)) == 2
    wf.Collection(folder).undo()
    assert by_id(wf.Collection(folder).hands()) == before


def test_a_moved_region_leaves_its_page(folder, tmp_path):
    collection, name = wf.Collection(folder), "generated-010/page-1.png"

    def letters():
        with collection.store.reading() as held:
            return read_rows(held, np.array([held.find(name)])).traits.letters[0]

    whole = letters()
    assert collection.move(name, to=2, region=(0, 0, 1200, 345), jobs=1) == 2
    collection.refit(jobs=1)
    assert letters() == pytest.approx(whole / 2, rel=0.25) and f"{name}#hand2" in by_id(wf.cluster(folder))[2]
    with pytest.raises(CollectionError, match="part of a page"):
        collection.remove([f"{name}#hand2"])
    collection.remove([name])
    assert collection.info().other_hands == 0 and collection.undo(jobs=1) == f"moving a passage of {name} to hand 2"


def test_a_found_hand_keeps_its_record_and_its_note(folder, tmp_path):
    Image.fromarray(np.vstack([write_page(10, 9, **SIZE), write_page(12, 9, lines=3)])).save(tmp_path / "two.png")
    wf.index(tmp_path / "two.png", folder, jobs=1)
    collection = wf.Collection(folder)
    for note in (None, "added later"):
        if note:
            collection.note(note, page="two.png#hand2")
        collection.refit(jobs=1)
        hands = collection.hands()
        assert "two.png#hand2" in by_id(hands)[2] and collection.info().other_hands == 1
    assert hands.page_notes == {"two.png#hand2": "added later"} and "two.png#hand2" not in collection.pages()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["name", 9, "Ann"], "no hand 9"),
        (["name", 10**30, "Ann"], "no hand 1000"),
        (["name", 1, "A" * 201], "200 characters"),
        (["merge", 1, 1], "two hands or more"),
        (["merge", 1, 9], "no hand 9"),
        (["move", STRAY, "--to", 9], "no hand 9"),
        (["move", STRAY, "nowhere.png"], "no page 'nowhere.png'"),
        (["move", STRAY, "--region", "0,0,9999,9999"], "whole page"),
        (["move", STRAY, "--region", "0,0,20,20"], "no writing"),
        (["note", "text"], "either a page or a hand"),
    ],
)
def test_a_bad_edit_changes_nothing(folder, cli, arguments, message):
    before, outcome = state(folder), cli("collection", *arguments, "--collection", folder)
    assert outcome.failed and message in outcome.err and state(folder) == before


def test_the_command_line_edits(folder, cli):
    def run(*arguments):
        return json.loads(cli("collection", *arguments, "--collection", folder, "--json").out)

    assert [run("move", STRAY), run("merge", 3, 4), run("name", 3, "Ann")] == [{"hand": 4}, {"hand": 3}, {"hand": 3}]
    run("note", "faded", "--hand", 3)
    assert wf.Collection(folder).hands().notes == {3: "faded"} and wf.Collection(folder).pages()[STRAY] == "Ann"
    assert (run("undo", 4), run("redo")) == ({"undone": "the note on hand 3"}, {"redone": "the note on hand 3"})
    assert "--replace" in cli("collection", "name", 1, "Ann", "--collection", folder).err
    assert run("name", 1, "Ann", "--replace") == {"hand": 3}
    assert "is now no. 5" in cli("collection", "undo", 4, "--collection", folder).err
    assert [edit["description"] for edit in run("history")] == [
        f"moving {STRAY} to hand 4",
        "merging hand 4 into hand 3",
        "naming hand 3 'Ann'",
        "the note on hand 3",
        "naming hand 1 'Ann', which merged it into hand 3",
    ]
    run("undo")
    assert cli("collection", "history", "--collection", folder).out.endswith("into hand 3 (undone)\n")


def test_a_read_only_collection_is_clustered_but_not_edited(folder, monkeypatch):
    monkeypatch.setattr(database, "_is_writable", lambda file: not file.is_relative_to(folder))
    assert wf.cluster(folder).ids == [1, 2, 3]
    with pytest.raises(CollectionError, match="read-only"):
        wf.Collection(folder).name(1, "Ann")
