"""Storing answers, and taking an import back. No answer is ever deleted."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from alp_agents.campaign.intake.matching import Changes, Matcher
from alp_agents.campaign.intake.results import Results, Row
from alp_agents.campaign.storage.database import Database
from alp_agents.campaign.storage.ledger import Ledger
from alp_gym.support.errors import InputError
from alp_gym.support.money import from_micros

EARLIER_IMPORT = 0
"""Holds the labels that were bought before the campaign."""


@dataclass(frozen=True)
class Import:
    """What `add` did, in rows of the table."""

    new: int
    unusable: int
    """Of the new rows."""
    repeated: int
    revised: int
    left_out: int
    withdrawn: int
    """Of the rows left out, those that an earlier import had charged."""
    empty: int
    charged: float


def add_results(database: Database, results: Results, source: str, batch: int | None) -> Import:
    ledger = Ledger(database)
    if batch is not None and batch not in ledger.posted_batches.index:
        raise InputError(f"there is no batch {batch}")
    # An old export, added again, must not bring back what a newer one revised or left out.
    digest = f"{results.digest} {batch or ''}".strip()
    if database.execute("SELECT 1 FROM imports WHERE digest = ? AND NOT undone", [digest]).fetchone():
        changes = Changes([], [], [], len(results.rows))
    else:
        changes = Matcher(database, ledger, results, batch).changes()

    answers = changes.new + [(stored.batch, row) for stored, row in changes.revised]
    withdrawn = changes.withdrawn + [stored for stored, _ in changes.revised]
    if answers or withdrawn:
        (number,) = database.execute("SELECT coalesce(max(import), 0) + 1 FROM imports").fetchone()
        insert_import(database, number, source, answers, digest, results.key_column)
        database.executemany("INSERT INTO withdrawals VALUES (?, ?)", [(number, s.answer) for s in withdrawn])
    cost = ledger.batches["answer_micros"].to_dict()
    return Import(
        new=len(changes.new),
        unusable=sum(row.label is None for _, row in changes.new),
        repeated=changes.n_repeated,
        revised=len(changes.revised),
        left_out=len(results.left_out),
        withdrawn=len(changes.withdrawn),
        empty=results.n_empty,
        charged=from_micros(
            sum(cost[number] for number, _ in answers) - sum(cost[s.batch] for s in withdrawn)
        ),
    )


def insert_import(
    database: Database,
    number: int,
    source: str,
    answers: Iterable[tuple[int, Row]],
    digest: str = "",
    key_column: str = "",
) -> None:
    database.execute("INSERT INTO imports VALUES (?, ?, ?, ?, 0)", [number, source, digest, key_column])
    database.executemany(
        "INSERT INTO answers VALUES (NULL, ?, ?, ?, ?, ?, ?)",
        ((number, batch, row.item, row.key, row.text, row.label) for batch, row in answers),
    )


def undo_import(database: Database) -> str:
    query = "SELECT import, source FROM imports WHERE NOT undone AND import != ? ORDER BY import DESC"
    if (last := database.execute(query, [EARLIER_IMPORT]).fetchone()) is None:
        raise InputError("there is no import to undo")
    database.execute("UPDATE imports SET undone = 1 WHERE import = ?", [last[0]])
    return str(last[1])
