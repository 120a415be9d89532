import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

import writer_features as wf
from writer_features.collection import database


@pytest.mark.parametrize("has_side_files", [True, False])
def test_a_reader_who_may_not_write_has_a_steady_view_and_sees_later_changes(folder, monkeypatch, has_side_files):
    for side_file in [] if has_side_files else folder.glob("*.sqlite-*"):
        side_file.unlink()
    monkeypatch.setattr(database, "_is_writable", lambda file: not file.is_relative_to(folder))
    reader = database.Database(folder)
    assert (reader.file == reader.original) == has_side_files
    with reader.reading() as held:
        assert held.counts()[1] == 0
        owner = f"import writer_features as wf; wf.Collection({str(folder)!r}).name(1, 'Ann')"
        subprocess.run([sys.executable, "-c", owner], check=True)
        held.database.execute("PRAGMA shrink_memory")  # As in a collection that is larger than SQLite's cache.
        assert held.counts()[1] == 0
    with reader.reading() as held:
        assert held.counts()[1] == 1


def test_the_main_file_alone_holds_every_change(folder, tmp_path):
    wf.Collection(folder).name(1, "Ann")
    shutil.copy(folder / "collection.sqlite", tmp_path)
    assert wf.Collection(tmp_path).info().writers == 1


def test_a_path_with_two_leading_slashes_is_no_host(folder):
    """Windows gives a network path that form."""
    with closing(sqlite3.connect(database.uri_of(Path(f"/{folder}/collection.sqlite")), uri=True)) as connection:
        assert connection.execute("SELECT count(*) FROM pages").fetchone() == (9,)


def test_a_wait_for_a_lock_is_announced(folder, monkeypatch):
    monkeypatch.setattr(database, "SILENT_WAIT", 0.01)
    collection, told = wf.Collection(folder), threading.Event()
    monkeypatch.setattr(database.log, "warning", lambda *_: told.set())
    with closing(sqlite3.connect(folder / "collection.sqlite", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        (naming := threading.Thread(target=collection.name, args=(1, "Ann"))).start()
        assert told.wait(30)
    naming.join()
    assert collection.hands().names == {1: "Ann"}


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_migrated_collection_has_the_tables_of_a_new_one(folder, tmp_path, release):
    def layout(collection):
        with database.Database(collection).reading() as held:
            parts = held.database.execute("SELECT type, name FROM sqlite_schema").fetchall()
            columns = "SELECT name, pk FROM pragma_table_info(?)"
            return {part: held.database.execute(columns, part[1:]).fetchall() for part in parts}

    shutil.unpack_archive(Path(__file__).parents[1] / "released" / f"{release}.zip", tmp_path / "old")
    assert layout(tmp_path / "old" / "collection") == layout(folder)
