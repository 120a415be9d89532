import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

import writer_features as wf
from writer_features.collection import search
from writer_features.datasets.generated import write_dataset, write_page
from writer_features.errors import CollectionError
from writer_features.model import centring
from writer_features.model.storage import BUILT_IN

SIZE = {"lines": 6, "width": 1200}


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("pages") / "test", range(10, 16), pages=3, **SIZE).parent


@pytest.fixture(scope="module")
def model(pages, quick):
    return wf.fit(pages, **quick)


@pytest.fixture
def archive(own_pages, tmp_path):
    wf.index(own_pages, tmp_path / "archive", labels="folders", jobs=1)
    return tmp_path / "archive"


def ask(image, archive, **options):
    (answer,) = wf.search(image, archive, jobs=1, **options).answers
    return answer


def new_page(writer, folder):
    Image.fromarray(write_page(writer, 7, **SIZE)).save(folder / f"new-{writer}.png")
    return folder / f"new-{writer}.png"


def test_search_ranks_as_the_adapted_benchmark(pages, tmp_path):
    wf.index(pages / "test", tmp_path, model=BUILT_IN, jobs=1)
    result = wf.benchmark(pages / "test", model=BUILT_IN, overrides={"collection.rerank": False}, jobs=1)
    expected = dict(zip([page.name for page in result.pages][1:], result.scores(slice(0, 1))[0, 1:], strict=True))
    hits = ask(result.pages[0].image, tmp_path, top=99).hits
    # Stored vectors have a byte an entry, which moves a score by hundredths of a deviation.
    assert {hit.page: hit.score for hit in hits} == pytest.approx(expected, abs=0.05)
    assert all(sum(hit.shares.values()) == pytest.approx(hit.similarity) for hit in hits)


@pytest.mark.parametrize("cohort", [1000, 20])
def test_a_known_hand_is_named_and_a_stranger_is_not(archive, tmp_path, monkeypatch, cohort):
    wf.index(write_dataset(tmp_path / "more", range(20, 34), pages=1, **SIZE), archive, jobs=1)
    monkeypatch.setattr(search, "COHORT", cohort)
    known = ask(new_page(12, tmp_path), archive)
    assert (known.verdict, known.writers[0].writer) == ("probably by generated-012", "generated-012")
    assert ask(new_page(77, tmp_path), archive).verdict == "probably none of these writers"


def test_a_region_and_a_page_of_a_pdf(archive, tmp_path):
    first, second = (write_page(writer, 7, lines=3, width=800) for writer in (11, 14))
    Image.fromarray(np.hstack([first, second])).save(tmp_path / "both.png")
    assert ask(tmp_path / "both.png", archive, region=(800, 0, 800, 380)).hits[0].writer == "generated-014"
    Image.fromarray(first).save(tmp_path / "two.pdf", save_all=True, append_images=[Image.fromarray(second)])
    assert [a.hits[0].writer for a in wf.search(tmp_path / "two.pdf", archive).answers] == [
        "generated-011",
        "generated-014",
    ]
    assert ask(f"{tmp_path}/two.pdf#2", archive).hits[0].writer == "generated-014"


def test_adding_takes_only_new_pages_and_never_replaces_one(archive, own_pages, tmp_path):
    shutil.copy(new_page(40, tmp_path), own_pages / "generated-010" / "page-1.png")
    indexed = wf.index(own_pages, archive, jobs=1)
    assert (indexed.added, len(indexed.known), indexed.collection.pages) == (["generated-010/page-1.png (2)"], 17, 19)


def test_a_moved_collection_needs_nothing_outside_it(archive, own_pages, model, tmp_path):
    query = new_page(12, tmp_path)
    before = ask(query, archive)
    shutil.rmtree(own_pages)
    moved = shutil.move(archive, tmp_path / "elsewhere")
    assert ask(query, moved) == before
    assert wf.Collection(moved).refit(model, jobs=1, cache=tmp_path / "empty").model == "given"
    after = ask(query, moved).hits[0]
    assert after.writer == "generated-012" and after.score != before.hits[0].score


