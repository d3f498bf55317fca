"""What is kept of an episode: the levels paid, and holdout AUC on a grid of spends."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from alp_gym.buyer.terms import Terms
from alp_gym.items import Floats
from alp_gym.support.money import to_dollars

if TYPE_CHECKING:
    from alp_gym.buyer.requester import Requester
    from alp_gym.world.simulation import Simulation

AUC_UNITS = 1_000_000
GRID_STEPS = (50, 1000)

Micros = NDArray[np.int64]
Chooser = Callable[["Requester"], int]


@dataclass(frozen=True, eq=False)
class Record:
    levels: NDArray[np.uint8]
    curve: NDArray[np.int32]
    """AUC in millionths, at each spend of the grid, of the last model that cost no more than that."""
    seconds_deciding: float


def grid(terms: Terms) -> Micros:
    """Spends from nothing to the budget: $1 apart, unless that gives too few or too many."""
    steps = int(np.clip(round(to_dollars(terms.budget_micros)), *GRID_STEPS))
    return np.arange(steps + 1) * terms.budget_micros // steps


def spends(terms: Terms, levels: ArrayLike) -> Micros:
    """What had been spent before each batch, and after the last."""
    costs = np.array([terms.batch_micros(level) for level in range(len(terms.payment_micros))])
    return np.append(0, np.cumsum(costs[np.asarray(levels, np.intp)]))


def batches_on_grid(terms: Terms, levels: ArrayLike) -> NDArray[np.intp]:
    """How many batches each spend of the grid had paid for."""
    return np.searchsorted(spends(terms, levels), grid(terms), side="right") - 1


def make_record(levels: ArrayLike, auc_on_grid: Floats, seconds_deciding: float) -> Record:
    curve = np.rint(auc_on_grid * AUC_UNITS).astype(np.int32)
    return Record(np.asarray(levels, np.uint8), curve, seconds_deciding)


def trace(simulation: Simulation, choose: Chooser, stops: Iterable[int]) -> tuple[Floats, float]:
    """Play on, fitting only at the spends in `stops`. Returns the AUC at each, and seconds deciding."""
    requester = simulation.requester
    aucs, seconds, level = [], 0.0, None
    for stop in stops:
        before = requester.spent_micros
        while requester.affordable().any():
            if level is None:
                started = time.perf_counter()
                level = choose(requester)
                seconds += time.perf_counter() - started
            if requester.spent_micros + requester.terms.batch_micros(level) > stop:
                break
            simulation.buy_unscored(level)
            level = None
        if requester.spent_micros > before:
            simulation.score()
        aucs.append(simulation.auc)
    return np.array(aucs), seconds


def traced_record(simulation: Simulation, choose: Chooser) -> Record:
    """The record that stepping the environment would give, without the fits between grid points."""
    aucs, seconds = trace(simulation, choose, grid(simulation.requester.terms))
    return make_record(simulation.requester.purchase_levels, aucs, seconds)
