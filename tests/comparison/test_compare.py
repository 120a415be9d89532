import hashlib
import json
import shutil
from dataclasses import replace
from datetime import date
from functools import partial

import cv2
import numpy as np
import pypdfium2
import pytest
from PIL import Image

import writer_features as wf
from writer_features.comparison.compare import conclude, weigh
from writer_features.comparison.forms import Writing, explain_pair
from writer_features.comparison.heat import heat_map
from writer_features.datasets.generated import write_dataset, write_page
from writer_features.descriptors.surf import surf
from writer_features.encoding.fisher import fit_codebook
from writer_features.extraction.preparation import prepare
from writer_features.model.storage import BUILT_IN
from writer_features.pages.sample import Page, Sample
from writer_features.retrieval.correction import Traits
from writer_features.scoring.evidence import evidence_scores

usual_surf = partial(surf, threshold=100, octaves=4, upright=True)


@pytest.fixture(scope="module")
def calibrated(quick, tmp_path_factory):
    folder = write_dataset(tmp_path_factory.mktemp("data") / "clerks", range(100, 124), pages=2, lines=8, width=1200)
    wf.fit(folder, labels="folders", out=folder.parent / "model", **quick)
    return folder.parent / "model"


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("pages") / "test", range(10, 14), pages=3, lines=8, width=1200).parent


def page(pages, writer, number):
    return pages / f"test/generated-{writer:03}/page-{number}.png"


def test_the_ratio_points_the_right_way_within_its_bounds(pages, calibrated):
    same = wf.compare(page(pages, 12, 1), [page(pages, 12, 2), page(pages, 12, 3)], model=calibrated)
    different = wf.compare(page(pages, 12, 1), page(pages, 11, 1).parent, model=calibrated)
    assert 1 / 24 - 1e-3 <= different.likelihood_ratio < 1 < same.likelihood_ratio <= 24 * 23 / 2
    assert "if one person wrote the samples" in same.statement and "24 writers of clerks" in same.statement
    assert "if two people wrote the samples" in different.statement


def test_a_short_sample_is_calibrated_on_short_pairs(pages, calibrated):
    whole, line = (
        wf.compare(page(pages, 11, 1), page(pages, 11, 2), model=calibrated, region=region)
        for region in (None, (0, 0, 1200, 250))
    )
    assert line.questioned.letters < whole.questioned.letters / 3 and line.likelihood_ratio > 1
    assert line.error_rates.cllr > whole.error_rates.cllr


def test_known_samples_by_two_hands_are_not_averaged(pages, calibrated):
    comparison = wf.compare(page(pages, 12, 1), [page(pages, 12, 2), page(pages, 11, 2)], model=calibrated)
    assert comparison.known[0].likelihood_ratio > 1 > comparison.known[1].likelihood_ratio
    assert (comparison.decision, comparison.likelihood_ratio) == ("unsure", None)
    assert "two hands" in comparison.warnings[0]


def test_without_reference_writers_there_are_three_answers_and_no_ratio(pages):
    cases = {"match": (12, None), "none": (11, None), "unsure": (11, (0, 0, 400, 150))}
    for decision, (writer, region) in cases.items():
        comparison = wf.compare(page(pages, writer, 1), page(pages, 12, 2), region=region)
        assert (comparison.decision, comparison.likelihood_ratio) == (decision, None)
        assert "labelled writers" in comparison.statement


def test_no_ratio_without_grounds(pages, calibrated, tmp_path):
    for writer in (10, 11):
        Image.fromarray(write_page(writer, 7, lines=40, width=2400)).save(tmp_path / f"long-{writer}.png")
    copy = shutil.copy(page(pages, 10, 1), tmp_path / "copy.png")
    box = '<TextBlock HPOS="0" VPOS="0" WIDTH="1200" HEIGHT="400"/>'
    (tmp_path / "copy.xml").write_text(f"<alto><Layout><Page>{box}</Page></Layout></alto>")
    cases = {
        "too few reference pairs": (tmp_path / "long-10.png", tmp_path / "long-11.png"),
        "among the known": (page(pages, 10, 1), copy),
        "was fitted on": (page(pages, 10, 1), calibrated.parent / "clerks/generated-100/page-1.png"),
    }
    for reason, samples in cases.items():
        comparison = wf.compare(*samples, model=calibrated)
        assert comparison.likelihood_ratio is None and reason in comparison.statement


def test_no_ratio_where_the_samples_share_more_than_any_reference_pair(calibrated):
    model, usual = wf.Model.load(calibrated), Traits.usual(np.zeros(1))._replace(letters=np.array([150]))
    foreign = usual._replace(commonness=np.array([0.6]))
    assert weigh(np.array([0.4]), usual, usual, model).likelihood_ratio > 1
    refused = weigh(np.array([0.4]), foreign, foreign, model)
    assert refused.likelihood_ratio is None and "too unlike" in refused.reason


