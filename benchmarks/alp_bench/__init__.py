"""The benchmark: paired episodes of `LabelMarket-v0`, their measures, and a report."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from alp_bench.api import load, run

__all__ = ["load", "run"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `alp-bench --help` does not wait for pandas and Numba.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("alp_bench.api"), name)
