"""A market to train in beside "random", whose cheapest level is so often poor that policies give it up."""

from collections.abc import Sequence
from typing import Any

import numpy as np

COMMON_QUALITY = (0.7, 0.95)
MOST_SPREAD = 0.15
QUALITY_LIMITS = (0.5, 0.98)
JUMP_SHARES = (0.2, 0.9)


def unpriced(payments: Sequence[float], rng: np.random.Generator) -> list[dict[str, Any]]:
    """Price says nothing: the levels scatter around one quality, and are drawn again once."""

    def qualities() -> list[float]:
        drawn = rng.normal(rng.uniform(*COMMON_QUALITY), rng.uniform(0, MOST_SPREAD), len(payments))
        return list(np.clip(drawn, *QUALITY_LIMITS).round(6).tolist())

    return [{"from": start, "quality": qualities()} for start in (0.0, rng.uniform(*JUMP_SHARES))]
