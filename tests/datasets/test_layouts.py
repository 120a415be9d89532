"""Miniature trees in the official layouts. Where only names matter, the files are empty."""

import numpy as np
import pytest
from PIL import Image

import writer_features as wf
from writer_features.datasets import load_dataset
from writer_features.datasets.cvl import TRAINING_WRITERS
from writer_features.datasets.generated import write_page
from writer_features.errors import DataError, SettingsError
from writer_features.evaluation.scores import published_rows
from writer_features.recipes import RECIPES


def touch(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def writers(pages):
    return [page.writer for page in pages]


def test_icdar2013_keeps_the_two_folders_writers_apart(tmp_path):
    folders = "experimental_dataset_2013", "icdar2013_benchmarking_dataset"
    dataset = load_dataset(touch(tmp_path, [f"{folder}/027_{n}.tif" for folder in folders for n in (1, 3)]))
    assert set(writers(dataset.train)).isdisjoint(writers(dataset.pages))
    assert [page.subset for page in dataset.pages] == ["English", "Greek"]
    assert dataset.partial
    assert writers(load_dataset(tmp_path / folders[0]).fitting_pages) == writers(dataset.train)


@pytest.mark.parametrize("labels_in", ["list", "xml"])
def test_iam_takes_two_forms_or_two_halves(tmp_path, labels_in):
    forms = {
        "formsE-H/e01-001": "000",
        "formsA-D/a01-000u": "000",
        "formsA-D/a01-003": "000",
        "formsA-D/b01-000": "007",
    }
    touch(
        tmp_path, [f"{name}.png" for name in forms] + ["lines/a01/a01-000u/a01-000u-00.png", "ascii/forms.txt", "xml/x"]
    )
    if labels_in == "list":
        (tmp_path / "ascii/forms.txt").write_text(
            "# form writer\n" + "".join(f"{n[9:]} {w} 2 all\n" for n, w in forms.items())
        )
    else:
        for name, writer in forms.items():
            (tmp_path / f"xml/{name[9:]}.xml").write_text(f'<form writer-id="{writer}"/>')
    dataset = load_dataset(tmp_path)
    assert [page.name[9:] for page in dataset.pages] == [
        "a01-000u.png",
        "a01-003.png",
        "b01-000.png#half1",
        "b01-000.png#half2",
    ]
    assert writers(dataset.pages) == ["000", "000", "007", "007"]
    assert [page.region for page in load_dataset(tmp_path, protocol="all").pages] == [None] * 4


def test_iam_without_labels_says_what_it_needs(tmp_path):
    with pytest.raises(DataError, match=r"forms\.txt"):
        load_dataset(touch(tmp_path, ["a01-000u.png", "a01-003.png"]))


@pytest.mark.parametrize("cropped", [False, True])
def test_cvl_protocols_have_their_published_sizes(tmp_path, cropped):
    names = []
    for writer in [*TRAINING_WRITERS, *range(200, 483)]:
        split, texts = ("trainset", "1234678") if writer in TRAINING_WRITERS else ("testset", "12346")
        names += [f"{writer:04}-{t}-cropped.tif" if cropped else f"{split}/pages/{writer:04}-{t}.tif" for t in texts]
    touch(tmp_path, names if cropped else [*names, "testset/words/0200/0200-1-0-0-Imagine.tif"])
    paper, official = load_dataset(tmp_path), load_dataset(tmp_path, protocol="official")
    assert (len(paper.pages), len(paper.train), paper.partial) == (309 * 5, 0, False)
    assert (len(official.pages), len(official.train), official.partial) == (283 * 5 - 2, 27 * 7, False)
    assert {page.page.form for page in paper.pages} == {not cropped}
    assert published_rows(paper, "all") and not published_rows(official, "all")


def test_madcat_takes_ten_pages_of_300_scribes(tmp_path):
    bases = [
        f"NHR_ARB_20070113.0052_{page}_LDC{scribe:04}" for scribe in range(303) for page in range(11 if scribe else 4)
    ]
    dataset = load_dataset(
        touch(tmp_path, [f"data/images/{b}.tif" for b in bases] + [f"data/madcat/{b}.madcat.xml" for b in bases])
    )
    assert writers(dataset.pages) == [f"LDC{scribe:04}" for scribe in range(1, 301) for _ in range(10)]
    assert dataset.pages[0].page.layout.name == "NHR_ARB_20070113.0052_0_LDC0001.madcat.xml"
    assert not dataset.partial


def test_historical_wi_from_the_real_lists(real_data, tmp_path):
    for split in ("train", "test"):
        stems = (real_data / f"layouts/historical-wi/icdar17_labels_{split}.txt").read_text().split()[::2]
        touch(tmp_path, [f"{split}-{kind}/{stem}.{kind}" for stem in stems for kind in ("jpg", "png")])
    dataset = load_dataset(tmp_path)
    assert (len(dataset.train), len(dataset.pages), len(set(writers(dataset.pages)))) == (394 * 3, 3600, 720)
    assert {page.image.suffix for page in dataset.pages} == {".jpg"}
    assert {page.image.suffix for page in load_dataset(tmp_path, protocol="binarized").pages} == {".png"}


MINIATURES = {
    "iam": lambda writer, page: f"forms/a{writer:02}-{page:03}.png",
    "cvl": lambda writer, page: f"testset/pages/{writer + 100:04}-{page + 1}.tif",
    "madcat": lambda writer, page: f"data/images/AAW_ARB_2007.01_{page}_LDC{writer:04}.tif",
    "historical-wi": lambda writer, page: f"{'train' if writer > 3 else 'test'}/{writer}-IMG_MAX_{page}.png",
}


@pytest.mark.parametrize("key", MINIATURES)
def test_a_partial_copy_runs_and_stands_beside_no_published_figure(key, tmp_path, quick):
    touch(tmp_path, ["ascii/forms.txt"])
    for writer, page in np.ndindex(6, 2):
        pixels = write_page(writer, page, lines=3, width=800)
        name = MINIATURES[key](writer, page)
        Image.fromarray(~pixels if key == "historical-wi" else pixels).save(touch(tmp_path, [name]) / name)
        with (tmp_path / "ascii/forms.txt").open("a") as listed:
            print(f"a{writer:02}-{page:03} {writer}", file=listed)
    result = wf.benchmark(tmp_path, pipeline=f"jain2014-{key}", **quick)
    assert result.partial and not result.tables[-1].published
    assert result.final["top1"] > 70
    assert any(("Fitted on" if key == "historical-wi" else "cross-validation") in note for note in result.notes)
    assert (RECIPES / "published" / f"{key}.yaml").exists()


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["017_2.tif", "017_3.TIF", "007-1.png"], ["007", "017", "017"]),
        (["ann/page_1.png", "bob/letters/page_1.png", "loose.png"], ["ann", "bob", None]),
        (["export/ann/1.png", "export/bob/1.png", ".trash/x.png", "__MACOSX/y.png"], ["ann", "bob"]),
        (["IMG_0001.jpg", "DSC_0002.JPG", "PXL_20240101_0931.jpg", "scan-3.png"], [None] * 4),
        (["w0001_s01_pLND_r01.png", "w0001_s02_pLND_r01.png", "ann_session2_3.png"], ["ann", "w0001", "w0001"]),
        (["Dev/1.png", "Val/1.png", "ann/1.png", "bob/1.png"], ["Dev", "Val", "ann", "bob"]),
        (["Isabel_1.png", "Paul_1.png", "Pagel_2.png"], ["Isabel", "Pagel", "Paul"]),
    ],
)
def test_labels_of_a_plain_folder(names, expected, tmp_path):
    assert writers(load_dataset(touch(tmp_path, names)).pages) == expected
    assert set(writers(load_dataset(tmp_path, guess=False).pages)) == {None}


