"""Answering a batch by paid calls: several at once, within the rate limit and within the budget.

Each call is written down, with the most that it can cost, before it is sent. Its reply replaces that entry.
So whenever the process dies, the file still covers all that the service can bill.
"""

import queue
import signal
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from alp_agents.campaign.connectors.base import Advance
from alp_agents.campaign.intake.delivery import Line
from alp_agents.campaign.intake.imports import insert_answers, service_import
from alp_agents.campaign.storage.accounts import UNUSABLE, Accounts
from alp_agents.campaign.storage.database import Database, transaction
from alp_agents.campaign.storage.pool import load_cells
from alp_agents.campaign.storage.sources import StoredSource, load_sources, save_sources
from alp_gym.support.errors import InputError

ATTEMPTS = 6
FIRST_WAIT, LONGEST_WAIT = 0.5, 120.0
UNUSABLE_IN_A_ROW = 20
_CHANGES_BY_OTHERS = """SELECT
    (SELECT count(*) || '-' || total(undone) FROM imports WHERE kind != 'service'),
    (SELECT count(*) || '-' || total(cancelled) FROM batches),
    (SELECT json FROM facts WHERE name = 'setup')"""


class Reply(NamedTuple):
    text: str
    label: int
    nanos: int


class Failure(NamedTuple):
    error: BaseException
    may_pass: bool = True
    may_be_billed: bool = False
    wait: float | None = None
    """The seconds that the server asks for."""
    attempts: int = ATTEMPTS


class Service(Protocol):
    def most_nanos(self, cells: Mapping[str, str]) -> int: ...

    def call(self, cells: Mapping[str, str]) -> Reply | Failure: ...


class _Task(NamedTuple):
    item: int
    cells: Mapping[str, str]
    attempt: int = 1


