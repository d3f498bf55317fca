"""How long `alp-mtr` will take, from a short trial with the run's own data, learner and machine."""

import time
from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np

from alp_agents.episode import play
from alp_agents.payment.mtr import AlpMtr
from alp_agents.payment.mtr_fast import AlpMtrFast
from alp_bench.planning.setting import Setting

TRIALS = 3


def seconds_to_play(agent: AlpMtr, settings: Sequence[Setting]) -> float:
    """An episode in each of `settings`, one after the other. Only a few of them are tried."""
    distinct = list(dict.fromkeys(settings))
    tried = np.unique(np.linspace(0, len(distinct) - 1, TRIALS).astype(int))
    return len(settings) * float(np.mean([_episode_seconds(agent, distinct[index]) for index in tried]))


def in_words(seconds: float) -> str:
    if seconds > 3 * 86_400:
        return f"{seconds / 86_400:,.0f} days"
    return f"{seconds / 3600:.1f} hours" if seconds > 7200 else f"{max(1, seconds / 60):.0f} min"


def _episode_seconds(agent: AlpMtr, setting: Setting) -> float:
    """`alp-mtr-fast` buys alike, so it shows how many decisions there are, and on how many labels."""
    env = setting.make_env()
    stand_in = AlpMtrFast(**{field.name: getattr(agent, field.name) for field in fields(AlpMtrFast)})
    started = time.perf_counter()
    levels = play(env, stand_in, seed=0).levels
    stepping = time.perf_counter() - started
    decisions = len(levels) - agent.opening_batches
    if decisions <= 0:
        return stepping

    env.reset(seed=0)
    for level in levels[: agent.opening_batches + decisions // 2]:
        env.simulation.buy_batch(level)
    env.simulation.score()
    started = time.perf_counter()
    replace(agent, repeats=1).estimate(env.requester)
    return stepping + decisions * agent.repeats * (time.perf_counter() - started)
