"""Turning items into the matrices that scikit-learn's classifiers take. Fitted on the pool alone.

scikit-learn is slow to import, and plain text and numbers need none of it, so each part imports its own.
"""

from typing import Any, Literal

import numpy as np
from scipy import sparse

from alp_gym.items import LARGEST, Floats, Items
from alp_gym.learners.text import Text

Scale = Literal["none", "column", "row"]
"""Numbers as they are, with variance 1 in each column, or with variance 1 summed over the row."""

DENSE_COLUMNS = 1000
"""How many of the most used words or sparse columns are kept for a learner that takes no sparse matrix."""
_ONE_HOT_CATEGORIES = 100


class Encoder:
    """Numbers with their gaps filled, then one-hot categories, then TF-IDF of the text."""

    def __init__(
        self, *, scale: Scale = "none", dense: bool = False, keep_missing: bool = False, one_hot: bool = True
    ) -> None:
        self._scale, self._dense, self._keep_missing, self._one_hot = scale, dense, keep_missing, one_hot
        self._parts: list[Any] = []

    def fit_transform(self, pool: Items) -> Any:
        self._parts = []
        if pool.is_sparse:
            self._parts.append(_SparseNumbers(self._scale, self._dense))
        elif not pool.categorical.all():
            self._parts.append(_Numbers(self._scale, self._keep_missing))
        if pool.categorical.any():
            self._parts.append(_Categories() if self._one_hot else _CategoryNumbers())
        if pool.has_text:
            self._parts.append(Text(DENSE_COLUMNS if self._dense else None))
        return self._join([part.fit_transform(pool) for part in self._parts])

    def transform(self, items: Items) -> Any:
        return self._join([part.transform(items) for part in self._parts])

    def _join(self, blocks: list[Any]) -> Any:
        if any(map(sparse.issparse, blocks)):
            joined = sparse.hstack([sparse.csr_matrix(block) for block in blocks], format="csr")
            return joined.toarray() if self._dense else joined
        return np.hstack(blocks)


class _Numbers:
    def __init__(self, scale: Scale, keep_missing: bool) -> None:
        self._scale, self._keep_missing = scale, keep_missing

    def fit_transform(self, pool: Items) -> Floats:
        numbers = pool.values[:, ~pool.categorical].astype(np.float64)
        numbers[np.abs(numbers) >= LARGEST] = np.nan
        numbers[:, np.isnan(numbers).all(axis=0)] = 0
        self._lowest, self._highest = np.nanmin(numbers, axis=0), np.nanmax(numbers, axis=0)
        self._mean, self._deviation = np.nanmean(numbers, axis=0), np.nanstd(numbers, axis=0)
        self._deviation[self._lowest == self._highest] = 1
        if self._scale == "row":
            self._deviation *= np.sqrt(numbers.shape[1])
        return self.transform(pool)

    def transform(self, items: Items) -> Floats:
        numbers = items.values[:, ~items.categorical].astype(np.float64)
        np.copyto(numbers, self._highest, where=numbers >= LARGEST)
        np.copyto(numbers, self._lowest, where=numbers <= -LARGEST)
        if not self._keep_missing:
            np.copyto(numbers, self._mean, where=np.isnan(numbers))
        return numbers if self._scale == "none" else (numbers - self._mean) / self._deviation


class _SparseNumbers:
    def __init__(self, scale: Scale, dense: bool) -> None:
        self._scale, self._dense = scale, dense

    def fit_transform(self, pool: Items) -> Any:
        from sklearn.feature_extraction.text import TfidfTransformer
        from sklearn.preprocessing import Normalizer

        self._kept = None
        if self._dense or self._scale != "none":
            # Hashed features leave most of a million columns empty, and a solver pays for each.
            columns, uses = np.unique(np.append(pool.values.indices, 0), return_counts=True)
            self._kept = np.sort(
                columns[np.argsort(-uses, kind="stable")[: DENSE_COLUMNS if self._dense else None]]
            )
        stored = np.abs(pool.values.data)
        self._highest = float(stored[stored < LARGEST].max(initial=0))
        numbers = self._finite(pool)
        are_counts = np.array_equal(numbers.data, np.abs(numbers.data).round())
        self._scaler = TfidfTransformer() if are_counts else Normalizer()
        return numbers if self._scale == "none" else self._scaler.fit_transform(numbers)

    def transform(self, items: Items) -> Any:
        numbers = self._finite(items)
        return numbers if self._scale == "none" else self._scaler.transform(numbers)

    def _finite(self, items: Items) -> Any:
        numbers = (items.values if self._kept is None else items.values[:, self._kept]).astype(np.float64)
        infinite = np.abs(numbers.data) >= LARGEST
        numbers.data[infinite] = np.sign(numbers.data[infinite]) * self._highest
        np.nan_to_num(numbers.data, copy=False)
        return numbers


class _CategoryNumbers:
    """Each category's number among the pool's, or -1 if the pool lacks it. Missing is a category too."""

    def fit_transform(self, pool: Items) -> Floats:
        from sklearn.preprocessing import OrdinalEncoder

        self._ordinal = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
        self._ordinal.fit(np.nan_to_num(pool.values[:, pool.categorical], nan=-1))
        return self.transform(pool)

    def transform(self, items: Items) -> Floats:
        return self._ordinal.transform(np.nan_to_num(items.values[:, items.categorical], nan=-1))


class _Categories:
    def fit_transform(self, pool: Items) -> Floats:
        from sklearn.preprocessing import OneHotEncoder

        self._one_hot = OneHotEncoder(
            handle_unknown="ignore", max_categories=_ONE_HOT_CATEGORIES, sparse_output=False
        )
        return self._one_hot.fit_transform(pool.values[:, pool.categorical])

    def transform(self, items: Items) -> Floats:
        return self._one_hot.transform(items.values[:, items.categorical])
