"""Markets that are drawn anew for each episode. They depend on the order of the prices alone."""

from collections.abc import Sequence

import numpy as np

from alp_gym.items import Floats
from alp_gym.world.markets.schedule import Phase, PhasedMarket

# With these odds each of three levels is the best buy about a third of the time.
SHAPE_ODDS = {"rising": 0.4, "humped": 0.25, "flat": 0.15, "falling": 0.2}
POOR = (0.5, 0.65)
GOOD = (0.88, 0.98)
FLAT = (0.7, 0.95)
DRIFT_CHANCE = 0.4
JUMP_SHARES = (0.1, 0.9)
VOLATILE_JUMPS = (4, 7)
SHOCK_SHARES = (0.1, 0.3)
LEAST_SHARE_BETWEEN_SHOCKS = 0.08


def random_market(payments: Sequence[float], rng: np.random.Generator) -> PhasedMarket:
    """Random curves, joined by one to three jumps or by one or two slow drifts."""
    drift = bool(rng.random() < DRIFT_CHANCE)
    if drift:
        starts = np.linspace(0, 1, rng.integers(2, 4))
    else:
        starts = np.append(0, np.sort(rng.uniform(*JUMP_SHARES, rng.integers(1, 4))))
    return _random_phases(payments, starts, drift, rng)


def volatile_market(payments: Sequence[float], rng: np.random.Generator) -> PhasedMarket:
    """The same curves, joined by four to seven jumps: one in each of equal parts of the budget."""
    jumps = rng.integers(*VOLATILE_JUMPS, endpoint=True)
    starts = np.append(0, (np.arange(jumps) + rng.uniform(*JUMP_SHARES, jumps)) / jumps)
    return _random_phases(payments, starts, False, rng)


def shock_market(payments: Sequence[float], rng: np.random.Generator) -> PhasedMarket:
    """One good level, which turns poor once or twice early on, each time as another turns good."""
    earliest, latest = SHOCK_SHARES
    shocks = rng.integers(1, 3)
    gaps = LEAST_SHARE_BETWEEN_SHOCKS * np.arange(shocks)
    starts = np.append(0, np.sort(rng.uniform(earliest, latest - gaps[-1], shocks)) + gaps)
    poor = rng.uniform(*POOR, len(payments))
    good_level = rng.integers(len(payments))
    phases = []
    for start in starts:
        quality = poor.copy()
        quality[good_level] = rng.uniform(*GOOD)
        phases.append(_phase(start, quality))
        good_level = (good_level + rng.integers(1, len(payments))) % len(payments)
    return PhasedMarket(tuple(phases))


def _random_phases(
    payments: Sequence[float], starts: Floats, drift: bool, rng: np.random.Generator
) -> PhasedMarket:
    ranks = np.argsort(np.argsort(payments)) / (len(payments) - 1)
    return PhasedMarket(tuple(_phase(start, _random_curve(ranks, rng), drift) for start in starts))


def _random_curve(ranks: Floats, rng: np.random.Generator) -> Floats:
    shape = rng.choice(list(SHAPE_ODDS), p=list(SHAPE_ODDS.values()))
    if shape == "flat":
        return np.full(len(ranks), rng.uniform(*FLAT))
    if shape == "humped":
        peak = rng.uniform(0.4, 0.6)
        height = 1 - ((ranks - peak) / max(peak, 1 - peak)) ** 2
    else:
        bend = np.exp(rng.uniform(np.log(0.25), np.log(4)))
        height = (ranks if shape == "rising" else 1 - ranks) ** bend
    poor, good = rng.uniform(*POOR), rng.uniform(*GOOD)
    return poor + (good - poor) * height


def _phase(start: float, quality: Floats, drift: bool = False) -> Phase:
    # Rounding keeps the last bits of `exp` and `**`, which vary by machine, out of the episode.
    return Phase(float(start), tuple(quality.round(6).tolist()), drift)
