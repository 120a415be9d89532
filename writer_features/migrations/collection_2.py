"""Collections of format 2, which release 0.2.0 wrote. Its log has whole rows, as they were before each edit."""

import json
import sqlite3
from collections.abc import Sequence
from typing import Any

NAMING, PLACE = ("writer", "labelled_by_user"), ("hand", "confidence", "placed")

type Rows = dict[int, dict[str, Any]]


def migrate(log_schema: Sequence[str], database: sqlite3.Connection) -> None:
    """To format 3, within the caller's transaction."""
    database.execute("ALTER TABLE pages ADD COLUMN placed INTEGER")
    for table in ("pages", "hands"):
        database.execute(f"ALTER TABLE {table} ADD COLUMN changed INTEGER NOT NULL DEFAULT 0")
    edits, changes, placed = _read_log(database)
    database.executemany("UPDATE pages SET placed = 1 WHERE id = ?", ([id_] for id_ in placed))
    for table in ("earlier_pages", "earlier_hands", "edits"):
        database.execute(f"DROP TABLE {table}")
    for statement in log_schema:
        database.execute(statement)
    database.executemany("INSERT INTO edits (id, description, page, is_clustered_since) VALUES (?, ?, ?, ?)", edits)
    database.executemany("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?)", changes)
    database.execute("PRAGMA user_version = 3")


def _read_log(database: sqlite3.Connection) -> tuple[list[tuple], list[tuple], set[int]]:
    """The edits, their changes, and the samples that they placed. What an edit left is what the next one found."""
    pages = _rows(database, "pages WHERE id IN (SELECT id FROM earlier_pages)")
    hands, edits, changes = _rows(database, "hands"), [], list[tuple]()
    placers = _placers(database, pages)
    for edit, entry in _rows(database, "edits ORDER BY id DESC").items():
        made = pages.get(entry["made"])
        edits.append((edit, entry["description"], made and made["parent"], entry["is_clustered_since"]))
        for id_, before in _rows(database, "earlier_pages WHERE edit = ?", edit).items():
            row = pages[id_]
            before["placed"], row["placed"] = (
                1 if placers.get(id_, edit + 1) < end else None for end in (edit, edit + 1)
            )
            if row is made:
                change = None, {column: value for column, value in row.items() if column != "changed"}
            else:
                change = _difference(before, row, _edited_columns(entry["description"], row))
            changes.append((edit, "pages", id_, row["parent"] or id_, *map(json.dumps, change)))
            row |= {column: value for column, value in before.items() if column != "edit"}
        for id_, before in _rows(database, "earlier_hands WHERE edit = ?", edit).items():
            changes.append((edit, "hands", id_, None, *map(json.dumps, _difference(before, hands[id_], ["note"]))))
            hands[id_] = before
    return edits, [change for change in changes if change[-1] != "{}"], set(placers)


def _placers(database: sqlite3.Connection, pages: Rows) -> dict[int, int]:
    """For each sample that a user put into a hand, the first edit that did."""
    hands, placers = {id_: row["pinned"] for id_, row in pages.items()}, {}
    for edit, id_, hand, pinned in database.execute("SELECT edit, id, hand, pinned FROM earlier_pages ORDER BY 1 DESC"):
        if hands[id_] not in (None, hand):
            placers[id_] = edit
        hands[id_] = pinned
    return placers


def _edited_columns(description: str, after: dict[str, Any]) -> tuple[str, ...]:
    """Any other that differs was changed later, by indexing."""
    if description.startswith("the note on"):
        return ("note",) if description.endswith("a page") else ("pinned",)
    return ("pinned", *PLACE, *NAMING * bool(after["labelled_by_user"]))


def _difference(before: dict[str, Any], after: dict[str, Any], columns: Sequence[str]) -> tuple[Any, ...]:
    differing = [column for column in columns if before[column] != after[column]]
    differing += ["writer"] * ("labelled_by_user" in differing)
    return tuple({column: row[column] for column in differing} for row in (before, after))


def _rows(database: sqlite3.Connection, source: str, *values: object) -> Rows:
    cursor = database.execute(f"SELECT * FROM {source}", values)
    cursor.row_factory = sqlite3.Row  # type: ignore[assignment]
    return {row["id"]: dict(row) for row in cursor}
