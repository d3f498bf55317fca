"""Scoring each allocator at each budget, and testing ours against the others."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from alp_agents.crowdbudget import ALLOCATORS, allocate, error_chances
from alp_agents.crowdbudget.problem import Floats, Integers, check_guess
from alp_bench.analysis.statistics import holm
from alp_gym.support.checks import number_between, whole_number
from alp_gym.support.errors import InputError
from alp_gym.support.money import from_micros, to_micros
from alp_gym.support.seeding import FIRST_TEST_SEED, stream

OURS = "greedy"


@dataclass(frozen=True)
class Trial:
    """What allocators are tried on. Budgets are multiples of Σc, the cost of one response to each task."""

    budgets: tuple[float, ...]
    repetitions: int
    min_cost: float
    max_cost: float
    cost_step: float
    accuracy: float
    first_seed: int = FIRST_TEST_SEED

    def __post_init__(self) -> None:
        for budget in self.budgets:
            number_between(budget, "a budget, as a multiple of the summed costs,", 0.01, 1000)
        whole_number(self.repetitions, "repetitions", 2, 10_000)
        check_guess(self.accuracy)
        if not self.prices:
            raise InputError(f"--max-cost {self.max_cost:g} is below --min-cost {self.min_cost:g}")
        if len(self.prices) == 1 and self.max_cost > self.min_cost:
            raise InputError(f"--cost-step {self.cost_step:g} is wider than the range of costs")

    @property
    def prices(self) -> range:
        """The costs that a task can have, in micros."""
        lowest, highest = to_micros(self.min_cost, "--min-cost"), to_micros(self.max_cost, "--max-cost")
        return range(lowest, highest + 1, to_micros(self.cost_step, "--cost-step"))

    def draw_costs(self, n_tasks: int, seed: int) -> Integers:
        return self.prices.start + self.prices.step * stream(seed, "costs").integers(
            len(self.prices), size=n_tasks
        )


def measure(accuracies: Floats, trial: Trial) -> Floats:
    """Exact expected errors per task, as an array of budget × allocator × repetition.

    `accuracies` holds each task's chance of a right response. It scores the plans; no allocator sees it.
    """
    errors = np.empty((len(trial.budgets), len(ALLOCATORS), trial.repetitions))
    for repetition in range(trial.repetitions):
        seed = trial.first_seed + repetition
        micros = trial.draw_costs(len(accuracies), seed)
        costs = micros * from_micros(1)
        for row, multiple in enumerate(trial.budgets):
            budget = from_micros(round(multiple * micros.sum(dtype=np.float64)))
            for column, allocator in enumerate(ALLOCATORS):
                plan = allocate(costs, budget, allocator, accuracy=trial.accuracy, seed=seed)
                errors[row, column, repetition] = error_chances(plan, accuracies).mean()
    return errors


def summarize(errors: Floats, budgets: tuple[float, ...]) -> pd.DataFrame:
    """A row per budget and allocator. `p_greedy_worse` is a paired one-sided t-test, Holm-corrected."""
    ours = ALLOCATORS.index(OURS)
    excess = errors[:, [ours]] - errors
    # Where two plans are the same there is no spread, and 0 / 0 must read as no evidence.
    t_values = excess.mean(axis=2) / np.maximum(stats.sem(excess, axis=2), 1e-15)
    p_values = stats.t.sf(t_values, errors.shape[2] - 1)
    is_baseline = np.arange(len(ALLOCATORS)) != ours
    corrected = np.full_like(p_values, np.nan)
    corrected[:, is_baseline] = holm(p_values[:, is_baseline].ravel()).reshape(len(budgets), -1)
    figures = {
        "error": errors.mean(axis=2),
        "standard_error": stats.sem(errors, axis=2),
        "p_greedy_worse": corrected,
    }
    index = pd.MultiIndex.from_product([budgets, ALLOCATORS], names=["budget", "allocator"])
    return pd.DataFrame({name: values.ravel() for name, values in figures.items()}, index).reset_index()
