"""Turning several responses to a task into one label."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def majority_vote(positives: ArrayLike, totals: ArrayLike, tie_breaks: ArrayLike) -> NDArray[np.uint8]:
    """Each task's label, when `positives` of its `totals` responses say 1.

    `tie_breaks` holds one uniform number in [0, 1) per task. It settles a tie like a fair coin, and so
    also decides a task with no response.
    """
    lead = 2 * np.asarray(positives, dtype=np.int64) - np.asarray(totals, dtype=np.int64)
    return np.where(lead == 0, np.asarray(tie_breaks) < 0.5, lead > 0).astype(np.uint8)
