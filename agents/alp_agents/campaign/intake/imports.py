"""Storing answers, and taking an import back. No answer is ever deleted."""

import json
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass

from alp_agents.campaign.intake.cells import Table, opened_as_text, path_of
from alp_agents.campaign.intake.delivery import Delivery, ImportOptions, Line
from alp_agents.campaign.intake.matching import Matcher, Matches, Pairs, is_older
from alp_agents.campaign.intake.mixups import ResultsWarning
from alp_agents.campaign.intake.platforms import LABEL_STUDIO_CHOICES
from alp_agents.campaign.storage.accounts import UNUSABLE, Accounts
from alp_agents.campaign.storage.database import Database, read_fact
from alp_gym.support.errors import InputError
from alp_gym.support.money import format_dollars, from_nanos


@dataclass(frozen=True)
class Import:
    """What `add` did, in answers."""

    new: int
    unusable: int
    """Of the new ones."""
    extra: int
    """Of the new ones, those beyond what was ordered."""
    repeated: int
    revised: int
    outdated: int
    """Not applied, since a later word on the same answer is stored."""
    left_out: int
    withdrawn: int
    """Of those left out, the ones that an earlier import had charged."""
    empty: int
    foreign: int
    """About items that the campaign did not post."""
    charged: float
    over_budget: float
    """How far all that is spent now passes the budget."""


def add_results(
    database: Database, accounts: Accounts, results: Table, options: ImportOptions, batch: int | None
) -> Import:
    path = path_of(results)
    wanted = [options.id_column or read_fact(database, "items")["id_column"], options.label_column or "label"]
    if path and re.search(r"\.(nd)?json", path.name.lower()):
        wanted.append(LABEL_STUDIO_CHOICES)
    with opened_as_text(results, "results", wanted) as frame:
        delivery = options.read(frame, database, accounts)
        name, saved = (path.name, path.stat().st_mtime) if path else ("a DataFrame", None)
        return add_delivery(database, accounts, delivery, name, saved, batch)


def add_delivery(
    database: Database,
    accounts: Accounts,
    delivery: Delivery,
    name: str,
    saved: float | None,
    batch: int | None,
) -> Import:
    """`saved` is when the file was, which orders two exports whose rows do not."""
    if batch is not None and batch not in accounts.posted_batches.index:
        raise InputError(f"there is no batch {batch}")
    digest, n_left_out = f"{delivery.digest()} {batch or ''}", sum(line.left_out for line in delivery.lines)
    query = "SELECT 1 FROM imports WHERE digest = ? AND saved = ? AND NOT undone"
    if database.execute(query, [digest, saved]).fetchone() and not _was_read_otherwise(
        database, digest, saved
    ):
        matches = Matches([], [], len(delivery.lines), 0)
    else:
        matches = Matcher(database, accounts, delivery, batch).match()

    current, outdated, adds_to_history = _split_by_age(database, matches.known, saved)
    changed = [(s, line) for s, line in current if _differs((s, line))]
    price = accounts.batches["answer_nanos"].to_dict()
    revised = [
        (s.batch, line._replace(answer_id=line.answer_id or s.answer_id, worker=line.worker or s.worker))
        for s, line in changed
    ]
    stored = [(number, line, price[number] * (not line.left_out)) for number, line in matches.new + revised]
    if stored or adds_to_history:
        is_change = changed or any(not line.left_out for _, line in matches.new)
        number = insert_import(database, name, "results" if is_change else "repeat", digest, saved)
        insert_answers(database, number, stored)
        database.executemany(
            "INSERT INTO withdrawals VALUES (?, ?)", [(number, s.answer) for s, _ in changed]
        )
        _note_sightings(database, number, [pair for pair in adds_to_history if not _differs(pair)])
    _fill_in_workers(database, matches.known)

    new = [line for _, line in matches.new if not line.left_out]
    new += [line for s, line in changed if s.left_out]
    n_revised = sum(not s.left_out and not line.left_out for s, line in changed)
    n_outdated = sum(map(_differs, outdated))
    nanos = sum(cost for *_, cost in stored) - sum(s.cost_nanos for s, _ in changed)
    over = max(accounts.spent_nanos + nanos - accounts.setup.budget_nanos, 0)
    if matches.n_extra:
        _warn(f"these results hold {matches.n_extra:,} more answers than were ordered. They are charged too")
    if over and nanos > 0:
        _warn(f"these results take the spend {format_dollars(from_nanos(over))} past the budget")
    n_outdated_used = sum(_differs(pair) and not pair[1].left_out for pair in outdated)
    return Import(
        new=len(new),
        unusable=sum(line.label == UNUSABLE for line in new),
        extra=matches.n_extra,
        repeated=len(delivery.lines) - n_left_out - len(new) - n_revised - n_outdated_used,
        revised=n_revised,
        outdated=n_outdated,
        left_out=n_left_out - n_outdated + n_outdated_used,
        withdrawn=sum(line.left_out for _, line in changed),
        empty=delivery.n_empty,
        foreign=delivery.n_foreign,
        charged=from_nanos(nanos),
        over_budget=from_nanos(over),
    )


