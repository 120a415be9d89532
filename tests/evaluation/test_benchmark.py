import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import writer_features as wf
from writer_features.datasets.generated import write_page
from writer_features.errors import DataError, PageError
from writer_features.extraction import preparation
from writer_features.model.storage import BUILT_IN
from writer_features.pages.sample import Page


def distances(result):
    return result.scores(slice(0, len(result.pages)))


def test_generated_writers_are_found_in_every_regime(pages, quick):
    (table,) = wf.benchmark(pages, **quick).tables
    assert [row.regime for row in table.rows][-3:] == ["strict", "adapted", "re-ranked"]
    assert min(row.scores["map"] for row in table.rows[-3:]) > 95
    assert {row.regime for row in wf.benchmark(pages, strict=True, **quick).tables[0].rows} == {"strict"}


def test_jobs_change_nothing(pages, quick, tmp_path):
    one, two = (wf.benchmark(pages, **quick | {"jobs": jobs, "cache": tmp_path / str(jobs)}) for jobs in (1, 2))
    np.testing.assert_array_equal(distances(one), distances(two))


def test_the_order_of_pages_changes_nothing(pages, quick, tmp_path):
    dataset = wf.load_dataset(pages)
    backward = replace(dataset, pages=dataset.pages[::-1], train=dataset.train[::-1])
    first, second = wf.benchmark(dataset, **quick), wf.benchmark(backward, cache=tmp_path, **quick)
    np.testing.assert_allclose(distances(first), distances(second)[::-1, ::-1], atol=1e-4)
    assert first.tables == second.tables


def test_test_labels_do_not_reach_the_scores(pages, quick):
    dataset = wf.load_dataset(pages)
    relabelled = replace(dataset, pages=[replace(page, writer=str(n % 5)) for n, page in enumerate(dataset.pages)])
    options = quick | {"overrides": quick["overrides"] | {"fusion.weights": "tuned"}}
    np.testing.assert_array_equal(*(distances(wf.benchmark(data, **options)) for data in (dataset, relabelled)))


def test_strict_scores_do_not_depend_on_the_other_test_pages(pages, model):
    dataset = wf.load_dataset(pages)
    whole, part = (
        wf.benchmark(d, model=model, strict=True, jobs=1) for d in (dataset, replace(dataset, pages=dataset.pages[:6]))
    )
    np.testing.assert_allclose(distances(whole)[:6, :6], distances(part), atol=1e-5)


def test_changing_the_fusion_extracts_nothing(pages, quick, monkeypatch):
    wf.benchmark(pages, **quick)
    monkeypatch.setattr(preparation, "prepare", None)
    for change in ({"fusion.weights": "tuned"}, {"sources": ["cgd", "kas"], "fusion.weights": {"kas": 1, "cgd": 3}}):
        result = wf.benchmark(pages, **quick | {"overrides": quick["overrides"] | change})
    assert result.models[0].weights == {"cgd": 0.75, "kas": 0.25}


def test_cross_validation_never_fits_on_a_querys_writer(pages, quick):
    result = wf.benchmark(pages / "test", pipeline="jain2014", **quick)
    unseen = [{page.writer for page in result.pages} - set(model.writers) for model in result.models]
    assert sorted(writer for fold in unseen for writer in fold) == sorted({page.writer for page in result.pages})
    for model, asked in zip(result.models, unseen, strict=True):
        rows = [page.writer in asked for page in result.pages]
        np.testing.assert_allclose(
            distances(result)[rows], distances(wf.benchmark(pages / "test", model=model, jobs=1))[rows], atol=1e-5
        )
    assert any("4-fold cross-validation" in note for note in result.notes)


def test_cross_validation_does_not_whiten_the_gallery_away(pages, quick):
    result = wf.benchmark(pages / "test", **quick)
    assert [model.whitening for model in result.models] == [{}] * 4
    assert result.final["top1"] > 90 and any("Whitening is off" in note for note in result.notes)


def test_copies_are_reported_and_never_hits(own_pages, model):
    original = own_pages / "generated-010" / "page-1.png"
    (own_pages / "alone").mkdir()
    Image.fromarray(write_page(50, 0, lines=3, width=800)).save(own_pages / "alone" / "a.png")
    shutil.copy(own_pages / "alone" / "a.png", own_pages / "alone" / "b.png")
    Image.open(original).resize((1000, 475)).save(original.with_name("again.jpg"), quality=70)
    result = wf.benchmark(own_pages, model=model, jobs=1)
    assert result.duplicates == [
        ["alone/a.png", "alone/b.png"],
        ["generated-010/again.jpg", "generated-010/page-1.png"],
    ]
    assert result.final_ranking.matches[:4].tolist() == [2, 2, 3, 3]
    assert result.tables[0].queries == 19


def test_a_querys_own_group_is_left_out(pages, model):
    dataset = wf.load_dataset(pages)
    grouped = [replace(page, group=page.writer if "page-3" not in page.name else None) for page in dataset.pages]
    assert wf.benchmark(replace(dataset, pages=grouped), model=model, jobs=1).final_ranking.matches[:3].tolist() == [
        1,
        1,
        2,
    ]


def test_overlap_with_training_is_reported(pages, model):
    notes = " ".join(wf.benchmark(pages / "train", model=model, jobs=1).notes)
    assert "share 6 writers" in notes and "fitted on 18 pages of the test set" in notes
    assert "share" not in " ".join(wf.benchmark(pages / "test", model=model, jobs=1).notes)


def test_bad_pages_are_skipped_with_their_reasons(own_pages, model):
    folder = own_pages / "generated-010"
    (folder / "broken.png").write_text("no image")
    Image.new("L", (500, 300), 250).save(folder / "blank.png")
    Image.fromarray(write_page(10, 9, lines=1, width=420)).save(folder / "short.png")
    result = wf.benchmark(own_pages, model=model, jobs=1)
    assert sorted(result.skipped) == ["generated-010/blank.png", "generated-010/broken.png"]
    assert any(note.startswith("Too little writing") and "generated-010/short.png" in note for note in result.notes)
    with pytest.raises(PageError, match=r"blank\.png: no writing"):
        wf.benchmark(own_pages, model=model, jobs=1, fail_fast=True)


def test_nothing_to_find(pages, model):
    dataset = wf.load_dataset(pages)
    with pytest.raises(DataError, match="single writer"):
        wf.benchmark(replace(dataset, pages=dataset.pages[:3]), model=model)
    with pytest.raises(DataError, match="nothing can be found"):
        wf.benchmark(replace(dataset, pages=dataset.pages[::3]), model=model)


def test_another_scan_of_a_real_hand_is_still_found(real_data):
    pages = wf.load_dataset(real_data / "icdar2013").train
    english = [page for page in pages[200:260] if page.subset == "English"]
    for row in range(1, len(english), 2):
        image = (
            Image.open(english[row].image).convert("L").rotate(3, Image.Resampling.BILINEAR, expand=True, fillcolor=255)
        )
        english[row] = replace(english[row], page=Page(~np.asarray(image.reduce(2))))
    dataset = replace(wf.load_dataset(real_data / "icdar2013"), pages=english)
    assert wf.benchmark(dataset, model=BUILT_IN, strict=True, jobs=1).final["top1"] >= 90
