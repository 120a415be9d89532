"""The tables of a collection."""

import sqlite3
from collections.abc import Callable
from functools import partial

from writer_features.migrations import collection_1, collection_2

FORMAT = 3
STAMP = "SET changed = (SELECT number + 1 FROM revision)"  # By which a stale view is told.
LOG = (
    """CREATE TABLE edits (
        id INTEGER PRIMARY KEY AUTOINCREMENT, description TEXT NOT NULL, time TEXT, state TEXT NOT NULL DEFAULT 'done',
        revision INTEGER,  -- The count of changes when it was last made, undone or redone.
        page INTEGER REFERENCES pages ON DELETE SET NULL,  -- Whose regions it changes.
        is_clustered_since INTEGER
    )""",
    """CREATE TABLE changes (
        edit INTEGER REFERENCES edits, kind TEXT, row INTEGER,  -- A table, and a row of it.
        page INTEGER REFERENCES pages ON DELETE CASCADE,  -- Nothing stays of a page that is removed.
        before TEXT, after TEXT,  -- As JSON.
        PRIMARY KEY (edit, kind, row)
    )""",
    "CREATE INDEX changes_by_page ON changes (page)",
    f"""CREATE TRIGGER sample_changed AFTER UPDATE OF writer, hand, note, region ON pages
        WHEN (old.writer, old.note, old.region) IS NOT (new.writer, new.note, new.region)
            OR old.hand IS NOT new.hand AND (old.hand OR new.placed)
        BEGIN UPDATE pages {STAMP} WHERE id = new.id; END""",
    f"""CREATE TRIGGER members_changed AFTER UPDATE OF writer, hand ON pages
        WHEN (old.writer, old.hand) IS NOT (new.writer, new.hand)
        BEGIN UPDATE hands {STAMP} WHERE id IN (old.hand, new.hand); END""",
    f"""CREATE TRIGGER note_changed AFTER UPDATE OF note ON hands WHEN old.note IS NOT new.note
        BEGIN UPDATE hands {STAMP} WHERE id = new.id; END""",
)
TABLES = f"""
PRAGMA page_size = 8192;
PRAGMA journal_mode = WAL;
PRAGMA user_version = {FORMAT};

CREATE TABLE revision (
    number,  -- Of changes.
    clustering TEXT  -- As JSON, what else the last clustering found. NULL once that is out of date.
);
INSERT INTO revision VALUES (0, NULL);

CREATE TABLE model (
    id INTEGER PRIMARY KEY AUTOINCREMENT, origin TEXT NOT NULL, fitted_on INTEGER NOT NULL, file BLOB NOT NULL,
    revisions TEXT NOT NULL  -- As JSON, those of the code that made the vectors.
);

CREATE TABLE pages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, content TEXT NOT NULL UNIQUE,
    writer TEXT, "group" TEXT, image TEXT NOT NULL, frame INTEGER NOT NULL, layout TEXT, form INTEGER NOT NULL,
    identity TEXT, labelled_by_user INTEGER NOT NULL DEFAULT 0,
    skipped TEXT,  -- Why it has no vector.
    position INTEGER,  -- In reading order.
    parent INTEGER REFERENCES pages ON DELETE CASCADE,  -- A row with a parent is another hand on that page.
    region TEXT,  -- Of such a row, as JSON.
    hand INTEGER, confidence REAL, pinned INTEGER, note TEXT,
    placed INTEGER,  -- Whether a user put it into its hand.
    changed INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX pages_by_parent ON pages (parent);
CREATE INDEX pages_by_identity ON pages (identity);
CREATE TABLE refused (name TEXT PRIMARY KEY, reason TEXT NOT NULL);  -- Pages that `index` could not add.

CREATE TABLE codes (
    id INTEGER PRIMARY KEY REFERENCES pages ON DELETE CASCADE, place REAL NOT NULL, code BLOB NOT NULL,
    reliability REAL, commonness REAL, letters REAL, geometry BLOB
);
CREATE TABLE vectors (
    id INTEGER PRIMARY KEY REFERENCES pages ON DELETE CASCADE, fingerprint BLOB NOT NULL, vector BLOB NOT NULL
);

-- A hand's row stays, so that no other gets its id.
CREATE TABLE hands (id INTEGER PRIMARY KEY, note TEXT, changed INTEGER NOT NULL DEFAULT 0);

{";".join(LOG)};
"""
MIGRATIONS: dict[int, Callable[[sqlite3.Connection], None]] = {
    1: collection_1.migrate,
    2: partial(collection_2.migrate, LOG),
}


def format_of(database: sqlite3.Connection) -> int:
    return database.execute("PRAGMA user_version").fetchone()[0]


def migrate(database: sqlite3.Connection) -> None:
    """Within the caller's transaction."""
    while migration := MIGRATIONS.get(format_of(database)):
        migration(database)
