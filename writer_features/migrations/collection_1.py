"""Collections of format 1, which release 0.1.0 wrote."""

import sqlite3

from writer_features.pages.sample import sample_identity

TO_FORMAT_2 = (
    # As JSON, the revisions of the code that made the vectors. Unknown ones are out of date.
    "ALTER TABLE model ADD COLUMN revisions TEXT NOT NULL DEFAULT '{}'",
    "ALTER TABLE pages ADD COLUMN identity TEXT",
    "ALTER TABLE pages ADD COLUMN labelled_by_user INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE pages ADD COLUMN skipped TEXT",  # Why the page has no vector.
    *(f"ALTER TABLE codes ADD COLUMN {trait} REAL" for trait in ("reliability", "commonness", "letters")),
    "ALTER TABLE codes ADD COLUMN geometry BLOB",
    "ALTER TABLE pages ADD COLUMN position INTEGER",  # In reading order.
    # A row with a parent is another hand on that page. Its region is JSON.
    "ALTER TABLE pages ADD COLUMN parent INTEGER REFERENCES pages ON DELETE CASCADE",
    "ALTER TABLE pages ADD COLUMN region TEXT",
    "CREATE INDEX pages_by_parent ON pages (parent)",
    "CREATE TABLE refused (name TEXT PRIMARY KEY, reason TEXT NOT NULL)",  # Pages that `index` could not add.
    # The last clustering and the user's edits. A hand's row stays, so that no other gets its id.
    "CREATE TABLE hands (id INTEGER PRIMARY KEY, note TEXT)",
    *(
        f"ALTER TABLE pages ADD COLUMN {column}"
        for column in ("hand INTEGER", "confidence REAL", "pinned INTEGER", "note TEXT")
    ),
    "ALTER TABLE revision ADD COLUMN clustering TEXT",  # As JSON, what else it found. NULL once it is out of date.
    """CREATE TABLE edits (
        id INTEGER PRIMARY KEY AUTOINCREMENT, description TEXT NOT NULL, made INTEGER, is_clustered_since INTEGER
    )""",
    """CREATE TABLE earlier_pages (
        edit INTEGER REFERENCES edits ON DELETE CASCADE, id INTEGER REFERENCES pages ON DELETE CASCADE,
        writer TEXT, labelled_by_user INTEGER, hand INTEGER, confidence REAL, pinned INTEGER, note TEXT,
        PRIMARY KEY (edit, id)
    )""",
    "CREATE INDEX earlier_by_page ON earlier_pages (id)",
    "CREATE TABLE earlier_hands (edit INTEGER REFERENCES edits ON DELETE CASCADE, id INTEGER, note TEXT)",
    # A copy is named by the digest of its file. Format 1 does not say who gave a label, so none may be overwritten.
    "UPDATE pages SET identity = sample_identity(image, frame), labelled_by_user = writer IS NOT NULL",
    "CREATE INDEX pages_by_identity ON pages (identity)",
    "PRAGMA user_version = 2",
)


def migrate(database: sqlite3.Connection) -> None:
    """To format 2, within the caller's transaction."""
    database.create_function("sample_identity", 2, sample_identity)
    for statement in TO_FORMAT_2:
        database.execute(statement)
