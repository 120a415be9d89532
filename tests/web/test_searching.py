import codecs
import csv

import numpy as np
import pytest
from PIL import Image

from writer_features.datasets.generated import write_page

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    for writer in (12, 13):
        Image.fromarray(write_page(writer, 7, lines=6)).save(folder / f"by-{writer}.png")
    (folder / "broken.png").write_bytes(b"no image")
    (folder / "letter.docx").write_bytes(b"no image")
    return folder


def open_first(page):
    page.click("#page-list .card")
    page.wait_for_selector("#hits .card")


def drag(page, selector, start, end):
    frame = page.locator(selector).first.bounding_box()
    for (x, y), then in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(frame["x"] + x * frame["width"], frame["y"] + y * frame["height"], steps=3)
        then()


def test_every_view_has_an_address(page, visit):
    open_first(page)
    name = page.inner_text("#query-name")
    page.click("#hits .card")
    page.wait_for_selector(".shared button")
    assert "token" not in page.url
    expect(visit(page.url).locator(".scans figcaption").first).to_have_text(name)
    page.go_back()
    page.reload()
    expect(page.locator("#query-name")).to_have_text(name)
    page.go_back()
    expect(page.locator("#page-list .card")).to_have_count(10)


@pytest.mark.parametrize("words", ["lesouef", "LAT 13388", "lesouëf"])
def test_the_filter_passes_over_accents_and_punctuation(page, words):
    page.fill("#filter", words)
    expect(page.locator("#page-list .quiet")).to_contain_text("1 page.")
    page.reload()
    expect(page.locator("#page-list .card")).to_have_count(1)


def test_a_passage_is_searched_and_exported_with_its_box_and_verdict(page):
    open_first(page)
    drag(page, "#query", (0.001, 0.001), (1.1, 0.5))
    page.wait_for_url("**region=*")
    expect(page.locator(".verdict")).to_contain_text("Match")
    with page.expect_download() as download:
        page.click(".export")
    contents = download.value.path().read_bytes()
    rows = list(csv.DictReader(contents.decode("utf-8-sig").splitlines()))
    assert contents.startswith(codecs.BOM_UTF8) and "lesouëf-lat-13388.png" in [row["page"] for row in rows[:3]]
    assert ",".join(rows[0][name] for name in ("x", "y", "width", "height")) == page.url.split("region=")[1]
    assert rows[0]["decision"] == "match" and rows[0]["verdict"].startswith("probably") and rows[0]["warning"] == ""


@pytest.mark.parametrize("end", [(0.1, 0.09), (0.12, 0.12), (0.4, 0.19)])
def test_a_click_or_a_tiny_box_is_too_little_writing(page, end):
    open_first(page)
    drag(page, "#query", (0.1, 0.09), end)
    expect(page.locator(".verdict")).to_contain_text("too little writing")
    assert page.locator(".verdict span").count() == 0 and "to 1" not in page.inner_text("#hits")


def test_a_swipe_scrolls_and_a_box_takes_the_button(visit, url):
    page = visit(url, has_touch=True, is_mobile=True, viewport={"width": 700, "height": 600})
    open_first(page)
    screen = page.context.new_cdp_session(page)

    def swipe():
        frame = page.locator("#query").bounding_box()
        points = np.linspace((0.05, 0.9), (0.9, 0.2), 8) * (frame["width"], frame["height"]) + (frame["x"], frame["y"])
        for kind, (x, y) in zip(["touchStart", *["touchMove"] * 7], points.tolist(), strict=True):
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
        page.wait_for_timeout(200)  # Or the page would glide on.
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    swipe()
    assert page.evaluate("scrollY") > 0 and "region" not in page.url
    page.tap("#mark")
    page.evaluate("scrollTo(0, 0)")
    swipe()
    page.wait_for_url("**region=*")


