"""From the `market=` setting to the market of one episode."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from alp_gym.support.checks import number_between, parameters_of
from alp_gym.support.errors import InputError
from alp_gym.world.markets.curves import CURVES, measured_quality, published_quality
from alp_gym.world.markets.drawn import random_market, shock_market, volatile_market
from alp_gym.world.markets.schedule import FunctionMarket, Market, Phase, PhasedMarket

DRAWN = {"random": random_market, "shocks": shock_market, "volatile": volatile_market}
SWITCH_SHARE = 0.5

__all__ = ["CURVES", "DRAWN", "Market", "is_drawn", "make_market"]


def is_drawn(spec: Any) -> bool:
    """Whether each episode gets a new market: one of `DRAWN`, or from a function of (payments, rng)."""
    if isinstance(spec, str):
        return spec in DRAWN
    return callable(spec) and list(parameters_of(spec))[1:2] == ["rng"]


def make_market(spec: Any, payments: Sequence[float], rng: np.random.Generator) -> Market:
    if isinstance(spec, Market):
        return spec
    if is_drawn(spec):
        draw = DRAWN[spec] if isinstance(spec, str) else spec
        return make_market(draw(tuple(payments), rng), payments, rng)
    if isinstance(spec, str):
        names = spec.split("-to-", maxsplit=1)
        if all(name in CURVES for name in names):
            starts = zip((0.0, SWITCH_SHARE), names, strict=False)
            return PhasedMarket(tuple(Phase(at, published_quality(name, payments)) for at, name in starts))
    if isinstance(spec, list | tuple):
        return _parse_phases(spec, len(payments))
    if callable(spec):
        return FunctionMarket(spec, payments)
    is_file = isinstance(spec, str | os.PathLike) and os.path.isfile(spec)
    if is_file or isinstance(spec, Mapping) or hasattr(spec, "columns"):
        return PhasedMarket((Phase(0.0, measured_quality(spec, payments)),))
    raise InputError(
        f"unknown market {spec!r}; choose from {', '.join([*DRAWN, *CURVES])} or two curves as A-to-B, "
        "or give phases, a table of prices and accuracies, a function of (payment, share spent), "
        "or a function of (payments, rng) that draws one of these"
    )


def _parse_phases(specs: Sequence[Any], n_levels: int) -> PhasedMarket:
    phases = tuple(_parse_phase(spec, f"phase {number}", n_levels) for number, spec in enumerate(specs, 1))
    starts = [phase.start for phase in phases]
    if starts[:1] != [0] or starts != sorted(set(starts)):
        raise InputError(f'the phases\' "from" must start at 0 and rise, not {starts}')
    return PhasedMarket(phases)


def _parse_phase(spec: Any, name: str, n_levels: int) -> Phase:
    if not isinstance(spec, Mapping) or set(spec) - {"drift"} != {"from", "quality"}:
        raise InputError(f'{name} must be a dict of "from", "quality" and optionally "drift", not {spec!r}')
    given = list(spec["quality"]) if isinstance(spec["quality"], Iterable) else []
    if len(given) != n_levels:
        raise InputError(f"{name} needs one quality for each of {n_levels} payments, not {spec['quality']!r}")
    return Phase(
        number_between(spec["from"], f'"from" in {name}, a share of the budget,', 0, 1),
        tuple(number_between(quality, f"a quality in {name}", 0, 1) for quality in given),
        bool(spec.get("drift", False)),
    )
