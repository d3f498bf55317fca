"""What the sourcing agents share: a plan for the next purchase, and its size."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from alp_agents.base import Agent
from alp_gym.buyer.ledger import Request
from alp_gym.buyer.requester import Requester
from alp_gym.buyer.selection import RULES, action_masks
from alp_gym.buyer.terms import STEPS_IN_BUDGET
from alp_gym.items import Rows
from alp_gym.support.errors import InputError

# The first purchases are small, since the model gains most from them and the least is known.
FIRST_STEP_SHARE = 0.002
STEP_GROWTH = 0.25


class Plan(NamedTuple):
    source: int
    items: Rows
    reason: str


class SourcingAgent(Agent):
    """`step_nanos` fixes what a purchase may cost, for a caller that has its own schedule."""

    step_nanos: int | None = None

    @abstractmethod
    def plan(self, requester: Requester) -> Plan | None:
        """None, or a plan without items, keeps the rest of the money."""

    def request(self, requester: Requester) -> Request:
        plan = self._current(requester)
        return Request(plan.source, plan.items)

    def choose(self, requester: Requester) -> int:
        """The action that comes nearest to `request`."""
        source, items = self.request(requester)
        is_new = requester.is_unlabeled()[items].mean() >= 0.5
        action = list(RULES).index("uncertain" if is_new else "doubtful") * requester.n_levels + source
        return action if action_masks(requester)[action] else source

    def stops(self, requester: Requester) -> bool:
        plan = self._planned(requester)
        return plan is None or not len(plan.items)

    def explain(self, requester: Requester) -> str:
        return self._current(requester).reason

    def count(self, requester: Requester, source: int, steps: int = STEPS_IN_BUDGET) -> int:
        """How many items to ask the source about."""
        budget = requester.terms.budget_nanos
        growing = min(max(STEP_GROWTH * requester.spent_nanos, FIRST_STEP_SHARE * budget), budget / steps)
        wanted = requester.terms.items_for(source, self.step_nanos or int(growing))
        return min(max(wanted, 1), requester.items_in_reach(source), len(requester.items))

    def _planned(self, requester: Requester) -> Plan | None:
        if requester.terms.whole_batches:
            raise InputError(
                f"{type(self).__name__} chooses the items too, so it plays LabelSources-v0 alone"
            )
        return requester.remember((self, self.seed, self.step_nanos), lambda: self.plan(requester))

    def _current(self, requester: Requester) -> Plan:
        plan = self._planned(requester)
        if plan is None or not len(plan.items):
            raise InputError(f"{type(self).__name__} finds nothing more to buy; ask `stops` first")
        return plan


def dearest(requester: Requester) -> int:
    """The expert, as people would take it: the dearest trusted source, or else the dearest of all."""
    return max(
        range(requester.n_levels),
        key=lambda index: (requester.sources[index].trusted, requester.payments[index]),
    )


def knows_two_classes(requester: Requester) -> bool:
    """Until then the model is equally unsure of every item."""
    return len(requester.labels) > 0 and bool(np.ptp(requester.labels))
