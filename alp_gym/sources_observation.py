"""The observation of `LabelSources-v0`: numbers from 0 to 1, computed from the requester alone.

First come GLOBAL_FEATURES, then SOURCE_FEATURES for each source. docs/sources.md defines them.
"""

import math
from typing import Any

import gymnasium
import numpy as np

from alp_gym.buyer.evidence import Evidence
from alp_gym.buyer.requester import Requester
from alp_gym.buyer.selection import RULES, action_masks, margins
from alp_gym.items import MAX_CLASSES, Floats
from alp_gym.observation import LARGEST_COUNT, Observation, scaled_count, staleness
from alp_gym.support.metrics import auc, likeliest

GLOBAL_FEATURES = (
    "money_left",
    "pool_left",
    "labels",
    "classes",
    "class_balance",
    "settled",
    "held_out_auc",
    "model_doubt",
    "label_doubt",
    "doubtful_share",
)
SOURCE_FEATURES = (
    "answers_in_step",
    "price_rank",
    "trusted",
    "repeats",
    "answers",
    "pool_cover",
    "money_share",
    "staleness",
    "variety",
    "checks",
    "agreement_with_trusted",
    "overlaps",
    "agreement_with_others",
    "agreement_with_model",
    "skill",
    "skill_sd",
    *(f"can_{rule}" for rule in RULES),
)
DOUBTFUL_BELOW = 0.8


def observation_space(n_sources: int) -> Any:
    return gymnasium.spaces.Box(0, 1, (len(GLOBAL_FEATURES) + n_sources * len(SOURCE_FEATURES),), np.float32)


def observe(requester: Requester) -> Observation:
    features = np.append(_global_features(requester), _source_features(requester))
    return np.clip(features, 0, 1).astype(np.float32)


def _global_features(requester: Requester) -> list[float]:
    reading, n_labels = requester.reading(), max(requester.n_labels, 1)
    confidence = likeliest(reading.probabilities)
    unsure = 1 - margins(reading.pool_judged)[requester.is_unlabeled()]
    return [
        1 - requester.share_spent,
        requester.pool_left / len(requester.items),
        scaled_count(requester.n_labels),
        math.log(requester.n_classes / 2) / math.log(MAX_CLASSES / 2),
        _evenness(reading.probabilities.sum(axis=0)[None] + 1 / requester.n_classes)[0],
        scaled_count(len(reading.panel.settled)),
        auc(reading.fused.labels, reading.judged),
        unsure.sum() / max(len(unsure), 1),
        np.sum(1 - confidence) / n_labels / (1 - 1 / requester.n_classes),
        np.count_nonzero(confidence < DOUBTFUL_BELOW) / n_labels,
    ]


def _source_features(requester: Requester) -> Floats:
    panel, evidence, terms = requester.reading().panel, Evidence.of(requester), requester.terms
    trusted = np.array([source.trusted for source in terms.sources])
    in_step = [min(terms.step_items(source), LARGEST_COUNT) for source in range(requester.n_levels)]
    columns: tuple[Any, ...] = (
        [scaled_count(count) for count in in_step],
        panel.source_ranks,
        trusted,
        ~panel.source_is_fixed,
        _scaled(evidence.said.sum(axis=1)),
        np.count_nonzero(requester.asked(), axis=1) / len(requester.items),
        evidence.spent / requester.budget,
        staleness(requester),
        _evenness(evidence.said),
        _scaled(evidence.with_trusted.compared),
        evidence.with_trusted.share,
        _scaled(evidence.with_others.compared),
        evidence.with_others.share,
        evidence.with_model.share,
        np.where(trusted, 1, (1 + panel.now.mean) / 2),
        np.where(trusted, 0, 2 * panel.now.sd),
        *action_masks(requester).reshape(len(RULES), -1),
    )
    return np.column_stack(columns)


def _scaled(counts: Floats) -> Floats:
    return np.log1p(counts) / math.log(LARGEST_COUNT)


def _evenness(counts: Floats) -> Floats:
    """Each row's entropy, from 0 for one class or none to 1 for all alike."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
    return np.asarray(-np.sum(shares * np.log(np.maximum(shares, 1e-9)), axis=1) / math.log(counts.shape[1]))
