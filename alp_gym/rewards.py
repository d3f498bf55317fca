"""Rewards, from a batch's gain in holdout AUC, its cost, and the share of the budget left after it."""

from collections.abc import Callable


def gain_per_cost(gain: float, cost: float, share_left: float) -> float:
    return gain / cost


def gain(gain: float, cost: float, share_left: float) -> float:
    return gain


def area(gain: float, cost: float, share_left: float) -> float:
    """A gain lifts the curve of AUC against spend from here to the end of the budget."""
    return gain * share_left


REWARDS: dict[str, Callable[[float, float, float], float]] = {
    reward.__name__: reward for reward in (gain_per_cost, gain, area)
}
