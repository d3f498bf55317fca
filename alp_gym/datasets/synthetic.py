"""Generated tasks of varied size, class balance and difficulty, for training agents that transfer."""

from collections.abc import Callable

import numpy as np

from alp_gym.items import Items, Labels, Task

ROWS = (3_000, 12_000)
COLUMNS = (8, 48)
RARER_CLASS_SHARE = (0.07, 0.5)
CLUSTERS_PER_CLASS = (1, 6)
SEPARATION = (2.5, 9.0)
"""The typical distance between two clusters, in standard deviations."""
CATEGORY_EDGES = (-1.0, -0.3, 0.3, 1.0)

RARE = "synthetic-rare"
RARE_COLUMNS = (5, 24)
RARE_SHARE = (0.035, 0.3)
RARE_SEPARATION = (1.8, 7.0)

Generate = Callable[[np.random.Generator, int], Task]


def generator_of(dataset: object) -> Generate:
    return rare_task if isinstance(dataset, str) and dataset == RARE else synthetic_task


def rare_task(rng: np.random.Generator, n_classes: int = 2) -> Task:
    """A rare positive class, with fewer columns and less separation."""
    rows, columns = round(_log_uniform(rng, ROWS)), round(_log_uniform(rng, RARE_COLUMNS))
    labels = (rng.random(rows) < _log_uniform(rng, RARE_SHARE)).astype(np.uint8)
    return _clustered(rng, labels, n_classes, columns, RARE_SEPARATION)


def synthetic_task(rng: np.random.Generator, n_classes: int = 2) -> Task:
    """Each class is a few Gaussian clusters; some columns are noise, sparse or categorical."""
    rows, columns = round(_log_uniform(rng, ROWS)), round(_log_uniform(rng, COLUMNS))
    return _clustered(rng, _labels(rng, rows, n_classes), n_classes, columns, SEPARATION)


def _clustered(
    rng: np.random.Generator, labels: Labels, n_classes: int, columns: int, separation: tuple[float, float]
) -> Task:
    rows, clusters = len(labels), round(_log_uniform(rng, CLUSTERS_PER_CLASS))
    relevance = rng.exponential(size=columns) ** rng.uniform(0.3, 1.2)
    spread = _log_uniform(rng, separation) * relevance / np.sqrt(2 * np.sum(relevance**2))
    centres = (rng.standard_normal((n_classes * clusters, columns)) * spread).astype(np.float32)
    cluster = clusters * labels.astype(np.int64) + rng.choice(
        clusters, rows, p=rng.dirichlet(np.full(clusters, 2.0))
    )
    values = centres[cluster] + rng.standard_normal((rows, columns), np.float32)

    kinds = rng.choice(["dense", "sparse", "categorical"], columns, p=rng.dirichlet([1.0, 0.5, 0.5]))
    for column in np.flatnonzero(kinds == "sparse"):
        values[:, column] = np.maximum(values[:, column], rng.uniform(0, 1))
    for column in np.flatnonzero(kinds == "categorical"):
        values[:, column] = sum(values[:, column] > edge for edge in CATEGORY_EDGES)
    return Task(Items(values, kinds == "categorical"), labels, tuple(map(str, range(n_classes))))


def _labels(rng: np.random.Generator, rows: int, n_classes: int) -> Labels:
    if n_classes > 2:
        shares = (rng.dirichlet(np.full(n_classes, 2.0)) + 1 / n_classes) / 2
        return rng.choice(n_classes, rows, p=shares).astype(np.uint8)
    rare_share = rng.uniform(*RARER_CLASS_SHARE)
    return (rng.random(rows) < rng.choice([rare_share, 1 - rare_share])).astype(np.uint8)


def _log_uniform(rng: np.random.Generator, bounds: tuple[float, float]) -> float:
    return float(np.exp(rng.uniform(*np.log(bounds))))
