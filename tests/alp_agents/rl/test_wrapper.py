import pickle

import numpy as np
import pytest
from gymnasium.wrappers import FrameStackObservation
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

from alp_agents.episode import play
from alp_agents.rl.policy import load_policy, save_policy
from alp_agents.rl.wrapper import ObservationAgent, SB3Agent
from alp_gym import InputError

WRAPPINGS = {
    "bare": lambda make: DummyVecEnv([make]),
    "normalized": lambda make: VecNormalize(DummyVecEnv([make])),
    "normalized, then stacked": lambda make: VecFrameStack(VecNormalize(DummyVecEnv([make])), 3),
    "stacked, then normalized": lambda make: VecNormalize(VecFrameStack(DummyVecEnv([make]), 3)),
    "stacked by Gymnasium": lambda make: DummyVecEnv([lambda: FrameStackObservation(make(), 3)]),
}
SHORT = {"n_steps": 16, "batch_size": 16, "n_epochs": 1, "seed": 0}


def own_choices(model, seed):
    """What the model does in its own environment, for as long as it can pay for any level."""
    env = model.get_env()
    if normalizer := model.get_vec_normalize_env():
        normalizer.training = False
    env.seed(seed)
    observation, state, levels = env.reset(), None, []
    while env.env_method("action_masks")[0].all():
        action, state = model.predict(observation, state, deterministic=True)
        levels.append(int(action[0]))
        observation, _, done, _ = env.step(action)
        if done[0]:
            break
    return levels


def varied_choices(model, scramble, seed):
    """Scrambles the model until its choices vary, since a constant policy would pass for any other."""
    attempts = (own_choices(scramble(model, seed=attempt), seed) for attempt in range(30))
    return next(levels for levels in attempts if np.count_nonzero(np.diff(levels)) > 2)


@pytest.fixture
def make(make_env):
    return lambda: make_env(payments=[0.05, 0.06, 0.07], budget=20)


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_model_and_its_saved_policy_choose_as_in_training(make, scramble, wrapping, tmp_path):
    model = PPO("MlpPolicy", WRAPPINGS[wrapping](make), **SHORT).learn(32)
    expected = varied_choices(model, scramble, seed=4)
    save_policy(model, tmp_path / "policy")
    for agent in SB3Agent(model), load_policy(tmp_path / "policy"):
        assert play(make(), agent, 4).levels[: len(expected)].tolist() == expected


@pytest.mark.parametrize(
    "build",
    [
        lambda env: RecurrentPPO("MlpLstmPolicy", env, policy_kwargs={"lstm_hidden_size": 16}, **SHORT),
        lambda env: MaskablePPO("MlpPolicy", env, **SHORT),
        lambda env: DQN("MlpPolicy", env, buffer_size=100, learning_starts=8, seed=0),
    ],
    ids=["recurrent", "maskable", "dqn"],
)
def test_other_algorithms_choose_as_in_training(make, scramble, build):
    model = build(WRAPPINGS["normalized"](make)).learn(16)
    expected = varied_choices(model, scramble, seed=4)
    agent = pickle.loads(pickle.dumps(SB3Agent(model)))
    assert play(make(), agent, 4).levels[: len(expected)].tolist() == expected


@pytest.mark.parametrize("deterministic", [True, False])
def test_memory_is_only_a_cache(make, scramble, deterministic):
    venv = WRAPPINGS["normalized, then stacked"](make)
    model = RecurrentPPO("MlpLstmPolicy", venv, policy_kwargs={"lstm_hidden_size": 16}, **SHORT).learn(16)
    expected = varied_choices(model, scramble, seed=1)
    steady, restarted = (SB3Agent(model, deterministic=deterministic) for _ in range(2))
    env = make()
    env.reset(seed=1)
    requester, levels = env.unwrapped.requester, []
    for _ in expected:
        restarted.reset()
        levels.append(steady.choose(requester))
        assert steady.choose(requester) == restarted.choose(requester) == levels[-1]
        env.step(levels[-1])
    assert (levels == expected) == deterministic


def test_policy_buys_its_own_warm_start(make_env, scramble):
    model = scramble(PPO("MlpPolicy", make_env(warm_start=2), **SHORT))
    given = play(make_env(warm_start=2), SB3Agent(model), 0)
    bought = play(make_env(warm_start=0), SB3Agent(model), 0)
    assert bought.levels.tolist() == [0, 1, 2, 0, 1, 2, *given.levels]
    assert bought.spent[6] == pytest.approx(2 * (0.2 + 1.4 + 2.5))


def test_agent_does_not_change_with_further_training(make_env):
    model = PPO("MlpPolicy", make_env(), **SHORT).learn(16)
    agent, before = SB3Agent(model), model.policy.parameters_to_vector()
    model.learn(16)
    np.testing.assert_array_equal(agent.policy.parameters_to_vector(), before)


def test_normalized_model_without_its_statistics_is_refused(make):
    venv = WRAPPINGS["normalized"](make)
    model = PPO("MlpPolicy", venv, **SHORT).learn(16)
    model.env = None
    with pytest.raises(InputError, match="normalized observations"):
        SB3Agent(model)
    assert len(SB3Agent(model, venv).conditions.transforms) == 1


@pytest.mark.parametrize(
    ("payments", "message"),
    [([0.02, 0.25], "3 payments and cannot choose among 2"), ([0.25, 0.14, 0.02], "same order of price")],
)
def test_other_payments_are_refused(make_env, payments, message):
    agent = SB3Agent(PPO("MlpPolicy", make_env(), **SHORT))
    with pytest.raises(InputError, match=message):
        play(make_env(payments=payments), agent, 0)


@pytest.mark.parametrize("env_id", ["CartPole-v1", "Pendulum-v1"])
def test_model_of_another_environment_is_refused(env_id):
    with pytest.raises(InputError, match="another environment"):
        SB3Agent(PPO("MlpPolicy", env_id))


def test_function_sees_the_observation_and_pays_what_it_can(make_env):
    seen = []
    agent = ObservationAgent(lambda observation: seen.append(observation) or np.array(2))
    env = make_env(budget=6.8, warm_start=0)
    assert play(env, agent, 0).levels.tolist() == [2, 2, 1, 0, 0]
    np.testing.assert_array_equal(seen[0], env.reset(seed=0)[0])


@pytest.mark.parametrize("action", [-1, 3, 1.5, None])
def test_function_with_a_bad_action_is_refused(make_env, action):
    with pytest.raises(InputError, match="action must be a whole number from 0 to 2"):
        play(make_env(), ObservationAgent(lambda _: action), 0)
