"""`activelab`: the cheap sources answer everything, and then cleanlab picks what the expert answers.

From Goh and Mueller, "ActiveLab: Active Learning with Re-Labeling by Multiple Annotators" (2023). It knows no
prices, so which sources count as cheap is our rule.
"""

import numpy as np

from alp_agents.sourcing.base import Plan, SourcingAgent, dearest, knows_two_classes
from alp_gym.buyer.fusion.libraries import answers_by_annotator
from alp_gym.buyer.requester import Requester
from alp_gym.buyer.selection import highest, next_items
from alp_gym.buyer.terms import MAX_SOURCES
from alp_gym.items import Floats
from alp_gym.support.checks import number_between, whole_number
from alp_gym.support.commands import import_extra, silenced
from alp_gym.support.metrics import as_probabilities


class ActiveLab(SourcingAgent):
    """The `cheap` cheapest sources each answer the pool once, within `cheap_share` of the budget.

    cleanlab takes seconds to score a pool, so a round spends up to 1 / `rounds` of the budget.
    """

    version = 2
    fusion = "majority"

    def __init__(
        self, seed: int = 0, cheap: int = MAX_SOURCES, cheap_share: float = 0.35, rounds: int = 30
    ) -> None:
        super().__init__(seed)
        self.cheap = whole_number(cheap, "cheap", 0)
        self.cheap_share = number_between(cheap_share, "cheap_share", 0, 1)
        self.rounds = whole_number(rounds, "rounds", 1)
        import_extra("cleanlab.multiannotator", "crowd")

    def plan(self, requester: Requester) -> Plan:
        expert = dearest(requester)
        if plan := self._cheap_pass(requester, expert):
            return plan
        count = self.count(requester, expert, self.rounds)
        if not knows_two_classes(requester):
            return Plan(expert, next_items(requester, expert, count), "There is no model yet.")
        eligible = requester.open_to(expert) & (requester.is_unlabeled() | requester.is_in_doubt())
        return Plan(
            expert, highest(-_scores(requester), eligible, count), "These have ActiveLab's lowest scores."
        )

    def _cheap_pass(self, requester: Requester, expert: int) -> Plan | None:
        by_price = [
            source for source in np.argsort(requester.payments, kind="stable").tolist() if source != expert
        ]
        allowance = int(self.cheap_share * requester.terms.budget_nanos)
        for place, source in enumerate(by_price[: self.cheap]):
            in_reach = requester.terms.items_for(source, allowance)
            # Only the first may answer a part of the pool, where even it costs too much for the whole.
            if place and in_reach < len(requester.items):
                break
            waiting = np.flatnonzero(
                (requester.open_to(source) & (requester.asked()[source] == 0))[:in_reach]
            )
            if len(items := waiting[: self.count(requester, source)]):
                return Plan(source, items, "The cheap sources answer every item first.")
            allowance -= min(in_reach, len(requester.items)) * requester.terms.item_nanos(source)
        return None


def _scores(requester: Requester) -> Floats:
    from cleanlab.multiannotator import get_active_learning_scores

    unlabeled, scores = requester.is_unlabeled(), np.empty(len(requester.items))
    with silenced():
        scores[requester.rows], scores[unlabeled] = get_active_learning_scores(
            answers_by_annotator(requester.ledger),
            as_probabilities(requester.held_out_scores()),
            requester.pool_probabilities()[unlabeled] if unlabeled.any() else None,
        )
    return scores
