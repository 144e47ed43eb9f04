"""The project file's tables, and the checks that a file must pass to be opened."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import get_args

from labelstudio_lite.errors import InputError
from labelstudio_lite.labels.layers import LABELS, Role

APPLICATION_ID = int.from_bytes(b"LSLt")
VERSION = 1

# With SQLite's usual pages, each polygon of more than 55 vertices would take a whole page of its own.
SCHEMA = f"""
PRAGMA page_size = 16384;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
CREATE TABLE project (revision INTEGER NOT NULL, folder TEXT) STRICT;
CREATE TABLE classes (
    name TEXT PRIMARY KEY, color TEXT NOT NULL, source_id INTEGER, hidden INTEGER NOT NULL, locked INTEGER NOT NULL,
    position INTEGER NOT NULL
) STRICT;
CREATE TABLE layers (id INTEGER PRIMARY KEY, name TEXT NOT NULL, role TEXT NOT NULL, details TEXT NOT NULL) STRICT;
CREATE TABLE images (name TEXT PRIMARY KEY, width INTEGER, height INTEGER, split TEXT NOT NULL, source_id ANY) STRICT;
CREATE TABLE statuses (
    layer INTEGER, image TEXT, stage INTEGER NOT NULL, areas TEXT NOT NULL, PRIMARY KEY (layer, image)
) STRICT, WITHOUT ROWID;
CREATE TABLE shapes (
    layer INTEGER, image TEXT, id INTEGER, kind INTEGER NOT NULL, label TEXT NOT NULL, corners BLOB NOT NULL,
    outline BLOB, score REAL, flags INTEGER NOT NULL, origin INTEGER NOT NULL, run INTEGER NOT NULL, stated BLOB,
    attributes TEXT, PRIMARY KEY (layer, image, id)
) STRICT, WITHOUT ROWID;
INSERT INTO project VALUES (0, NULL);
INSERT INTO layers VALUES ({LABELS}, 'Labels', 'labels', '{{}}');
"""
_IMPOSSIBLE = f"""SELECT 1 FROM images WHERE min(width, height) < 0 OR (width IS NULL) != (height IS NULL)
    UNION ALL SELECT 1 FROM layers WHERE role NOT IN {get_args(Role)}"""


def blank() -> sqlite3.Connection:
    """A new project, in memory."""
    memory = sqlite3.connect(":memory:", check_same_thread=False)
    memory.executescript(SCHEMA)
    return memory


def connect(file: Path) -> sqlite3.Connection:
    """Never creates the file. Write access lets SQLite roll back what a killed process left half done."""
    path = file.absolute().as_uri().removeprefix("file:")
    # A network share's host must be part of the path: SQLite takes no host in a URI.
    return sqlite3.connect(f"file:{'' if path.startswith('///') else '//'}{path}?mode=rw", uri=True)


def read_into_memory(file: Path) -> sqlite3.Connection:
    """A checked copy of a project file."""
    memory = sqlite3.connect(":memory:", check_same_thread=False)
    try:
        with closing(connect(file)) as disk:
            disk.execute("BEGIN")
            if disk.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise InputError(file, "not a Label Studio Lite project, or its start is damaged")
            if (version := disk.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
                raise InputError(file, f"made by a newer Label Studio Lite (format {version}); upgrade to open it")
            disk.backup(memory)
        with closing(blank()) as expected:
            if _layout(memory) != _layout(expected):  # this also keeps out triggers and views
                raise sqlite3.DatabaseError("its tables have been altered")
        if (verdict := memory.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(verdict.splitlines()[-1])
        counts = f"SELECT (SELECT count(*) FROM project), (SELECT count(*) FROM layers WHERE id = {LABELS})"
        if memory.execute(counts).fetchone() != (1, 1):
            raise sqlite3.DatabaseError("rows are missing")
        if memory.execute(_IMPOSSIBLE).fetchone():
            raise sqlite3.DatabaseError("an image's size or a layer's role is impossible")
    except (sqlite3.Error, UnicodeError) as error:
        memory.close()
        unreachable = getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_CANTOPEN"))
        raise InputError(file, f"the project {'cannot be read' if unreachable else 'is damaged'} ({error})") from error
    return memory


def _layout(database: sqlite3.Connection) -> list[tuple[str, str]]:
    rows = database.execute("SELECT name, sql FROM sqlite_schema WHERE name NOT LIKE 'sqlite%' ORDER BY name")
    return [(name, "".join(sql.split())) for name, sql in rows]
