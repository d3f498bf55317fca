"""Checking stored `alp-mtr` episodes against today's code, at a hundredth of the cost of playing them."""

from __future__ import annotations

from collections.abc import Collection, Iterable

import numpy as np

from alp_agents.base import Agent
from alp_bench.planning.players import Player
from alp_bench.planning.settings import Setting
from alp_bench.storage.records import Record, traced_record
from alp_bench.storage.store import Store
from alp_gym.buyer.requester import Requester
from alp_gym.support.errors import InputError
from alp_gym.support.seeding import stream


def replays(agent: Agent, setting: Setting, seed: int, record: Record, decisions: Collection[int]) -> bool:
    """Whether the stored payments give the stored curve, and the agent makes these `decisions` again."""
    env = setting.make_env()
    env.reset(seed=seed)
    agent.reset(seed=seed)
    agreements = []

    class Replay(Agent):
        def choose(self, requester: Requester) -> int:
            level = int(record.levels[batch := requester.ledger.n_purchases])
            if batch in decisions:
                agreements.append(agent.choose(requester) == level)
            return level

    return np.array_equal(traced_record(env.simulation, Replay()).curve, record.curve) and all(agreements)


def carry_over(store: Store, player: Player, settings: Iterable[Setting], decisions: int) -> int:
    """File the player's episodes under its present key, if all of them replay. Returns how many there are.

    In each, the agent makes its whole opening again, and `decisions` of its later choices, drawn at random.
    """
    agent = player.build_slow()
    keys = [key for key, name in store.agents().items() if name == player.name]
    episodes = [
        (setting, seed, record)
        for setting in {each.key: each for each in settings}.values()
        for key in keys
        for seed, record in store.records(setting.key, key).items()
    ]
    for setting, seed, record in episodes:
        later = stream(seed, setting.key).permutation(np.arange(agent.opening_batches, len(record.levels)))
        if not replays(agent, setting, seed, record, {*range(agent.opening_batches), *later[:decisions]}):
            raise InputError(
                f"{player.name} no longer plays its episode of {setting.dataset}, {setting.market}, "
                f"seed {seed}; its episodes must be played again"
            )
    store.name_agents({player.key: player.name})
    store.add({(setting.key, player.key, seed): record for setting, seed, record in episodes})
    store.drop_other_keys(player.name, player.key)
    return len(episodes)
