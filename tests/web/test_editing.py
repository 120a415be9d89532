import csv

import pypdfium2
import pytest

import writer_features as wf

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=60_000)


@pytest.fixture
def url(serving, tmp_path):
    with serving(tmp_path) as address:
        yield address


def submit(page, form, text, undo):
    page.fill(f".edit.{form} :is(input, textarea)", text)
    page.click(f".edit.{form} button")
    expect(page.locator("#undo")).to_contain_text(undo)
    expect(page.locator("#status")).to_be_empty()


def test_name_note_merge_move_print_and_undo(page, hostile, tmp_path):
    page.click("[data-view=hands]")
    page.click("h2 >> text=Hand 1")
    expect(page.locator(".typical img")).to_have_count(12)
    submit(page, "name", hostile, "naming hand 1")
    submit(page, "note", f"Zoë {hostile}", "the note")
    expect(page.locator("main h2")).to_contain_text(hostile)
    printed = pypdfium2.PdfDocument(page.pdf())[0].get_textpage().get_text_range()
    assert "Zoë" in printed and "4 samples" in printed and "Save the note" not in printed

    page.click("[data-view=hands]")
    page.click("h2 >> text=Hand 3")
    submit(page, "merge", "1", "merging")
    expect(page.locator("main h2")).to_contain_text("7 samples")
    page.click(".card")
    submit(page, "move", "", "to hand 4")
    expect(page.locator("#page-hands")).to_contain_text("Hand 4, placed by you")
    page.goto(page.url + "?region=0,0,1200,250")
    page.wait_for_selector("text=Move this passage")
    submit(page, "move", "2", "moving a passage")
    expect(page.locator("#page-hands")).to_contain_text("Another hand: Hand 2")
    hands = wf.Collection(tmp_path / "archive").hands()
    assert (hands.ids, list(map(len, hands)), hands.names) == ([1, 2, 4], [6, 5, 1], {1: hostile})

    for then in ("to hand 4", "merging", "the note"):
        page.click("#undo")
        expect(page.locator("#undo")).to_contain_text(then)
    assert wf.Collection(tmp_path / "archive").hands().ids == [1, 2, 3] and page.locator("img[src=x]").count() == 0


def test_the_export_is_what_the_screen_shows(page, visit, url, tmp_path):
    page.click("[data-view=hands]")
    expect(page.locator("#hand-count")).to_have_text("3 hands")
    wf.Collection(tmp_path / "archive").merge([1, 2, 3])
    expect(visit(url + "#/hands").locator("#hand-count")).to_have_text("1 hand")
    with page.expect_download() as download:
        page.click(".export")
    rows = csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines())
    assert {row["cluster"] for row in rows} == {"1", "2", "3"}


def test_without_the_token_or_read_only_there_are_no_controls(visit, url, serving, tmp_path):
    # Permissions do not bind the root user, as whom tests may run.
    read_only = (
        "from writer_features.collection import database as d; d._is_writable = lambda f: 'shelf' not in f.parts"
    )
    with serving(tmp_path / "shelf", read_only) as other:
        assert "token" not in other
        for address, notice in ((url.split("?")[0], "To make changes"), (other, "Read-only")):
            page = visit(address + "#/hand/1")
            expect(page.locator(".card")).to_have_count(4)
            assert notice in page.inner_text("#access") and page.locator(".edit").count() == 0


def test_a_stale_view_is_refused_and_no_typed_text_is_lost(visit, url, tmp_path):
    first, second = visit(url + "#/hand/1"), visit(url + "#/hand/1")
    collection = wf.Collection(tmp_path / "archive")
    second.fill(".edit.note textarea", "The second tab's")
    first.fill(".edit.note textarea", "The first tab's")
    submit(first, "name", "Ann", "naming hand 1")
    expect(first.locator("main h2")).to_contain_text("Ann")
    expect(first.locator(".edit.note textarea")).to_have_value("The first tab's")
    first.fill(".edit.name input", "Anne")
    submit(first, "note", "The first tab's", "the note")
    expect(first.locator(".edit.name input")).to_have_value("Anne")

    second.click(".edit.note button")
    expect(second.locator("#error")).to_contain_text("naming hand 1 'Ann'; the note on hand 1")
    expect(second.locator(".edit.note")).to_contain_text("The saved note is: The first tab's")
    assert collection.hands().notes == {1: "The first tab's"}
    second.click(".edit.note button")
    expect(second.locator(".note.in-print")).to_have_text("The second tab's")

    first.click("#undo")  # Its label is the same, and its edit is not.
    expect(first.locator("#error")).to_contain_text("is now no. 3")
    first.dblclick("#undo", delay=400)
    expect(first.locator("#redo")).to_be_visible()
    expect(first.locator("#status")).to_be_empty()
    assert [edit.state for edit in collection.history()] == ["done", "done", "undone"]
    first.click("#redo")
    expect(first.locator("#redo")).to_be_hidden()
    first.click("[data-view=history]")
    expect(first.locator("#history tr").last).to_contain_text("Naming hand 1 'Ann'")

    second.goto(second.url.replace("hand/1", "hand/2"))
    expect(second.locator("main h2")).to_contain_text("Hand 2")
    questions = []
    second.on(
        "dialog", lambda dialog: (dialog.accept() if questions else dialog.dismiss(), questions.append(dialog.message))
    )
    second.fill(".edit.name input", "Ann")
    for _ in range(2):
        assert len(collection.hands()) == 3
        second.click(".edit.name button")
        expect(second.locator("#status")).to_be_empty()
    assert len(collection.hands()) == 2 and "merge hand 2 with hand 1" in questions[0]
