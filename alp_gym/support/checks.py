"""Checks of settings, with errors that name the value and what is allowed."""

import annotationlib
import inspect
import numbers
from collections.abc import Callable, Collection, Mapping
from typing import Any

from alp_gym.support.errors import InputError


def whole_number(value: Any, name: str, least: int, most: int | None = None) -> int:
    is_whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not is_whole or value < least or (most is not None and value > most):
        allowed = f"from {least:,} " + ("upward" if most is None else f"to {most:,}")
        raise InputError(f"{name} must be a whole number {allowed}, not {value!r}")
    return int(value)


def number_between(value: Any, name: str, least: float, most: float) -> float:
    if not isinstance(value, numbers.Real) or isinstance(value, bool) or not least <= float(value) <= most:
        raise InputError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}")
    return float(value)


def one_of(value: Any, name: str, allowed: Collection[str]) -> str:
    if not isinstance(value, str) or value not in allowed:
        raise InputError(f"unknown {name} {value!r}; choose from {', '.join(allowed)}")
    return value


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """Also where its annotations name something that is imported only for type checkers."""
    return inspect.signature(function, annotation_format=annotationlib.Format.FORWARDREF).parameters
