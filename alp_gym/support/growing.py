"""Columns of whole numbers that grow at the end, at a constant cost for each new row."""

from typing import Any

import numpy as np

from alp_gym.items import Rows


class GrowingTable:
    def __init__(self, n_columns: int) -> None:
        self._cells = np.empty((n_columns, 256), np.int64)
        self.length = 0

    def __getitem__(self, column: int) -> Rows:
        """A view, which later rows leave as it is."""
        return self._cells[column, : self.length]

    def append(self, count: int, *columns: Any) -> None:
        """Each column is `count` numbers, or one for all the new rows."""
        start, self.length = self.length, self.length + count
        if self.length > self._cells.shape[1]:
            self._cells = np.pad(self._cells[:, :start], ((0, 0), (0, start + 2 * count)))
        for index, column in enumerate(columns):
            self._cells[index, start : self.length] = column
