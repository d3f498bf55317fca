"""Fusing a table of responses, with the columns task, worker and label, into one label per task."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from alp_gym.buyer.fusion.vote import majority_vote
from alp_gym.support.checks import one_of
from alp_gym.support.commands import import_extra
from alp_gym.support.errors import InputError
from alp_gym.support.seeding import stream
from alp_gym.tables.answers import AnswerTable
from alp_gym.tables.classes import Classes
from alp_gym.tables.ids import read_ids
from alp_gym.tables.opening import opened

FusionMethod = Callable[[pd.DataFrame], pd.Series]
FUSIONS = ("majority", "dawid-skene")
_CLASSES = Classes.named([0, 1])


def fuse(responses: Any, method: str | FusionMethod = "majority", *, seed: int = 0) -> pd.Series:
    """A label of 0 or 1 for each task, indexed by task in order of first appearance.

    `method` is one of `FUSIONS`, or any function from such a table to labels indexed by task, such as
    the `fit_predict` of a crowd-kit model. `seed` settles the ties of a majority vote.
    """
    is_vote = not callable(method) and one_of(method, "fusion method", FUSIONS) == "majority"
    with opened(responses, "responses", ["label"]) as frame:
        answers = AnswerTable.of(frame)
        items, _ = answers.number_items()
        tasks = pd.Index(_first_spellings(answers.ids, items), name="task")
        if is_vote:
            votes = answers.count_votes(_CLASSES).to_numpy()
            winners = majority_vote(votes, stream(seed, "ties").random(len(votes)))
            return pd.Series(winners, tasks, name="label", dtype="int64")
        if answers.workers is None:
            raise InputError("this fusion method needs a column `worker`")
        workers, _ = pd.factorize(read_ids(answers.workers, unique=False))
        # Plain columns and a fresh index, since crowd-kit trips over unused categories and gaps in either.
        table = pd.DataFrame(
            {
                "task": tasks[items],
                "worker": _first_spellings(answers.workers, workers)[workers],
                "label": _CLASSES.read(answers.labels).astype(np.int64),
            }
        )
    if not callable(method):
        method = import_extra("crowdkit.aggregation", "crowd").DawidSkene().fit_predict
    _mend_crowd_kit()
    labels = pd.Series(method(table)).reindex(tasks)
    if len(unlabeled := labels.index[~labels.isin([0, 1])]):
        raise InputError(f"the fusion method gave task {unlabeled[0]} no label of 0 or 1")
    return labels.astype("int64").rename("label")


def _mend_crowd_kit() -> None:
    """Three methods of crowd-kit 1.4 call scikit-learn's `check_is_fitted`, but lack the tags for it."""
    base = getattr(sys.modules.get("crowdkit.aggregation.base"), "BaseClassificationAggregator", None)
    if base is not None and not hasattr(base, "__sklearn_tags__"):
        from sklearn.base import BaseEstimator

        base.__sklearn_tags__ = BaseEstimator.__sklearn_tags__


def _first_spellings(cells: pd.Series, numbers: np.ndarray) -> np.ndarray:
    return cells.iloc[np.unique(numbers, return_index=True)[1]].to_numpy()
