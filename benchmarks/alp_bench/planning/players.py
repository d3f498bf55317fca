"""A player: one agent, ready to be sent to a worker, with the key that its episodes are stored under."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, cast

import alp_agents
from alp_agents.base import Agent
from alp_bench.keys import code_digest, digest, file_digest

if TYPE_CHECKING:
    from alp_agents.payment.mtr import AlpMtr

HINDSIGHT = "hindsight"
BLIND = ("uniform", "min-pay", "max-pay", "constant", "crowdbudget")
SLOW = "alp-mtr"


@dataclass(frozen=True)
class Player:
    name: str
    key: str
    build: Callable[[], Agent] | None
    """None for the hindsight line, which sees the market and so is no agent."""
    built_in: str = ""
    module: str = ""
    """Where a user's own agent is defined."""

    @property
    def is_blind(self) -> bool:
        """Whether it never looks at the model, which then needs fitting only where it is measured."""
        return self.built_in in BLIND

    @property
    def is_slow(self) -> bool:
        return self.built_in == SLOW

    def build_slow(self) -> AlpMtr:
        assert self.is_slow and self.build
        return cast("AlpMtr", self.build())


@cache
def built_in_digest(name: str) -> str:
    """Of one of our agents: the code that it imports, and the shipped weights that bear its name."""
    if name == HINDSIGHT:
        return code_digest("alp_bench.running.hindsight")
    module, _, factory = alp_agents.AGENTS[name].partition(":")
    named = sorted(Path(alp_agents.__file__).parent.rglob(f"{name}*"))
    weights = [file_digest(path) for path in named if not path.suffix.startswith(".py")]
    return digest(factory, code_digest(module), weights)
