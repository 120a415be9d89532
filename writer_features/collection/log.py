"""The log of a user's edits. It holds each field that an edit changed, so undoing one touches nothing else."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from writer_features.collection.records import Snapshot
from writer_features.errors import CollectionError

TABLES = ("pages", "hands")

type Row = dict[str, Any]


@dataclass(frozen=True)
class Edit:
    """An entry of a collection's history.

    Attributes
    ----------
    id : int
    description : str
    time : str or None
        When it was made, in ISO 8601. Release 0.2.0 did not note that.
    state : {"done", "undone", "dropped"}
        An undone edit can be redone, until a new edit drops it.
    """

    id: int
    description: str
    time: str | None
    state: Literal["done", "undone", "dropped"]


class Change(NamedTuple):
    """The fields of one row that differ. A row that was added has no `before`, and a deleted one no `after`."""

    table: str
    row: int
    before: Row | None
    after: Row | None


def history(held: Snapshot) -> list[Edit]:
    """The oldest first."""
    return _edits(held, "ORDER BY id")


def to_undo(held: Snapshot) -> Edit | None:
    return next(iter(_edits(held, "WHERE state = 'done' ORDER BY id DESC LIMIT 1")), None)


def to_redo(held: Snapshot) -> Edit | None:
    return next(iter(_edits(held, "WHERE state = 'undone' ORDER BY id LIMIT 1")), None)


def edits_since(held: Snapshot, version: int) -> list[Edit]:
    """Those that were made, undone or redone after the collection had this count of changes."""
    return _edits(held, "WHERE revision > ? ORDER BY revision", version)


@contextmanager
def watching(held: Snapshot) -> Iterator[dict[tuple[str, int], Row | None]]:
    """Afterwards, the mapping has each row that the block touched, by its table and id, as it was before."""
    database, earlier = held.database, dict[tuple[str, int], Row | None]()
    (newest,) = held.row("SELECT ifnull(max(id), 0) FROM pages")
    for table in TABLES:
        database.execute(f"CREATE TEMP TABLE earlier_{table} AS SELECT * FROM {table} WHERE 0")
        for event in ("UPDATE", "DELETE"):
            keep = f"INSERT INTO earlier_{table} SELECT * FROM {table} WHERE id = old.id"
            database.execute(f"CREATE TEMP TRIGGER {table}_{event} BEFORE {event} ON main.{table} BEGIN {keep}; END")
    yield earlier
    for table in TABLES:
        earlier |= {(table, row["id"]): row for row in _rows(held, f"earlier_{table} ORDER BY rowid DESC")}
    earlier |= {("pages", row["id"]): None for row in _rows(held, "pages WHERE id > ?", newest)}


def append(held: Snapshot, description: str, earlier: dict[tuple[str, int], Row | None], page: int | None) -> None:
    """`earlier` is from `watching`. `page` is one whose regions the edit changed."""
    held.database.execute("UPDATE edits SET state = 'dropped' WHERE state = 'undone'")
    held.database.execute("DELETE FROM changes WHERE edit IN (SELECT id FROM edits WHERE state = 'dropped')")
    entry = description, datetime.now(UTC).isoformat(timespec="seconds"), held.change_count() + 1, page
    edit = held.database.execute("INSERT INTO edits (description, time, revision, page) VALUES (?, ?, ?, ?)", entry)
    for (table, id_), before in earlier.items():
        if (after := _row(held, table, id_)) == before:
            continue
        whole = after or before or {}
        if before and after:
            differing = [column for column in before if before[column] != after[column]]
            # A label that the user only confirmed is theirs too, whatever the data says before a redo.
            differing += ["writer"] * ("labelled_by_user" in differing)
            before, after = ({column: row[column] for column in differing} for row in (before, after))
        owner = (whole["parent"] or id_) if table == "pages" else None
        values = edit.lastrowid, table, id_, owner, json.dumps(before), json.dumps(after)
        held.database.execute("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?)", values)


def take_back(held: Snapshot, edit: Edit) -> int | None:
    """A field that indexing or clustering has changed since stays as it is. It returns what `_mark` does."""
    for table, id_, before, after in _changes(held, edit):
        if before and after:
            now = _row(held, table, id_) or {}
            before = {column: before[column] for column in now.keys() & before.keys() if now[column] == after[column]}
        _put(held, table, id_, before, is_whole=after is None)
    return _mark(held, edit, "undone")


def make_again(held: Snapshot, edit: Edit) -> int | None:
    """It returns what `_mark` does."""
    for table, id_, before, after in _changes(held, edit):
        if before and after:
            now = _row(held, table, id_)
            if now is None or now["note"] != before.get("note", now["note"]):
                raise CollectionError(f"What it changed has changed again, so {edit.description} cannot be redone.")
            update = "UPDATE changes SET before = ? WHERE edit = ? AND kind = ? AND row = ?"
            held.database.execute(update, [json.dumps({key: now[key] for key in before}), edit.id, table, id_])
        _put(held, table, id_, after, is_whole=before is None)
    return _mark(held, edit, "done")


def _mark(held: Snapshot, edit: Edit, state: str) -> int | None:
    """The page whose regions the edit changes, if there is one."""
    update = "UPDATE edits SET state = ?, revision = ? WHERE id = ?"
    held.database.execute(update, [state, held.change_count() + 1, edit.id])
    page, is_clustered_since = held.row("SELECT page, is_clustered_since FROM edits WHERE id = ?", edit.id)
    if is_clustered_since:
        held.forget_clustering()
    return page


def _put(held: Snapshot, table: str, id_: int, fields: Row | None, *, is_whole: bool) -> None:
    """A hand that was found on the page meanwhile may have the row's name. It gives way, and is found again."""
    if fields is None:
        held.database.execute(f"DELETE FROM {table} WHERE id = ?", [id_])
    elif fields:
        columns, marks = ", ".join(f'"{column}"' for column in fields), ", ".join("?" * len(fields))
        if is_whole:
            held.database.execute(f"REPLACE INTO {table} ({columns}) VALUES ({marks})", list(fields.values()))
        else:
            update = f"UPDATE OR REPLACE {table} SET ({columns}) = ({marks}) WHERE id = ?"
            held.database.execute(update, [*fields.values(), id_])


def _changes(held: Snapshot, edit: Edit) -> list[Change]:
    rows = held.database.execute("SELECT kind, row, before, after FROM changes WHERE edit = ?", [edit.id])
    return [Change(table, id_, json.loads(before), json.loads(after)) for table, id_, before, after in rows]


def _edits(held: Snapshot, condition: str, *values: object) -> list[Edit]:
    query = f"SELECT id, description, time, state FROM edits {condition}"
    return [Edit(*row) for row in held.database.execute(query, values)]


def _row(held: Snapshot, table: str, id_: int) -> Row | None:
    return next(iter(_rows(held, f"{table} WHERE id = ?", id_)), None)


def _rows(held: Snapshot, source: str, *values: object) -> list[Row]:
    cursor = held.database.execute(f"SELECT * FROM {source}", values)
    columns = [column for column, *_ in cursor.description]
    return [{key: value for key, value in zip(columns, row, strict=True) if key != "changed"} for row in cursor]
