"""Items (features without labels) and tasks (items with their true labels)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.int64]
Labels = NDArray[np.uint8]
Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Items:
    """The features of some items. Holds no label."""

    values: Any
    """Items × columns, float32: numbers or category codes (0 upward), NaN where missing."""
    categorical: NDArray[np.bool_]

    def __len__(self) -> int:
        return int(self.values.shape[0])

    def take(self, rows: Rows) -> Items:
        """A copy of these rows, from which no other row is reachable."""
        return Items(self.values[rows], self.categorical)

    def dense(self, rows: Rows | slice = slice(None)) -> NDArray[np.float32]:
        """These rows as one C-ordered array with a column per entry of `categorical`."""
        return np.ascontiguousarray(self.values[rows])


@dataclass(frozen=True, eq=False)
class Task:
    """A binary classification task: items and their true labels, 1 for the positive class."""

    items: Items
    labels: Labels
