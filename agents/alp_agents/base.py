"""What every agent is: a function from a requester to a payment level."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from alp_gym.buyer.ledger import Request
from alp_gym.buyer.selection import as_request
from alp_gym.support.checks import whole_number
from alp_gym.support.errors import InputError
from alp_gym.support.seeding import stream

if TYPE_CHECKING:
    from alp_gym.buyer.requester import Requester
    from alp_gym.items import Floats


class Agent(ABC):
    """A choice depends on the seed, the options and the ledger. Whatever else is kept is a cache."""

    version: int | str | None = None
    """Raise it when the agent's choices change. The benchmark reuses episodes only of the same version."""
    fusion: str | None = None
    """The fusion that it brings to `LabelSources-v0`, unless that was made with one."""

    def __init__(self, seed: int = 0) -> None:
        self.seed = whole_number(seed, "seed", 0)

    def reset(self, seed: int | None = None) -> None:
        """Call before another episode."""
        if seed is not None:
            self.seed = whole_number(seed, "seed", 0)

    @abstractmethod
    def choose(self, requester: Requester) -> int:
        """An affordable level for the next batch."""

    def request(self, requester: Requester) -> Request:
        """A source and the items to ask it about. By default, what the action of `choose` buys."""
        action = self.choose(requester)
        if (request := as_request(requester, action)) is None:
            raise InputError(f"{type(self).__name__} chose the action {action}, which can buy nothing now")
        return request

    def stops(self, requester: Requester) -> bool:
        """Whether to keep the rest of the money. The episode loop asks before each choice."""
        return False

    def explain(self, requester: Requester) -> str:
        """Why `choose` gives what it gives, in a sentence or two."""
        return f"{type(self).__name__} chose this payment."

    def rng(self, requester: Requester) -> np.random.Generator:
        """Random numbers for this decision, the same however often it is asked for."""
        return stream(self.seed, "agent", len(requester.batches))


def affordable_levels(requester: Requester) -> np.ndarray:
    levels = np.flatnonzero(requester.affordable())
    if not len(levels):
        raise InputError("no batch is affordable: the money or the pool has run out")
    return levels


def best_affordable(requester: Requester, merit: Floats) -> int:
    levels = affordable_levels(requester)
    return int(levels[np.argmax(merit[levels])])
