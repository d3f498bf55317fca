"""Named random streams, so that what one part draws never shifts what another gets."""

import numbers
import zlib

import numpy as np

from alp_gym.support.errors import InputError

FIRST_TEST_SEED = 1_000_000
"""The benchmark's seeds start here. Training and tuning stay below."""


def stream(seed: int, name: str, *counters: int) -> np.random.Generator:
    """The generator that `seed` gives to the part called `name`, optionally at one point in time."""
    if not isinstance(seed, numbers.Integral) or seed < 0:
        raise InputError(f"seed must be a whole number from 0 upward, not {seed!r}")
    key = (zlib.crc32(name.encode()), *counters)
    return np.random.default_rng(np.random.SeedSequence(int(seed), spawn_key=key))
