import itertools

import gymnasium
import numpy as np
import pytest

from alp_bench.running.hindsight import (
    FIRST_SEARCH_SEED,
    SCORED_SHARES,
    Schedule,
    best_schedule,
    segment_starts,
)
from alp_bench.running.tracing import trace
from alp_gym import ENV_ID


def make_env(table, market):
    env = gymnasium.make(ENV_ID, dataset=table, market=market, budget=30, warm_start=0).unwrapped
    env.reset(seed=0)
    return env


def test_it_follows_the_good_level(table):
    phases = [{"from": 0, "quality": [0.5, 0.5, 1]}, {"from": 0.25, "quality": [0.5, 1, 0.5]}]
    env = make_env(table, phases)
    assert best_schedule(env, 3) == Schedule((0, 0.25), (2, 1))


@pytest.mark.parametrize("market", ["concave-to-fixed", "fixed-to-asymptotic"])
def test_the_search_finds_what_playing_every_schedule_from_scratch_finds(table, market):
    env, shares = make_env(table, market), [0, *SCORED_SHARES, 1]

    def area(schedule, seed):
        env.reset(seed=seed)
        return np.trapezoid(trace(env.simulation, schedule, np.multiply(shares, 30e9))[0], shares)

    schedules = [Schedule((0, 0.5), levels) for levels in itertools.product(range(3), repeat=2)]
    areas = {
        each.levels: area(each, FIRST_SEARCH_SEED) + area(each, FIRST_SEARCH_SEED + 1) for each in schedules
    }
    assert areas[best_schedule(env, 2).levels] == max(areas.values())


@pytest.mark.parametrize(
    ("market", "starts"),
    [
        ("fixed", [0]),
        ("fixed-to-concave", [0, 0.5]),
        (lambda payment, share: 0.9 - share / 4, [0, 0.25, 0.5, 0.75]),
    ],
)
def test_segments_are_phases_or_quarters(table, market, starts):
    assert segment_starts(make_env(table, market).market) == starts
