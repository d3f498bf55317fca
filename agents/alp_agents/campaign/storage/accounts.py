"""What was posted and what came back. The money follows from those, and is never stored."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from alp_agents.campaign.storage.database import Database
from alp_agents.campaign.storage.pool import count_items
from alp_agents.campaign.storage.setup import Setup
from alp_agents.campaign.storage.sources import load_sources
from alp_gym.support.money import NANOS_PER_DOLLAR, format_dollars, from_nanos
from alp_gym.tables.names import normalise_answers

Columns = dict[str, NDArray[Any]]

UNUSABLE = -1
"""The label of an answer that was paid for and names no class."""


@dataclass(frozen=True)
class Money:
    """In dollars, fees included. What was bought before the campaign is outside its budget."""

    budget: float
    spent: float
    reserved: float
    left: float
    spent_earlier: float
    unconfirmed: float
    """The most that calls to a service can have cost whose replies never came. It is not `left`."""

    def __str__(self) -> str:
        spent, reserved, left, budget = map(
            format_dollars, (self.spent, self.reserved, abs(self.left), self.budget)
        )
        held = f"{format_dollars(self.unconfirmed)} held for calls without a reply, " * bool(self.unconfirmed)
        rest = f"{left} {'over' if self.left < 0 else 'left of'} {budget}"
        return f"{spent} spent, {reserved} reserved, {held}{rest}"


class Accounts:
    """`answers` has those that are charged, `postings` a row per item per batch, and `batches` their sums.

    Their `source` indexes `sources`. Answers bought before the campaign lie in batches numbered below 1.
    `objects` are the user's own agent and learner, where they were passed in.
    """

    def __init__(self, database: Database, **objects: Any) -> None:
        self.setup = Setup.load(database, **objects)
        self.sources = load_sources(database)
        self.n_items = count_items(database)
        gold = _columns(database, "gold", "item label")
        self.gold = pd.Series(gold["label"], gold["item"])
        self._set_aside = database.execute("SELECT worker, source FROM set_aside").fetchall()
        numbers = "batch price_nanos fee_nanos answers_per_item cancelled"
        batches = _columns(database, "batches", numbers, "source kind reason")
        postings = _columns(database, "postings", "rowid batch item")
        charged = "standing_answers WHERE NOT left_out"
        answers = _columns(database, charged, "batch item label cost_nanos", "worker")
        self._add_up(batches, postings, answers)
        self.answers, self.postings = pd.DataFrame(answers), pd.DataFrame(postings)
        self.batches = pd.DataFrame(batches, pd.Index(batches.pop("batch"), name="batch"))

        self.posted_batches = self.batches.loc[1:]
        self.open_batches: list[int] = self.batches.index[batches["awaited"] > 0].tolist()
        self.spent_nanos = int(self.posted_batches["cost_nanos"].sum())
        self.reserved_nanos = int(batches["awaited"] @ batches["answer_nanos"])
        (self.unconfirmed_nanos,) = database.execute("SELECT coalesce(sum(nanos), 0) FROM calls").fetchone()
        self.nanos_left: int = (
            self.setup.budget_nanos - self.spent_nanos - self.reserved_nanos - self.unconfirmed_nanos
        )

    @property
    def money(self) -> Money:
        earlier = int(self.batches["cost_nanos"].sum()) - self.spent_nanos
        amounts = (self.spent_nanos, self.reserved_nanos, self.nanos_left, earlier, self.unconfirmed_nanos)
        return Money(from_nanos(self.setup.budget_nanos), *map(from_nanos, amounts))

    @property
    def waiting(self) -> str:
        awaited = self.batches["awaited"][self.open_batches].items()
        return " ".join(
            f"Batch {batch} awaits {count:,} answer{'s' * (count > 1)}." for batch, count in awaited
        )

    @cached_property
    def worker_keys(self) -> pd.Series:
        """For each answer, its worker in the one spelling by which workers compare equal."""
        return normalise_answers(self.answers["worker"])

    @cached_property
    def is_set_aside(self) -> NDArray[np.bool_]:
        """For each answer. An empty worker or source stands for all."""
        found = np.zeros(len(self.answers), bool)
        for worker, name in self._set_aside:
            is_named = np.array([name in ("", source.name) for source in self.sources])
            found |= is_named[self.answers["source"]] & (
                (self.worker_keys == worker).to_numpy() | (not worker)
            )
        return found

    @cached_property
    def heard(self) -> pd.DataFrame:
        """The answers that count toward labels."""
        return self.answers[(self.answers["label"] != UNUSABLE) & ~self.is_set_aside]

    @cached_property
    def is_labeled(self) -> NDArray[np.bool_]:
        return self.among(self.gold.index) | self.among(self.heard["item"])

    @cached_property
    def is_awaited(self) -> NDArray[np.bool_]:
        return self.among(self.postings["item"][self.postings["awaited"] > 0])

    @property
    def items_left(self) -> int:
        return int(np.count_nonzero(~self.is_labeled & ~self.is_awaited))

    @property
    def round_sizes(self) -> list[int]:
        """Of the batches that the agent chose for a person, less those cancelled before any answer came."""
        batches = self.batches
        return list(
            batches["items"][(batches["kind"] == "round") & (batches["returned"] + batches["awaited"] > 0)]
        )

    def batch_table(self) -> pd.DataFrame:
        batches = self.posted_batches
        return batches.assign(
            source=[self.sources[source].name for source in batches["source"]],
            price=batches["price_nanos"] / NANOS_PER_DOLLAR,
            spent=batches["cost_nanos"] / NANOS_PER_DOLLAR,
            cancelled=batches["cancelled"] > 0,
        )[["source", "price", "items", "returned", "usable", "awaited", "spent", "cancelled", "kind"]]

    def answers_per_item(self, source: int) -> int:
        return min(self.setup.labels_per_item, self.sources[source].max_answers)

    def item_nanos(self, source: int) -> int:
        return self.sources[source].cost_nanos * self.answers_per_item(source)

    def among(self, items: Any) -> NDArray[np.bool_]:
        """For each item, whether it is one of these."""
        return np.bincount(items, minlength=self.n_items) > 0

    def count(self, rows: pd.DataFrame) -> NDArray[np.int64]:
        """Sources × items: how many of these answers or postings."""
        cells = rows["source"].to_numpy() * self.n_items + rows["item"].to_numpy()
        return np.bincount(cells, minlength=len(self.sources) * self.n_items).reshape(-1, self.n_items)

    def _add_up(self, batches: Columns, postings: Columns, answers: Columns) -> None:
        names = [source.name for source in self.sources]
        batches["source"] = np.array([names.index(name) for name in batches["source"]], np.int64)
        batches["answer_nanos"] = batches["price_nanos"] + batches["fee_nanos"]
        batch_of_posting = np.searchsorted(batches["batch"], postings["batch"])
        keys = [rows["batch"] * self.n_items + rows["item"] for rows in (postings, answers)]
        posting_of_answer = pd.Index(keys[0]).get_indexer(keys[1])
        postings["source"] = batches["source"][batch_of_posting]
        answers["source"] = postings["source"][posting_of_answer]

        of_answers = {
            "returned": 1,
            "usable": answers["label"] != UNUSABLE,
            "cost_nanos": answers["cost_nanos"],
        }
        for name, values in of_answers.items():
            postings[name] = _sums(posting_of_answer, values, len(batch_of_posting))
        ordered = (batches["answers_per_item"] * (1 - batches["cancelled"]))[batch_of_posting]
        postings["awaited"] = np.maximum(ordered - postings["returned"], 0)
        for name in (*of_answers, "awaited", "items"):
            batches[name] = _sums(batch_of_posting, postings.get(name, 1), len(batches["batch"]))


def _sums(groups: NDArray[np.int64], values: Any, size: int) -> NDArray[np.int64]:
    """In whole numbers, unlike `bincount`."""
    totals = np.zeros(size, np.int64)
    np.add.at(totals, groups, np.asarray(values, np.int64))
    return totals


def _columns(database: Database, rows: str, numbers: str, texts: str = "") -> Columns:
    """Sorted by the first of `numbers`. One string for each column is far quicker to fetch than rows."""
    selected = [f"group_concat(coalesce({name}, {UNUSABLE}), ' ')" for name in numbers.split()]
    selected += [f"json_group_array({name})" for name in texts.split()]
    cells = iter(database.execute(f"SELECT {', '.join(selected)} FROM {rows}").fetchone())
    columns = {name: np.fromstring(next(cells) or "", np.int64, sep=" ") for name in numbers.split()}
    columns |= {name: np.array(json.loads(next(cells)), object) for name in texts.split()}
    order = np.argsort(columns[numbers.split()[0]], kind="stable")
    return {name: each[order] for name, each in columns.items()}
