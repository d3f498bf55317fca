"""What all agents that act on the observation share: the opening, and memory of earlier observations."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any, NamedTuple

from alp_agents.base import Agent
from alp_agents.payment.constant import Constant
from alp_gym.buyer.batches import Purchase
from alp_gym.buyer.requester import Requester
from alp_gym.support.checks import whole_number
from alp_gym.world.simulation import warm_start_levels


class _Decision(NamedTuple):
    ledger: list[Purchase]
    level: int
    memory: Any


class ObservingAgent(Agent):
    """Buys the warm start that it was trained with, unless the ledger is already past it, then acts.

    Where it wants a level that cannot be paid, it takes the nearest price that can.
    """

    def __init__(self, seed: int, warm_start: int, has_memory: bool = False) -> None:
        super().__init__(seed)
        self.warm_start = whole_number(warm_start, "warm_start", 0)
        self._has_memory = has_memory
        self._last: _Decision | None = None

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._last = None

    @abstractmethod
    def act(self, requester: Requester, memory: Any) -> tuple[int, Any]:
        """A level, and the memory for the next decision. At the first decision, `memory` is None."""

    def check_fit(self, requester: Requester) -> None:
        """Raise an InputError if this agent was made for other terms."""

    def choose(self, requester: Requester) -> int:
        self.check_fit(requester)
        opening = warm_start_levels(requester.n_levels, self.warm_start)
        if len(requester.batches) < len(opening):
            level = opening[len(requester.batches)]
        elif self._has_memory:
            level = self._act_on_history(requester, len(opening))
        else:
            level, _ = self.act(requester, None)
        return level if requester.affordable()[level] else Constant(level=level).choose(requester)

    def _act_on_history(self, requester: Requester, first: int) -> int:
        last, ledger = self._last, list(requester.purchases)
        if last is not None and last.ledger == ledger:
            return last.level
        if last is not None and last.ledger == ledger[:-1]:
            memory = last.memory
        else:
            memory = None
            for earlier in requester.history(first):
                _, memory = self.act(earlier, memory)
        self._last = _Decision(ledger, *self.act(requester, memory))
        return self._last.level
