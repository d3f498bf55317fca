"""A wider observation of `LabelMarket-v0`: the estimates, and beside them the raw counts that they rest on.

The estimates assume that errors are coin flips. Biased workers fool them, but still show in how often they
say "positive", and on which items. Among more than two classes, all but the first count as positive.
"""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from alp_gym import observation
from alp_gym.buyer.requester import Requester
from alp_gym.items import Floats
from alp_gym.observation import GLOBAL_FEATURES, LARGEST_COUNT, Observation

MEMORIES = {"short": 0.025, "long": 0.12}
"""A label's weight falls by a factor of e as this share of the budget is spent."""
COUNTS = ("labels", "positive", "positive_of_unlikely", "positive_of_likely", "positive_nearby")
EVIDENCE = ("price_rank", "positive_ever", *(f"{name}_{memory}" for memory in MEMORIES for name in COUNTS))
LEVEL_FEATURES = (*EVIDENCE, *observation.LEVEL_FEATURES)

UNLIKELY_BELOW, LIKELY_ABOVE = 0.6, 0.85
"""Quantiles of the model's held-out scores."""
PRIOR_LABELS, PRIOR_SHARE = 3.0, 0.3
SHARE_GAIN = 1.5
"""Shares of a rare class are small, so they are stretched."""


def observe(requester: Requester) -> Observation:
    whole, levels = np.split(observation.observe(requester), [len(GLOBAL_FEATURES)])
    blocks = np.hstack([np.minimum(_evidence(requester), 1), levels.reshape(requester.n_levels, -1)])
    return np.append(whole, blocks).astype(np.float32)


class MoreEvidence(gymnasium.ObservationWrapper[Observation, Any, Observation], RecordConstructorArgs):
    def __init__(self, env: gymnasium.Env[Observation, Any]) -> None:
        RecordConstructorArgs.__init__(self)
        super().__init__(env)
        size = len(GLOBAL_FEATURES) + len(env.get_wrapper_attr("scenario").terms.sources) * len(
            LEVEL_FEATURES
        )
        self.observation_space = gymnasium.spaces.Box(0, 1, (size,), np.float32)

    def observation(self, _: Observation) -> Observation:
        return observe(self.get_wrapper_attr("requester"))


def _evidence(requester: Requester) -> Floats:
    batches, n_levels = requester.batches, requester.n_levels
    levels, is_positive = batches.levels[batches.numbers], batches.labels != 0
    ages = ((requester.spent_nanos - batches.spent_after) / requester.terms.budget_nanos)[batches.numbers]
    ranks = np.argsort(np.argsort(requester.payments, kind="stable"))
    is_beside = np.abs(ranks[:, None] - ranks) == 1

    scores = requester.held_out_scores()[batches.positions]
    scores = scores if scores.ndim == 1 else 1 - scores[:, 0]
    low, high = (
        np.sort(scores)[[int(len(scores) * q) for q in (UNLIKELY_BELOW, LIKELY_ABOVE)]]
        if len(scores)
        else (0, 0)
    )

    def counted(weights: Floats) -> Floats:
        """For each level, its positive labels and all its labels."""
        return np.array([np.bincount(levels, each, n_levels) for each in (weights * is_positive, weights)])

    columns = [ranks / max(n_levels - 1, 1), _share(counted(np.ones(len(levels))))]
    for memory in MEMORIES.values():
        weights = np.exp(-ages / memory)
        counts = counted(weights)
        columns += [
            2 * np.log1p(counts[1]) / np.log(LARGEST_COUNT),
            _share(counts),
            _share(counted(weights * (scores <= low))),
            _share(counted(weights * (scores > high))) / SHARE_GAIN,
            _share(counts @ is_beside),
        ]
    return np.column_stack(columns)


def _share(counts: Floats) -> Floats:
    return np.asarray(SHARE_GAIN * (counts[0] + PRIOR_LABELS * PRIOR_SHARE) / (counts[1] + PRIOR_LABELS))
