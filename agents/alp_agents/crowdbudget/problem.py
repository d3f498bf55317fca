"""The costs, budget and accuracy of an allocation problem, checked once. Money is in micros from here on."""

import numbers

import numpy as np
from numpy.typing import ArrayLike, NDArray

from alp_gym.support.errors import InputError
from alp_gym.support.money import MAX_DOLLARS, MICROS_PER_DOLLAR, format_dollars, from_micros, to_micros

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]

FLOAT_NOISE = 1e-14
"""Relative differences this small come from rounding, as in 0.1 + 0.2."""


def is_amount(dollars: Floats) -> NDArray[np.bool_]:
    return (dollars >= from_micros(1)) & (dollars <= MAX_DOLLARS)


def check_costs(costs: ArrayLike) -> Integers:
    """Costs in micros, rounded up so that no plan overspends."""
    values = np.asarray(costs)
    if values.ndim != 1 or not values.size:
        raise InputError("costs must be a list with one number for each task, and at least one task")

    if values.dtype.kind not in "iuf":
        for task, cost in enumerate(np.asarray(costs, dtype=object)):
            to_micros(cost, f"costs[{task}]")
    # A float32 0.1 means ten cents, which its shortest spelling keeps and a plain cast does not.
    dollars = (values.astype(str) if values.dtype == np.float32 else values).astype(np.float64)
    for task in np.flatnonzero(~is_amount(dollars)).tolist():
        to_micros(dollars[task].item(), f"costs[{task}]")
    micros = dollars * MICROS_PER_DOLLAR
    nearest = np.rint(micros)
    return (nearest + (micros > nearest * (1 + FLOAT_NOISE))).astype(np.int64)


def check_budget(budget: float, costs: Integers) -> int:
    """The budget in micros, rounded down."""
    micros = to_micros(budget, "the budget")
    if micros > float(budget) * MICROS_PER_DOLLAR * (1 + FLOAT_NOISE):
        micros -= 1
    if micros < costs.min():
        raise InputError(
            f"a budget of {format_dollars(from_micros(micros))} buys nothing: "
            f"the cheapest response costs {format_dollars(from_micros(int(costs.min())))}"
        )
    return micros


def check_guess(accuracy: float) -> float:
    if not isinstance(accuracy, numbers.Real) or not 0.5 < accuracy < 1:
        raise InputError(
            "accuracy is the chance that one response is right: "
            f"one number above 0.5 and below 1, such as 0.8, not {accuracy!r}"
        )
    return float(accuracy)
