"""The hindsight line: the best schedule of one payment per segment of the budget, given the market.

The search replays the market under other seeds, so it knows the market but not the episode's luck.
"""

import bisect
import copy
import weakref
from dataclasses import dataclass

import numpy as np

from alp_agents.base import Agent
from alp_agents.payment.constant import Constant
from alp_bench.planning.setting import Setting
from alp_bench.running.tracing import trace
from alp_gym.buyer.requester import Requester
from alp_gym.env import LabelMarketEnv
from alp_gym.world.markets import Market
from alp_gym.world.simulation import Simulation

FIRST_SEARCH_SEED = 2**61
# A drawn market needs a search for each repetition; any other needs one for all.
SEARCH_SEEDS_IF_DRAWN = 3
SEARCH_SEEDS = 5
DRIFT_SEGMENTS = 4
BEAM = 3
# AUC moves fastest at first, where fits are also cheapest.
SCORED_SHARES = (0.01, 0.02, 0.04, 0.08, 0.15, 0.3, 0.5, 0.75)


@dataclass
class Schedule(Agent):
    starts: tuple[float, ...]
    """The share of the budget at which each level takes over."""
    levels: tuple[int, ...]

    def choose(self, requester: Requester) -> int:
        level = self.levels[bisect.bisect_right(self.starts, requester.share_spent) - 1]
        return level if requester.affordable()[level] else Constant(level=level).choose(requester)


@dataclass(frozen=True)
class _Candidate:
    """A schedule for the first segments, played that far under each search seed."""

    schedule: Schedule
    simulations: list[Simulation]
    area: float
    auc: float


_schedules: weakref.WeakKeyDictionary[Setting, Schedule] = weakref.WeakKeyDictionary()


def schedule_for(setting: Setting, env: LabelMarketEnv) -> Schedule:
    """For the episode that `env` has begun. Raise `HINDSIGHT_VERSION` with any change to the search."""
    if setting.is_drawn:
        return best_schedule(env, SEARCH_SEEDS_IF_DRAWN)
    if setting not in _schedules:
        _schedules[setting] = best_schedule(env, SEARCH_SEEDS)
    return _schedules[setting]


def segment_starts(market: Market) -> list[float]:
    """The market's phases. One that drifts, or changes at unknown times, is also cut into quarters."""
    starts = [0.0, *(jump for jump in market.jumps() if jump < 1)]
    is_steady = all(
        np.array_equal(market.quality(share), market.quality(starts[bisect.bisect_right(starts, share) - 1]))
        for share in np.arange(100) / 100
    )
    return starts if is_steady else sorted({*starts, *(np.arange(DRIFT_SEGMENTS) / DRIFT_SEGMENTS).tolist()})


def best_schedule(env: LabelMarketEnv, n_seeds: int, beam: int = BEAM) -> Schedule:
    """A beam search for the largest mean area, segment by segment, in the market of `env` now."""
    market = env.market
    simulations = [env.simulate(FIRST_SEARCH_SEED + index, {"market": market}) for index in range(n_seeds)]
    candidates = [_Candidate(Schedule((), ()), simulations, 0.0, simulations[0].auc)]
    starts = segment_starts(market)
    for start, end in zip(starts, [*starts[1:], 1.0], strict=True):
        shares = [start, *(share for share in SCORED_SHARES if start < share < end), end]
        extended = [
            _extend(candidate, level, shares)
            for candidate in candidates
            for level in range(env.requester.n_levels)
        ]
        candidates = sorted(extended, key=lambda each: -(each.area + each.auc * (1 - end)))[:beam]
    return candidates[0].schedule


def _extend(candidate: _Candidate, level: int, shares: list[float]) -> _Candidate:
    earlier = candidate.schedule
    schedule = Schedule((*earlier.starts, shares[0]), (*earlier.levels, level))
    simulations = [_branch(simulation) for simulation in candidate.simulations]
    stops = [int(share * simulations[0].requester.terms.budget_nanos) for share in shares[1:]]
    aucs = np.mean([trace(simulation, schedule, stops)[0] for simulation in simulations], axis=0)
    area = candidate.area + float(np.trapezoid([candidate.auc, *aucs], shares))
    return _Candidate(schedule, simulations, area, aucs[-1])


def _branch(simulation: Simulation) -> Simulation:
    """A copy with its own ledger. It shares the learner, which each purchase makes it fit again."""
    requester = simulation.requester
    shared = (simulation.crowd, simulation.holdout, requester.items, requester.model)
    memo: dict[int, object] = {id(part): part for part in shared}
    return copy.deepcopy(simulation, memo)
