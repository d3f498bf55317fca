"""What a campaign was started with, and the terms, agent and learner that follow from it."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from alp_agents import make_agent
from alp_agents.base import Agent
from alp_agents.campaign.storage.database import Database, read_fact, write_fact
from alp_gym.buyer.terms import Source, Terms
from alp_gym.items import Items
from alp_gym.learners import Learner, make_learner
from alp_gym.support.errors import InputError
from alp_gym.support.money import NANOS_PER_MICRO
from alp_gym.tables.names import listing, normalise_answer
from alp_gym.world.simulation import learner_seed

SMALLEST_BATCH = 10


@dataclass(frozen=True)
class Settings:
    classes: list[str]
    """The negative class, then the positive one."""
    payment_micros: list[int]
    """On offer, rising."""
    budget_micros: int
    batch_size: int | None
    """None where batches grow."""
    labels_per_item: int
    fee: float
    gold_share: float
    agent: str
    agent_options: dict[str, Any]
    learner: str
    learner_options: dict[str, Any]
    seed: int
    rounds_rewound: int = 0
    """How far back the schedule of batch sizes was set when money or items were added."""

    @classmethod
    def load(cls, database: Database) -> Settings:
        return cls(**read_fact(database, "settings"))

    def save(self, database: Database) -> None:
        write_fact(database, "settings", asdict(self))

    @property
    def terms(self) -> Terms:
        size = self.batch_size or SMALLEST_BATCH
        sources = tuple(
            Source.at_payment(
                NANOS_PER_MICRO * payment,
                self.labels_per_item,
                NANOS_PER_MICRO * (self.answer_micros(payment) - payment),
            )
            for payment in self.payment_micros
        )
        return Terms(sources, NANOS_PER_MICRO * self.budget_micros, size, self.labels_per_item)

    def answer_micros(self, payment_micros: int) -> int:
        """What one worker's answer costs, fee included."""
        return round(payment_micros * (1 + self.fee))

    def make_agent(self) -> Agent:
        return make_agent(self.agent, self.seed, **self.agent_options)

    def make_learner(self, items: Items) -> Learner:
        return make_learner(self.learner, items, learner_seed(self.seed), **self.learner_options)


def two_classes(classes: Iterable[Any]) -> list[str]:
    names = [str(name).strip() for name in (classes.split(",") if isinstance(classes, str) else classes)]
    if len(names) > 2:
        raise InputError(
            f"a campaign takes two classes, not {len(names)} ({listing(names)}): the agents, the quality "
            "estimates and AUC all assume a yes-or-no question. Ask about one class against the rest"
        )
    if len({normalise_answer(name) for name in names} - {""}) < 2:
        raise InputError(f"classes must be two different answers, such as no,yes, not {listing(names)}")
    return names


def storable(options: Mapping[str, Any] | None, name: str) -> dict[str, Any]:
    try:
        return dict(json.loads(json.dumps(dict(options or {}))))
    except TypeError:
        raise InputError(f"{name} must hold only numbers, text and lists, since no code is stored") from None
