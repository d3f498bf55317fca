"""`iethresh`: scikit-activeml's interval estimation picks who answers the uncertain items.

From Donmez, Carbonell and Schneider, "Efficiently Learning the Accuracy of Labeling Sources for Selective
Sampling" (2009). It knows no prices: every source whose upper bound on accuracy is near the best one answers.
"""

import numpy as np

from alp_agents.sourcing.base import Plan, SourcingAgent, knows_two_classes
from alp_gym.buyer.requester import Requester
from alp_gym.buyer.selection import uncertain_items, unlabeled_items
from alp_gym.support.checks import number_between
from alp_gym.support.commands import import_extra, silenced


class IeThresh(SourcingAgent):
    version = 2
    fusion = "majority"

    def __init__(self, seed: int = 0, epsilon: float = 1.0) -> None:
        super().__init__(seed)
        self.epsilon = number_between(epsilon, "epsilon", 0, 1)
        import_extra("skactiveml.pool.multiannotator", "crowd")

    def plan(self, requester: Requester) -> Plan | None:
        sources = self._good_sources(requester)
        ledger = requester.ledger
        latest = ledger.purchase(ledger.n_purchases - 1)[1].items if ledger.n_purchases else ledger.rows[:0]
        for source in sources:
            waiting = latest[requester.open_to(source)[latest] & (requester.asked()[source, latest] == 0)]
            if len(items := waiting[: requester.items_in_reach(source)]):
                return Plan(source, items, "Each good source answers the same items.")
        if not sources:
            return None
        select = uncertain_items if knows_two_classes(requester) else unlabeled_items
        # The dearest sets the size of the round. Nearly free ones alone would take the pool at once.
        count = min(*(self.count(requester, source) for source in sources), max(requester.n_labels, 20))
        count = min(max(count, requester.batch_size), requester.items_in_reach(sources[0]))
        return Plan(
            sources[0], select(requester, sources[0], count), "The model is least sure of these items."
        )

    def _good_sources(self, requester: Requester) -> list[int]:
        from skactiveml.pool.multiannotator import IntervalEstimationAnnotModel

        ledger, bounds = requester.ledger, np.ones(requester.n_levels)
        if len(ledger) > ledger.n_gold:
            answers, bought = (
                np.full((requester.n_labels, requester.n_levels), np.nan),
                slice(ledger.n_gold, None),
            )
            answers[ledger.positions[ledger.items[bought]], ledger.sources[bought]] = ledger.labels[bought]
            model = IntervalEstimationAnnotModel(
                classes=np.arange(requester.n_classes), mode="upper", random_state=0
            )
            with silenced():
                bounds = model.fit(np.zeros((len(answers), 1)), answers).predict_annotator_perf(
                    np.zeros((1, 1))
                )[0]
        by_price = np.argsort(requester.payments, kind="stable").tolist()
        in_reach = [source for source in by_price if requester.items_in_reach(source)]
        return [source for source in in_reach if bounds[source] >= self.epsilon * bounds[in_reach].max()]
