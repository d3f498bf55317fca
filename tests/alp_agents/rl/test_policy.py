import base64
import io
import json
import os
import pickle
import subprocess
import sys
import zipfile
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from scipy.special import softmax
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

from alp_agents import make_agent
from alp_agents.episode import play
from alp_agents.rl.playing.conditions import Stack
from alp_agents.rl.playing.networks import ACTIVATIONS
from alp_agents.rl.policy import SHIPPED, load_policy, save_policy
from alp_agents.rl.shared import SharedMaskablePolicy, SharedPolicy, SharedQPolicy
from alp_agents.rl.wrapper import SB3Agent
from alp_gym import InputError
from alp_gym.observation import GLOBAL_FEATURES, LEVEL_FEATURES, observe

MODELS = {
    "ppo": lambda env: PPO("MlpPolicy", env),
    "a2c": lambda env: A2C("MlpPolicy", env, policy_kwargs={"net_arch": [8] * 7}),
    "linear": lambda env: PPO("MlpPolicy", env, policy_kwargs={"net_arch": []}),
    "maskable": lambda env: MaskablePPO("MlpPolicy", env),
    "dqn": lambda env: DQN("MlpPolicy", env, buffer_size=10),
    "shared ppo": lambda env: PPO(SharedPolicy, env),
    "shared, told another activation": lambda env: PPO(
        SharedPolicy, env, policy_kwargs={"activation_fn": torch.nn.ReLU}
    ),
    "shared maskable": lambda env: MaskablePPO(SharedMaskablePolicy, env),
    "shared dqn": lambda env: DQN(SharedQPolicy, env, buffer_size=10),
} | {
    name: lambda env, name=name: PPO(
        "MlpPolicy", env, policy_kwargs={"activation_fn": getattr(torch.nn, name)}
    )
    for name in ACTIVATIONS
}


def assert_same_scores(policy, model):
    observations = np.random.default_rng(0).random((20, *model.observation_space.shape), np.float32)
    observations[::2] -= 0.3  # As if normalized, which shifts what the shared network masks.
    ours = np.array([policy.network.scores(observation) for observation in observations])
    with torch.no_grad():
        if isinstance(model, DQN):
            theirs = model.q_net(torch.tensor(observations))
        else:
            theirs = model.policy.get_distribution(torch.tensor(observations)).distribution.probs
            ours = softmax(ours, axis=1)
    assert ours.std(axis=0).max() > 1e-3
    np.testing.assert_allclose(ours, theirs, atol=1e-4, rtol=1e-4)


def replace_member(path, name, content):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for member, stored in (members | {name: content(members[name])}).items():
            archive.writestr(member, stored)


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.fixture
def zipped(make_env, tmp_path):
    PPO("MlpPolicy", make_env(), n_steps=8, batch_size=8).learn(8).save(tmp_path / "model.zip")
    return tmp_path / "model.zip"


@pytest.mark.parametrize("name", MODELS)
def test_numpy_scores_as_sb3_does_from_either_file(make_env, scramble, name, tmp_path):
    model = scramble(MODELS[name](make_env()), sd=0.3)
    model.save(tmp_path / "model.zip")
    save_policy(model, tmp_path / "policy.npz")
    for path in tmp_path.iterdir():
        assert_same_scores(make_agent(path), model)


def test_sb3_zip_gets_the_default_warm_start_unless_told(make_env, zipped):
    assert play(make_env(warm_start=0), make_agent(zipped), 0).levels[:9].tolist() == [0, 1, 2] * 3
    assert make_agent(zipped, warm_start=0).warm_start == 0


def test_pickles_in_an_sb3_zip_are_never_run(zipped, tmp_path):
    payload = base64.b64encode(pickle.dumps(MakesFolder(tmp_path / "ran"))).decode()

    def with_payload(data):
        described = json.loads(data)
        for name in ("policy_class", "observation_space", "action_space", "lr_schedule"):
            described[name][":serialized:"] = payload
        return json.dumps(described)

    replace_member(zipped, "data", with_payload)
    assert load_policy(zipped).conditions.n_levels == 3
    torch.save({"weight": MakesFolder(tmp_path / "ran")}, weights := io.BytesIO())
    replace_member(zipped, "policy.pth", lambda _: weights.getvalue())
    with pytest.raises(InputError, match="more than tensors"):
        load_policy(zipped)
    assert not (tmp_path / "ran").exists()


