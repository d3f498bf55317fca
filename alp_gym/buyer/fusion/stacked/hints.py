"""A judge's scores as evidence about each item's class."""

import numpy as np

from alp_gym.buyer.fusion.base import count_votes
from alp_gym.items import Floats, Rows

SCORE_FLOOR = 0.04
HEDGE = 0.12


def as_hint(scores: Floats) -> Floats:
    """Log odds with a mean of 0 for each class, and a spread of 1."""
    logs = centred_logs(scores + SCORE_FLOOR / scores.shape[1])
    logs -= class_means(logs)
    return np.asarray(logs / max(np.sqrt(np.mean(logs**2)), 1e-9))


def centred_logs(chances: Floats) -> Floats:
    logs = np.log(chances, order="F")
    return np.asarray(logs - logs.sum(axis=1, keepdims=True) / logs.shape[1])


def class_means(values: Floats) -> Floats:
    """`mean` takes three times as long on a small array."""
    return np.asarray(values.sum(axis=0) / len(values))


def rows_of(values: Floats, rows: Rows) -> Floats:
    """`values[rows]`, but quicker, and in Fortran order."""
    return values.T.take(rows, axis=-1).T


def hedged(chances: Floats) -> Floats:
    """Moved toward the mix of classes, so that no judge can be too sure to be overruled by answers."""
    return (1 - HEDGE) * chances + HEDGE * class_means(chances)


def agreements(groups: Rows, labels: Rows, hint: Floats, n_groups: int) -> Floats:
    """For each group of answers, by how many standard errors it follows the hint."""
    n_classes = hint.shape[1]
    said = count_votes(groups, labels, n_groups, n_classes)
    counts = np.maximum(said.sum(axis=1), 1)
    usual = rows_of(said / counts[:, None], groups)
    products = hint[np.arange(len(labels)), labels] - np.sum(usual * hint, axis=1)
    return np.bincount(groups, products, n_groups) / np.sqrt(np.bincount(groups, products**2, n_groups) + 1)


def agreement(labels: Rows, hint: Floats) -> float:
    return float(agreements(np.zeros_like(labels), labels, hint, 1)[0])
