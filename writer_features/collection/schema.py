"""The tables of a collection."""

import sqlite3

from writer_features.migrations import collection_1

FORMAT = 2
MIGRATIONS = {1: collection_1.migrate}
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
    hand INTEGER, confidence REAL, pinned INTEGER, note TEXT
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

CREATE TABLE hands (id INTEGER PRIMARY KEY, note TEXT);  -- A hand's row stays, so that no other gets its id.
CREATE TABLE edits (
    id INTEGER PRIMARY KEY AUTOINCREMENT, description TEXT NOT NULL, made INTEGER, is_clustered_since INTEGER
);
CREATE TABLE earlier_pages (
    edit INTEGER REFERENCES edits ON DELETE CASCADE, id INTEGER REFERENCES pages ON DELETE CASCADE,
    writer TEXT, labelled_by_user INTEGER, hand INTEGER, confidence REAL, pinned INTEGER, note TEXT,
    PRIMARY KEY (edit, id)
);
CREATE INDEX earlier_by_page ON earlier_pages (id);
CREATE TABLE earlier_hands (edit INTEGER REFERENCES edits ON DELETE CASCADE, id INTEGER, note TEXT);
"""


def format_of(database: sqlite3.Connection) -> int:
    return database.execute("PRAGMA user_version").fetchone()[0]


def migrate(database: sqlite3.Connection) -> None:
    """Within the caller's transaction."""
    while migration := MIGRATIONS.get(format_of(database)):
        migration(database)
