"""Randomness as a function of names, such as (tree, row), so that no draw depends on another."""

from alp_gym.support.jit import part, signed, unsigned

LOW_HALF = 0xFFFFFFFF


@part
def derive(key: int, name: int) -> int:
    """The key of `key`'s child called `name`: one output of Steele, Lea and Flood's SplitMix64."""
    mixed = unsigned(key) + unsigned(name + 1) * unsigned(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> unsigned(30))) * unsigned(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> unsigned(27))) * unsigned(0x94D049BB133111EB)
    return mixed ^ (mixed >> unsigned(31))


@part
def top_bits(key: int) -> int:
    return signed(unsigned(key) >> unsigned(32))


@part
def below(key: int, limit: int) -> int:
    return (top_bits(key) * limit) >> 32
