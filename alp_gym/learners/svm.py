"""scikit-learn's SVC, with its radial kernel worked out by matrix products and not pair by pair."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.svm import SVC
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from alp_gym.items import Floats

# The kernel of so many rows takes 200 MB. Beyond that, libsvm's own cache holds a part of it.
_MOST_ROWS = 5000
_CELLS_AT_ONCE = 2**20


class RadialSVC(SVC):
    def fit(self, X: Any, y: Any, sample_weight: Floats | None = None) -> Self:
        self._precomputed = None
        if (
            self.kernel != "rbf"
            or self.gamma == "scale"
            or self.probability is True
            or X.shape[0] > _MOST_ROWS
        ):
            return super().fit(X, y, sample_weight)
        self._validate_params()
        gamma = 1 / X.shape[1] if self.gamma == "auto" else self.gamma
        # One of these times (x, 1, ‖x‖²) is −gamma × the squared distance from that row to x.
        self._rows = _beside(2 * gamma * X, -gamma * row_norms(X, squared=True), np.full(X.shape[0], -gamma))
        self._precomputed = SVC(**self.get_params() | {"kernel": "precomputed"})
        with config_context(assume_finite=True, skip_parameter_validation=True):
            self._precomputed.fit(_similarities(X, self._rows), y, sample_weight)
        self.classes_ = self._precomputed.classes_
        return self

    def decision_function(self, X: Any) -> Floats:
        if self._precomputed is None:
            return super().decision_function(X)
        batch = _CELLS_AT_ONCE // self._rows.shape[0]
        return np.concatenate([self._margins(X[at : at + batch]) for at in range(0, X.shape[0], batch)])

    def _margins(self, X: Any) -> Floats:
        model: Any = self._precomputed
        if len(self.classes_) > 2:
            return model.decision_function(_similarities(X, self._rows))
        return _similarities(X, self._rows[model.support_]) @ model.dual_coef_[0] + model.intercept_


def _similarities(X: Any, rows: Any) -> Floats:
    extended = _beside(X, np.ones(X.shape[0]), row_norms(X, squared=True))
    exponents = safe_sparse_dot(extended, rows.T, dense_output=True)
    # Rounding can leave an exponent above 0, and far above it for huge values.
    return np.exp(np.minimum(exponents, 0, out=exponents), out=exponents)


def _beside(X: Any, *columns: Floats) -> Any:
    blocks = [X, np.column_stack(columns)]
    return sparse.hstack(blocks, format="csr") if sparse.issparse(X) else np.hstack(blocks)
