"""No name or note is lost without a question, and an undo takes back one edit and nothing else."""

import csv
import shutil

import numpy as np
import pytest
from PIL import Image

import writer_features as wf
from writer_features.datasets.generated import write_page
from writer_features.errors import CollectionError

FIRST, SECOND, THIRD = ([f"generated-{writer:03}/page-{page}.png" for page in (1, 2, 3)] for writer in (10, 12, 14))


def members(collection):
    hands = collection.hands()
    return {hand: set(names) for hand, names in zip(hands.ids, hands, strict=True)}


def index_labels(scans, folder, writers):
    with (manifest := folder.with_name("labels.csv")).open("w", newline="") as file:
        csv.writer(file).writerows([("path", "writer"), *((scans / page, name) for page, name in writers.items())])
    wf.index(manifest, folder, jobs=1)


@pytest.mark.parametrize("then", ["name", "merge"])
def test_a_relabelled_page_does_not_pass_its_name_on(folder, then):
    collection = wf.Collection(folder)
    collection.name(1, "Zoe")
    collection.relabel({FIRST[0]: "Bob"})
    if then == "name":
        collection.name(2, "Bob", replace=True)
    else:
        collection.merge([1, 2])
    expected = {FIRST[0]: "Bob", FIRST[1]: "Zoe", SECOND[0]: "Bob" if then == "name" else "Zoe", THIRD[0]: None}
    assert collection.pages().items() >= expected.items()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda c, **leave: c.name(3, "Ann", **leave), "merge hand 3 with hand 1"),
        (lambda c, **leave: c.merge([1, 2], **leave), "lose the name 'Bob'"),
        (lambda c, **leave: c.move(SECOND, 1, **leave), "lose the name 'Bob' and the note on hand 2"),
        (lambda c, **leave: c.move(THIRD, **leave), "lose the note on hand 3"),
        (lambda c, **leave: c.remove(SECOND, **leave), "lose the name 'Bob' and the note on hand 2"),
    ],
)
def test_a_side_effect_takes_leave(folder, edit, message):
    collection = wf.Collection(folder)
    collection.name(1, "Ann"), collection.name(2, "Bob"), collection.note("b", hand=2), collection.note("c", hand=3)
    before = members(collection), collection.pages(), collection.history()
    with pytest.raises(CollectionError, match=message):
        edit(collection)
    assert (members(collection), collection.pages(), collection.history()) == before
    edit(collection, replace=True)
    assert members(collection) != before[0]


def test_changing_the_very_thing_never_asks(folder):
    collection = wf.Collection(folder)
    collection.name(1, "Ann"), collection.name(1, "Ann"), collection.name(1, "Anne"), collection.name(2, "Bob")
    collection.note("first", hand=2), collection.note("second", hand=2)
    collection.relabel(dict.fromkeys(SECOND, "Anne"))
    assert (collection.hands().names, collection.hands().notes) == ({1: "Anne"}, {1: "second"})


def test_undoing_a_note_leaves_a_later_label(folder, clustered):
    collection = wf.Collection(folder)
    collection.note("a note", hand=1), collection.note("torn", page=FIRST[0])
    index_labels(clustered / "scans", folder, {FIRST[0]: "Ann"})
    collection.undo(jobs=1), collection.undo(jobs=1)
    assert (collection.pages()[FIRST[0]], collection.hands().notes, collection.hands().page_notes) == ("Ann", {}, {})


def test_a_note_follows_its_hand_when_the_data_joins_that_to_another(folder, clustered):
    wf.Collection(folder).note("a note", hand=2)
    index_labels(clustered / "scans", folder, dict.fromkeys(FIRST + SECOND, "Ann"))
    hands = wf.Collection(folder).hands()
    assert (hands.names, hands.notes) == ({1: "Ann"}, {1: "a note"})


def test_a_new_edit_ends_the_redoing(folder):
    collection = wf.Collection(folder)
    collection.name(1, "Ann"), collection.undo(), collection.name(2, "Bob")
    with pytest.raises(CollectionError, match="nothing to redo"):
        collection.redo()
    assert [(edit.id, edit.state) for edit in collection.history()] == [(1, "dropped"), (2, "done")]


def test_undoing_the_move_of_a_passage_gives_back_its_hand(folder, tmp_path):
    parts = write_page(10, 9, lines=6, width=1200), write_page(17, 9, lines=3, width=1200)
    Image.fromarray(np.vstack(parts)).save(tmp_path / "two.png")
    wf.index(tmp_path / "two.png", folder, jobs=1)
    collection = wf.Collection(folder)
    before = members(collection)
    assert before[4] == {"two.png#hand2"}
    for height in (len(parts[1]), len(parts[1]) + 450):  # The passage as it was found, and with much more.
        collection.move("two.png", 2, region=(0, sum(map(len, parts)) - height, 1200, height), jobs=1)
        assert 4 not in members(collection)
        collection.undo(jobs=1)
        assert members(collection) == before


