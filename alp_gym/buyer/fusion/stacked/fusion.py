"""The two stages together, and what the model learns from them."""

from collections import defaultdict
from functools import partial

import numpy as np

from alp_gym.buyer.fusion.base import Fused, Fusion, is_trusted
from alp_gym.buyer.fusion.judge import Judge, PreparedPool
from alp_gym.buyer.fusion.stacked.anchoring import TRUSTED, candidates, stack
from alp_gym.buyer.fusion.stacked.hints import agreement, as_hint, class_means, rows_of
from alp_gym.buyer.fusion.stacked.panel import Panel
from alp_gym.buyer.fusion.stacked.reading import Reading, stated
from alp_gym.buyer.fusion.stacked.regression import combined
from alp_gym.buyer.fusion.stacked.weighing import PLAIN_Z, weigh
from alp_gym.buyer.ledger import Ledger
from alp_gym.buyer.terms import Terms
from alp_gym.items import Floats
from alp_gym.learners.base import Learner
from alp_gym.support.metrics import likeliest_class

# The weights of the anchor's judge at which suspicion begins, and at which it is complete.
SUSPICIOUS_WEIGHTS = (0.4, 1.0)
# The model learns from sharpened odds. The mix of classes is partly taken out, so that a rare one survives.
LESSON_POWER, MIX_POWER, EVEN_MIX_POWER = 3, 1.5, 2.6
# Beside trusted answers the judges' part is sharpened less, or their older opinion would drown those.
JUDGES_POWER = 1.5
# A model learns the mistakes of a fixed source, so its answers teach less than their accuracy suggests.
FIXED_TEACHING = 0.2


class StackedFusion(Fusion):
    def __init__(self, terms: Terms, learner: Learner, pool: PreparedPool) -> None:
        self._terms = terms
        self._mix_power = EVEN_MIX_POWER if learner.prefers_even_classes else MIX_POWER
        self._judge = Judge(terms, learner, pool)
        self._anchors_judges: dict[int, Judge] = defaultdict(partial(Judge, terms, learner, pool))
        self._last: tuple[tuple[int, int], Reading] | None = None

    def fuse(self, ledger: Ledger) -> Fused:
        return self.read(ledger).fused

    def probabilities(self, ledger: Ledger) -> Floats:
        return stated(self.read(ledger))

    def read(self, ledger: Ledger) -> Reading:
        state = len(ledger), ledger.n_purchases
        if self._last is None or self._last[0] != state:
            self._last = state, self._read(ledger)
        return self._last[1]

    def _read(self, ledger: Ledger) -> Reading:
        panel = Panel(ledger, self._terms)
        heard = np.append(panel.is_heard, True)[ledger.sources]
        pool_judged = self._judge.scores(ledger, heard)
        judged = rows_of(pool_judged, ledger.rows)
        if not len(judged):
            return Reading(panel, judged, judged, judged, judged, pool_judged, Fused(np.empty(0, np.uint8)))
        prior = weigh(panel, as_hint(judged), ledger.labels[heard])
        found = self._anchor(panel, ledger)
        anchor, anchor_judged, anchors_hint = found or (None, None, np.zeros_like(prior))
        probabilities, unanchored, by_features, weight = stack(panel, anchor, prior, anchors_hint)

        weights = panel.item_weights(FIXED_TEACHING)
        fused = Fused(
            likeliest_class(probabilities),
            _lessons(panel, probabilities, by_features, weights, self._mix_power),
            weights,
        )
        suspicion = float(np.interp(weight, SUSPICIOUS_WEIGHTS, (0, 1)))
        return Reading(
            panel,
            probabilities,
            unanchored,
            by_features,
            judged,
            pool_judged,
            fused,
            anchor,
            anchor_judged,
            suspicion,
        )

    def _anchor(self, panel: Panel, ledger: Ledger) -> tuple[int, Floats, Floats] | None:
        """With its own judge's scores and hint. One that the others contradict has to agree with that."""
        spent = ledger.spent_by_source(panel.n_sources)
        for source, is_credible in candidates(panel, spent).items():
            heard = is_trusted(ledger, self._terms) if source == TRUSTED else ledger.sources == source
            scores = self._anchors_judges[source].scores(ledger, heard)
            hint = as_hint(rows_of(scores, ledger.rows))
            if is_credible:
                return source, scores, hint
            # One vote an item, or a second answer would count its item's agreement twice.
            own = panel.sources == source
            positions, first = np.unique(panel.positions[own], return_index=True)
            if agreement(panel.labels[own][first], hint[positions]) > PLAIN_Z:
                return source, scores, hint
        return None


def _lessons(
    panel: Panel, probabilities: Floats, by_features: Floats, weights: Floats, mix_power: float
) -> Floats:
    """The soft labels. To a learner, the doubt in the probabilities themselves is only more noise."""
    favours = (weights @ probabilities / max(weights.sum(), 1e-9) + 1e-3) ** -mix_power
    odds = probabilities**LESSON_POWER
    if len(panel.settled):
        odds *= (by_features / class_means(by_features)) ** (JUDGES_POWER - LESSON_POWER)
    return panel.settle(combined(odds, favours))
