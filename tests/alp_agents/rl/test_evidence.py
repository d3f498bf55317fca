import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from stable_baselines3 import PPO

from alp_agents.rl.evidence import LEVEL_FEATURES, MoreEvidence
from alp_agents.rl.policy import load_policy, save_policy
from alp_agents.rl.shared import SharedPolicy
from alp_agents.rl.wrapper import SB3Agent
from alp_gym import observation


def levels_of(seen):
    return dict(zip(LEVEL_FEATURES, seen[len(observation.GLOBAL_FEATURES) :].reshape(3, -1).T, strict=True))


def test_counts_follow_the_purchases(make_env):
    env = MoreEvidence(make_env(payments=[0.07, 0.05, 0.06], warm_start=0))
    assert env.observation_space.contains(env.reset(seed=0)[0])
    for level in (0, 1, 1, 0):
        seen = env.step(level)[0]
    requester, levels = env.unwrapped.requester, levels_of(seen)
    first, second, third, last = (purchase.labels.sum() for purchase in requester.purchases)
    kept = np.exp(-(0.5 + 0.5 + 0.7) / 30 / 0.12)
    assert levels["price_rank"].tolist() == [1, 0, 0.5]
    assert levels["positive_ever"][1:] / 1.5 == pytest.approx([(second + third + 0.9) / 23, 0.3])
    assert levels["positive_long"][0] / 1.5 == pytest.approx((kept * first + last + 0.9) / (10 * kept + 13))
    assert levels["positive_nearby_long"][:2] / 1.5 == pytest.approx(0.3)
    released = np.column_stack([levels[name] for name in observation.LEVEL_FEATURES]).ravel()
    np.testing.assert_array_equal(released, observation.observe(requester)[7:])


def test_good_workers_say_positive_where_the_model_expects_it(make_env):
    market = [{"from": 0, "quality": [1.0, 1.0, 0.5]}]
    env = MoreEvidence(make_env(payments=[0.01, 0.02, 0.03], market=market, warm_start=10))
    levels = levels_of(env.reset(seed=0)[0])
    gaps = levels["positive_of_likely_long"] - levels["positive_of_unlikely_long"] / 1.5
    assert min(gaps[:2]) > 0.35 > gaps[2]


def test_survives_json_and_takes_many_classes(make_env):
    env = gym.make(EnvSpec.from_json(MoreEvidence(make_env(dataset="synthetic4")).spec.to_json()))
    assert env.observation_space.contains(env.reset(seed=0)[0])
    assert env.observation_space.shape == (7 + 3 * len(LEVEL_FEATURES),)


@pytest.mark.parametrize("policy", ["MlpPolicy", SharedPolicy])
def test_models_get_it_without_being_given_the_wrapper(make_env, scramble, policy, tmp_path):
    env = MoreEvidence(make_env())
    model = scramble(PPO(policy, env))
    model.save(tmp_path / "model.zip")
    save_policy(model, tmp_path / "policy")
    agents = [SB3Agent(model), *map(load_policy, tmp_path.iterdir())]
    seen = env.reset(seed=0)[0]
    for level in (0, 1, 2, 0, 0, 1):
        expected = model.predict(seen, deterministic=True)[0]
        assert [agent.choose(env.unwrapped.requester) for agent in agents] == [expected] * 3
        seen = env.step(level)[0]
