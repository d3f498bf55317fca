"""A campaign's model as a scikit-learn classifier."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin

from alp_agents.campaign.intake.cells import opened_as_text, path_of
from alp_agents.campaign.reporting.calibration import decide
from alp_agents.campaign.reporting.export import prediction_table
from alp_agents.campaign.reporting.model import FinalModel
from alp_gym.items import Floats
from alp_gym.support.errors import InputError
from alp_gym.tables.features import items_like
from alp_gym.tables.names import listing, usual_column

_ROWS_AT_ONCE = 20_000


class CampaignClassifier(ClassifierMixin, BaseEstimator):
    """Already fitted: as with scikit-learn's `FrozenEstimator`, `fit` and `clone` change nothing.

    It takes a table with the items' columns, an array of those that it learnt from, or a list of texts.
    """

    classes_: np.ndarray
    thresholds_: Floats
    feature_names_in_: np.ndarray

    @classmethod
    def of(cls, model: FinalModel, layout: dict[str, Any], threshold: float | None = None) -> Self:
        self, items = cls(), model.requester.items
        self._calibration, self._learner = model.calibration, model.requester.model
        self._columns, self._is_sparse = items.columns, items.is_sparse
        self._id_column, self._decimal_mark = layout["id_column"], layout["decimal_mark"]
        self.classes_ = np.array(model.view.accounts.setup.classes, object)
        self.thresholds_ = model.thresholds(threshold)
        self.feature_names_in_ = np.array(
            [column.name for column in items.columns if not column.model], object
        )
        self.n_features_in_ = len(self.feature_names_in_)
        return self

    def fit(self, X: Any = None, y: Any = None) -> Self:
        return self

    def __sklearn_clone__(self) -> Self:
        return self

    def predict_proba(self, X: Any) -> Floats:
        """A row per item, and a column for each of `classes_`."""
        with self._opened(X) as frame:
            return self._probabilities(frame)

    def predict(self, X: Any) -> np.ndarray:
        """By `thresholds_`, so that a rare class is found too."""
        return np.asarray(self.classes_[decide(self.predict_proba(X), self.thresholds_)])

    def predict_table(self, X: Any) -> pd.DataFrame:
        """Each item's id, or else its row, and then its label, confidence and probabilities."""
        with self._opened(X) as frame:
            chances, name = self._probabilities(frame), usual_column(frame, [self._id_column])
        table = prediction_table(chances, decide(chances, self.thresholds_), list(self.classes_))
        table.insert(0, "id" if name else "row", frame[name].to_numpy() if name else frame.index)
        table.attrs["thresholds"] = dict(zip(self.classes_, self.thresholds_.tolist(), strict=True))
        return table

    @contextmanager
    def _opened(self, X: Any) -> Iterator[pd.DataFrame]:
        table = self._as_table(X)
        with opened_as_text(table, "the items", self.feature_names_in_) as frame:
            # Cells that are still text, as a batch's are, were typed like the campaign's own.
            is_typed = isinstance(table, pd.DataFrame) and any(map(pd.api.types.is_float_dtype, table.dtypes))
            if frame.attrs.get("decimal_mark") in (None, "?") and self._decimal_mark and not is_typed:
                frame.attrs["decimal_mark"] = self._decimal_mark
            yield frame

    def _probabilities(self, frame: pd.DataFrame) -> Floats:
        parts = (
            frame.iloc[start : start + _ROWS_AT_ONCE] for start in range(0, len(frame) or 1, _ROWS_AT_ONCE)
        )
        prepared = (self._learner.prepare(items_like(part, self._columns, self._is_sparse)) for part in parts)
        return np.concatenate([self._calibration(self._learner.score(each)) for each in prepared])

    def _as_table(self, X: Any) -> Any:
        if (
            isinstance(X, pd.DataFrame)
            or path_of(X)
            or (isinstance(X, list) and X and isinstance(X[0], dict))
        ):
            return X
        frame = pd.DataFrame(X)
        if frame.shape[1] != self.n_features_in_:
            raise InputError(f"give a table with the columns {listing(self.feature_names_in_)}")
        return frame.set_axis(self.feature_names_in_, axis=1)
