"""Stored episodes, in SQLite: a run's own, and the reference episodes that ship with the package."""

from __future__ import annotations

import contextlib
import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from alp_bench.storage.records import Record
from alp_gym.support.errors import InputError

FORMAT_VERSION = 1
FILE_NAME = "episodes.sqlite"
SCHEMA = f"""
BEGIN;
CREATE TABLE IF NOT EXISTS episodes (
    setting TEXT, agent TEXT, seed INTEGER, levels BLOB, curve BLOB, seconds_deciding REAL,
    PRIMARY KEY (setting, agent, seed)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS agents (key TEXT PRIMARY KEY, name TEXT);
CREATE TABLE IF NOT EXISTS runs (description TEXT);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""

Key = tuple[str, str, int]
"""The setting's key, the agent's key and the seed."""


def reference_path() -> Path:
    """Inside the package once it is installed, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / FILE_NAME if (package / FILE_NAME).exists() else package.parent / "results" / FILE_NAME


class Store(contextlib.AbstractContextManager["Store"]):
    """Each write is a transaction, so whatever stops a run, the file holds whole episodes only."""

    def __init__(self, path: Path | None, *, read_only: bool = False) -> None:
        self._path = path
        address = ":memory:" if path is None else path.resolve().as_uri() + ("?mode=ro" if read_only else "")
        with self._explained():
            self._database = sqlite3.connect(address, uri=True, timeout=60)
            (version,) = self._database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise InputError(f"{path} has format {version}, from a later alp-gym; upgrade to read it")
            if version == 0 and not read_only:
                self._database.executescript(SCHEMA)

    def __exit__(self, *exception: object) -> None:
        self._database.close()

    def records(self, setting: str, agent: str) -> dict[int, Record]:
        """By seed."""
        query = "SELECT seed, levels, curve, seconds_deciding FROM episodes WHERE setting = ? AND agent = ?"
        return {seed: _unpack(*packed) for seed, *packed in self.query(query, setting, agent)}

    def add(self, records: Mapping[Key, Record]) -> None:
        rows = [(*key, *_pack(record)) for key, record in records.items()]
        self.change("INSERT OR REPLACE INTO episodes VALUES (?, ?, ?, ?, ?, ?)", rows)

    def agents(self) -> dict[str, str]:
        """Names by key."""
        return dict(self.query("SELECT key, name FROM agents"))

    def name_agents(self, names: Mapping[str, str]) -> None:
        self.change("INSERT OR IGNORE INTO agents VALUES (?, ?)", names.items())

    def drop_other_keys(self, name: str, key: str) -> None:
        """Forget what earlier code played under this agent's name."""
        self.change("DELETE FROM agents WHERE name = ? AND key != ?", [(name, key)])
        self.change("DELETE FROM episodes WHERE agent NOT IN (SELECT key FROM agents)", [()])

    def last_run(self) -> dict[str, Any] | None:
        rows = self.query("SELECT description FROM runs")
        return json.loads(rows[0][0]) if rows else None

    def describe_run(self, description: dict[str, Any]) -> None:
        self.change(
            "INSERT OR REPLACE INTO runs (rowid, description) VALUES (1, ?)", [[json.dumps(description)]]
        )

    def query(self, statement: str, *values: Any) -> list[Any]:
        with self._explained():
            return self._database.execute(statement, values).fetchall()

    def change(self, statement: str, rows: Iterable[Any]) -> None:
        with self._explained(), self._database:
            self._database.executemany(statement, rows)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            is_full = error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_IOERR"))
            advice = ". Free some space, and the same command continues" if is_full else ""
            raise OSError(f"cannot use {self._path}: {error}{advice}") from error


def _pack(record: Record) -> tuple[bytes, bytes, float]:
    # The curve's steps are small, so their high bytes compress to almost nothing once they are together.
    steps = np.diff(record.curve, prepend=0).astype("<i4").view(np.uint8).reshape(-1, 4).T
    return (
        zlib.compress(record.levels.tobytes(), 9),
        zlib.compress(steps.tobytes(), 9),
        record.seconds_deciding,
    )


def _unpack(levels: bytes, curve: bytes, seconds_deciding: float) -> Record:
    steps = np.frombuffer(zlib.decompress(curve), np.uint8).reshape(4, -1).T.copy().view("<i4")
    return Record(
        np.frombuffer(zlib.decompress(levels), np.uint8), steps.cumsum(dtype=np.int32), seconds_deciding
    )
