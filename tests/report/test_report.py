import csv
import json
import shlex

import pytest

import writer_features as wf
from writer_features.report.tables import latex_table, side_by_side
from writer_features.stages.scores import Row, Table

HOSTILE = "<b>=1+1"


@pytest.fixture
def out(own_pages, pages, quick, tmp_path):
    """Results in which the hostile writer is the worst query: one of its pages is by someone else."""
    (own_pages / "generated-010").rename(own_pages / HOSTILE)
    (own_pages / "generated-011" / "page-1.png").rename(own_pages / HOSTILE / '"><img src=x>.png')
    (own_pages / "generated-012").rename(own_pages / "=2+2")
    (own_pages / HOSTILE / "<i>broken.png").write_text("no image")
    wf.benchmark(own_pages, train=pages / "train", pipeline="jain2014", out=tmp_path / "out", distances=True, **quick)
    return tmp_path / "out"


def test_the_report_in_a_browser(out, browser):
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((out / "report.html").as_uri())
    text = page.inner_text("body")
    assert f"by {HOSTILE}" in text and f"Skipped {HOSTILE}/<i>broken.png: not a readable image" in text
    assert page.locator("i, img[src=x], figcaption b b").count() == 0
    assert (
        page.evaluate("[...document.images].filter(image => image.naturalWidth > 100).length")
        == page.locator("img").count()
        >= 6
    )
    assert [url for url in requests if not url.startswith("data:")] == [(out / "report.html").as_uri()]
    final = json.loads((out / "results.json").read_text())["final"]
    assert f"{final['map']:.1f}" in page.inner_text("tr.final")


def test_no_csv_cell_is_a_formula(out):
    for name in ("queries.csv", "labels.csv", "distances.csv"):
        with (out / name).open() as file:
            cells = [cell for row in csv.reader(file) for cell in row]
        assert any(cell.startswith("'=2+2") for cell in cells) and not any(cell.startswith("=") for cell in cells)
    assert wf.evaluate(out / "distances.csv", out / "labels.csv").table.writers == 6


def test_the_reports_command_repeats_the_run(out, cli, monkeypatch):
    monkeypatch.chdir(out)
    first = json.loads((out / "results.json").read_text())
    again = json.loads(cli(*shlex.split(first["command"])[1:], "--json", "--jobs=1").out)
    assert (again["tables"], again["contents"]) == (first["tables"], first["contents"])


def test_published_figures_stand_only_beside_their_own_regime():
    ours, twin, reranked = (
        Row("K&S", "strict", {"map": 1}),
        Row("K&S", "strict", {"map": 2}, cited="A"),
        Row("best", "re-ranked", {"map": 3}, cited="B"),
    )
    table = Table("all", 4, 2, 4, [ours], [twin, reranked])
    assert side_by_side(table) == [(ours, twin)]
    assert r"K\&S & strict & 1.0 \\" in latex_table("50% of_it", [table]) and r"50\% of\_it" in latex_table(
        "50% of_it", [table]
    )