class Calls:
    """Serves one source's batches in turn, and keeps its pace between them."""

    _batch: int
    _advance: Advance

    def __init__(self, directory: Path, source: StoredSource, service: Service) -> None:
        self._directory, self._source, self._service = directory, source, service
        self._waiting: deque[_Task] = deque()
        self._in_flight: dict[int, _Task] = {}
        self._arriving: queue.SimpleQueue[tuple[int, Reply | Failure]] = queue.SimpleQueue()
        self._seen: object = None
        self._available = self._unusable = 0
        # One call goes first, so that a wrong key or model costs no more. Each reply then allows one more.
        self._width, self._not_before = 1, 0.0
        self._error: BaseException | None = None

    def make(self, batch: int, advance: Advance) -> None:
        """After an error or Ctrl-C nothing more is sent, and the calls in flight are still waited for."""
        self._batch, self._advance, self._seen = batch, advance, None
        arrived: list[tuple[int, Reply | Failure]] = []
        with self._catching_one_interrupt():
            while self._step(arrived):
                arrived = self._collect()
        if self._error:
            raise self._error

    @contextmanager
    def _catching_one_interrupt(self) -> Iterator[None]:
        def note(*_: object) -> None:
            self._error = KeyboardInterrupt()
            signal.signal(signal.SIGINT, usual)

        usual = signal.getsignal(signal.SIGINT)
        is_ours = (
            usual is signal.default_int_handler and threading.current_thread() is threading.main_thread()
        )
        try:
            if is_ours:
                signal.signal(signal.SIGINT, note)
            yield
        finally:
            if is_ours:
                signal.signal(signal.SIGINT, usual)

    def _step(self, arrived: list[tuple[int, Reply | Failure]]) -> bool:
        """Store what has arrived, and send what may go. Returns whether there is more to do."""
        with transaction(self._directory, write=True) as database:
            n_stored = self._store(database, arrived)
            if (seen := database.execute(_CHANGES_BY_OTHERS).fetchone()) != self._seen:
                self._seen = seen
                self._reload(database)
            sending = self._reserve(database)
            is_done = not (self._in_flight or sending or (self._waiting and self._error is None))
            if is_done:
                self._update_price(database)
        self._advance(n_stored)
        for call, task in sending.items():
            # A daemon, since a second Ctrl-C must not wait for the server.
            threading.Thread(target=self._send, args=(call, task), daemon=True).start()
            self._in_flight[call] = task
        return not is_done

    def _send(self, call: int, task: _Task) -> None:
        try:
            self._arriving.put((call, self._service.call(task.cells)))
        except Exception as error:
            self._arriving.put((call, Failure(error, may_pass=False, may_be_billed=True)))

    def _collect(self) -> list[tuple[int, Reply | Failure]]:
        """Waits for a reply, or until the next call may go."""
        pause, arrived = self._not_before - time.monotonic(), []
        with suppress(queue.Empty):
            seconds = min(max(pause, 0), 1) if pause > 0 or not self._in_flight else 1
            arrived.append(self._arriving.get(timeout=seconds))
            while True:
                arrived.append(self._arriving.get_nowait())
        return arrived

    def _reload(self, database: Database) -> None:
        """At the start, and whenever another command has changed the money or this batch."""
        accounts = Accounts(database)
        batch, postings = accounts.batches.loc[self._batch], accounts.postings
        self._available = accounts.nanos_left + int(batch["awaited"] * batch["answer_nanos"])
        own = postings[postings["batch"] == self._batch]
        sent = np.bincount(
            np.array([task.item for task in self._in_flight.values()], int), minlength=accounts.n_items
        )
        items = np.repeat(own["item"], np.maximum(own["awaited"] - sent[own["item"]], 0)).tolist()
        self._waiting = deque(map(_Task, items, load_cells(database, items).to_dict("records"), strict=True))

    def _reserve(self, database: Database) -> dict[int, _Task]:
        sending: dict[int, _Task] = {}
        while self._waiting and self._error is None and len(self._in_flight) + len(sending) < self._width:
            if time.monotonic() < self._not_before:
                break
            if (nanos := self._service.most_nanos(self._waiting[0].cells)) > max(self._available, 0):
                if not self._in_flight and not sending:
                    self._give_up(database, nanos)
                break
            cursor = database.execute("INSERT INTO calls VALUES (NULL, ?, ?)", [self._batch, nanos])
            sending[cursor.lastrowid or 0] = self._waiting.popleft()
            self._available -= nanos
            if (interval := 60 / self._source.connection["requests_per_minute"]) > 1e-4:
                self._not_before = time.monotonic() + interval
        return sending

    def _store(self, database: Database, arrived: list[tuple[int, Reply | Failure]]) -> int:
        answers = []
        for call, outcome in arrived:
            self._note(task := self._in_flight.pop(call), outcome)
            if isinstance(outcome, Reply) or not outcome.may_be_billed:
                self._available += database.execute(
                    "SELECT nanos FROM calls WHERE call = ?", [call]
                ).fetchone()[0]
                database.execute("DELETE FROM calls WHERE call = ?", [call])
            if isinstance(outcome, Reply):
                answers.append(
                    (self._batch, Line(None, "", task.item, outcome.text, outcome.label), outcome.nanos)
                )
                self._available -= outcome.nanos
        if answers:
            insert_answers(database, service_import(database, self._source.name), answers)
        return len(answers)

    def _note(self, task: _Task, outcome: Reply | Failure) -> None:
        if isinstance(outcome, Reply):
            self._width = min(self._width + 1, int(self._source.connection["concurrency"]))
            self._unusable = self._unusable + 1 if outcome.label == UNUSABLE else 0
            if self._unusable == UNUSABLE_IN_A_ROW and self._error is None:
                self._error = InputError(
                    f"{self._source.name}: {UNUSABLE_IN_A_ROW} replies in a row named no class, the last "
                    f"being {outcome.text[:200]!r}. Check the instructions and max_tokens, which a model "
                    "that reasons needs more of"
                )
            return
        wait = FIRST_WAIT * 2 ** (task.attempt - 1) if outcome.wait is None else outcome.wait
        if not outcome.may_pass or task.attempt >= outcome.attempts or wait > LONGEST_WAIT:
            self._error = self._error or outcome.error
        self._waiting.appendleft(task._replace(attempt=task.attempt + 1))
        self._width = max(self._width // 2, 1)
        self._not_before = max(self._not_before, time.monotonic() + wait)

    def _give_up(self, database: Database, nanos: int) -> None:
        """The agent goes by the usual price, so it must learn that less than this buys nothing here."""
        database.execute("UPDATE batches SET cancelled = 1 WHERE batch = ?", [self._batch])
        source = self._stored_source(database)
        save_sources(database, [replace(source, connection=source.connection | {"least_nanos": nanos})])
        self._waiting.clear()

    def _update_price(self, database: Database) -> None:
        """To what this batch's replies cost on average."""
        query = "SELECT avg(cost_nanos) FROM answers WHERE batch = ? AND cost_nanos > 0"
        if (nanos := database.execute(query, [self._batch]).fetchone()[0]) is not None:
            save_sources(database, [replace(self._stored_source(database), price_nanos=round(nanos))])

    def _stored_source(self, database: Database) -> StoredSource:
        return next(source for source in load_sources(database) if source.name == self._source.name)
