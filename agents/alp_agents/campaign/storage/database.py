"""The campaign's one SQLite file. Each command is one transaction."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from alp_agents.campaign.storage.schema import FORMAT_VERSION, create_tables, migrate_from_1
from alp_gym.support.errors import InputError

FILE_NAME = "campaign.sqlite"
APPLICATION_ID = int.from_bytes(b"ALPc")
SECONDS_TO_WAIT = 60.0

Database = sqlite3.Connection


@contextmanager
def transaction(directory: Path, *, write: bool = False) -> Iterator[Database]:
    """One view of the campaign, and with `write` its only writer. An error leaves the file as it was."""
    path = directory / FILE_NAME
    missing = InputError(f"there is no campaign in {directory}. Make one with `alp-campaign start`")
    if not path.is_file():
        raise missing
    with _begin(path, write) as database:
        if _is_empty(database):
            raise missing
        if _pragma(database, "application_id") != APPLICATION_ID:
            raise InputError(f"{path} is not a campaign file")
        if (version := _pragma(database, "user_version")) > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade alp-gym"
            )
        if version == FORMAT_VERSION:
            yield database
            return
    with _begin(path, write=True) as database:
        if _pragma(database, "user_version") == 1:  # Another command may have come first.
            migrate_from_1(database, path.stat().st_mtime)
    with _begin(path, write) as database:
        yield database


@contextmanager
def creation(directory: Path) -> Iterator[Database]:
    """The first transaction. If it is cut short it leaves an empty file, which counts as no campaign."""
    directory.mkdir(parents=True, exist_ok=True)
    with _begin(directory / FILE_NAME, write=True) as database:
        if not _is_empty(database):
            raise InputError(f"{directory} already holds a campaign. Choose another folder")
        database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        create_tables(database)
        yield database


def read_fact(database: Database, name: str) -> Any:
    return json.loads(database.execute("SELECT json FROM facts WHERE name = ?", [name]).fetchone()[0])


def write_fact(database: Database, name: str, value: Any) -> None:
    database.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", [name, json.dumps(value)])


@contextmanager
def _begin(path: Path, write: bool) -> Iterator[Database]:
    try:
        with closing(sqlite3.connect(path, timeout=SECONDS_TO_WAIT, isolation_level=None)) as database:
            # With the default rollback journal, only EXTRA keeps a commit through a power cut.
            database.execute("PRAGMA synchronous = EXTRA")
            database.execute("PRAGMA foreign_keys = ON")
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield database
            database.execute("COMMIT")
    except sqlite3.DatabaseError as error:
        if type(error) not in (sqlite3.OperationalError, sqlite3.DatabaseError):
            raise
        is_busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        cause = "another command is using it. Try again" if is_busy else str(error)
        raise InputError(f"{path}: {cause}. Nothing was changed") from error


def _pragma(database: Database, name: str) -> int:
    return int(database.execute(f"PRAGMA {name}").fetchone()[0])


def _is_empty(database: Database) -> bool:
    return database.execute("SELECT 1 FROM sqlite_master").fetchone() is None