def test_remove_and_relabel(archive, cli, tmp_path):
    names = [f"generated-012/page-{n}.png" for n in (1, 2, 3)]
    assert cli("collection", "remove", names[0], "absent", "--collection", archive).failed
    assert not cli("collection", "remove", *names[:2], "--collection", archive).failed
    assert not cli("collection", "relabel", names[2], "--writer", "O'Neil\"; --", "--collection", archive).failed
    assert len(list((archive / "images").iterdir())) == 16
    (answer,) = json.loads(cli("search", new_page(12, tmp_path), "--collection", archive, "--top=99", "--json").out)
    assert (answer["hits"][0]["page"], answer["hits"][0]["writer"], len(answer["hits"])) == (
        names[2],
        "O'Neil\"; --",
        16,
    )
    assert names[2] in cli("search", new_page(12, tmp_path), "--collection", archive).out
    assert "Pages: 16." in cli("collection", "info", "--collection", archive).out


def test_a_kill_loses_nothing_reported_and_searches_run_meanwhile(archive, tmp_path):
    more = write_dataset(tmp_path / "more", range(20, 35), pages=2, lines=3, width=800)
    program = "import writer_features.collection.fitting as i, writer_features.cli as c; i.BATCH = 2; c.main()"
    arguments = ["index", more, "--collection", archive, "--jobs=1", "--cache", tmp_path / "cache"]
    with subprocess.Popen([sys.executable, "-c", program, *arguments], stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("Added 4 of"))
        assert ask(new_page(12, tmp_path), archive).hits[0].writer == "generated-012"
        process.kill()
    held = wf.Collection(archive).info().pages
    assert held >= 18 + 4 and len(ask(new_page(12, tmp_path), archive, top=99).hits) == held
    assert wf.index(more, archive, jobs=1).collection.pages == 48


def test_what_is_refused(archive, own_pages, model):
    with pytest.raises(CollectionError, match="another model"):
        wf.index(own_pages, archive, model=model)
    with pytest.raises(CollectionError, match="other files"):
        wf.index(own_pages, own_pages)
    with pytest.raises(CollectionError, match="no collection"):
        wf.cluster(own_pages)
    with closing(sqlite3.connect(archive / "collection.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(CollectionError, match="newer"):
        wf.Collection(archive).info()


@pytest.mark.parametrize(("writers", "each", "origin"), [(16, 1, "fitted"), (1, 16, "built-in")])
def test_only_many_hands_train_a_model(writers, each, origin, quick, tmp_path, monkeypatch):
    monkeypatch.setattr(centring, "FEWEST_TO_FIT", 16)
    data = write_dataset(tmp_path / "data", range(writers), pages=each, lines=4, width=900)
    assert wf.index(data, tmp_path / "archive", **quick).collection.model == origin


def test_an_outgrown_model_is_reported_until_refitted(archive, quick, monkeypatch):
    assert not wf.Collection(archive).info().outgrown
    monkeypatch.setattr(centring, "FEWEST_TO_FIT", 4)
    monkeypatch.setattr(centring, "FEWEST_HANDS", 4)
    monkeypatch.setattr("writer_features.collection.summary.SMALLEST_FIT", 4)
    assert wf.Collection(archive).info().outgrown
    summary = wf.Collection(archive).refit(**quick)
    assert (summary.model, summary.fitted_on, summary.outgrown) == ("fitted", 18, False)


def test_cluster_finds_the_hands(archive, cli, tmp_path):
    hands = json.loads(cli("cluster", "--collection", archive, "--out", tmp_path / "out", "--json").out)["clusters"]
    assert hands == [[f"generated-{writer:03}/page-{n}.png" for n in (1, 2, 3)] for writer in range(10, 16)]
    assert len((tmp_path / "out/clusters.csv").read_text().splitlines()) == 19
    assert (tmp_path / "out/clusters.html").read_text().count("<img") == 18