def test_sb3_zip_keeps_its_stacking_and_is_refused_without_its_normalization(make_env, tmp_path):
    def saved(env):
        DQN("MlpPolicy", env, buffer_size=10).learn(8).save(tmp_path / "model.zip")
        return tmp_path / "model.zip"

    rewards_only = VecNormalize(VecFrameStack(DummyVecEnv([make_env]), 2), norm_obs=False)
    assert load_policy(saved(rewards_only)).conditions.transforms == [Stack(2)]
    with pytest.raises(InputError, match=r"normalized observations.*save_policy"):
        load_policy(saved(VecNormalize(DummyVecEnv([make_env]))))


def test_sb3_zips_that_cannot_run_are_refused(make_env, tmp_path):
    models = {
        "wrap it in SB3Agent": RecurrentPPO(
            "MlpLstmPolicy", make_env(), policy_kwargs={"lstm_hidden_size": 4}
        ),
        "activation <class 'torch.nn.modules.activation.Softsign'>": PPO(
            "MlpPolicy", make_env(), policy_kwargs={"activation_fn": torch.nn.Softsign}
        ),
        r"activation functools.partial\(.*ELU.*alpha=2": PPO(
            "MlpPolicy", make_env(), policy_kwargs={"activation_fn": partial(torch.nn.ELU, alpha=2)}
        ),
        "activation <class '.*Tanh'>": PPO(
            "MlpPolicy", make_env(), policy_kwargs={"activation_fn": type("Tanh", (torch.nn.ReLU,), {})}
        ),
        r"shape \(4,\)": PPO("MlpPolicy", "CartPole-v1"),
        "not payment levels": PPO("MlpPolicy", "Pendulum-v1"),
    }
    for message, model in models.items():
        model.save(tmp_path / "model.zip")
        with pytest.raises(InputError, match=message):
            load_policy(tmp_path / "model.zip")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "format 99 is newer"),
        ({"behaviour_version": 0}, "behaviour version 0"),
        ({"features": {}}, "other features"),
    ],
)
def test_policy_of_another_version_is_refused(tmp_path, change, message):
    with np.load(SHIPPED / "ppo.npz") as stored:
        described = json.loads(stored["description"].item()) | change
        np.savez(tmp_path / "policy.npz", **dict(stored) | {"description": json.dumps(described)})
    with pytest.raises(InputError, match=message):
        load_policy(tmp_path / "policy.npz")


def test_a_version_1_file_plays_as_its_model_did():
    """Never make this file again: it stands for the policies that users hold."""
    policy = load_policy(Path(__file__).with_name("version_1.npz"))
    episode = play(gym.make("LabelMarket-v0", budget=25, warm_start=0), policy, seed=0)
    assert episode.levels.tolist() == [0, 1, 2, 0, 2, 0, 2, 0, 0, 0, 0, 2, 0, 2, 2, 0, 2, 0, 2, 0, 1]


def test_a_version_1_file_with_an_ignored_activation_plays_without_it(tmp_path):
    with np.load(SHIPPED / "ppo.npz") as stored:
        described = json.loads(stored["description"].item()) | {"activation": "Tanh"}
        np.savez(tmp_path / "policy.npz", **dict(stored) | {"description": json.dumps(described)})
    assert load_policy(tmp_path / "policy.npz").network.activation == "SiLU"


def test_model_that_was_changed_by_hand_is_not_saved(make_env, scramble, tmp_path):
    model = scramble(PPO("MlpPolicy", make_env()))
    model.policy.mlp_extractor.policy_net[1] = torch.nn.Sigmoid()
    with pytest.raises(InputError, match="changed after it was built"):
        save_policy(model, tmp_path / "policy")


def test_dqn_explores_at_its_own_rate_from_every_source(make_env, scramble, tmp_path):
    model, env = scramble(DQN("MlpPolicy", make_env(), buffer_size=10)), make_env()
    model.exploration_rate = 0.6
    model.save(tmp_path / "model.zip")
    save_policy(model, tmp_path / "policy")
    best, _ = model.predict(env.reset(seed=0)[0], deterministic=True)
    files = [load_policy(path, deterministic=False) for path in tmp_path.iterdir()]
    draws = [
        [agent.reset(seed) or agent.choose(env.unwrapped.requester) for seed in range(150)]
        for agent in (SB3Agent(model, deterministic=False), *files)
    ]
    assert draws[0] == draws[1] == draws[2]
    assert np.mean(draws[0] != best) == pytest.approx(0.6 * 2 / 3, abs=0.1)


def test_sb3_zip_knows_its_order_of_prices(make_env, zipped):
    with pytest.raises(InputError, match=r"as \[0.03, 0.1, 0.2\]"):
        play(make_env(payments=[0.2, 0.1, 0.03]), make_agent(zipped), 0)


