import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alp_agents import crowdbudget as cb
from alp_gym.support.errors import InputError

quick = settings(max_examples=100, deadline=None, derandomize=True)


def tasks(numbers):
    """A list of numbers, and as many accuracies."""
    pairs = st.lists(st.tuples(numbers, st.integers(55, 100)), min_size=1, max_size=6)
    return pairs.map(lambda pairs: ([pair[0] for pair in pairs], [pair[1] / 100 for pair in pairs]))


def exact_error(responses, accuracy):
    n, percent = int(responses), round(accuracy * 100)
    ways = sum(
        math.comb(n, right) * percent**right * (100 - percent) ** (n - right) * (1 if 2 * right == n else 2)
        for right in range(n // 2 + 1)
    )
    return float(Fraction(ways, 2 * 100**n))


@quick
@given(st.integers(0, 80), st.integers(0, 100))
def test_the_error_is_the_binomial_sum(responses, percent):
    expected = exact_error(responses, percent / 100)
    assert cb.expected_errors([responses] * 2, percent / 100) == pytest.approx(2 * expected, rel=1e-9, abs=0)


@quick
@given(tasks(st.integers(1, 5)), st.integers(5, 300))
def test_both_error_bounds_hold_for_crowdbudget(problem, budget):
    costs, accuracy = problem
    plan = cb.allocate(costs, budget)
    exact = sum(map(exact_error, plan, accuracy, strict=True))
    assert exact <= cb.plan_error_bound(plan, accuracy) <= cb.error_bound(costs, budget, accuracy)


@quick
@given(tasks(st.integers(0, 120)))
def test_the_bounds_on_a_plan_hold_for_any_plan(problem):
    errors = np.array(list(map(exact_error, *problem, strict=True)))
    assert errors.sum() <= cb.plan_error_bound(*problem)
    assert np.prod(1 - errors) >= cb.all_right_bound(*problem)


@quick
@given(st.lists(st.integers(60, 100), min_size=1, max_size=5), st.floats(0.001, 0.99))
def test_the_responses_needed_keep_their_promise(percents, risk):
    accuracy = np.array(percents) / 100
    plan = cb.responses_needed(accuracy, risk)
    assert max(map(exact_error, plan, accuracy, strict=True)) <= risk
    assert cb.all_right_bound(plan, accuracy) >= (1 - risk) ** len(plan) * (1 - 1e-12)


def test_the_formulas_on_the_case_that_refutes_theorem_two_as_printed():
    plan = cb.allocate([1] * 10, 120)
    assert cb.expected_errors(plan, 0.7) == pytest.approx(0.782, abs=5e-4)
    assert cb.error_bound([1] * 10, 120, 0.7) == pytest.approx(10 * math.exp(-0.96))
    assert cb.plan_error_bound(plan, 0.7) == pytest.approx(5 * 0.84**6)
    assert cb.all_right_bound(plan, 0.7) == pytest.approx((1 - math.exp(-0.96)) ** 10)
    assert cb.responses_needed(0.7, 0.05) == 38


@settings(quick, max_examples=10)
@given(st.lists(st.integers(1, 4), min_size=2, max_size=4), st.floats(0.1, 0.6), st.integers(80, 95))
def test_no_smaller_budget_reaches_the_wanted_error(costs, wanted, percent):
    def errors(budget):
        plan = cb.allocate(costs, budget, "greedy", accuracy=percent / 100)
        return sum(exact_error(count, percent / 100) for count in plan)

    first = next(budget for budget in range(min(costs), 999) if errors(budget) <= wanted + 1e-13)
    assert cb.smallest_budget(costs, wanted, percent / 100) == first


def test_a_wanted_error_that_is_met_exactly_is_reached():
    assert cb.smallest_budget([0.1, 0.2, 0.3], 0.9, 0.7) == 0.6


@pytest.mark.parametrize(
    ("function", "arguments", "cause"),
    [
        ("expected_errors", ([1.5], 0.8), "whole numbers"),
        ("expected_errors", ([-1], 0.8), "whole numbers"),
        ("expected_errors", ([1], 80), "not 80"),
        ("expected_errors", ([1, 1], [0.8] * 3), "each of the 2 tasks"),
        ("plan_error_bound", ([1], 0.3), "from 0.5 to 1, not 0.3"),
        ("responses_needed", (0.5, 0.1), "no number of responses"),
        ("responses_needed", (0.8, 0), "risk"),
        ("smallest_budget", ([1], 0, 0.8), "above 0"),
        ("smallest_budget", ([1], 0.001, 0.501), "out of reach"),
    ],
)
def test_bad_input_is_named(function, arguments, cause):
    with pytest.raises(InputError, match=cause):
        getattr(cb, function)(*arguments)