def test_the_report_holds_the_files_hashes(pages, cli, tmp_path):
    files = page(pages, 10, 1), page(pages, 10, 2)
    data = json.loads(cli("compare", *files, "--out", tmp_path / "report.html", "--json").out)
    assert data["score"] == pytest.approx(sum(data["shares"].values()), abs=1e-3)
    assert all(
        hashlib.sha256(file.read_bytes()).hexdigest() in (tmp_path / "report.html").read_text() for file in files
    )


def test_a_calibrated_benchmark_gives_cllr_and_a_tippett_plot(pages, calibrated, tmp_path):
    verification = wf.benchmark(pages, model=calibrated, out=tmp_path, jobs=1).tables[0].verification
    assert verification.eer < 10 and verification.cllr < 0.5
    assert "Tippett plot" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("normalization", ["root", "intra"])
def test_contributions_predict_what_dropping_descriptors_does(normalization):
    descriptors, other = (usual_surf(write_page(0, number)).descriptors for number in (0, 1))
    codebook = fit_codebook(usual_surf(write_page(1, 0)).descriptors, gaussians=4, pca=16)
    target = np.random.default_rng(0).normal(size=codebook.encode(other).shape)
    whole = codebook.encode(descriptors, normalization)
    target -= (target @ whole) * whole  # So that the vector's change of length has no first-order effect.
    dropped = np.arange(len(descriptors)) % 60 == np.arange(60)[:, None]
    actual = [(whole - codebook.encode(descriptors[~rows], normalization)) @ target for rows in dropped]
    assert np.corrcoef(dropped @ codebook.contributions(descriptors, target, normalization), actual)[0, 1] > 0.7


def test_the_heat_lies_on_the_half_that_shares_the_hand(calibrated, pages):
    model = wf.Model.load(calibrated)
    halves = [write_page(writer, 7, lines=3, width=800) for writer in (10, 13)]
    ink = prepare(Sample("both", Page(cv2.hconcat(halves))), model.settings)
    for writer, side in ((10, 1), (13, -1)):
        other = wf.encode(page(pages, writer, 1), model).sources
        left, right = (part.sum() for part in np.array_split(heat_map(ink, other, model) * ink.coverage, 2, axis=1))
        assert side * (left - right) > 0


@pytest.mark.parametrize(
    ("ratio", "words"),
    [
        (1.9, "neither"),
        (0.55, "neither"),
        (2, "gives weak support for one"),
        (0.1, "gives weak support for two"),
        (11, "gives moderate support for one"),
        (101, "gives moderately strong support for one"),
        (0.0005, "gives strong support for two"),
        (20_000, "gives very strong support for one"),
    ],
)
def test_the_verbal_scale(ratio, words):
    assert words in conclude(ratio, "unsure")


def test_shared_forms_are_the_same_shapes_and_differing_ones_are_not():
    """The second page is the first one shifted, with rings added that the first lacks."""
    first, model = write_page(10, 0, lines=6), wf.Model.load(BUILT_IN)
    second = np.pad(first, ((70, 110), (40, 0)), constant_values=255)
    for x in range(100, 1100, 110):
        for radius in (8, 16, 24):
            cv2.circle(second, (x, 750), radius, 0, 3)
    model = replace(
        model, settings=wf.load_settings(model.settings, {"prepare.handwriting": False, "prepare.hands": False})
    )
    sides = [Writing.of(Sample("", Page(own)), model) for own in (first, second)]
    explanation = explain_pair(*sides, model)
    shifts = np.array([(theirs.x - ours.x, theirs.y - ours.y) for ours, theirs in explanation.shared])
    assert len(shifts) == 12 and np.median(shifts, axis=0) == pytest.approx((40, 70), abs=3)
    assert next(own.y for own, _ in explanation.differing if own.sample == 1) > 720
    score = evidence_scores(
        sides[0].gallery.fused()[0] @ sides[1].gallery.fused()[0], *(own.gallery.traits for own in sides)
    )
    assert explanation.heat[0][*sides[0].ink.contours.points.T[::-1]].mean() == pytest.approx(score[0], abs=0.01)


def test_the_report_opens_with_its_conclusion_fits_a_narrow_window_and_prints(pages, calibrated, browser, tmp_path):
    known = [page(pages, 11, 1), page(pages, 11, 2)]
    comparison = wf.compare(page(pages, 12, 1), known, model=calibrated, out=tmp_path / "report.html")
    shown = browser.new_page(viewport={"width": 360, "height": 700})
    shown.goto((tmp_path / "report.html").as_uri())
    assert shown.inner_text("h1 + p") == comparison.conclusion and "two different writers" in comparison.conclusion
    assert shown.evaluate("document.documentElement.scrollWidth") <= 360
    assert shown.locator(".details img").count() == 2 * (12 + 6) and shown.locator("table tr").count() == 3
    printed = " ".join(
        " ".join(own.get_textpage().get_text_range() for own in pypdfium2.PdfDocument(shown.pdf())).split()
    )
    assert all(own in printed for own in ("24 writers of clerks", "points the wrong way", str(date.today().year)))
