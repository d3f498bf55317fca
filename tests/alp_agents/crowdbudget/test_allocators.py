import itertools
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

from alp_agents.crowdbudget import ALLOCATORS, allocate, expected_errors
from alp_gym.support.errors import InputError

quick = settings(max_examples=100, deadline=None, derandomize=True)
small_costs = st.lists(st.integers(1, 10), min_size=1, max_size=6)
guesses = st.floats(0.55, 0.95)


def binomial_error(responses, accuracy):
    half = np.asarray(responses) / 2
    return binom.cdf(np.ceil(half) - 1, responses, accuracy) + binom.pmf(half, responses, accuracy) / 2


def fewest_errors(costs, budget, accuracy):
    """The exact optimum, by dynamic programming over whole dollars and every count, even ones too."""
    errors = binomial_error(np.arange(budget + 1), accuracy)
    best = np.zeros(budget + 1)
    for cost in costs:
        best = np.array(
            [min(best[money::-cost] + errors[: money // cost + 1]) for money in range(budget + 1)]
        )
    return best[-1]


@pytest.mark.parametrize("allocator", ALLOCATORS)
@settings(quick, max_examples=60)
@given(
    micros=st.lists(st.integers(1, 10**4) | st.integers(1, 10**15), min_size=1, max_size=8),
    extra=st.integers(0, 10**5) | st.integers(0, 10**15),
)
def test_no_allocator_overspends(allocator, micros, extra):
    budget = min(min(micros) + extra, 10**15)
    plan = allocate([cost / 1e6 for cost in micros], budget / 1e6, allocator).tolist()
    assert min(plan) >= 0
    assert 0 < sum(count * cost for count, cost in zip(plan, micros, strict=True)) <= budget


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_fractions_of_a_micro_do_not_overspend(allocator):
    assert allocate([1.4e-6], 1e-3, allocator)[0] * 1.4e-6 <= 1e-3
    assert allocate([1], 2.9999999, allocator)[0] <= 2


@pytest.mark.parametrize("costs", [[0.1] * 3, np.float32([0.1] * 3), [Decimal("0.1")] * 3, [0.3 - 0.2] * 3])
def test_decimal_amounts_are_exact(costs):
    for allocator in ALLOCATORS:
        assert allocate(costs, 0.9, allocator).sum() == 9


@quick
@given(small_costs, st.integers(10, 500))
def test_crowdbudget_matches_the_poster_in_exact_fractions(costs, budget):
    expected = [budget // (cost**2 * sum(Fraction(1, other) for other in costs)) for cost in costs]
    for task, cost in enumerate(costs):
        expected[task] += bool(np.dot(expected, costs) + cost <= budget)
    assert allocate(costs, budget).tolist() == expected


def test_worked_examples():
    assert allocate([1, 10], 11).tolist() == [11, 0]  # Step 2 as printed would spend 21.
    assert allocate([1, 2, 5], 25, "equal-responses").tolist() == [4, 3, 3]
    assert allocate([1, 2, 5], 30, "equal-money").tolist() == [10, 5, 2]


def test_random_favours_no_task_and_follows_its_seed():
    plan = allocate([1, 2, 5], 80_000, "random", seed=1)
    assert plan @ [1, 2, 5] == 80_000
    assert plan == pytest.approx(10_000, rel=0.04)
    assert plan.tolist() == allocate([1, 2, 5], 80_000, "random", seed=1).tolist()
    assert plan.tolist() != allocate([1, 2, 5], 80_000, "random", seed=2).tolist()


@quick
@given(small_costs, st.integers(10, 120), guesses)
def test_greedy_matches_buying_one_step_at_a_time(costs, budget, accuracy):
    accuracy += np.pi * 1e-5  # Round guesses can tie two different steps.
    errors = binom.cdf((np.arange(budget + 3) - 1) // 2, np.arange(budget + 3), accuracy)
    errors[0] = 0.5
    expected, costs = np.zeros(len(costs), int), np.array(costs)
    while True:
        sizes = np.where(expected == 0, 1, 2)
        rates = (errors[expected] - errors[expected + sizes]) / (sizes * costs)
        rates[sizes * costs > budget - expected @ costs] = -1
        if rates.max() < 0:
            break
        expected[rates.argmax()] += sizes[rates.argmax()]
    assert allocate(costs, budget, "greedy", accuracy=accuracy).tolist() == expected.tolist()


@quick
@given(small_costs, st.integers(10, 60), guesses)
def test_greedy_is_within_one_step_of_the_optimum(costs, budget, accuracy):
    plan = allocate(costs, budget, "greedy", accuracy=accuracy)
    next_steps = binomial_error(plan, accuracy) - binomial_error(plan + np.where(plan, 2, 1), accuracy)
    gap = expected_errors(plan, accuracy) - fewest_errors(costs, budget, accuracy)
    assert -1e-12 <= gap <= next_steps.max() + 1e-12


def test_greedy_is_nearly_optimal_on_fifty_tasks():
    for seed in range(3):
        costs = np.random.default_rng(seed).integers(1, 11, 50)
        budget = 5 * int(costs.sum())
        plan = allocate(costs, budget, "greedy", accuracy=0.8)
        assert (expected_errors(plan, 0.8) - fewest_errors(costs, budget, 0.8)) / 50 < 0.0002


def test_the_reference_optimum_agrees_with_trying_every_plan():
    plans = [plan for plan in itertools.product(range(15), repeat=3) if np.dot(plan, [1, 2, 3]) <= 14]
    best = binomial_error(np.array(plans), 0.7).sum(axis=1).min()
    assert fewest_errors([1, 2, 3], 14, 0.7) == pytest.approx(best)


def test_greedy_keeps_spending_where_savings_underflow():
    assert allocate([1, 1], 6002, "greedy", accuracy=0.99).tolist() == [3001, 3001]
    assert allocate([1], 1e9, "greedy").tolist() == [10_001]


@pytest.mark.parametrize("cost", [0, -1, np.nan, np.inf, None, "two", 1e10, 1e-9])
def test_a_bad_cost_is_named(cost):
    with pytest.raises(InputError, match=r"costs\[1\] must be"):
        allocate([1, cost, 3], 10)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"costs": []}, "at least one task"),
        ({"costs": [[1, 2]]}, "one number for each task"),
        ({"budget": 1.99}, r"\$1.99 buys nothing: the cheapest response costs \$2.00"),
        ({"budget": np.nan}, "the budget must be"),
        ({"allocator": "best"}, "unknown allocator 'best'"),
        ({"allocator": "greedy", "accuracy": 80}, "not 80"),
        ({"allocator": "greedy", "accuracy": 0.5}, "not 0.5"),
    ],
)
def test_a_bad_setting_is_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        allocate(**{"costs": [2, 3], "budget": 10, **arguments})
