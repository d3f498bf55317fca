"""Performance measures, fast enough to call thousands of times a decision."""

from collections.abc import Callable

import numpy as np

from alp_gym.items import Floats, Labels, Rows
from alp_gym.support.jit import kernel, part, signed, unsigned

Measure = Callable[[Labels, Floats], float]
CELLS_PER_POSITIVE = 2


def as_probabilities(scores: Floats) -> Floats:
    """Items × classes. For two classes, a learner gives only the second's score."""
    return np.column_stack([1 - scores, scores]) if scores.ndim == 1 else scores


def auc(labels: Labels, scores: Floats) -> float:
    """Area under the ROC curve; 0.5 unless two classes are present.

    With a column of scores per class, it is the mean over the classes present of each against the rest.
    """
    if scores.ndim == 2:
        by_class = [auc(labels == label, scores[:, label]) for label in np.flatnonzero(np.bincount(labels))]
        return float(np.mean(by_class or 0.5))
    positives = scores.compress(labels)
    if not (pairs := len(positives) * (len(scores) - len(positives))):
        return 0.5
    positives.sort()
    cells = np.zeros(CELLS_PER_POSITIVE * len(positives) + 2, np.int64)
    # Among themselves, the positives win half of their pairs.
    half_wins = _half_wins(positives, np.ascontiguousarray(scores), cells) - len(positives) ** 2
    return float(half_wins) / (2 * pairs)


def accuracy(labels: Labels, scores: Floats) -> float:
    return float(np.mean(as_probabilities(scores).argmax(axis=1) == labels)) if len(labels) else 0.5


def brier_skill(labels: Labels, scores: Floats) -> float:
    """One less the mean squared error, so that higher is better."""
    if not len(labels):
        return 0.75
    if scores.ndim == 1:
        return float(1 - np.mean((scores - labels) ** 2))
    return float(1 - np.sum((scores - np.eye(scores.shape[1])[labels]) ** 2) / (2 * len(labels)))


MEASURES: dict[str, Measure] = {"auc": auc, "accuracy": accuracy, "brier": brier_skill}


@kernel
def _half_wins(positives: Floats, scores: Floats, starts: Rows) -> int:
    """Over all pairs, 2 where the positive is higher and 1 for a tie.

    The sorted positives are dealt into cells of equal width, so that a score finds its place unsorted.
    """
    lowest, last_cell = positives[0], len(starts) - 2
    scale = last_cell / (positives[-1] - lowest + 1e-30)
    for score in positives:
        starts[_cell(score, lowest, scale, last_cell) + 1] += 1
    for cell in range(1, len(starts)):
        starts[cell] += starts[cell - 1]
    total = 2 * len(positives) * len(scores)
    for score in scores:
        cell = _cell(score, lowest, scale, last_cell)
        start, end = starts[unsigned(cell)], starts[unsigned(cell + 1)]
        top = positives[unsigned(max(end - 1, 0))]
        if positives[unsigned(min(start, max(end - 1, 0)))] == top:
            total -= 2 * start + (end - start) * (signed(top < score) + signed(top <= score))
        else:
            alike = positives[start:end]
            total -= 2 * start + np.searchsorted(alike, score) + np.searchsorted(alike, score, "right")
    return total


@part
def _cell(score: float, lowest: float, scale: float, last_cell: int) -> int:
    place = (score - lowest) * scale
    return int(min(place if place > 0 else 0.0, last_cell))


def likeliest(probabilities: Floats) -> Floats:
    """Each row's highest."""
    return _highest_of_rows(probabilities)[0]


def likeliest_class(probabilities: Floats) -> Labels:
    """The first, where several are equal."""
    return _highest_of_rows(probabilities)[1]


def _highest_of_rows(values: Floats) -> tuple[Floats, Labels]:
    """Taken by columns, since NumPy is slow to reduce short rows."""
    highest, places = np.full(len(values), -np.inf), np.zeros(len(values), np.uint8)
    _raise_to(np.asfortranarray(values, np.float64).T, highest, places)
    return highest, places


@kernel
def _raise_to(columns: Floats, highest: Floats, places: Labels) -> None:
    for place in range(len(columns)):
        for row in range(len(highest)):
            is_higher = columns[place, row] > highest[row]
            highest[row] = columns[place, row] if is_higher else highest[row]
            places[row] = place if is_higher else places[row]
