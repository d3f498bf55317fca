"""What is kept of an episode: the levels paid, and holdout AUC on a grid of spends."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from alp_agents.base import Agent
from alp_agents.episode import Decisions
from alp_gym.buyer.selection import as_request
from alp_gym.buyer.terms import Terms
from alp_gym.items import Floats
from alp_gym.support.money import from_nanos

if TYPE_CHECKING:
    from alp_gym.world.simulation import Simulation

AUC_UNITS = 1_000_000
GRID_STEPS = (50, 1000)

Nanos = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Record:
    levels: NDArray[np.uint8]
    curve: NDArray[np.int32]
    """AUC in millionths, at each spend of the grid, of the last model that cost no more than that."""
    seconds_deciding: float


def grid(terms: Terms) -> Nanos:
    """Spends from nothing to the budget: $1 apart, unless that gives too few or too many."""
    steps = int(np.clip(round(from_nanos(terms.budget_nanos)), *GRID_STEPS))
    return np.array([step * terms.budget_nanos // steps for step in range(steps + 1)])


def spends(terms: Terms, levels: ArrayLike) -> Nanos:
    """What had been spent before each batch, and after the last."""
    costs = np.array([terms.batch_nanos(level) for level in range(len(terms.sources))])
    return np.append(0, np.cumsum(costs[np.asarray(levels, np.intp)]))


def batches_on_grid(terms: Terms, levels: ArrayLike) -> NDArray[np.intp]:
    """How many batches each spend of the grid had paid for."""
    return np.searchsorted(spends(terms, levels), grid(terms), side="right") - 1


def make_record(levels: ArrayLike, auc_on_grid: Floats, seconds_deciding: float) -> Record:
    curve = np.rint(auc_on_grid * AUC_UNITS).astype(np.int32)
    return Record(np.asarray(levels, np.uint8), curve, seconds_deciding)


def trace(simulation: Simulation, agent: Agent, stops: Sequence[int]) -> tuple[Floats, float]:
    """Play on, fitting only at the spends in `stops`. Returns the AUC at each, and seconds deciding."""
    requester, aucs = simulation.requester, list[float]()
    scored = requester.ledger.n_purchases

    def score_stops_below(spend: float) -> None:
        nonlocal scored
        while len(aucs) < len(stops) and stops[len(aucs)] < spend:
            if scored < requester.ledger.n_purchases:
                simulation.score()
                scored = requester.ledger.n_purchases
            aucs.append(simulation.auc)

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


def traced_record(simulation: Simulation, agent: Agent) -> Record:
    """The record that stepping the environment would give, without the fits between grid points."""
    aucs, seconds = trace(simulation, agent, grid(simulation.requester.terms).tolist())
    return make_record(simulation.requester.ledger.purchase_sources, aucs, seconds)
