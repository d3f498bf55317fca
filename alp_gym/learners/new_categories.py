"""The first few labeled items never cover every category or region, and a user's estimator must bear that."""

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.naive_bayes import CategoricalNB
from sklearn.neighbors import RadiusNeighborsClassifier
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

from alp_gym.items import Floats, Labels


def accept_new_categories(estimator: Any) -> None:
    """Changes the estimator, which must be a clone."""
    for step in (estimator, *estimator.get_params().values()):
        if isinstance(step, OneHotEncoder) and step.handle_unknown == "error":
            step.set_params(handle_unknown="ignore")
        elif isinstance(step, OrdinalEncoder) and step.handle_unknown == "error":
            step.set_params(handle_unknown="use_encoded_value", unknown_value=-1)
        elif type(step) is CategoricalNB:
            step.__class__ = OpenCategoricalNB
        elif isinstance(step, RadiusNeighborsClassifier) and step.outlier_label is None:
            step.set_params(outlier_label="most_frequent")


class OpenCategoricalNB(CategoricalNB):
    """A category that no training row had says nothing, where scikit-learn would raise an IndexError."""

    def predict_proba(self, X: Any) -> Floats:
        codes = np.asarray(X).astype(np.int64)
        logs = np.tile(self.class_log_prior_, (len(codes), 1))
        for column, by_category in zip(codes.T, self.feature_log_prob_, strict=True):
            is_known = (column >= 0) & (column < by_category.shape[1])
            logs[is_known] += by_category.T[column[is_known]]
        return softmax(logs, axis=1)

    def predict(self, X: Any) -> Labels:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
