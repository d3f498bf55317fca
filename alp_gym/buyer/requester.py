"""All that a buyer of labels knows: the items, the answers bought, the money, and the model."""

import copy
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alp_gym.buyer.batches import Batches, Purchase, majority_labels
from alp_gym.buyer.estimates import Estimates
from alp_gym.buyer.fusion import FUSIONS
from alp_gym.buyer.fusion.base import Fused, Fusion, is_trusted
from alp_gym.buyer.fusion.judge import PreparedPool
from alp_gym.buyer.fusion.libraries import Crowdlab, DawidSkene
from alp_gym.buyer.fusion.stacked import Reading, StackedFusion
from alp_gym.buyer.fusion.vote import MajorityVote
from alp_gym.buyer.ledger import Answers, Ledger
from alp_gym.buyer.quality import QualityBelief, believe
from alp_gym.buyer.terms import Source, Terms
from alp_gym.items import Floats, Items, Labels, Rows
from alp_gym.learners.base import Learner
from alp_gym.support.checks import one_of
from alp_gym.support.metrics import as_probabilities, auc
from alp_gym.support.money import NANOS_PER_MICRO, from_nanos
from alp_gym.support.seeding import stream

Counts = NDArray[np.uint8]


class Requester:
    """A function of its items, terms, learner, fusion and ledger. Whatever else it keeps is a cache.

    `rows`, `labels` and `levels` have an entry per labeled item: the gold ones, and then in the order
    of their first answers. `offers` (sources × items) is how many answers each source has for each item,
    where that is not its `max_answers` throughout.
    """

    _asked: Counts | None
    _counted: int
    _known: dict[Any, Any]

    def __init__(
        self,
        items: Items,
        terms: Terms,
        learner: Learner,
        *,
        gold: Answers | None = None,
        offers: Counts | None = None,
        fusion: str = "majority",
        seed: int = 0,
    ) -> None:
        self.items = items
        self.terms = terms
        self.payments: Floats = np.array(terms.payments)
        self._learner = learner
        self._tie_breaks = stream(seed, "ties").random(len(items))
        self._pool = PreparedPool(items, learner)
        self._stacked: StackedFusion | None = None
        self.fusion = self._make_fusion(one_of(fusion, "fusion", FUSIONS))
        self._batch_nanos = [terms.batch_nanos(level) for level in range(len(terms.sources))]
        self.batch_costs: Floats = np.array(
            [from_nanos(max(cost, NANOS_PER_MICRO)) for cost in self._batch_nanos]
        )
        """What a whole batch costs at each level, in dollars. Agents divide by it, so it is never 0."""
        self.batch_costs.flags.writeable = False
        if offers is None:
            most = np.array([[source.max_answers] for source in terms.sources], np.uint8)
            offers = np.broadcast_to(most, (len(most), len(items)))
        self._offers = offers
        self._start(gold)

    def record(self, source: int, answers: Answers, cost_nanos: int) -> None:
        """Add one purchase to the ledger."""
        spent = self.spent_nanos
        self.ledger.append(source, answers, cost_nanos)
        items, labels = majority_labels(answers, self.n_classes, self._tie_breaks)
        size = self.terms.batch_items(source)
        self.batches.extend(source, self.ledger.positions[items], labels, size, spent, cost_nanos)
        self._known = {}

    def history(self, first: int = 0) -> Iterator[Requester]:
        """This requester as it was before each purchase, from when it had `first` batches."""
        earlier = copy.copy(self)
        earlier._learner = self._learner.twin()
        earlier._start(self.ledger.gold)
        for number in range(self.ledger.n_purchases):
            if len(earlier.batches) >= first:
                yield earlier
            earlier.record(*self.ledger.purchase(number))

    def remember[Value](self, name: Any, compute: Callable[[], Value]) -> Value:
        """What `compute` gives, which is asked once between two purchases."""
        if name not in self._known:
            self._known[name] = compute()
        value: Value = self._known[name]
        return value

    # The terms and the money.

    @property
    def sources(self) -> tuple[Source, ...]:
        return self.terms.sources

    @property
    def n_levels(self) -> int:
        return len(self.payments)

    @property
    def n_classes(self) -> int:
        return self.terms.n_classes

    @property
    def batch_size(self) -> int:
        return self.terms.batch_size

    @property
    def budget(self) -> float:
        return from_nanos(self.terms.budget_nanos)

    @property
    def spent_nanos(self) -> int:
        return self.ledger.spent_nanos

    @property
    def nanos_left(self) -> int:
        return self.terms.budget_nanos - self.ledger.spent_nanos

    @property
    def spent(self) -> float:
        return from_nanos(self.spent_nanos)

    @property
    def money_left(self) -> float:
        return from_nanos(self.nanos_left)

    @property
    def share_spent(self) -> float:
        return self.spent_nanos / self.terms.budget_nanos

    # What can be bought.

    @property
    def pool_left(self) -> int:
        return len(self.items) - self.n_labels

    def asked(self) -> Counts:
        """Sources × items: how many answers each has given for each."""
        if self._asked is None:
            self._asked = np.zeros(self._offers.shape, np.uint8)
        new, self._counted = slice(self._counted, None), len(self.ledger)
        np.add.at(self._asked, (self.ledger.sources[new], self.ledger.items[new]), 1)
        return self._asked

    def open_to(self, source: int) -> NDArray[np.bool_]:
        """For each item, whether the source has answers left to give."""
        more = np.uint8(self.terms.labels_per_item)
        return self.remember(("open", source), lambda: self.asked()[source] + more <= self._offers[source])

    def is_unlabeled(self) -> NDArray[np.bool_]:
        """For each item of the pool."""
        return self.remember("unlabeled", lambda: self.ledger.positions < 0)

    def is_in_doubt(self) -> NDArray[np.bool_]:
        """For each item, whether it has a label that no gold label or trusted answer has settled."""

        def find() -> NDArray[np.bool_]:
            in_doubt = ~self.is_unlabeled()
            in_doubt[self.ledger.items[is_trusted(self.ledger, self.terms)]] = False
            return in_doubt

        return self.remember("in doubt", find)

    def items_in_reach(self, source: int) -> int:
        """How many items the money left can ask the source about."""
        return self.terms.items_for(source, max(self.nanos_left, 0))

    def affordable(self) -> NDArray[np.bool_]:
        """For each level, whether the money and the pool cover one more batch of unlabeled items."""
        return self.remember("affordable", self._affordable).copy()

    def can_buy(self) -> bool:
        """Whether any answer at all can still be bought."""
        if self.terms.whole_batches:
            return self.pool_left >= self.batch_size and min(self._batch_nanos) <= self.nanos_left
        return any(
            self.items_in_reach(source) and self.open_to(source).any() for source in range(self.n_levels)
        )

    # Views of the ledger.

    @property
    def rows(self) -> Rows:
        return self.ledger.rows

    @property
    def n_labels(self) -> int:
        return len(self.ledger.rows)

    @property
    def n_gold(self) -> int:
        return self.ledger.n_gold

    @property
    def levels(self) -> Rows:
        """The source of each item's first answer, and -1 for gold."""
        return self.ledger.first_sources

    @property
    def labels(self) -> Labels:
        return self.fused().labels

    @property
    def purchases(self) -> list[Purchase]:
        for number in range(len(self._purchases), self.ledger.n_purchases):
            source, answers, cost_nanos = self.ledger.purchase(number)
            labeled = majority_labels(answers, self.n_classes, self._tie_breaks)
            self._purchases.append(Purchase(source, *labeled, from_nanos(cost_nanos)))
        return self._purchases

    def labels_per_level(self) -> NDArray[np.int64]:
        return np.bincount(self.levels[self.n_gold :], minlength=self.n_levels)

    def fused(self) -> Fused:
        return self.remember("fused", lambda: self.fusion.fuse(self.ledger))

    def probabilities(self) -> Floats:
        """Labeled items × classes: how likely the fusion finds each class."""
        return self.remember("probabilities", lambda: self.fusion.probabilities(self.ledger))

    # The model, and what it says about the sources.

    @property
    def model(self) -> Learner:
        """The learner, fitted on every label so far."""
        self.remember("model", self._fit)
        return self._learner

    def pool_probabilities(self) -> Floats:
        """Pool × classes: the model's scores."""
        return self.remember("pool", lambda: as_probabilities(self.model.score(self._pool())))

    def reading(self) -> Reading:
        """What our own fusion makes of the ledger, whichever fusion gives the labels."""
        return self._our_fusion().read(self.ledger)

    def estimates(self) -> Estimates:
        """How often each source and worker is right."""
        return self.remember("estimates", lambda: Estimates(self.reading(), self.terms))

    def held_out_scores(self) -> Floats:
        """For each labeled item, the score of a model that did not see its label."""
        return self.remember("held out", lambda: self.model.held_out_scores())

    def held_out_auc(self) -> float:
        """AUC against the noisy labels, which reads lower than AUC against true ones."""
        return auc(self.labels, self.held_out_scores())

    def quality(self) -> QualityBelief:
        """What agreement with the model says about each level's quality now."""
        return self.remember(
            "quality",
            lambda: believe(self.batches, self.ledger.gold.labels, self.held_out_scores(), self.terms),
        )

    def _start(self, gold: Answers | None) -> None:
        self.ledger = Ledger(len(self.items), gold)
        self.batches = Batches()
        self._purchases: list[Purchase] = []
        self._asked = None
        self._counted = self.ledger.n_gold
        self._known = {}

    def _fit(self) -> None:
        fused = self.fused()
        self._learner.fit(
            self.rows, fused.labels if fused.soft_labels is None else fused.soft_labels, fused.weights
        )

    def _make_fusion(self, name: str) -> Fusion:
        if name == "majority":
            return MajorityVote(self.terms, self._tie_breaks)
        if name == "alp":
            return self._our_fusion()
        return (
            DawidSkene(self.terms)
            if name == "dawid-skene"
            else Crowdlab(self.terms, self._learner, self._pool)
        )

    def _our_fusion(self) -> StackedFusion:
        self._stacked = self._stacked or StackedFusion(self.terms, self._learner, self._pool)
        return self._stacked

    def _affordable(self) -> NDArray[np.bool_]:
        if self.terms.whole_batches:
            left = self.nanos_left if self.pool_left >= self.batch_size else 0
            return np.array([cost <= left for cost in self._batch_nanos])
        unlabeled = self.is_unlabeled()
        return np.array(
            [
                bool(self.items_in_reach(source) and self.open_to(source)[unlabeled].any())
                for source in range(self.n_levels)
            ]
        )
