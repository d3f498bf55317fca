"""`alp-mtr-fast`: `alp-mtr` without its refits."""

import numpy as np

from alp_agents.payment.omission import OmissionAgent
from alp_gym.buyer.requester import Requester
from alp_gym.items import Floats, Rows


class AlpMtrFast(OmissionAgent):
    """Scores each row once, with the requester's own model, and omits rows from the scoring only."""

    version = 1

    def performances(self, requester: Requester, omissions: list[Rows], rng: np.random.Generator) -> Floats:
        scores = requester.held_out_scores()
        return np.array([self.performance_without(requester, scores, omission) for omission in omissions])
