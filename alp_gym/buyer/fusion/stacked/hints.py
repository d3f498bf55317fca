"""A judge's scores as evidence about each item's class."""

from __future__ import annotations

import numpy as np

from alp_gym.buyer.fusion.base import count_votes
from alp_gym.items import Floats, Rows

SCORE_FLOOR = 0.04
HEDGE = 0.12


def as_hint(scores: Floats) -> Floats:
    """Log odds with a mean of 0 for each class, and a spread of 1."""
    logs = np.log(scores + SCORE_FLOOR / scores.shape[1])
    logs -= np.einsum("ic->i", logs)[:, None] / logs.shape[1]
    logs -= class_means(logs)
    return np.asarray(logs / max(np.sqrt(np.mean(logs**2)), 1e-9))


def class_means(values: Floats) -> Floats:
    """Several times as fast as `mean` where the rows are short."""
    return np.asarray(np.einsum("ic->c", values) / len(values))


def hedged(chances: Floats) -> Floats:
    """Moved toward the mix of classes, so that no judge can be too sure to be overruled by answers."""
    return (1 - HEDGE) * chances + HEDGE * class_means(chances)


def agreements(groups: Rows, labels: Rows, hint: Floats, n_groups: int) -> Floats:
    """For each group of answers, by how many standard errors it follows the hint."""
    n_classes = hint.shape[1]
    said = count_votes(groups, labels, n_groups, n_classes)
    counts = np.maximum(said.sum(axis=1), 1)
    centred = np.eye(n_classes)[labels] - (said / counts[:, None])[groups]
    products = np.einsum("ic,ic->i", centred, hint)
    return np.bincount(groups, products, n_groups) / np.sqrt(np.bincount(groups, products**2, n_groups) + 1)


def agreement(labels: Rows, hint: Floats) -> float:
    return float(agreements(np.zeros_like(labels), labels, hint, 1)[0])
