"""No agent and no observation can see the holdout, the true labels or the market."""

import gc
import itertools
import types

import gymnasium as gym
import numpy as np
import pytest

from alp_agents import PAYMENT_AGENTS, SOURCING_AGENTS, make_agent
from alp_agents.episode import Decisions, reset_options
from alp_gym import ENV_ID, SOURCES_ENV_ID
from alp_gym.datasets import load_task
from alp_gym.items import Items, Task
from alp_gym.world.crowds.base import Crowd
from alp_gym.world.crowds.profiles import Profile
from alp_gym.world.holdout import Holdout
from alp_gym.world.markets import Market
from alp_gym.world.simulation import Scenario, Simulation

QUICK = {
    "alp-mtr": {"opening_batches": 0, "repeats": 1, "folds": 2, "omissions": 2},
    "alp-mtr-fast": {"opening_batches": 0},
}


CASES = [(ENV_ID, name) for name in PAYMENT_AGENTS]
CASES += [(SOURCES_ENV_ID, name) for name in (*SOURCING_AGENTS, "alp-bayes")]


def trace(env_id, task, name):
    env = gym.make(env_id, dataset=task, market="random" if env_id == ENV_ID else "fixed")
    agent = make_agent(name, **QUICK.get(name, {}))
    observation, info = env.reset(seed=4, options=reset_options(env, agent))
    seen = [observation]
    for action in itertools.islice(Decisions(agent, env.unwrapped.requester), 12):
        observation, _, _, _, info = env.step(action)
        seen += [action, observation]
    return seen, info["auc"], env.unwrapped.simulation


@pytest.mark.parametrize(("env_id", "name"), CASES)
def test_the_holdout_and_unbought_labels_change_nothing_that_an_agent_sees(env_id, name):
    task = load_task("spam")
    seen, auc, simulation = trace(env_id, task, name)
    labels, values = 1 - task.labels, task.items.values.copy()
    bought = simulation.pool_rows[simulation.requester.rows]
    labels[bought] = task.labels[bought]
    values[simulation.holdout.rows] *= 1.5
    other_seen, other_auc, _ = trace(env_id, Task(Items(values, task.items.categorical), labels), name)
    np.testing.assert_equal(other_seen, seen)
    assert auc > 0.6 and other_auc < 0.4


def reachable(root):
    found, waiting = {}, [root]
    while waiting:
        item = waiting.pop()
        if id(item) not in found and not isinstance(item, type | types.ModuleType):
            found[id(item)] = item
            if isinstance(item, np.ndarray):
                waiting.append(item.base)
            elif isinstance(item, types.FunctionType):
                waiting += item.__closure__ or ()
            else:
                waiting += gc.get_referents(item)
    return list(found.values())


@pytest.mark.parametrize("learner", ["forest", "svm"])
@pytest.mark.parametrize("env_id", [ENV_ID, SOURCES_ENV_ID])
def test_nothing_hidden_is_reachable_from_the_requester(env_id, learner):
    env = gym.make(env_id, learner=learner).unwrapped
    env.reset(seed=0)
    env.step(1)
    task, simulation = env.scenario.task, env.simulation
    objects = reachable(env.requester)
    assert any(item is env.requester.items.values for item in objects)
    assert not [
        item
        for item in objects
        if isinstance(item, Task | Market | Crowd | Profile | Holdout | Scenario | Simulation)
    ]
    secrets = [
        task.labels,
        task.items.values,
        simulation.crowd.truth,
        simulation.pool_rows,
        simulation.holdout.rows,
    ]
    for array in (item for item in objects if isinstance(item, np.ndarray)):
        assert not any(np.shares_memory(array, secret) or np.array_equal(array, secret) for secret in secrets)
