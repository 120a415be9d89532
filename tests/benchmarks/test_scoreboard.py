import subprocess
from dataclasses import replace

import numpy as np
import pytest

import writer_features as wf
from benchmarks import data, public_sets
from benchmarks.case import Case, Tier
from benchmarks.cases import CASES
from benchmarks.cases.retrieval import top1_and_map
from benchmarks.cases.verdicts import b_cubed
from benchmarks.expected import FILE, Expected, read_expected, write_expected
from benchmarks.scoreboard import Outcome, run_case
from benchmarks.tables import PAGES, with_tables


def outcome_of(figures, *, accept=False, sets=()):
    table = Expected({"mAP": 0.5}, {"Skipped": 0}, {"row": {"mAP": 70}}, rows={"row": {"mAP": 74.1, "Skipped": 2}})
    outcome = Outcome()
    run_case(Case("table/row", "", Tier.DEFAULT, sets, figures), {"table": table}, outcome, accept=accept)
    return outcome, table.rows["row"]


@pytest.mark.parametrize(
    ("figures", "fault"),
    [
        ({"mAP": 73.6, "Skipped": 2}, None),
        ({"mAP": 99.0, "Skipped": 0}, None),
        ({"mAP": 73.5, "Skipped": 2}, "mAP is 73.5 (expected 74.1)"),
        ({"mAP": 74.1, "Skipped": 3}, "Skipped is 3 (expected 2)"),
        ({"mAP": 74.1, "Skipped": np.nan}, "Skipped is nan (expected 2)"),
        ({"mAP": 74.1}, "Skipped is missing (expected 2)"),
    ],
)
def test_only_a_figure_that_is_worse_fails(figures, fault):
    outcome, expected = outcome_of(lambda: figures)
    assert outcome.failed.get("table/row") == fault and expected == {"mAP": 74.1, "Skipped": 2}


def test_a_worse_figure_can_be_accepted_but_not_past_its_floor():
    assert outcome_of(lambda: {"mAP": 70.0, "Skipped": 9}, accept=True)[1] == {"mAP": 70, "Skipped": 9}
    outcome, expected = outcome_of(lambda: {"mAP": 69.9, "Skipped": 0}, accept=True)
    assert outcome.failed == {"table/row": "mAP is 69.9 (floor 70)"} and expected["mAP"] == 74.1


def test_a_case_without_its_data_is_not_run_and_one_that_raises_fails():
    assert (
        str(outcome_of(dict, sets=("nowhere",))[0]) == "Not run: table/row: no nowhere\n0 passed, 0 failed, 1 not run"
    )
    assert outcome_of(lambda: 1 / 0)[0].failed == {"table/row": "it raised ZeroDivisionError"}


def test_a_skipped_page_is_a_failed_query(own_pages, model):
    dataset = wf.load_dataset(own_pages)
    whole = top1_and_map(wf.benchmark(dataset, model=model, strict=True, jobs=1), dataset.pages)
    lost = [replace(page, name=f"lost{n}", writer="lost") for n, page in enumerate(dataset.pages[:2])]
    lost = [data.with_image(page, own_pages / "missing.png") for page in lost]
    result = wf.benchmark(replace(dataset, pages=dataset.pages + lost), model=model, strict=True, jobs=1)
    assert top1_and_map(result, dataset.pages + lost)["mAP"] == pytest.approx(whole["mAP"] * 18 / 20, abs=0.1)


def test_writers_are_judged_by_the_checksum_of_their_label():
    # CRC-32 of "123456789" is 0xCBF43926, and of "a" 0xE8B7BE43.
    assert [data.is_judged("forms", label) for label in ("123456789", "a")] == [False, True]
    assert data.is_judged("otinel", "123456789") and not data.is_judged(data.ICDAR_TRAIN, "a")


def test_b_cubed_worked_by_hand():
    # Recall is 1, and precision (2/3 + 2/3 + 1/3) / 3.
    assert b_cubed(np.array([0, 0, 0]), np.array([0, 0, 1])) == pytest.approx(2 * (5 / 9) / (1 + 5 / 9))


def test_the_docs_show_the_expected_figures():
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        assert "<!-- scoreboard" in text and with_tables(text, CASES, read_expected(FILE)) == text


def test_every_expected_figure_has_its_case_and_every_tolerance_its_figure(tmp_path):
    tables = read_expected(FILE)
    assert {f"{name}/{row}" for name, table in tables.items() for row in table.rows} <= {case.name for case in CASES}
    assert {case.table for case in CASES} == set(tables)
    for table in tables.values():
        columns = {column for figures in table.rows.values() for column in figures}
        floored = {column for floors in table.floors.values() for column in floors}
        assert floored <= {*table.may_fall, *table.may_rise} and (
            not columns or {*table.may_fall, *table.may_rise} <= columns
        )
    write_expected(tmp_path / "again.yaml", tables)
    assert read_expected(tmp_path / "again.yaml") == tables


def test_a_set_is_written_from_an_ordinary_clone_and_only_its_pinned_files(tmp_path):
    (clone := tmp_path / "clones" / "any-name").mkdir(parents=True)
    for name in ("a_093r.png", "a_093r.xml", "a_109v.png", "a_110r.png"):
        (clone / name).write_text(name)
    for command in ("init", "add .", "-c user.name=a -c user.email=a@example.org commit -m a", "rev-parse HEAD"):
        commit = subprocess.check_output(["git", *command.split()], cwd=clone, text=True).strip()
    otinel = replace(public_sets.SETS["otinel"], commit=commit)
    found = public_sets.find_clone(tmp_path / "clones", otinel)
    public_sets.write_set(otinel, ["a_093r.png", "a_109v.png"], found, out := tmp_path / "out")
    assert (out / "manifest.csv").read_text() == "path,writer,group\nf093r.png,Ot1,leaf093\nf109v.png,Ot2,leaf109\n"
    assert (out / "f093r.xml").read_text() == "a_093r.xml" and not (out / "f110r.png").exists()
    assert [len(public_sets.pinned_images(name)) for name in public_sets.SETS] == [61, 52, 131, 137, 283]
