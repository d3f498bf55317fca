"""Buying batch after batch, until the money is spent, the advice is to stop, or a person is needed."""

import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from alp_agents.campaign.buying.batches import Batch, load_batch, open_batch
from alp_agents.campaign.buying.offers import ending
from alp_agents.campaign.buying.view import View
from alp_agents.campaign.connectors.base import Connector
from alp_agents.campaign.connectors.function import Function, Labeler
from alp_agents.campaign.connectors.label_studio import LabelStudio
from alp_agents.campaign.connectors.language_model import LanguageModel
from alp_agents.campaign.connectors.prompt import Prompt
from alp_agents.campaign.reporting.model import FinalModel
from alp_agents.campaign.reporting.progress import verdict_on
from alp_agents.campaign.reporting.steps import Step, next_step
from alp_agents.campaign.storage.accounts import Accounts
from alp_agents.campaign.storage.database import read_fact, transaction
from alp_agents.campaign.storage.sources import find_source
from alp_gym.support.errors import InputError
from alp_gym.support.money import format_dollars, from_nanos

if TYPE_CHECKING:
    from alp_agents.campaign.campaign import Campaign

LOCK_NAME = "run.lock"
GROWTH_TO_ASK_ADVICE = 1.2


@dataclass(frozen=True, eq=False)
class Run:
    """What `run` did."""

    reason: str
    """Why it stopped: "over", "advice" or "person"."""
    answers: int
    spent: float
    batch: Batch | None
    """The one that awaits a person."""
    next_step: Step


class Runner:
    """`objects` are the user's own agent and learner, where they were passed in."""

    def __init__(self, campaign: Campaign, objects: dict[str, Any], functions: Mapping[Any, Labeler]) -> None:
        self._campaign, self._directory, self._objects = campaign, campaign.directory, objects
        self._connectors = self._connect(functions)
        self._advised_at = 0.0

    def run(self, keep_going: bool, wait: float | None, progress: bool) -> Run:
        with (
            _only_run(self._campaign),
            tqdm(unit=" answers", disable=not progress, leave=False) as bar,
        ):
            before = self._campaign.accounts()
            try:
                reason = self._buy(keep_going, wait, bar)
            finally:
                self._campaign.renew_page()
        with transaction(self._directory) as database:
            after = Accounts(database)
            number = after.open_batches[-1] if after.open_batches else None
            batch = number and load_batch(database, after, number, number > len(before.posted_batches))
        step = next_step(after, self._directory, should_stop=reason == "advice", agent_stops=reason == "over")
        spent = from_nanos(after.spent_nanos - before.spent_nanos)
        return Run(reason, len(after.answers) - len(before.answers), spent, batch or None, step)

    def _buy(self, keep_going: bool, wait: float | None, bar: tqdm) -> str:
        self._catch_up()
        while True:
            accounts = self._campaign.accounts()
            if accounts.open_batches:
                self._serve(accounts, bar)
                accounts = self._campaign.accounts()
            if not accounts.open_batches:
                if reason := self._open_next(keep_going):
                    return reason
                continue
            awaited = [
                self._connectors.get(accounts.sources[source].name)
                for source in accounts.batches["source"][accounts.open_batches]
            ]
            if wait is None or accounts.nanos_left < 0 or not all(awaited):
                return "person"
            self._campaign.renew_page()
            time.sleep(wait)
            self._catch_up()

    def _catch_up(self) -> None:
        for connector in self._connectors.values():
            connector.catch_up()

    def _serve(self, accounts: Accounts, bar: tqdm) -> None:
        for batch in accounts.batches.loc[accounts.open_batches].itertuples():
            if connector := self._connectors.get(name := accounts.sources[batch.source].name):
                bar.set_description(f"Batch {batch.Index}, {name}", refresh=False)
                bar.set_postfix_str(
                    f"{format_dollars(accounts.money.spent)} of {format_dollars(accounts.money.budget)}",
                    refresh=False,
                )
                bar.reset(batch.returned + batch.awaited)
                bar.update(batch.returned)
                connector.serve(batch.Index, bar.update)

    def _open_next(self, keep_going: bool) -> str | None:
        """Returns the reason to stop, if there is one."""
        with transaction(self._directory, write=True) as database:
            accounts, view = Accounts(database, **self._objects), None
            if accounts.open_batches:
                return None
            # The advice takes several fits, and changes slowly.
            if (
                not keep_going
                and accounts.spent_nanos + len(accounts.answers) > GROWTH_TO_ASK_ADVICE * self._advised_at
            ):
                self._advised_at, view = (
                    accounts.spent_nanos + len(accounts.answers),
                    View(database, accounts),
                )
                if not ending(accounts) and verdict_on(FinalModel(view))[1] == "stopped helping":
                    return "advice"
            automatic = [
                index
                for index, source in enumerate(accounts.sources)
                if source.name in self._connectors and not self._connectors[source.name].needs_person
            ]
            return "over" if open_batch(database, accounts, automatic, view) is None else None

    def _connect(self, functions: Mapping[Any, Labeler]) -> dict[str, Connector]:
        with transaction(self._directory) as database:
            accounts, layout = Accounts(database), read_fact(database, "items")
        sources, classes, directory = accounts.sources, accounts.setup.classes, self._directory
        connectors: dict[str, Connector] = {}
        for name, function in functions.items():
            source = sources[find_source(sources, name)]
            connectors[source.name] = Function(directory, source, function)
        awaited = set(accounts.batches["source"][accounts.open_batches])
        for index, source in enumerate(sources):
            if source.connection and source.name not in connectors and (source.offered or index in awaited):
                connectors[source.name] = (
                    LabelStudio(directory, source, classes)
                    if "label_studio" in source.connection
                    else LanguageModel(directory, source, Prompt(source.connection, classes, layout))
                )
        if not connectors:
            raise InputError(
                "no source can be asked automatically. Add a language model or a Label Studio project with "
                "`extend`, or give a function"
            )
        return connectors


@contextmanager
def _only_run(campaign: Campaign) -> Iterator[None]:
    """Two runs would pay twice for the same items. SQLite's lock works on every system, and dies with us."""
    with closing(sqlite3.connect(campaign.directory / LOCK_NAME, timeout=0, isolation_level=None)) as lock:
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise InputError(f"another `run` is buying answers for {campaign.directory}") from None
        yield