@pytest.mark.parametrize(("name", "to"), [(FIRST[0], None), (FIRST[0], 4), (f"{FIRST[0]}#hand2", None)])
def test_a_second_box_corrects_a_passage(folder, name, to):
    collection, passage = wf.Collection(folder), f"{FIRST[0]}#hand2"
    collection.name(collection.move(FIRST[0], region=(0, 0, 1200, 150), jobs=1), "The corrector")
    collection.note("darker ink", page=passage)

    def outlines():
        return [(member.name, member.box, member.writer, member.note) for member in collection.hands().members[-1]]

    assert collection.move(name, to, region=(0, 0, 1200, 345), jobs=1) == 4
    assert outlines() == [(passage, (0, 0, 1200, 345), "The corrector", "darker ink")]
    assert collection.info().other_hands == 1 and collection.undo(jobs=1) == f"correcting the outline of {passage}"
    assert outlines() == [(passage, (0, 0, 1200, 150), "The corrector", "darker ink")]


def test_a_placed_page_is_never_in_doubt(folder):
    wf.Collection(folder).move(SECOND[0], 1)
    assert wf.cluster(folder).confidence.keys() == {*FIRST, *SECOND[1:], *THIRD}


class Expected:
    """What the user has said, with no notion of hands: who wrote each page, and which notes there are."""

    def __init__(self):
        self.data, self.writers, self.page_notes, self.hand_notes = {}, {}, {}, set()
        self.done, self.undone = [], []

    def said(self):
        return dict(self.writers), dict(self.page_notes), set(self.hand_notes)

    def step(self, source, target):
        target.append(self.said())
        self.writers, self.page_notes, self.hand_notes = source.pop()

    def take_data(self, labels):
        self.data |= {page: name for page, name in labels.items() if page not in self.writers}


def random_edit(collection, expected, rng, text):
    hands, pages = collection.hands(), rng.permutation(FIRST + SECOND + THIRD)[: rng.integers(1, 4)].tolist()
    hand, other = rng.choice(hands.ids, 2).tolist()
    of, name = members(collection), str(rng.choice(["Ann", "Bob", "Cy", text]))
    match rng.integers(6):
        case 0:
            hand = collection.name(hand, name, replace=bool(rng.integers(2)))
            expected.writers |= dict.fromkeys(members(collection)[hand], name)
        case 1:
            collection.merge([hand, other])
            if name := hands.names.get(hand) or hands.names.get(other):
                expected.writers |= dict.fromkeys(of[hand] | of[other], name)
        case 2:
            collection.move(pages, to := hand if rng.integers(2) else None)
            expected.writers |= dict.fromkeys(pages, hands.names.get(to))
        case 3:
            collection.relabel(dict.fromkeys(pages, name))
            expected.writers |= dict.fromkeys(pages, name)
        case 4:
            collection.note(text, page=pages[0])
            expected.page_notes[pages[0]] = text
        case 5:
            collection.note(f"{hands.notes.get(hand, '')}\n{text}", hand=hand)
            expected.hand_notes.add(text)


@pytest.mark.parametrize("seed", range(6))
def test_random_work_leaves_what_was_said(clustered, tmp_path, seed):
    folder, rng, expected = (
        shutil.copytree(clustered / "archive", tmp_path / "archive"),
        np.random.default_rng(seed),
        Expected(),
    )
    collection, every = wf.Collection(folder), FIRST + SECOND + THIRD
    for turn in range(45):
        action = rng.choice(["edit", "undo", "redo", "index", "refit"], p=[0.55, 0.25, 0.1, 0.08, 0.02])
        if action == "edit":
            before = expected.said()
            try:
                random_edit(collection, expected, rng, f"text {turn}")
            except CollectionError as error:
                assert "--replace" in str(error) or "two hands or more" in str(error)
            else:
                expected.done, expected.undone = [*expected.done, before], []
        elif action == "undo" and expected.done:
            collection.undo(jobs=1)
            expected.step(expected.done, expected.undone)
        elif action == "redo" and expected.undone:
            collection.redo(jobs=1)
            expected.step(expected.undone, expected.done)
        elif action == "index":
            labels = {page: str(rng.choice(["Ann", "Dee"])) for page in rng.permutation(every)[:2].tolist()}
            index_labels(clustered / "scans", folder, labels)
            expected.take_data(labels)
        elif action == "refit":
            collection.refit(jobs=1)
        hands = collection.hands()
        assert collection.pages() == dict.fromkeys(every) | expected.data | expected.writers
        assert hands.page_notes == expected.page_notes
        assert sorted(line for note in hands.notes.values() for line in note.split("\n")) == sorted(expected.hand_notes)
        assert len(set(hands.names.values())) == len(hands.names)
        assert all(len({member.writer for member in hand} - {None}) < 2 for hand in hands.members)
