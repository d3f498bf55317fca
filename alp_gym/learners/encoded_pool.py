"""Encoding each row of a pool at most once, and in a large pool only the rows that get a label."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from alp_gym.items import Items, Rows
from alp_gym.support.seeding import stream

SAMPLE_ROWS = 10_000
FOLDS = 3


class EncodedPool:
    """Fits `encoder` on the pool, or on an evenly spaced sample of a large one."""

    def __init__(self, items: Items, encoder: Any, seed: int) -> None:
        self.items, self._encoder = items, encoder
        self._fold_of_row = stream(seed, "learner folds").integers(FOLDS, size=len(items))
        self.sample: Rows = np.linspace(0, len(items), min(len(items), SAMPLE_ROWS), False, dtype=np.int64)
        self._encoded = encoder.fit_transform(items.take(self.sample))
        self._place_of_row = np.full(len(items), -1)
        self._place_of_row[self.sample] = np.arange(len(self.sample))

    def encode(self, rows: Rows) -> None:
        """Make these rows available to `features`, as the sample is from the start."""
        new = rows[self._place_of_row[rows] < 0]
        if not len(new):
            return
        blocks = [self._encoded, self._encoder.transform(self.items.take(new))]
        self._place_of_row[new] = self._encoded.shape[0] + np.arange(len(new))
        if sparse.issparse(self._encoded):
            self._encoded = sparse.vstack(blocks, format="csr")
        elif isinstance(self._encoded, pd.DataFrame):
            self._encoded = pd.concat(blocks, ignore_index=True)
        else:
            self._encoded = np.concatenate(blocks)

    def folds(self, rows: Rows) -> list[Rows]:
        """The positions in `rows` of each fold. A row is always in the same one."""
        return [np.flatnonzero(self._fold_of_row[rows] == fold) for fold in range(FOLDS)]

    def features(self, rows: Rows) -> Any:
        return getattr(self._encoded, "iloc", self._encoded)[self._place_of_row[rows]]
