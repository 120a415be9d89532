import unicodedata

import pytest

from writer_features.datasets import load_dataset
from writer_features.errors import DataError

CLEAN = "path,writer,group\nscans/a/1.png,007,x\nscans/b/1.png,7,\nscans/Zoë.png,Zoë,\n"
AS_SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "header case": CLEAN.replace("path,writer,group", "File Path,WRITER , Group"),
    "blank rows": "\n" + CLEAN.replace("x\n", "x\n,,\n\n"),
    "title": "Pages, by hand (2026)\n\n" + CLEAN.replace(",", ";"),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces and quotes": CLEAN.replace(",007", ', "007"').replace(",7", " , 7 "),
    "backslashes": CLEAN.replace("/", "\\"),
    "windows drive": CLEAN.replace("scans/", "D:\\Archive\\scans\\"),
    "other case": CLEAN.replace("scans/a/1.png", "Scans\\A\\1.PNG"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "no group, from R": CLEAN.replace(",\n", ",NA\n"),
    "longer headings": CLEAN.replace("path,writer,group", "File name,Writer name,Group no."),
    "author and hand": "path,author,hand,group\nscans/a/1.png,C,007,x\nscans/b/1.png,C,7,\nscans/Zoë.png,C,Zoë,\n",
    "page numbers": "Page,Digitisat,Writer,Group\n1,scans/a/1.png,007,x\n2,scans/b/1.png,7,\n3,scans/Zoë.png,Zoë,\n",
    "more columns": "note,writer,group,path,\nold,007,x,scans/a/1.png,\n,7,,scans/b/1.png,\n,Zoë,,scans/Zoë.png,\n",
}


@pytest.fixture
def load(tmp_path):
    for name in ("a/1.png", "b/1.png", "Zoë.png"):
        (tmp_path / "scans" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "scans" / name).touch()

    def load(text, encoding="utf-8"):
        (tmp_path / "pages.csv").write_bytes(text.encode(encoding))
        return load_dataset(tmp_path / "pages.csv")

    return load


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_manifest_as_people_save_it(load, form):
    pages = load(AS_SAVED[form]).pages
    expected = [("scans/a/1.png", "007", "x"), ("scans/b/1.png", "7", None), ("scans/Zoë.png", "Zoë", None)]
    assert [(page.name, page.writer, page.group) for page in pages] == expected
    assert all(page.image.exists() for page in pages)


def test_splits_and_unknown_writers(load):
    dataset = load("path,writer,split\nscans/a/1.png,a,Train\nscans/b/1.png,N/A,TEST\nscans/Zoë.png,c,val\n")
    assert [[page.writer for page in part] for part in (dataset.train, dataset.pages, dataset.unused)] == [
        ["a"],
        [None],
        ["c"],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a header"),
        ("scans/a/1.png,007\n", "needs a header"),
        (CLEAN + "scans/a/1.png,8,\n", "twice, on lines 2 and 5"),
        (CLEAN + ",8,\n", "line 5 has no path"),
        (CLEAN + "x.png,Smith, John,g\n", "line 5 has more cells"),
        (CLEAN + "x.png,zoë,\n", "'Zoë' and 'zoë'"),
        (CLEAN.replace(",007", ',"007'), "quotation mark"),
        ("path,writer,Writer\nx.png,a,b\n", "two columns"),
        ("path,writer,split\nx.png,a,train\ny.png,a,\n", "line 3: the split"),
    ],
)
def test_an_ambiguous_manifest_names_the_cause(load, text, message):
    with pytest.raises(DataError, match=message):
        load(text)


def test_another_encoding_is_refused(load):
    with pytest.raises(DataError, match="CSV UTF-8"):
        load(CLEAN, "cp1252")


def test_a_spreadsheet_gets_advice(tmp_path):
    (tmp_path / "pages.xlsx").write_bytes(b"PK")
    with pytest.raises(DataError, match="CSV UTF-8"):
        load_dataset(tmp_path / "pages.xlsx")


def test_columns_that_go_unused_are_named(load):
    assert (
        "the writers are in 'hand'. Columns that are not used: 'author'" in load("path,author,hand\nx.png,a,b").notes[0]
    )
    assert "'Schreiber'" in load("path,Schreiber\nx.png,a").warnings[0]
