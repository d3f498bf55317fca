"""`ceal` and `gao-adaptive`, which judge each source by its answers for the nearest gold items.

From Huang, Chen, Mu and Zhou, "Cost-Effective Active Learning from Diverse Labelers" (2017), and Gao and
Saar-Tsechansky, "Cost-Accuracy Aware Adaptive Labeling for Active Learning" (2020). Both assume gold items
that every source has answered for nothing. Here those are bought, and the dearest source gives their labels.
"""

from abc import abstractmethod

import numpy as np

from alp_agents.sourcing.base import Plan, SourcingAgent, dearest
from alp_gym.buyer.requester import Requester
from alp_gym.buyer.selection import highest
from alp_gym.items import Floats, Items, Rows
from alp_gym.support.checks import number_between, whole_number

NEIGHBOURS = 30
LEAST_GOLD = 5


class GoldBased(SourcingAgent):
    """Buys `gold` items from every source, or as many as `gold_share` of the budget pays for."""

    version = 2
    fusion = "majority"

    def __init__(self, seed: int = 0, gold: int = 10, gold_share: float = 0.03) -> None:
        super().__init__(seed)
        self.gold = whole_number(gold, "gold", 1)
        self.gold_share = number_between(gold_share, "gold_share", 0, 1)
        self._neighbours: tuple[Items, Rows, Floats] | None = None

    @abstractmethod
    def merits(self, requester: Requester, accuracies: Floats, prices: Floats) -> Floats:
        """Sources × items, before they are multiplied by the model's uncertainty."""

    def plan(self, requester: Requester) -> Plan | None:
        sources, terms = range(requester.n_levels), requester.terms
        affordable = int(self.gold_share * terms.budget_nanos) // max(sum(map(terms.item_nanos, sources)), 1)
        gold = np.arange(min(max(affordable, LEAST_GOLD), self.gold, len(requester.items)))
        for source in np.argsort(requester.payments, kind="stable").tolist():
            waiting = gold[requester.open_to(source)[gold] & (requester.asked()[source, gold] == 0)]
            if len(items := waiting[: requester.items_in_reach(source)]):
                return Plan(source, items, "Every source answers the gold items first.")

        prices = np.array([max(terms.item_nanos(source), 1) for source in sources], float)
        merits = self.merits(requester, self._accuracies(requester, gold), prices)
        merits *= 1.001 - requester.pool_probabilities().max(axis=1)
        eligible = np.array(
            [requester.open_to(source) & (requester.items_in_reach(source) > 0) for source in sources]
        )
        eligible &= requester.is_unlabeled()
        if not eligible.any():
            return None
        merits[~eligible] = -np.inf
        source = int(merits.max(axis=1).argmax())
        is_its_own = eligible[source] & (merits.argmax(axis=0) == source)
        items = highest(
            merits[source] / max(abs(merits[source].max()), 1e-30), is_its_own, self.count(requester, source)
        )
        return Plan(source, items, "For these items, this source has the best score.")

    def _accuracies(self, requester: Requester, gold: Rows) -> Floats:
        """Sources × items. The dearest source defines the gold labels, and so is always right."""
        ledger, said = requester.ledger, np.full((requester.n_levels, len(gold)), -1)
        own = np.flatnonzero((ledger.items < len(gold)) & (ledger.sources >= 0))
        said[ledger.sources[own], ledger.items[own]] = ledger.labels[own]
        if self._neighbours is None or self._neighbours[0] is not requester.items:
            self._neighbours = requester.items, *_nearest(requester.items, gold)
        _, nearest, weights = self._neighbours
        return np.array(
            [np.sum(weights * is_right[nearest], axis=1) for is_right in said == said[dearest(requester)]]
        )


class Ceal(GoldBased):
    """Its rule nearly always picks the cheapest source, so it does best with much gold."""

    def __init__(self, seed: int = 0, gold: int = 200, gold_share: float = 0.5) -> None:
        super().__init__(seed, gold, gold_share)

    def merits(self, requester: Requester, accuracies: Floats, prices: Floats) -> Floats:
        return accuracies / prices[:, None]


class GaoAdaptive(GoldBased):
    def merits(self, requester: Requester, accuracies: Floats, prices: Floats) -> Floats:
        bought = slice(requester.n_gold, None)
        n = requester.n_labels
        right = requester.n_gold + accuracies[requester.levels[bought], requester.rows[bought]].sum()
        m = np.minimum(prices.max() / prices, max(requester.pool_left, 1))[:, None]
        return np.asarray((2 * (right + accuracies * m) / (n + m) - 1) * np.sqrt(n + m))


def _nearest(items: Items, gold: Rows) -> tuple[Rows, Floats]:
    """Each item's nearest gold items, and their weights, which fall with the distance and sum to 1."""
    from sklearn.neighbors import NearestNeighbors

    from alp_gym.learners.encoding import Encoder

    features = Encoder(scale="row").fit_transform(items)
    distances, nearest = (
        NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(gold))).fit(features[gold]).kneighbors(features)
    )
    weights = 1 / (distances + 1e-6)
    return nearest, weights / weights.sum(axis=1, keepdims=True)
