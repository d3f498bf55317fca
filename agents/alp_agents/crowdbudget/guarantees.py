"""What a plan's majority votes get wrong: exactly, and by the corrected CrowdBudget theorems.

`accuracy` is the chance that one response is right, as one number or one per task. Responses are
independent, and a tie or a task with no response is settled by a fair coin.
"""

import bisect
import numbers

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc

from alp_agents.crowdbudget.greedy import MAX_RESPONSES, Greedy
from alp_agents.crowdbudget.problem import Floats, Integers, check_budget, check_costs, check_guess
from alp_gym.support.errors import InputError
from alp_gym.support.money import MAX_DOLLARS, MICROS_PER_DOLLAR, from_micros


def error_chances(responses: ArrayLike, accuracy: ArrayLike) -> Floats:
    """For each task, the exact chance that its label is wrong."""
    counts = _check_responses(responses)
    chances = _check_accuracy(accuracy, counts.size, lowest=0)
    # 2m responses err as often as 2m − 1, and that binomial tail is an incomplete beta function.
    majority = np.maximum((counts + 1) // 2, 1)
    return np.where(counts == 0, 0.5, betainc(majority, majority, 1 - chances))


def expected_errors(responses: ArrayLike, accuracy: ArrayLike) -> float:
    """The exact expected number of wrong labels."""
    if np.ndim(accuracy):
        return float(error_chances(responses, accuracy).sum())
    counts, tasks = np.unique(_check_responses(responses), return_counts=True)
    return float(error_chances(counts, accuracy) @ tasks)


def error_bound(costs: ArrayLike, budget: float, accuracy: ArrayLike) -> float:
    """Theorem 1: CrowdBudget's expected errors are at most K exp(−2 B d² / (c_max² Σ 1/c))."""
    micros = check_costs(costs)
    margin = _check_accuracy(accuracy, len(micros)).min() - 0.5
    fewest_responses = check_budget(budget, micros) / (float(micros.max()) ** 2 * np.sum(1 / micros))
    return float(len(micros) * np.exp(-2 * fewest_responses * margin**2))


def plan_error_bound(responses: ArrayLike, accuracy: ArrayLike) -> float:
    """A tighter bound on expected errors, for any plan: Σ ½ (1 − 4 d²)^(n/2)."""
    counts = _check_responses(responses)
    chances = _check_accuracy(accuracy, counts.size)
    return float(np.sum((4 * chances * (1 - chances)) ** (counts / 2)) / 2)


def responses_needed(accuracy: ArrayLike, risk: float) -> Integers:
    """Theorem 2: with ln(1/β) / (2 d²) responses each, all K tasks are right with chance ≥ (1 − β)^K.

    `risk` is β, the chance of error allowed to one task.
    """
    if not isinstance(risk, numbers.Real) or not 0 < risk < 1:
        raise InputError(f"risk must be above 0 and below 1, not {risk!r}")
    margins = _check_accuracy(accuracy, np.size(accuracy)) - 0.5
    if margins.min() < 1e-6:
        raise InputError("no number of responses is enough at an accuracy of 0.5")
    return np.ceil(-np.log(risk) / (2 * margins**2)).astype(np.int64)


def all_right_bound(responses: ArrayLike, accuracy: ArrayLike) -> float:
    """Theorem 2 for a given plan: (1 − β)^K, with the smallest β whose condition the plan meets."""
    counts = _check_responses(responses)
    margins = _check_accuracy(accuracy, counts.size) - 0.5
    return float((1 - np.exp(-2 * counts * margins**2).max()) ** counts.size)


def smallest_budget(costs: ArrayLike, errors: float, accuracy: float) -> float:
    """The smallest budget, in dollars, whose "greedy" plan expects at most `errors` wrong labels in all."""
    micros = check_costs(costs)
    if not isinstance(errors, numbers.Real) or not errors > 0:
        raise InputError(f"the wanted number of errors must be above 0, not {errors!r}")
    greedy = Greedy(micros, check_guess(accuracy))
    chances = error_chances(np.concatenate([[0], np.cumsum(greedy.step_sizes)]), accuracy)

    def is_enough(budget: int) -> bool:
        tasks_by_steps_taken = -np.diff(greedy.takers(budget), prepend=len(micros), append=0)
        # The margin lets 3 × 0.2 count as 0.6.
        return bool(tasks_by_steps_taken @ chances <= errors * (1 + 1e-12))

    # More money never makes a greedy plan worse: where two plans first part, the richer one takes a step
    # that costs more than the other has left, at a better rate than the other can still get.
    budgets = range(int(micros.min()), MAX_DOLLARS * MICROS_PER_DOLLAR + 1)
    if not is_enough(budgets[-1]):
        raise InputError(
            f"{errors:g} expected errors are out of reach at an accuracy of {accuracy:g}, "
            f"with at most {MAX_RESPONSES:,} responses a task and ${MAX_DOLLARS:,}"
        )
    return from_micros(budgets[bisect.bisect_left(budgets, True, key=is_enough)])


def _check_responses(responses: ArrayLike) -> Integers:
    counts = np.asarray(responses)
    is_numbers = counts.dtype.kind in "iuf" and counts.size > 0
    if not is_numbers or not np.all(np.isfinite(counts) & (counts >= 0) & (counts == np.floor(counts))):
        raise InputError("responses must be whole numbers from 0 upward, one for each task")
    return counts.astype(np.int64)


def _check_accuracy(accuracy: ArrayLike, n_tasks: int, lowest: float = 0.5) -> Floats:
    chances = np.asarray(accuracy)
    if chances.dtype.kind not in "iuf" or chances.shape not in [(), (n_tasks,)]:
        raise InputError(f"accuracy must be one number, or one for each of the {n_tasks:,} tasks")
    if (outside := chances[~((chances >= lowest) & (chances <= 1))]).size:
        raise InputError(f"accuracy must be from {lowest} to 1, not {outside[0]}")
    return chances.astype(np.float64)
