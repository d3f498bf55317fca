"""How many responses to buy for each task: CrowdBudget, the baselines, and the way in to all allocators."""

import numpy as np
from numpy.typing import ArrayLike

from alp_agents.crowdbudget import ALLOCATORS, DEFAULT_ACCURACY
from alp_agents.crowdbudget.greedy import Greedy
from alp_agents.crowdbudget.problem import FLOAT_NOISE, Integers, check_budget, check_costs, check_guess
from alp_gym.support.checks import one_of
from alp_gym.support.seeding import stream


def allocate(
    costs: ArrayLike,
    budget: float,
    allocator: str = "crowdbudget",
    *,
    accuracy: float = DEFAULT_ACCURACY,
    seed: int = 0,
) -> Integers:
    """The number of responses for each task, when one response to task k costs `costs[k]` dollars.

    The plan never costs more than `budget`. `allocator` is one of `ALLOCATORS`. Only "greedy" uses
    `accuracy`, a guess of the chance that one response is right, and only "random" uses `seed`.
    """
    micros = check_costs(costs)
    money = check_budget(budget, micros)
    match one_of(allocator, "allocator", ALLOCATORS):
        case "greedy":
            return Greedy(micros, check_guess(accuracy)).plan(money)
        case "crowdbudget":
            return _top_up(_crowdbudget_shares(micros, money), micros, money)
        case "equal-responses":
            each = int(money // micros.sum(dtype=np.float64))
            return _top_up(np.full(len(micros), each), micros, money)
        case "equal-money":
            return _top_up(money // len(micros) // micros, micros, money)
        case _:
            return _random(micros, money, stream(seed, "random allocator"))


def _crowdbudget_shares(costs: Integers, budget: int) -> Integers:
    """Step 1 of Tran-Thanh, Venanzi, Rogers and Jennings (2013): ⌊B / (c² Σ 1/c)⌋."""
    shares = budget / (np.square(costs, dtype=np.float64) * np.sum(1 / costs))
    # A share of exactly 3 can come out as 2.999…, so round in its favour unless that overspends.
    responses = (shares * (1 + FLOAT_NOISE)).astype(np.int64)
    return responses if responses @ costs <= budget else (shares * (1 - FLOAT_NOISE)).astype(np.int64)


def _top_up(responses: Integers, costs: Integers, budget: int) -> Integers:
    """Step 2: in the tasks' order, add one response wherever its cost fits the money left."""
    left = budget - int(responses @ costs)
    topped_up = []
    for task, cost in enumerate(costs.tolist()):
        if cost <= left:
            left -= cost
            topped_up.append(task)
    responses[topped_up] += 1
    return responses


def _random(costs: Integers, left: int, rng: np.random.Generator) -> Integers:
    """Give responses to tasks drawn evenly from the affordable ones, about half the money at a time."""
    responses = np.zeros_like(costs)
    while (tasks := np.flatnonzero(costs <= left)).size:
        affordable = costs[tasks].astype(np.float64)
        count = max(1, int(left / affordable.mean() / 2))
        drawn = rng.multinomial(count, np.full(len(tasks), 1 / len(tasks)))
        if (price := drawn @ affordable) <= left:
            responses[tasks] += drawn
            left -= int(price)
    return responses
