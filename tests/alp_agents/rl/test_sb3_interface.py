"""The environment as Stable-Baselines3 and Minari use it."""

import warnings

import minari
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

from alp_agents import make_agent
from alp_agents.rl.regret import RegretReward
from alp_agents.rl.wrapper import SB3Agent


@pytest.mark.parametrize("render_mode", [None, "rgb_array"])
def test_check_env_has_no_complaint(make_env, render_mode):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(make_env(render_mode=render_mode).unwrapped, skip_render_check=False)


def test_ppo_learns_from_the_bare_id():
    model = PPO("MlpPolicy", "LabelMarket-v0", n_steps=32, batch_size=32, n_epochs=1, seed=0)
    before = model.policy.parameters_to_vector()
    assert np.any(model.learn(32).policy.parameters_to_vector() != before)


def test_subprocesses_play_the_same_episodes(small):
    def outcomes(**options):
        env = make_vec_env("alp_gym:LabelMarket-v0", 2, seed=5, env_kwargs=small, **options)
        env.reset()
        steps = [env.step(np.array([2, 1])) for _ in range(20)]
        model = PPO("MlpPolicy", env)
        assert SB3Agent(model).conditions.payments == (0.02, 0.14, 0.25)
        env.close()
        assert SB3Agent(model).warm_start == 3
        return [np.array([step[part] for step in steps], np.float32) for part in range(3)]

    here, there = outcomes(), outcomes(vec_env_cls=SubprocVecEnv)
    assert here[2].any()
    np.testing.assert_equal(there, here)


def test_maskable_ppo_never_picks_what_it_cannot_pay(make_env):
    costs, masks = [], []

    def record(variables, _):
        costs.append(variables["infos"][0]["cost"])
        masks.append(variables["action_masks"][0])
        return True

    env = make_env(budget=3, warm_start=0)
    MaskablePPO("MlpPolicy", env, n_steps=64, n_epochs=1, seed=0).learn(64, callback=record)
    assert not np.all(masks)
    assert min(costs) > 0


@pytest.mark.filterwarnings("ignore:.*is set to None")
def test_minari_records_episodes_that_replay(make_env, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env, agent = minari.DataCollector(RegretReward(make_env()), record_infos=True), make_agent("uniform")
    for _ in range(2):
        env.reset()
        done = False
        while not done:
            *_, done, _, _ = env.step(agent.choose(env.unwrapped.requester))
    env.create_dataset("labels/uniform-v0", algorithm_name="uniform")

    dataset = minari.load_dataset("labels/uniform-v0")
    assert dataset.total_episodes == 2
    replay = dataset.recover_environment()
    for episode, metadata in zip(dataset, dataset.storage.get_episode_metadata([0, 1]), strict=True):
        observations = [replay.reset(seed=int(metadata["seed"]))[0]]
        steps = [replay.step(action) for action in episode.actions]
        np.testing.assert_array_equal(observations + [step[0] for step in steps], episode.observations)
        np.testing.assert_array_equal([step[1] for step in steps], episode.rewards)
        np.testing.assert_array_equal([step[4]["auc"] for step in steps], episode.infos["auc"][1:])
