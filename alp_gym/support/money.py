"""Exact money: amounts are whole numbers of billionths (nanos) or millionths (micros) of a dollar."""

import numbers

from alp_gym.support.errors import InputError

NANOS_PER_DOLLAR = 1_000_000_000
MICROS_PER_DOLLAR = 1_000_000
NANOS_PER_MICRO = 1_000
MAX_DOLLARS = 1_000_000_000


def to_nanos(dollars: float, name: str, *, may_be_free: bool = False) -> int:
    """`name` says in an error what the amount is."""
    return _in_units(dollars, name, NANOS_PER_DOLLAR, may_be_free)


def to_micros(dollars: float, name: str) -> int:
    return _in_units(dollars, name, MICROS_PER_DOLLAR, may_be_free=False)


def from_nanos(nanos: int) -> float:
    return nanos / NANOS_PER_DOLLAR


def from_micros(micros: int) -> float:
    return micros / MICROS_PER_DOLLAR


def format_dollars(dollars: float) -> str:
    """Cents always, and further digits only where there are any: $0.14, $150.00, $0.0005."""
    # A float holds fifteen digits, and what follows them is noise.
    whole, fraction = f"{dollars:,.{9 if abs(dollars) < 1e6 else 6}f}".split(".")
    return f"${whole}.{fraction.rstrip('0'):0<2}"


def _in_units(dollars: float, name: str, per_dollar: int, may_be_free: bool) -> int:
    is_number = isinstance(dollars, numbers.Number) and not isinstance(dollars, bool | complex)
    if not is_number or not (
        1 / per_dollar <= float(dollars) <= MAX_DOLLARS or (may_be_free and dollars == 0)
    ):
        least = ("0, or " if may_be_free else "") + f"from {format_dollars(1 / per_dollar)}"
        raise InputError(f"{name} must be {least} to ${MAX_DOLLARS:,}, not {dollars!r}")
    return round(float(dollars) * per_dollar)
