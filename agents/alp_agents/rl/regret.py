"""A training reward without holdout noise, computed from the hidden market. No agent observes it.

A forest's error falls about as a power of its *effective labels*, N × (2q − 1)^5, where q is the
mean quality of its N labels. A plan is worth the mean of log(effective labels) over the budget,
with early spending weighted most. A choice's regret is what the best plan that starts with it falls
short of the best plan of all, if today's qualities were to last.
"""

from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from scipy.special import betainc

from alp_agents.rl.learning.defaults import NOISE_EXPONENT
from alp_gym.buyer.requester import Requester
from alp_gym.items import Floats
from alp_gym.observation import Observation
from alp_gym.support.checks import number_between
from alp_gym.support.errors import InputError
from alp_gym.world.simulation import Simulation

LEAST_EFFECTIVE_LABELS = 2.0
"""Below this many, a model is a guess however many it has. That is for the usual exponent."""
GUESSING_MARGIN = 0.3
"""For other exponents, it takes as many labels with this 2q − 1 to get beyond a guess."""
EARLY_SHARE = 0.2
"""The weight of a moment is 1 / (share of the budget spent + this)."""
SCALE = 10.0

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)


class RegretReward(gymnasium.Wrapper[Observation, Any, Observation, Any], RecordConstructorArgs):
    """Replaces the reward by minus the choice's regret, which is 0 for the best buy."""

    def __init__(self, env: gymnasium.Env[Observation, Any], noise_exponent: float = NOISE_EXPONENT) -> None:
        RecordConstructorArgs.__init__(self, noise_exponent=noise_exponent)
        super().__init__(env)
        self._exponent = number_between(noise_exponent, "noise_exponent", 1, 20)
        if not env.get_wrapper_attr("scenario").terms.whole_batches:
            raise InputError(
                "the regret is a formula for the payments of LabelMarket-v0; choose another reward"
            )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._simulation: Simulation = self.env.get_wrapper_attr("simulation")
        requester = self._simulation.requester
        self._signal = float(requester.n_gold)
        spent_before = np.append(0, requester.ledger.spent_after) / requester.terms.budget_nanos
        for level, share in zip(requester.ledger.purchase_sources, spent_before, strict=False):
            self._signal += requester.batch_size * self._margins(share)[level]
        return observation, info

    def step(self, action: Any) -> tuple[Observation, SupportsFloat, bool, bool, dict[str, Any]]:
        requester = self._simulation.requester
        margins = self._margins(requester.share_spent)
        values = choice_values(requester, self._signal, margins, self._exponent)
        observation, _, terminated, truncated, info = self.env.step(action)
        level = np.asarray(action).item()
        if info["cost"]:
            self._signal += requester.batch_size * margins[level]
        return observation, SCALE * float(values[level] - values.max()), terminated, truncated, info

    def _margins(self, share_spent: float) -> Floats:
        """2q − 1 for each level's labels, after the majority vote."""
        majority = (self._simulation.requester.terms.labels_per_item + 1) // 2
        return 2 * betainc(majority, majority, self._simulation.crowd.quality(share_spent)) - 1


def choice_values(
    requester: Requester, signal: float, margins: Floats, exponent: float = NOISE_EXPONENT
) -> Floats:
    """For each level, the worth of buying one batch there and then keeping to the best single level.

    `signal` is the sum of 2q − 1 over the labels so far. A batch that cannot be paid ends the buying.
    """
    now, end = np.log(requester.share_spent + EARLY_SHARE), np.log(1 + EARLY_SHARE)
    dollars = requester.budget * (np.exp(now + (end - now) * (_NODES + 1) / 2) - np.exp(now))

    # In batches. The axes are the first level, the level kept to afterwards, and the moment.
    costs, buys = requester.batch_costs, requester.affordable()[:, None, None]
    first = buys * np.minimum(dollars / costs[:, None, None], 1)
    later = buys * np.maximum(dollars - costs[:, None, None], 0) / costs[:, None]
    later = np.minimum(later, max(requester.pool_left / requester.batch_size - 1, 0))

    labels = np.maximum(requester.n_labels + requester.batch_size * (first + later), 1)
    signals = signal + requester.batch_size * (first * margins[:, None, None] + later * margins[:, None])
    effective = labels * (np.maximum(signals, 0) / labels) ** exponent
    least = LEAST_EFFECTIVE_LABELS * GUESSING_MARGIN ** (exponent - NOISE_EXPONENT)
    worth = np.log1p(effective / least) @ _WEIGHTS * (end - now) / 2
    return worth.max(axis=1)