def test_all_dropped_files_are_searched(page, files):
    browser, names = page.context.new_cdp_session(page), ["by-12.png", "letter.docx", "by-13.png", "broken.png"]
    data = {"items": [], "files": [str(files / name) for name in names], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": kind, "x": 300, "y": 300, "data": data})
    expect(page.locator("#uploads small")).to_contain_text(
        ["probably the same hand", "none of these", "not a readable"]
    )
    expect(page.locator("#error")).to_contain_text("letter.docx is no image")
    expect(page.locator("#error")).to_be_in_viewport()


def test_a_file_can_be_chosen_twice_and_its_answer_outlasts_another_view(page, files):
    searches = []
    page.on("request", lambda request: request.url.endswith("/search") and searches.append(request.url))
    for count in (1, 2):
        with page.expect_request("**/search"):
            page.set_input_files("#file", files / "by-12.png")
        assert page.input_value("#file") == ""
        page.click("[data-view=hands]")
        page.wait_for_selector("#hand-count")
        page.click("[data-view=page]")
        expect(page.locator(".verdict")).to_contain_text("Match")
        assert len(searches) == count


def test_the_hands_of_a_page_are_shown_in_their_place(page, hostile):
    page.click("text=lesouëf")
    expect(page.locator(".answer")).to_have_count(2)
    assert page.locator("#query polygon").count() == 2 and "Hand 2" in page.inner_text("#page-hands")
    assert hostile in page.locator(".answer").last.inner_text() and page.locator("img[src=x]").count() == 0
    page.click("[data-view=volume]")
    expect(page.locator(".strip a")).to_have_text(list("1112223331"))
    assert page.locator(".strip a.change").count() == 3 and page.locator(".strip b").count() == 1
    page.click("#skipped")
    expect(page.locator("table")).to_contain_text("the page is blank")


def test_the_viewer_pans_and_zooms_at_the_pointer_down_to_the_pixels(page):
    page.click("text=lesouëf")
    page.click("#hits .card")
    scan, other = page.locator(".sheet").first, page.locator(".sheet").last
    before = scan.bounding_box()
    drag(page, ".pane", (0.5, 0.5), (0.6, 0.4))
    pane, panned = page.locator(".pane").first.bounding_box(), scan.bounding_box()
    assert panned["x"] - before["x"] == pytest.approx(pane["width"] / 10, abs=2)
    x, wide = pane["x"] + 0.6 * pane["width"], other.bounding_box()["width"]
    page.mouse.wheel(0, -700)
    sharp = page.locator(".sharp[src]").first
    sharp.wait_for()
    zoomed = scan.bounding_box()
    assert (x - zoomed["x"]) / zoomed["width"] == pytest.approx((x - panned["x"]) / panned["width"], abs=0.002)
    assert other.bounding_box()["width"] / wide == pytest.approx(zoomed["width"] / panned["width"], rel=0.01)
    assert zoomed["width"] > 2400 and sharp.evaluate("image => image.naturalWidth / image.offsetWidth") == 1

    expect(page.locator(".shared button")).to_have_count(12)
    page.locator(".differing button").last.click()
    marker, pane = (page.locator(name).first.bounding_box() for name in (".marker", ".pane"))
    assert marker["x"] + marker["width"] / 2 == pytest.approx(pane["x"] + pane["width"] / 2, abs=2)


def test_by_keyboard_alone(page):
    def tab_to(selector):
        page.wait_for_selector(selector)
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab never reaches {selector}")

    tab_to("#page-list .card")
    page.keyboard.press("Enter")
    tab_to("#region [name=left]")
    for number, key in (("0", "Tab"), ("0", "Tab"), ("1200", "Tab"), ("350", "Enter")):
        page.keyboard.type(number)
        page.keyboard.press(key)
    page.wait_for_selector("text=Whole page")
    tab_to("#hits .card")
    page.keyboard.press("Enter")
    tab_to(".pane")
    before = page.locator(".sheet").first.bounding_box()
    page.keyboard.press("ArrowLeft")
    assert page.locator(".sheet").first.bounding_box()["x"] == pytest.approx(before["x"] + 60, abs=1)
    page.keyboard.press("+")
    assert page.locator(".sheet").first.bounding_box()["width"] == pytest.approx(1.25 * before["width"], abs=2)
    tab_to(".shared button")
    page.keyboard.press("Enter")
    expect(page.locator(".marker").first).to_be_visible()


def test_errors_are_plain_words_in_view(page):
    page.goto(page.url.split("#")[0] + "#/page/1?region=1,2")
    expect(page.locator(".verdict")).to_contain_text("four whole numbers")
    page.route("**/api/**", lambda route: route.abort())
    page.click("[data-view=hands]")
    expect(page.locator("#error")).to_contain_text("still running")
    expect(page.locator("#error")).to_be_in_viewport()
