"""`alp-mtr`, the paper's agent: 4 repeats × 8 folds × (1 + 3 levels × 10 omissions) = 992 fits a decision."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from alp_agents.payment.omission import OmissionAgent
from alp_gym.buyer.requester import Requester
from alp_gym.items import Floats, Rows
from alp_gym.support.checks import whole_number


@dataclass(eq=False, kw_only=True)
class AlpMtr(OmissionAgent):
    version = 1

    folds: int = 8
    repeats: int = 4
    reshuffle_folds: bool = False
    threads: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number(self.folds, "folds", 2)
        whole_number(self.repeats, "repeats", 1)
        whole_number(self.threads, "threads", 1)

    def performances(self, requester: Requester, omissions: list[Rows], rng: np.random.Generator) -> Floats:
        model, classes = requester.model, [requester.n_classes] * (requester.n_classes > 2)
        scores = np.empty((self.repeats, len(omissions), requester.n_labels, *classes))
        # Omissions that share their folds go to the learner together, so that it can share their work.
        size = 1 if self.reshuffle_folds else len(omissions)
        jobs = [
            (repeat, slice(first, first + size), fold)
            for repeat in range(self.repeats)
            for first in range(0, len(omissions), size)
            for fold in np.array_split(rng.permutation(requester.n_labels), self.folds)
            if len(fold)
        ]

        def score_fold(job: tuple[int, slice, Rows]) -> None:
            repeat, which, fold = job
            scores[repeat, which][:, fold] = model.refit_scores(fold, omissions[which])

        with ThreadPoolExecutor(self.threads) as pool:
            list(pool.map(score_fold, jobs))
        return np.array(
            [
                np.mean([self.performance_without(requester, row, omission) for row in scores[:, index]])
                for index, omission in enumerate(omissions)
            ]
        )
