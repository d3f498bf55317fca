"""The classifiers that a requester can train."""

import math
from collections.abc import Iterable
from typing import Any

from alp_gym.items import MAX_CLASSES, Items
from alp_gym.learners.base import Learner
from alp_gym.support.checks import number_between, whole_number
from alp_gym.support.errors import InputError

__all__ = ["LEARNERS", "LEARNER_VERSIONS", "Learner", "learner_name", "make_learner", "noisy_label_learner"]

LEARNERS = ("auto", "forest", "svm", "bagging", "linear")
LEARNER_VERSIONS: dict[str, int] = {"forest": 1, "linear": 2, "svm": 2, "bagging": 2, "scikit": 2}
"""A version rises when the learner's two-class episodes change. "scikit" is the adapter of users' own."""
_TREE_OPTIONS = {"trees", "min_rows"}
LEAST_C = 1e-12
_EMBEDDING_FROM_COLUMNS = 128


def learner_name(learner: Any, items: Items) -> str:
    """The key in `LEARNER_VERSIONS` of the learner that `make_learner` gives for these items."""
    if not isinstance(learner, str):
        return "scikit"
    if learner not in LEARNERS:
        raise InputError(
            f"unknown learner {learner!r}. Use one of {', '.join(LEARNERS)}, or a scikit-learn classifier"
        )
    if learner == "auto":
        return "linear" if items.has_text or items.is_sparse else "forest"
    return learner


def make_learner(learner: Any, items: Items, seed: int, n_classes: int = 2, /, **options: Any) -> Learner:
    """A learner for this pool: one of `LEARNERS`, or any scikit-learn classifier or pipeline."""
    name = learner_name(learner, items)
    n_classes = whole_number(n_classes, "the number of classes", 2, MAX_CLASSES)
    if name == "forest" or (name == "bagging" and options.keys() <= _TREE_OPTIONS):
        return _trees(name, items, seed, n_classes, options)
    if name == "linear" and options.keys() <= {"C"} and options.get("C") != math.inf:
        from alp_gym.learners.linear import LinearLearner

        return LinearLearner(
            items, seed, n_classes, number_between(options.get("C", 1), "C", LEAST_C, math.inf)
        )

    from alp_gym.learners.estimators import estimator_learner

    return estimator_learner(learner if name == "scikit" else name, items, seed, n_classes, options)


def noisy_label_learner(items: Items) -> tuple[str, dict[str, Any]]:
    """The learner and options for noisy labels on this kind of data. docs/learners.md has the figures."""
    if not items.is_sparse and _are_embeddings(items):
        return "linear", {"C": 0.1}
    if items.has_text or items.is_sparse:
        return "linear", {"C": 0.3}
    return "forest", {"min_rows": 30}


def check_options(options: Iterable[str], allowed: Iterable[str], learner: str) -> None:
    allowed = sorted(allowed)
    if unknown := [option for option in options if option not in allowed]:
        raise InputError(f"{learner} has no option {unknown[0]!r}. Its options are: {', '.join(allowed)}")


def _trees(name: str, items: Items, seed: int, n_classes: int, options: dict[str, Any]) -> Learner:
    from alp_gym.learners.forest import BaggingLearner, ForestLearner

    check_options(options, _TREE_OPTIONS, "the forest")
    kind = ForestLearner if name == "forest" else BaggingLearner
    if items.has_text or items.is_sparse:
        from alp_gym.learners.narrowed import NarrowedLearner

        return NarrowedLearner(items, lambda narrow: kind(narrow, seed, n_classes, **options))
    return kind(items, seed, n_classes, **options)


def _are_embeddings(items: Items) -> bool:
    """Mostly a column of vectors, or many columns that each take both signs."""
    width = len(items.categorical)
    if 2 * sum(column.width for column in items.columns if column.kind == "vector") > width:
        return True
    sample = items.dense(slice(1000))
    both_signs = int(((sample < 0).any(axis=0) & (sample > 0).any(axis=0)).sum())
    return width >= _EMBEDDING_FROM_COLUMNS and 2 * both_signs > width
