"""Stored episodes, in SQLite: a run's own, and those that ship with the package."""

import contextlib
import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from alp_bench.storage.episodes import Offers, StoredEpisode, running_total
from alp_bench.storage.keys import Key
from alp_gym.support.errors import InputError

if TYPE_CHECKING:
    from alp_bench.planning.setting import Setting

FILE_NAME = "episodes.sqlite"
MIGRATIONS = (
    """
    CREATE TABLE IF NOT EXISTS episodes (
        setting TEXT, agent TEXT, seed INTEGER, levels BLOB, curve BLOB, seconds_deciding REAL,
        PRIMARY KEY (setting, agent, seed)
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS runs (description TEXT);
    """,
    # The sources and totals of an episode, where they do not follow from its setting and its levels.
    "ALTER TABLE episodes ADD COLUMN details BLOB;",
)
FORMAT_VERSION = len(MIGRATIONS)
ONE_EPISODE = "FROM episodes WHERE setting = ? AND agent = ? AND seed = ?"


def shipped_path() -> Path:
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
            if version < FORMAT_VERSION and not read_only:
                steps = "".join(MIGRATIONS[version:])
                self._database.executescript(f"BEGIN; {steps} PRAGMA user_version = {FORMAT_VERSION}; COMMIT")

    def __exit__(self, *exception: object) -> None:
        self._database.close()

    def stored(self, keys: Iterable[Key]) -> list[Key]:
        return [key for key in keys if self.query(f"SELECT 1 {ONE_EPISODE}", *key)]

    def episodes(self, setting: Setting, agent: str) -> dict[int, StoredEpisode]:
        """By seed."""
        rows = self.query("SELECT * FROM episodes WHERE setting = ? AND agent = ?", setting.key, agent)
        return {seed: _unpack(setting, *packed) for _, _, seed, *packed in rows}

    def add(self, key: Key, episode: StoredEpisode) -> None:
        self._insert([(*key, *_pack(episode))])

    def copy(self, other: Store, keys: Iterable[Key]) -> None:
        self._insert([row for key in keys for row in other.query(f"SELECT * {ONE_EPISODE}", *key)])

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

    def _insert(self, rows: list[Any]) -> None:
        self.change("INSERT OR IGNORE INTO episodes VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            is_full = error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_IOERR"))
            advice = ". Free some space, and the same command continues" if is_full else ""
            raise OSError(f"cannot use {self._path}: {error}{advice}") from error


def _pack(episode: StoredEpisode) -> tuple[bytes, bytes, float, bytes | None]:
    # The curve's steps are small, so their high bytes compress to almost nothing once they are together.
    steps = np.diff(episode.curve, prepend=0).astype("<i4").view(np.uint8).reshape(-1, 4).T
    details = None
    if episode.offers and episode.right_labels is not None:
        totals = {name: np.diff(total).tolist() for name, total in episode.totals.items()}
        offers = *episode.offers[:2], episode.offers.qualities.round(4).tolist()
        parts = offers, totals, np.diff(episode.right_labels, prepend=0).tolist()
        details = zlib.compress(json.dumps(parts, separators=(",", ":")).encode(), 9)
    levels = zlib.compress(episode.levels.tobytes(), 9)
    return levels, zlib.compress(steps.tobytes(), 9), episode.seconds_deciding, details


def _unpack(
    setting: Setting, levels: bytes, curve: bytes, seconds: float | None, details: bytes | None = None
) -> StoredEpisode:
    steps = np.frombuffer(zlib.decompress(curve), np.uint8).reshape(4, -1).T.copy().view("<i4")
    played = (
        np.frombuffer(zlib.decompress(levels), np.uint8),
        steps.cumsum(dtype=np.int32),
        np.nan if seconds is None else seconds,
    )
    if details is None:
        return StoredEpisode.of_batches(setting.terms, *played)
    (names, prices, qualities), steps_by_name, right_labels = json.loads(zlib.decompress(details))
    totals = {name: running_total(each) for name, each in steps_by_name.items()}
    return StoredEpisode(*played, totals, Offers(names, prices, np.array(qualities)), np.cumsum(right_labels))
