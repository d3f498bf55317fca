"""The arguments of a fit, checked and in one form."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from alp_gym.items import Floats, Labels, Rows
from alp_gym.support.metrics import likeliest_class

_SUM_TOLERANCE = 1e-4


@dataclass(frozen=True, eq=False)
class TrainingSet:
    rows: Rows
    labels: Labels
    """Each row's class or, with soft labels, its likeliest."""
    soft_labels: Floats | None
    weights: Floats
    n_classes: int

    @classmethod
    def checked(
        cls, rows: ArrayLike, labels: ArrayLike, weights: ArrayLike | None, n_classes: int
    ) -> TrainingSet:
        """Copies its arguments. Kernels check no bounds, so this must."""
        rows, labels = np.array(rows, np.int64), np.asarray(labels)
        if labels.shape not in ((len(rows),), (len(rows), n_classes)):
            raise ValueError(
                f"labels of shape {labels.shape} do not fit {len(rows)} rows of {n_classes} classes"
            )
        if np.bincount(rows).max(initial=0) > 1:
            raise ValueError("a row may be given only once; soft labels can say that its answers differ")
        if weights is None:
            weights = np.ones(len(rows))
        else:
            weights = np.array(weights, np.float64)
            if weights.shape != rows.shape or not ((weights >= 0) & (weights <= 1)).all():
                raise ValueError("weights must hold one number from 0 to 1 for each row")
        if labels.ndim == 1:
            classes = labels.astype(np.uint8)
            if classes.max(initial=0) >= n_classes or (
                labels.dtype != np.uint8 and (classes != labels).any()
            ):
                raise ValueError(f"labels must be class numbers from 0 to {n_classes - 1}")
            return cls(rows, classes, None, weights, n_classes)
        soft = np.array(labels, np.float64, order="F")
        if not ((soft >= 0).all() and (np.abs(soft.sum(axis=1) - 1) < _SUM_TOLERANCE).all()):
            raise ValueError("each row of soft labels must be probabilities that sum to 1")
        classes = likeliest_class(soft)
        return cls(rows, classes, soft if np.count_nonzero(soft) > len(rows) else None, weights, n_classes)

    @classmethod
    def empty(cls, n_classes: int) -> TrainingSet:
        return cls(np.empty(0, np.int64), np.empty(0, np.uint8), None, np.empty(0), n_classes)

    def __len__(self) -> int:
        return len(self.rows)

    def probabilities(self) -> Floats:
        """Rows × classes, whether the labels are soft or not."""
        return np.eye(self.n_classes)[self.labels] if self.soft_labels is None else self.soft_labels

    def without(self, *positions: Rows) -> TrainingSet:
        """The same rows, with these at weight 0."""
        weights = self.weights.copy()
        for some in positions:
            weights[some] = 0
        return TrainingSet(self.rows, self.labels, self.soft_labels, weights, self.n_classes)

    def has_class(self) -> NDArray[np.bool_]:
        """For each class, whether any weight is on it."""
        if self.soft_labels is None:
            return np.bincount(self.labels, self.weights, self.n_classes) > 0
        return self.weights @ self.soft_labels > 0

    def can_teach(self) -> bool:
        return bool(np.count_nonzero(self.has_class()) > 1)