def test_writer_numbers_in_folders_of_batches_are_ambiguous(tmp_path):
    touch(tmp_path, ["box1/017_1.png", "box1/018_1.png", "box2/017_2.png"])
    with pytest.raises(DataError, match="--labels names"):
        load_dataset(tmp_path)
    assert writers(load_dataset(tmp_path, labels="names").pages) == ["017", "018", "017"]


def test_a_test_split_alone_is_not_fitted_with_its_labels(tmp_path):
    touch(tmp_path, ["icdar2013_benchmarking_dataset/001_1.tif"])
    with pytest.raises(DataError, match="only a test split"):
        wf.fit(tmp_path)
    assert writers(load_dataset(tmp_path, labels="none").fitting_pages) == [None]


def test_split_folders(tmp_path):
    dataset = load_dataset(touch(tmp_path, ["Train/1_1.png", "test/2_1.png", "val/3_1.png"]))
    assert (writers(dataset.train), writers(dataset.pages), writers(dataset.unused)) == (["1"], ["2"], ["3"])


def test_one_familiar_name_does_not_make_a_known_dataset(tmp_path):
    dataset = load_dataset(touch(tmp_path, ["ann/a01-000.png", "ann/b.png", "bob/c.png"]))
    assert (dataset.key, len(dataset.pages)) == (None, 3)
    with pytest.raises(SettingsError, match="no protocol 'paper'"):
        load_dataset(tmp_path, protocol="paper")


@pytest.mark.parametrize("names", [("train", "val"), ("training", "Validation"), ("train", "eval")])
def test_validation_pages_are_scored_where_there_is_no_test_folder(names, tmp_path):
    dataset = load_dataset(touch(tmp_path, [f"{names[0]}/ann/1.png", f"{names[0]}/bob/1.png", f"{names[1]}/3_1.png"]))
    assert (writers(dataset.train), writers(dataset.pages)) == (["ann", "bob"], ["3"])


@pytest.mark.parametrize("listed", [False, True])
def test_historical_wi_as_it_unpacks(listed, tmp_path):
    copies = {
        "ScriptNet-HistoricalWI-2017-color": "2-IMG_MAX_20.jpg",
        "ScriptNet-HistoricalWI-2017-binarized": "2-IMG_MAX_20.jpg",
        "icdar17-historicalwi-training-color": "1-3-IMG_MAX_10.jpg",
        "icdar2017-training-binary": "1-IMG_MAX_10.png",
    }
    root = touch(tmp_path / "training data", names := [f"{folder}/{name}" for folder, name in copies.items()])
    if listed:
        (root / "icdar17_labels_train.txt").write_text("1-IMG_MAX_10 1\n")
    for protocol, expected in {"official": names[::2], "binarized": names[1::2]}.items():
        dataset = load_dataset(root, protocol=protocol)
        assert [page.name for page in dataset.pages + dataset.train] == expected
    with pytest.raises(DataError, match="only a test split"):
        wf.fit(root / "ScriptNet-HistoricalWI-2017-color")
    assert writers(load_dataset(root / "icdar2017-training-binary").fitting_pages) == ["1"]
