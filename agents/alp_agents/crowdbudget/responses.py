"""Fusing a table of responses, with the columns task, worker and label, into one label per task."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from alp_gym.buyer.fusion.vote import majority_vote
from alp_gym.support.checks import one_of
from alp_gym.support.commands import import_extra
from alp_gym.support.errors import InputError
from alp_gym.support.seeding import stream

FusionMethod = Callable[[pd.DataFrame], pd.Series]
FUSIONS = ("majority", "dawid-skene")
COLUMNS = ["task", "worker", "label"]


def fuse(responses: pd.DataFrame, method: str | FusionMethod = "majority", *, seed: int = 0) -> pd.Series:
    """A label of 0 or 1 for each task, indexed by task in order of first appearance.

    `method` is one of `FUSIONS`, or any function from such a table to labels indexed by task, such as
    the `fit_predict` of a crowd-kit model. `seed` settles the ties of a majority vote.
    """
    table = _check_table(responses)
    if callable(method):
        labels = pd.Series(method(table))
    elif one_of(method, "fusion method", FUSIONS) == "dawid-skene":
        labels = import_extra("crowdkit.aggregation", "crowd").DawidSkene().fit_predict(table)
    else:
        votes = table.groupby("task", sort=False, observed=True)["label"].agg(["sum", "size"])
        tie_breaks = stream(seed, "ties").random(len(votes))
        by_class = np.column_stack([votes["size"] - votes["sum"], votes["sum"]])
        labels = pd.Series(majority_vote(by_class, tie_breaks), votes.index)
    labels = labels.reindex(pd.Index(responses["task"].unique(), name="task"))
    if len(unlabeled := labels.index[~labels.isin([0, 1])]):
        raise InputError(f"the fusion method gave task {unlabeled[0]} no label of 0 or 1")
    return labels.astype("int64").rename("label")


def _check_table(responses: pd.DataFrame) -> pd.DataFrame:
    if missing := [name for name in COLUMNS if name not in responses]:
        raise InputError(f"responses need the columns task, worker and label; {missing[0]} is missing")
    if responses.empty:
        raise InputError("there are no responses to fuse")
    table = responses[COLUMNS]
    if len(rows := table.index[table.isna().any(axis=1)]):
        raise InputError(f"row {rows[0]} of the responses has no task, worker or label")
    if len(others := table["label"][~table["label"].isin([0, 1])]):
        raise InputError(f"the label in row {others.index[0]} must be 0 or 1, not {others.tolist()[0]!r}")
    return table.astype({"label": "int64"})
