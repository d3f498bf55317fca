"""Encoding each row of a pool at most once, and in a large pool only the rows that get a label."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from alp_gym.items import Items, Rows

SAMPLE_ROWS = 10_000


class EncodedPool:
    """Fits `encoder` on the pool, or on an evenly spaced sample of a large one."""

    def __init__(self, items: Items, encoder: Any) -> None:
        self._items, self._encoder = items, encoder
        self.sample: Rows = np.linspace(0, len(items), min(len(items), SAMPLE_ROWS), False, dtype=np.int64)
        self._encoded = encoder.fit_transform(items.take(self.sample))
        self._place_of_row = np.full(len(items), -1)
        self._place_of_row[self.sample] = np.arange(len(self.sample))

    def encode(self, rows: Rows) -> None:
        """Make these rows available to `features`, as the sample is from the start."""
        new = rows[self._place_of_row[rows] < 0]
        if not len(new):
            return
        blocks = [self._encoded, self._encoder.transform(self._items.take(new))]
        self._place_of_row[new] = self._encoded.shape[0] + np.arange(len(new))
        if sparse.issparse(self._encoded):
            self._encoded = sparse.vstack(blocks, format="csr")
        elif isinstance(self._encoded, pd.DataFrame):
            self._encoded = pd.concat(blocks, ignore_index=True)
        else:
            self._encoded = np.concatenate(blocks)

    def features(self, rows: Rows) -> Any:
        return getattr(self._encoded, "iloc", self._encoded)[self._place_of_row[rows]]
