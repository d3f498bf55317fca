"""Changing what a campaign may buy, and whom it listens to."""

from dataclasses import replace

from alp_agents.campaign.buying import schedule
from alp_agents.campaign.buying.choosing import choose
from alp_agents.campaign.buying.offers import ending
from alp_agents.campaign.buying.view import View
from alp_agents.campaign.storage.accounts import Accounts
from alp_agents.campaign.storage.database import Database
from alp_agents.campaign.storage.pool import count_items
from alp_agents.campaign.storage.setup import Setup
from alp_agents.campaign.storage.sources import find_source, save_sources
from alp_gym.support.errors import InputError
from alp_gym.support.money import MAX_DOLLARS, NANOS_PER_DOLLAR
from alp_gym.tables import normalise_answer


def rehearse(database: Database, accounts: Accounts) -> None:
    """Settings that the learner or the agent cannot work with fail now, before they are stored."""
    if ending(accounts):
        View(database, accounts)
    else:
        choose(database, accounts)


def add_money(database: Database, before: Accounts, nanos: int) -> None:
    """Sets the schedule back, for new items too. Near its last round, one batch would spend it all."""
    budget_nanos, n_items = before.setup.budget_nanos + nanos, count_items(database)
    if budget_nanos > MAX_DOLLARS * NANOS_PER_DOLLAR:
        raise InputError(f"the budget can be at most ${MAX_DOLLARS:,}")
    if nanos or n_items != before.n_items:
        items_used = 0 if before.setup.picks_items else (before.n_items - before.items_left) / n_items
        share_used, rounds = max(before.spent_nanos / budget_nanos, items_used), len(before.round_sizes)
        rounds_done = min(schedule.rounds_to_use(share_used), rounds - before.setup.rounds_rewound)
        Setup.update(database, budget_nanos=budget_nanos, rounds_rewound=rounds - rounds_done)


def cancel_batch(database: Database, accounts: Accounts, batch: int | None) -> int:
    open_batches = accounts.open_batches
    if not open_batches:
        raise InputError("no batch is open")
    if batch is None and len(open_batches) == 1:
        batch = open_batches[0]
    if batch is None or batch not in open_batches:
        raise InputError(f"name one of the open batches with --batch: {', '.join(map(str, open_batches))}")
    database.execute("UPDATE batches SET cancelled = 1 WHERE batch = ?", [int(batch)])
    return batch


def retire_source(database: Database, accounts: Accounts, name: str) -> str:
    source = accounts.sources[find_source(accounts.sources, name)]
    save_sources(database, [replace(source, offered=False)])
    return source.name


def set_aside(
    database: Database, accounts: Accounts, worker: str | None, source: str | None, restore: bool
) -> int:
    """Returns how many answers that concerns."""
    key, concerned = normalise_answer(worker), accounts.answers
    if not key and source is None:
        raise InputError("name a worker, a source or both")
    if key:
        concerned = concerned[accounts.worker_keys == key]
    name = ""
    if source is not None:
        index = find_source(accounts.sources, source)
        name, concerned = accounts.sources[index].name, concerned[concerned["source"] == index]
    if concerned.empty:
        raise InputError(
            f"no answer is from {' at '.join(repr(str(each)) for each in (worker, source) if each)}"
        )
    if not restore:
        database.execute("INSERT OR IGNORE INTO set_aside VALUES (?, ?)", [key, name])
    elif not database.execute(
        "DELETE FROM set_aside WHERE worker = ? AND ? IN (source, '')", [key, name]
    ).rowcount:
        raise InputError("those answers were not set aside under that name")
    if not key:
        save_sources(database, [replace(accounts.sources[index], offered=restore)])
    return len(concerned)