@pytest.mark.parametrize("change", [np.sqrt, np.square, lambda seen: seen / 2, lambda seen: 1 - seen])
def test_sb3_zip_of_changed_observations_is_refused(make_env, change, tmp_path):
    env = gym.wrappers.TransformObservation(make_env(), change, None)
    DQN("MlpPolicy", env, buffer_size=10).learn(4).save(tmp_path / "model.zip")
    with pytest.raises(InputError, match="a wrapper had changed"):
        load_policy(tmp_path / "model.zip")


def test_normalization_is_missed_after_a_model_was_loaded_elsewhere(make_env, tmp_path):
    path = tmp_path / "model.zip"
    PPO("MlpPolicy", VecNormalize(DummyVecEnv([make_env])), n_steps=8, batch_size=8).learn(8).save(path)
    with pytest.raises(InputError, match="normalized observations"):
        SB3Agent(PPO.load(path), DummyVecEnv([make_env]))
    moved = PPO.load(path, make_env())
    moved.save(path)
    for build in (lambda: SB3Agent(moved), lambda: load_policy(path)):
        with pytest.raises(InputError, match="trained under VecNormalize"):
            build()


def test_other_files_are_refused(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "cut").write_bytes((SHIPPED / "ppo.npz").read_bytes()[:5000])
    np.savez(tmp_path / "arrays.npz", values=[1])
    for path in (tmp_path, *tmp_path.iterdir()):
        with pytest.raises(InputError, match="not a whole file from alp-train"):
            make_agent(path)


def test_draws_follow_the_softmax_and_the_seed(make_env, scramble, tmp_path):
    save_policy(scramble(PPO("MlpPolicy", make_env()), sd=0.2), tmp_path / "policy", deterministic=False)
    policy, env = load_policy(tmp_path / "policy"), make_env()
    env.reset(seed=0)
    requester, levels = env.unwrapped.requester, []
    for seed in [*range(600), 0]:
        policy.reset(seed)
        levels.append(policy.choose(requester))
    assert levels[0] == levels[-1]
    chances = softmax(policy.network.scores(observe(requester)))
    np.testing.assert_allclose(np.bincount(levels) / len(levels), chances, atol=0.06)


@pytest.mark.parametrize("name", ["ppo", "dqn"])
class TestShipped:
    def test_scores_as_sb3_does(self, make_env, name):
        policy, model = make_agent(name), MODELS[f"shared {name}"](make_env())
        network = model.q_net.q_net if name == "dqn" else model.policy.mlp_extractor.actor
        arrays = [torch.tensor(array) for layer in policy.network.layers for array in layer]
        network.load_state_dict(dict(zip(network.state_dict(), arrays, strict=True)))
        assert_same_scores(policy, model)

    def test_is_small_and_never_met_the_papers_data_or_curves(self, name):
        assert (SHIPPED / f"{name}.npz").stat().st_size < 1_000_000
        for keywords in make_agent(name).training["recipe"]["environments"]:
            assert keywords["dataset"] == "synthetic"
            assert keywords["market"] in ("random", "shocks")

    @pytest.mark.parametrize(
        ("payments", "best"),
        [([0.02, 0.14, 0.25], 0), ([0.02, 0.14, 0.25], 2), ([0.02, 0.08, 0.14, 0.2, 0.25], 2)],
    )
    def test_spends_most_on_the_only_good_level(self, make_env, name, payments, best):
        quality = [0.95 if level == best else 0.55 for level in range(len(payments))]
        market = [{"from": 0, "quality": quality}]
        env = make_env(payments=payments, market=market, budget=40, warm_start=0, learner_options={})
        levels = play(env, make_agent(name), 0).levels
        spend = np.bincount(levels, minlength=len(payments)) * payments
        assert spend[best] > 0.6 * spend.sum()

    def test_order_of_levels_does_not_matter(self, name):
        network, rng = make_agent(name).network, np.random.default_rng(0)
        whole, levels = rng.random(len(GLOBAL_FEATURES)), rng.random((4, len(LEVEL_FEATURES)))
        forward, backward = (network.scores(np.append(whole, rows)) for rows in (levels, levels[::-1]))
        np.testing.assert_allclose(forward, backward[::-1])


def test_shipped_policies_run_without_pytorch():
    script = """
import sys
sys.modules["torch"] = sys.modules["stable_baselines3"] = None
import gymnasium
from alp_agents import make_agent
from alp_agents.episode import play
env = gymnasium.make("alp_gym:LabelMarket-v0", budget=5, warm_start=0)
print(*(play(env, make_agent(name), 0).spent[-1] > 4.8 for name in ("ppo", "dqn")))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["True", "True"]
