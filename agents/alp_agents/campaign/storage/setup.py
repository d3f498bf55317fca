"""What a campaign was started with, and the agent and learner that follow from it."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from alp_agents import AGENTS, make_agent
from alp_agents.base import Agent
from alp_agents.campaign.storage import own
from alp_agents.campaign.storage.database import Database, read_fact, write_fact
from alp_agents.specs import is_reference, parse_spec
from alp_gym.items import MAX_CLASSES, Items
from alp_gym.learners import Learner, make_learner, noisy_label_learner
from alp_gym.support.errors import InputError
from alp_gym.tables.names import listing, normalise_answer
from alp_gym.world.simulation import learner_seed


@dataclass(frozen=True)
class Setup:
    classes: list[str]
    """Of two, the second is the positive one."""
    budget_nanos: int
    batch_size: int | None
    """None where batches grow."""
    labels_per_item: int
    fee: float
    gold_share: float
    agent: Any
    """A name, a policy's path, what `own.describe` gave, or the user's object itself. So is `learner`."""
    agent_options: dict[str, Any]
    learner: Any
    learner_options: dict[str, Any]
    seed: int
    min_fee_nanos: int = 0
    instructions: str | None = None
    """For each language model that has none of its own."""
    picks_items: bool = False
    """Whether the agent also chooses items, and so can buy second opinions."""
    rounds_rewound: int = 0
    """How far back the schedule of batch sizes was set when money or items were added."""

    @classmethod
    def load(cls, database: Database, **objects: Any) -> Setup:
        return cls(**read_fact(database, "setup") | objects)

    @staticmethod
    def update(database: Database, **changes: Any) -> None:
        write_fact(database, "setup", read_fact(database, "setup") | changes)

    def fee_nanos(self, price_nanos: int) -> int:
        return max(round(price_nanos * self.fee), self.min_fee_nanos)

    def make_agent(self) -> Agent:
        if isinstance(self.agent, str):
            return make_agent(self.agent, self.seed, **self.agent_options)
        agent = own.build(self.agent)
        if not isinstance(agent, Agent):
            raise InputError(f"agent must be a name or an alp_agents.base.Agent, not {agent!r}")
        agent.reset(self.seed)
        return agent

    def make_learner(self, items: Items) -> Learner:
        seed, n_classes = learner_seed(self.seed), len(self.classes)
        return make_learner(own.build(self.learner), items, seed, n_classes, **self.learner_options)


def class_names(classes: Iterable[Any]) -> list[str]:
    names = [str(name).strip() for name in (classes.split(",") if isinstance(classes, str) else classes)]
    if not 2 <= len({normalise_answer(name) for name in names} - {""}) == len(names) <= MAX_CLASSES:
        raise InputError(
            f"classes must be 2 to {MAX_CLASSES} different answers, such as no,yes, not {listing(names)}"
        )
    return names


def usual_learner(items: Items, has_trusted_source: bool) -> tuple[str, dict[str, Any]]:
    """Labels that a trusted source corrects are clean enough for the learner's own defaults."""
    name, options = noisy_label_learner(items)
    return name, {} if has_trusted_source else options


def stored_agent(agent: Any, options: dict[str, Any]) -> Any:
    if isinstance(agent, str | os.PathLike) and agent not in AGENTS and os.path.exists(agent):
        return os.path.abspath(agent)
    if isinstance(agent, type):
        raise InputError(f"agent must be an instance: write {agent.__name__}(), with the brackets")
    if isinstance(agent, Agent) and options:
        raise InputError("give your own agent its options when you make it, and no agent_options")
    return stored_form(agent, options)


def stored_form(thing: Any, options: Mapping[str, Any] | None = None) -> Any:
    """Of a name, of `module:Class(option=value)` or `file.py:name`, or of an object."""
    if not isinstance(thing, str | os.PathLike):
        return own.describe(thing)
    spec = parse_spec(str(thing))
    if not is_reference(spec.target):
        return str(thing)
    module, _, name = spec.target.rpartition(":")
    reference = f"{os.path.abspath(module)}:{name}" if module.endswith(".py") else spec.target
    stated = spec.options | dict(options or {})
    return {"class": reference, "options": {key: own.plain(value) for key, value in stated.items()}}


def storable(options: Mapping[str, Any] | None, name: str) -> dict[str, Any]:
    try:
        return dict(json.loads(json.dumps(dict(options or {}))))
    except TypeError:
        raise InputError(f"{name} must hold only numbers, text and lists, since no code is stored") from None
