"""What `alp-campaign allocate` says about a plan."""

import numpy as np
import pandas as pd

from alp_agents.crowdbudget.guarantees import expected_errors
from alp_agents.crowdbudget.problem import Floats, Integers, check_costs
from alp_gym.support.money import format_dollars, from_micros
from alp_gym.tables.names import listing

_OTHER_ACCURACIES = (0.7, 0.8, 0.9)
_NEGLIGIBLE_ERRORS = 1e-6


def describe(plan: Integers, ids: pd.Series, costs: Floats, budget: float, accuracy: float) -> str:
    micros = check_costs(costs)
    errors = expected_errors(plan, accuracy)
    lines = [
        f"Tasks: {len(plan):,}",
        f"Responses: {plan.sum():,}, from {plan.min():,} to {plan.max():,} a task",
        f"Cost: {format_dollars(from_micros(int(plan @ micros)))} of {format_dollars(budget)}",
        f"Expected errors: {_count(errors)} ({errors / len(plan):.2%} of tasks), "
        f"if a response is right with chance {accuracy:g} (--accuracy)",
    ]
    if (skipped := plan == 0).any():
        one_each = from_micros(round(micros.sum(dtype=np.float64)))
        examples = listing(ids[skipped].tolist(), 5)
        remedy = (
            "--allocator equal-responses gives every task one"
            if one_each <= budget
            else f"One response to every task costs {format_dollars(one_each)}"
        )
        lines += [
            "",
            f"No response for {skipped.sum():,} of the {len(plan):,} tasks: {examples}.",
            f"Each counts as half an error, as a coin toss would. {remedy}.",
        ]
    elif errors < _NEGLIGIBLE_ERRORS:
        lines += ["", "At that accuracy far less money would do: see --errors."]
    return "\n".join(lines)


def compare(plans: dict[str, Integers], accuracy: float) -> str:
    """Each plan's expected errors, also where the guess of accuracy turns out wrong."""
    accuracies = sorted({accuracy, *_OTHER_ACCURACIES})
    rows = [("Expected errors at accuracy", [f"{chance:g}" for chance in accuracies])]
    for name, plan in plans.items():
        rows.append((f"  {name}", [_count(expected_errors(plan, chance)) for chance in accuracies]))
    return "\n".join(f"{name:28}" + "".join(f"{cell:>12}" for cell in cells) for name, cells in rows)


def _count(errors: float) -> str:
    return f"{errors:,.2f}" if errors >= 0.01 else "<0.01"
