"""The observation: numbers from 0 to 1, computed from the requester alone.

First come GLOBAL_FEATURES, then LEVEL_FEATURES for each level. docs/environment.md defines them.
"""

import math
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from alp_gym.buyer.quality.tracking import QUALITIES
from alp_gym.buyer.requester import Requester

Observation = NDArray[np.float32]

GLOBAL_FEATURES = (
    "money_left",
    "pool_left",
    "labels",
    "positive_share",
    "held_out_auc",
    "sharpness",
    "average_quality",
)
LEVEL_FEATURES = (
    "price",
    "batches_in_budget",
    "pool_cover",
    "labels",
    "label_share",
    "staleness",
    "quality",
    "quality_sd",
    "chance_poor",
    "chance_good",
    "affordable",
)
LARGEST_COUNT = 100_000
STALE_SHARE = 0.1
_IS_POOR = (QUALITIES < 0.68).astype(float)
_IS_GOOD = (QUALITIES > 0.84).astype(float)


def observation_space(n_levels: int) -> Any:
    return gymnasium.spaces.Box(0, 1, (len(GLOBAL_FEATURES) + n_levels * len(LEVEL_FEATURES),), np.float32)


def observe(requester: Requester) -> Observation:
    features = _global_features(requester) + _level_features(requester)
    return np.minimum(np.maximum(features, 0), 1).astype(np.float32)


def _global_features(requester: Requester) -> list[float]:
    belief = requester.quality()
    return [
        1 - requester.share_spent,
        requester.pool_left / len(requester.items),
        scaled_count(requester.n_labels),
        _positive_share(requester),
        requester.held_out_auc(),
        belief.sharpness,
        2 * belief.average_quality - 1,
    ]


def _level_features(requester: Requester) -> list[float]:
    belief = requester.quality()
    columns = (
        requester.batch_costs,
        requester.labels_per_level(),
        staleness(requester),
        belief.two_class_mean,
        belief.two_class_sd,
        belief.probabilities @ _IS_POOR,
        belief.probabilities @ _IS_GOOD,
        requester.affordable(),
    )
    levels = list(zip(*(column.tolist() for column in columns), strict=True))
    dearest = max(level[0] for level in levels)
    batches_in_pool = requester.pool_left / requester.batch_size
    features = []
    for cost, labels, stale, quality, sd, chance_poor, chance_good, affordable in levels:
        features += [
            cost / dearest,
            scaled_count(requester.budget / cost),
            batches_in_pool * cost / max(requester.money_left, cost),
            scaled_count(labels),
            labels / max(requester.n_labels, 1),
            stale,
            2 * quality - 1,
            4 * sd,
            chance_poor,
            chance_good,
            affordable,
        ]
    return features


def _positive_share(requester: Requester) -> float:
    """Among more than two classes, the share of those other than the commonest."""
    labels = requester.labels
    others = (
        np.count_nonzero(labels)
        if requester.n_classes == 2
        else len(labels) - np.bincount(labels).max(initial=0)
    )
    return float(others + 1) / (len(labels) + 2)


def staleness(requester: Requester) -> NDArray[np.float64]:
    """0 for the level just bought, rising with the share of the budget spent since; 1 if never bought."""
    last_bought = np.full(requester.n_levels, -np.inf)
    last_bought[requester.ledger.purchase_sources] = requester.ledger.spent_after
    return -np.expm1((last_bought - requester.spent_nanos) / (STALE_SHARE * requester.terms.budget_nanos))


def scaled_count(count: float) -> float:
    return math.log1p(count) / math.log(LARGEST_COUNT)
