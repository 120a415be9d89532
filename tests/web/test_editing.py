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
    submit(page, "move", "", "moving 1 sample")
    expect(page.locator("#page-hands")).to_contain_text("Hand 4, placed by you")
    page.goto(page.url + "?region=0,0,1200,250")
    page.wait_for_selector("text=Move this passage")
    submit(page, "move", "2", "moving a region")
    expect(page.locator("#page-hands")).to_contain_text("Another hand: Hand 2")
    hands = wf.Collection(tmp_path / "archive").hands()
    assert (hands.ids, list(map(len, hands)), hands.names) == ([1, 2, 4], [6, 5, 1], {1: hostile})

    for then in ("moving 1 sample", "merging", "the note"):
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
