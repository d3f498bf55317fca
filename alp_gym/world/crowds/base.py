"""What every crowd is: sources, and their answers to a request."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from alp_gym.buyer.ledger import Answers, Request
from alp_gym.buyer.requester import Counts, Requester
from alp_gym.buyer.terms import Source
from alp_gym.items import Floats, Labels, Rows, Task


@dataclass(frozen=True, eq=False)
class Pool:
    """The items that can be asked about in one episode, and where each lies in the whole task."""

    task: Task
    rows: Rows


class Crowd(ABC):
    """It keeps no state: what was asked before is in the requester's ledger."""

    sources: tuple[Source, ...]
    truth: Labels
    offers: Counts | None = None
    """Sources × items: how many answers there are, unless each source always has its `max_answers`."""

    @abstractmethod
    def answer(self, request: Request, requester: Requester) -> Answers: ...

    @abstractmethod
    def quality(self, share_spent: float) -> Floats:
        """Each source's share of right answers over the pool, once this share of the budget is gone."""


Hire = Callable[[Pool, int], Crowd]
"""Makes the crowd of one episode, from its pool and its seed."""
