import csv
import json
import shlex
import shutil
import subprocess
from dataclasses import replace

import pytest

import writer_features as wf
from writer_features.evaluation.scores import Row, Table
from writer_features.report.tables import side_by_side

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


def test_the_report_stands_without_the_docs(out):
    with (out / "queries.csv").open() as file:
        queries = list(csv.DictReader(file))
    report, worst = (
        (out / "report.html").read_text(encoding="utf-8"),
        min(queries, key=lambda row: float(row["average_precision"])),
    )
    assert f'<a href="#worst">{sum(row["first_rank"] != "1" for row in queries)}</a>' in report
    assert "<b>strict</b> regime" in report and "mAP: mean average precision" in report
    assert "fitted in this run on train (18 pages" in report and f"first match at rank {worst['first_rank']}" in report
    assert "Best hit by another writer: rank 1, score 0." in report


def test_no_csv_cell_is_a_formula(out):
    for name in ("queries.csv", "names.csv", "labels.csv", "distances.csv"):
        with (out / name).open() as file:
            cells = [cell for row in csv.reader(file) for cell in row]
        assert any(cell.startswith(("'=2+2", "%3D2%2B2")) for cell in cells) and not any(
            cell.startswith("=") for cell in cells
        )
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


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_the_latex_tables_compile_and_fit_the_page(pages, model, tmp_path):
    dataset = replace(wf.load_dataset(pages / "train"), title=r"Zoë's 50% of_{it} \input{x} & ق [#1]")
    wf.benchmark(dataset, model=model, out=tmp_path, distances=True, jobs=1)
    ranking = tmp_path / "distances.csv"
    wf.evaluate(ranking, tmp_path / "labels.csv", against=ranking, out=tmp_path / "paired")
    text = (tmp_path / "tables.tex").read_text()
    assert "K: K adjacent segments." in text and "*: with given weights" in text and "[100.0, 100.0]" in text
    assert "Warning: Training and test share 6 writers" in text
    body = (
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{tables}\input{paired/tables}\end{document}"
    )
    (tmp_path / "paper.tex").write_text(body)
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 0 and "Overfull" not in process.stdout, process.stdout