def insert_import(
    database: Database, name: str, kind: str, digest: str = "", saved: float | None = None
) -> int:
    cursor = database.execute("INSERT INTO imports VALUES (NULL, ?, ?, ?, ?, 0)", [name, kind, digest, saved])
    assert cursor.lastrowid is not None
    return cursor.lastrowid


def service_import(database: Database, source: str) -> int:
    """The one that holds all that `run` got from this source."""
    found = database.execute(
        "SELECT import FROM imports WHERE name = ? AND kind = 'service'", [source]
    ).fetchone()
    return int(found[0]) if found else insert_import(database, source, "service")


def insert_answers(database: Database, number: int, answers: Iterable[tuple[int, Line, int]]) -> None:
    """Each with its batch, and its cost in nanos."""
    (last,) = database.execute("SELECT coalesce(max(answer), 0) FROM answers").fetchone()
    numbered = list(enumerate(answers, last + 1))
    database.executemany(
        f"INSERT INTO answers VALUES (?, ?, ?, ?, ?, ?, ?, nullif(?, {UNUSABLE}), ?, ?)",
        (
            (
                answer,
                number,
                batch,
                line.item,
                line.answer_id,
                line.worker,
                line.text,
                line.label,
                line.left_out,
                nanos,
            )
            for answer, (batch, line, nanos) in numbered
        ),
    )
    database.executemany(
        "INSERT INTO sightings VALUES (?, ?, ?, ?)",
        (
            (answer, number, line.changed, line.reviewed)
            for answer, (_, line, _) in numbered
            if line.answer_id or line.worker
        ),
    )


def undo_import(database: Database) -> str:
    """What a service answered by itself was really paid for, and stays."""
    query = "SELECT import, name FROM imports WHERE NOT undone AND kind = 'results' ORDER BY import DESC"
    if (last := database.execute(query).fetchone()) is None:
        raise InputError("there is no import to undo")
    database.execute(
        "UPDATE imports SET undone = 1 WHERE import >= ? AND kind IN ('results', 'repeat')", [last[0]]
    )
    return str(last[1])


def _differs(pair: tuple) -> bool:
    stored, line = pair
    return bool(stored.left_out != line.left_out or (not line.left_out and stored.label != line.label))


def _was_read_otherwise(database: Database, digest: str, saved: float | None) -> bool:
    """Whether the file has since been added with other options."""
    query = "SELECT digest, name FROM imports WHERE saved = ? AND NOT undone ORDER BY import DESC"
    readings = database.execute(query, [saved]).fetchall()
    name = next(name for each, name in readings if each == digest)
    return bool(next(each for each, other in readings if other == name) != digest)


def _split_by_age(database: Database, known: Pairs, saved: float | None) -> tuple[Pairs, Pairs, Pairs]:
    """The lines that are the latest word, those that are not, and of the first those that are later still."""
    query = """SELECT answer, changed, reviewed, saved FROM sightings JOIN imports USING (import)
        WHERE NOT undone AND answer IN (SELECT value FROM json_each(?)) ORDER BY import"""
    last = {
        answer: seen for answer, *seen in database.execute(query, [json.dumps([s.answer for s, _ in known])])
    }
    current: Pairs = []
    outdated: Pairs = []
    later: Pairs = []
    for stored, line in known:
        changed, reviewed, was_saved = last.get(stored.answer, (None, None, None))
        older = is_older(line, changed, reviewed)
        if older is None:
            older = saved is not None and was_saved is not None and saved < was_saved
        (outdated if older else current).append((stored, line))
        is_news = (line.changed, line.reviewed, saved) not in (
            (changed, reviewed, was_saved),
            (None, None, None),
        )
        if not older and is_news and (stored.answer_id or stored.worker):
            later.append((stored, line))
    return current, outdated, later


def _note_sightings(database: Database, number: int, pairs: Pairs) -> None:
    rows = ((stored.answer, number, line.changed, line.reviewed) for stored, line in pairs)
    database.executemany("INSERT INTO sightings VALUES (?, ?, ?, ?)", rows)


def _fill_in_workers(database: Database, known: Pairs) -> None:
    rows = [
        (line.worker, s.answer)
        for s, line in known
        if s.answer_id and line.answer_id and line.worker and not s.worker
    ]
    database.executemany("UPDATE answers SET worker = ? WHERE answer = ?", rows)


def _warn(message: str) -> None:
    warnings.warn(message, ResultsWarning, stacklevel=4)
