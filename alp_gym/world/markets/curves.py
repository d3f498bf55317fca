"""Pay-quality curves: the four of Geva, Saar-Tsechansky and Lustiger (2019), and measured ones."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from alp_gym.support.checks import number_between
from alp_gym.support.errors import InputError
from alp_gym.support.money import format_dollars, from_micros, to_micros

CURVES: dict[str, Callable[[float], float]] = {
    "asymptotic": lambda cents: 1 - 1 / cents,
    "concave": lambda cents: 0.48 + 0.066 * cents - 0.0022 * cents**2,
    "fixed": lambda cents: 0.85,
    "linear": lambda cents: 0.8265 + 0.001739 * cents,
}
PUBLISHED_RANGE = (0.02, 0.25)
PRICE_COLUMNS = ("payment", "price")
QUALITY_COLUMNS = ("quality", "accuracy")


def published_quality(name: str, payments: Sequence[float]) -> tuple[float, ...]:
    _check_range(payments, *PUBLISHED_RANGE, f"the {name} curve")
    return tuple(CURVES[name](100 * payment) for payment in payments)


def measured_quality(table: Any, payments: Sequence[float]) -> tuple[float, ...]:
    """Interpolate between a user's prices and accuracies: a dict, a DataFrame or a table's path."""
    points: dict[float, float] = {}
    for price, quality in table.items() if isinstance(table, Mapping) else _read_points(table):
        price = from_micros(to_micros(price, "a price in the market's table"))
        if price in points:
            raise InputError(f"the market's table gives {format_dollars(price)} more than once")
        points[price] = number_between(quality, f"the accuracy at {format_dollars(price)}", 0, 1)
    if len(points) < 2:
        raise InputError(f"the market's table needs at least 2 prices, not {len(points)}")
    prices = sorted(points)
    _check_range(payments, prices[0], prices[-1], "the market's table")
    return tuple(np.interp(payments, prices, [points[price] for price in prices]).tolist())


def _read_points(table: Any) -> list[tuple[float, float]]:
    from alp_gym.tables import parse_numbers, read_table

    frame = read_table(table, as_text=True) if isinstance(table, str | os.PathLike) else table
    names = {str(column).strip().lower(): column for column in frame.columns}
    columns = []
    for wanted in (PRICE_COLUMNS, QUALITY_COLUMNS):
        found = [names[name] for name in wanted if name in names]
        if len(found) != 1:
            raise InputError(
                f"the market's table needs one column named {' or '.join(wanted)}; "
                f"it has {', '.join(map(str, frame.columns))}"
            )
        columns.append(parse_numbers(frame[found[0]]).tolist())
    return list(zip(*columns, strict=True))


def _check_range(payments: Sequence[float], lowest: float, highest: float, curve: str) -> None:
    for payment in payments:
        if not lowest <= payment <= highest:
            raise InputError(
                f"the payment {format_dollars(payment)} is outside {curve}, "
                f"which holds from {format_dollars(lowest)} to {format_dollars(highest)}"
            )
