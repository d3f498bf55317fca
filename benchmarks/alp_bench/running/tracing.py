"""Playing without the environment's steps, so with no observation, and AUC only where it is measured."""

from collections.abc import Sequence

import numpy as np

from alp_agents.base import Agent
from alp_agents.episode import Decisions
from alp_gym.buyer.selection import as_request
from alp_gym.items import Floats
from alp_gym.world.simulation import Simulation


def trace(
    simulation: Simulation, agent: Agent, stops: Sequence[int], right_labels: list[int] | None = None
) -> tuple[Floats, float]:
    """Play on, fitting only at the spends in `stops`. Returns the AUC at each, and seconds deciding.

    `right_labels` gets their number at each stop.
    """
    requester, aucs = simulation.requester, list[float]()
    scored = requester.ledger.n_purchases

    def score_stops_below(spend: float) -> None:
        nonlocal scored
        while len(aucs) < len(stops) and stops[len(aucs)] < spend:
            if scored < requester.ledger.n_purchases:
                simulation.score()
                scored = requester.ledger.n_purchases
            aucs.append(simulation.auc)
            if right_labels is not None:
                right_labels.append(simulation.right_labels)

    decisions = Decisions(agent, requester)
    for action in decisions:
        if (request := as_request(requester, action)) is None:
            break
        score_stops_below(
            requester.spent_nanos + len(request.items) * requester.terms.item_nanos(request.source)
        )
        if len(aucs) == len(stops):
            break
        simulation.buy(request)
    score_stops_below(np.inf)
    return np.array(aucs), decisions.seconds
