"""One episode of a plan, as a worker plays it."""

import contextlib
import random
import sys
import traceback
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from alp_agents.base import Agent
from alp_agents.episode import play, reset_options
from alp_bench.planning.plan import Plan
from alp_bench.planning.players import BLIND, Player
from alp_bench.planning.setting import Setting
from alp_bench.running.hindsight import schedule_for
from alp_bench.running.tracing import trace
from alp_bench.storage.episodes import Offers, StoredEpisode, grid, in_units, running_total
from alp_bench.storage.keys import Key
from alp_gym.support.errors import InputError
from alp_gym.support.money import NANOS_PER_DOLLAR

QUALITY_SHARES = np.linspace(0, 1, 21)


class Failure(NamedTuple):
    message: str
    details: str = ""


def attempt(plan: Plan, key: Key) -> StoredEpisode | Failure:
    try:
        with _seeded_global_generators(key.seed):
            return play_episode(plan.setting(key), plan.players[key.agent], key.seed)
    except InputError as error:
        return Failure(str(error))
    except (Exception, SystemExit) as error:
        return Failure(f"{type(error).__name__}: {error}", traceback.format_exc())


def play_episode(setting: Setting, player: Player, seed: int) -> StoredEpisode:
    if player.build and not setting.terms.whole_batches:
        return _play_with_sources(setting, player.build(), seed)
    env, spends = setting.make_env(), grid(setting.terms)
    if player.build and player.built_in not in BLIND:
        episode = play(env, player.build(), seed)
        spent = np.rint(episode.spent * NANOS_PER_DOLLAR)
        aucs, seconds = episode.auc[np.searchsorted(spent, spends, "right") - 1], episode.seconds_deciding
    else:
        env.reset(seed=seed)
        agent = player.build() if player.build else schedule_for(setting, env)
        agent.reset(seed=seed)
        aucs, seconds = trace(env.simulation, agent, spends.tolist())
    levels = env.requester.ledger.purchase_sources
    return StoredEpisode.of_batches(setting.terms, levels, in_units(aucs), seconds if player.build else 0.0)


def _play_with_sources(setting: Setting, agent: Agent, seed: int) -> StoredEpisode:
    """The observation runs our fusion, which an agent that brings its own should not wait for."""
    env, right_labels = setting.make_env(), list[int]()
    agent.reset(seed=seed)
    simulation = env.simulate(seed, reset_options(env, agent))
    aucs, seconds = trace(simulation, agent, grid(setting.terms).tolist(), right_labels)
    ledger = simulation.requester.ledger
    first_answers = np.unique(ledger.items, return_index=True)[1]
    purchases = {"labels": ledger.purchases[first_answers], "answers": ledger.purchases}
    totals = {
        name: running_total(np.bincount(each[each >= 0], minlength=ledger.n_purchases))
        for name, each in purchases.items()
    }
    return StoredEpisode(
        ledger.purchase_sources.astype(np.uint8),
        in_units(aucs),
        seconds,
        {"spent": np.append(0, ledger.spent_after)} | totals,
        Offers.of(simulation.requester.terms, simulation.crowd.quality, QUALITY_SHARES),
        np.array(right_labels) - ledger.n_gold,
    )


@contextlib.contextmanager
def _seeded_global_generators(seed: int) -> Iterator[None]:
    """So that an agent which calls `np.random.rand()` also plays one episode for one seed."""
    with contextlib.ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())
        random.seed(seed)
        np.random.seed(seed % 2**32)
        if torch := sys.modules.get("torch"):
            restore.callback(torch.set_rng_state, torch.get_rng_state())
            torch.manual_seed(seed % 2**63)
        yield
