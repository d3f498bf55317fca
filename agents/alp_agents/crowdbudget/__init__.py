"""Spending one budget on binary tasks whose responses cost different amounts, all assigned in advance."""

import importlib
from typing import Any

ALLOCATORS = ("greedy", "crowdbudget", "equal-responses", "equal-money", "random")
DEFAULT_ACCURACY = 0.9
"""A high guess spreads responses evenly, which costs little if the crowd turns out worse."""

# Loaded on first use: the command lives in this package, and its --help must not wait for SciPy and pandas.
_MODULES = {
    "allocate": "allocators",
    "all_right_bound": "guarantees",
    "error_bound": "guarantees",
    "error_chances": "guarantees",
    "expected_errors": "guarantees",
    "plan_error_bound": "guarantees",
    "responses_needed": "guarantees",
    "smallest_budget": "guarantees",
    "fuse": "responses",
}
__all__ = ["ALLOCATORS", "DEFAULT_ACCURACY", *_MODULES]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
