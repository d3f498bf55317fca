"""Exact money: amounts are whole numbers of millionths of a dollar."""

import math
import numbers

from alp_gym.support.errors import InputError

MICROS_PER_DOLLAR = 1_000_000
MAX_DOLLARS = 1_000_000_000


def to_micros(dollars: float, name: str) -> int:
    """A positive amount in millionths of a dollar; `name` says in an error what the amount is."""
    is_number = isinstance(dollars, numbers.Number) and not isinstance(dollars, bool | complex)
    if not is_number or not math.isfinite(dollars) or not 1e-6 <= dollars <= MAX_DOLLARS:
        raise InputError(f"{name} must be from $0.000001 to ${MAX_DOLLARS:,}, not {dollars!r}")
    return round(float(dollars) * MICROS_PER_DOLLAR)


def to_dollars(micros: int) -> float:
    return micros / MICROS_PER_DOLLAR


def format_dollars(dollars: float) -> str:
    """Cents always, and further digits only where there are any: $0.14, $150.00, $0.0005."""
    whole, fraction = f"{dollars:,.6f}".split(".")
    return f"${whole}.{fraction.rstrip('0'):0<2}"
