"""Setting up a scikit-learn classifier: the named ones, and the form of input that a user's expects."""

from itertools import starmap
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder
from sklearn.utils import get_tags

from alp_gym.items import Items
from alp_gym.learners import LEAST_C, check_options
from alp_gym.learners.encoding import Encoder
from alp_gym.learners.new_categories import accept_new_categories
from alp_gym.learners.scikit import ScikitLearner
from alp_gym.learners.svm import RadialSVC
from alp_gym.support.checks import number_between, one_of
from alp_gym.support.errors import InputError
from alp_gym.support.seeding import stream

INPUTS = ("numbers", "frame", "text")
_TAKE_FRAMES = (ColumnTransformer, FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder)


class _Raw:
    """Stands in for the encoder where a pipeline does its own encoding."""

    def __init__(self, form: str) -> None:
        self._form = form

    def transform(self, items: Items) -> Any:
        if self._form == "text":
            return _texts(items)
        if items.is_sparse and not items.columns:
            return items.values
        frame = items.frame()
        return frame if any(isinstance(name, str) for name in frame) else frame.to_numpy()

    fit_transform = transform


def _texts(items: Items) -> Any:
    if items.has_text:
        return np.array(items.texts(), dtype=object)
    names = [column.name for column in items.columns if column.kind == "category"]
    if not names:
        raise InputError("the learner takes raw text, and the items have no column of text")
    return items.frame()[names].astype(object).fillna("").astype(str).agg("\n".join, axis=1).to_numpy(object)


def estimator_learner(
    learner: Any, items: Items, seed: int, n_classes: int, options: dict[str, Any]
) -> ScikitLearner:
    encoder: Encoder | _Raw
    if isinstance(learner, str):
        name = f"the learner {learner!r}"
        estimator, encoder = _named(learner, items)
        if learner == "linear":
            options = _logistic_options(options)
    else:
        name = type(learner).__name__
        estimator = _checked_clone(learner)
        options = dict(options)
        encoder = _encoder_for(estimator, items, options.pop("input", None))
    check_options(options, estimator.get_params(), name)
    estimator = clone(estimator.set_params(**options))
    _seed(estimator, seed)
    accept_new_categories(estimator)
    return ScikitLearner(items, seed, n_classes, estimator, encoder)


def _named(name: str, items: Items) -> tuple[Any, Encoder]:
    if name == "svm":
        # R's e1071::svm: scaled columns, a radial kernel, cost 1, gamma = 1 / columns. On unit-length
        # rows of text that gamma would make the kernel constant.
        return RadialSVC(gamma=1.0 if items.has_text or items.is_sparse else "auto"), Encoder(scale="column")
    if name == "bagging":
        # R's ipred::bagging: 25 unpruned trees (rpart stops at depth 30), which may split on any column.
        return RandomForestClassifier(25, max_features=None, max_depth=30), Encoder()
    return LogisticRegression(max_iter=1000), Encoder(scale="row")


def _logistic_options(options: dict[str, Any]) -> dict[str, Any]:
    """Our options `C` and `penalty`, in scikit-learn's words."""
    options = dict(options)
    if "C" in options:
        options["alpha"] = 1 / number_between(options.pop("C"), "C", LEAST_C, np.inf)
    if "penalty" in options:
        penalty = options.pop("penalty")
        if penalty is None:
            options["alpha"] = 0.0
        elif penalty != "elasticnet":
            options["l1_ratio"] = float(one_of(penalty, "penalty", ("l1", "l2")) == "l1")
    return options


def _checked_clone(learner: Any) -> Any:
    if isinstance(learner, type):
        raise InputError(f"learner must be an instance: write {learner.__name__}(), with the brackets")
    if not (hasattr(learner, "fit") and hasattr(learner, "get_params")):
        raise InputError(f"learner must be a name or a scikit-learn classifier, not {learner!r}")
    return clone(learner)


def _entry_steps(estimator: Any) -> list[Any]:
    """The steps that receive the estimator's input."""
    if isinstance(estimator, Pipeline):
        return _entry_steps(next(step for _, step in estimator.steps if step not in (None, "passthrough")))
    if isinstance(estimator, FeatureUnion):
        inner = [step for _, step in estimator.transformer_list]
    elif isinstance(getattr(estimator, "estimators", None), list):
        inner = [step for _, step in estimator.estimators]
    else:
        inner = [getattr(estimator, "estimator", None)]
    return [entry for step in inner if hasattr(step, "fit") for entry in _entry_steps(step)] or [estimator]


def _input_of(step: Any, items: Items) -> str:
    if hasattr(step, "build_analyzer"):
        return "text"
    own_transformer = hasattr(step, "transform") and not type(step).__module__.startswith("sklearn.")
    imputes_strings = isinstance(step, SimpleImputer) and step.strategy in ("most_frequent", "constant")
    if isinstance(step, _TAKE_FRAMES) or own_transformer or (imputes_strings and items.categorical.all()):
        bare_text = items.has_text and [column.name for column in items.columns] == [0]
        return "text" if bare_text and not isinstance(step, ColumnTransformer) else "frame"
    return "numbers"


def _names_columns(option: str, value: Any) -> bool:
    """Whether this part or option of an estimator refers to the user's own columns."""
    if isinstance(value, ColumnTransformer):
        return any(
            callable(picked) or any(isinstance(each, str) for each in np.ravel(np.array(picked, object)))
            for *_, picked in value.transformers
        )
    if option.endswith(("categorical_features", "cat_features")):
        return value is not None and not isinstance(value, str)
    return option.endswith("monotonic_cst") and isinstance(value, dict)


def _encoder_for(estimator: Any, items: Items, form: str | None) -> Encoder | _Raw:
    steps = _entry_steps(estimator)
    least = "frame" if any(starmap(_names_columns, estimator.get_params().items())) else "numbers"
    form = form or max(least, *(_input_of(step, items) for step in steps), key=INPUTS.index)
    if form not in INPUTS:
        raise InputError(f"input must be one of {', '.join(INPUTS)}, not {form!r}")
    if form != "numbers":
        return _Raw(form)
    if not isinstance(estimator, BaseEstimator):
        return Encoder(dense=True)
    if all(isinstance(step, CategoricalNB) for step in steps):
        return Encoder(dense=True, one_hot=False)
    # A scaler lets NaN through to a step that may refuse it, and refuses sparse input though tagged for it.
    centres = any(
        getattr(step, "with_mean", False) or getattr(step, "with_centering", False) for step in steps
    )
    imputes = all(type(step).__name__.endswith("Imputer") for step in steps)
    tags = get_tags(estimator).input_tags
    dense = centres or not tags.sparse
    takes_missing = tags.allow_nan and not isinstance(estimator, Pipeline) and (dense or not items.has_text)
    return Encoder(dense=dense, keep_missing=imputes or takes_missing)


def _seed(estimator: Any, seed: int) -> None:
    """Seed every part, splitters included, that the user has not seeded."""
    generator = stream(seed, "estimator")
    for name, value in sorted(estimator.get_params().items()):
        if name.rpartition("__")[2] == "random_state" and value is None:
            estimator.set_params(**{name: int(generator.integers(2**31))})
        elif hasattr(value, "get_n_splits") and getattr(value, "random_state", 0) is None:
            value.random_state = int(generator.integers(2**31))
