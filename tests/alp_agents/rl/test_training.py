import multiprocessing
import runpy
import shutil
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from alp_agents import make_agent
from alp_agents.episode import play
from alp_agents.rl import cli, training
from alp_agents.rl.learning import expected_gain
from alp_agents.rl.learning.checkpoints import read_checkpoint, restore
from alp_agents.rl.learning.evaluation import evaluate
from alp_agents.rl.learning.models import make_model, vector_env
from alp_agents.rl.policy import save_policy
from alp_agents.rl.recipe import Recipe
from alp_agents.rl.regret import RegretReward
from alp_agents.rl.training import run_folder, train
from alp_gym import InputError
from alp_gym.env import LabelMarketEnv
from alp_gym.support.seeding import FIRST_TEST_SEED

SHORT = {
    "ppo": {"n_steps": 16, "batch_size": 32},
    "maskable-ppo": {"n_steps": 16, "batch_size": 32},
    "dqn": {"learning_starts": 16, "batch_size": 16, "buffer_size": 400, "gradient_steps": 2},
}
QUICK = "--serial --envs 2 --steps 32 --hyperparameter n_steps=16 --hyperparameter batch_size=32"


@pytest.fixture
def recipe(small):
    def recipe(algorithm="ppo", **options):
        return Recipe(
            algorithm, **{"environments": [small], "envs": 2, "hyperparameters": SHORT[algorithm]} | options
        )

    return recipe


@pytest.fixture
def alp_train(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(arguments):
        monkeypatch.setattr(sys, "argv", ["alp-train", *arguments.split()])
        with pytest.raises(SystemExit) as ending:
            cli.main()
        return ending.value.code

    return run


def weights(policy):
    return np.concatenate([array.ravel() for layer in policy.network.layers for array in layer])


@pytest.mark.parametrize("algorithm", SHORT)
def test_learns_to_buy_the_good_level(recipe, small, make_env, algorithm, tmp_path):
    market = [{"from": 0, "quality": [0.9, 0.5, 0.5]}]
    hyperparameters = SHORT[algorithm] | {"learning_rate": 0.005, "gamma": 0.5}
    made = recipe(algorithm, environments=[small | {"market": market}], hyperparameters=hyperparameters)
    train(made, tmp_path / "policy", 320, evaluation_episodes=0)
    env = RegretReward(make_env(market=market, warm_start=0))
    trained, uniform = (
        sum(-play(env, make_agent(name), seed).total_reward for seed in range(3))
        for name in (tmp_path / "policy", "uniform")
    )
    assert trained < uniform / 2


def test_a_seed_gives_one_policy_in_any_number_of_processes(recipe, tmp_path):
    here, there, other = (
        weights(
            train(recipe(seed=seed), tmp_path / name, 64, evaluation_episodes=0, parallel=name == "there")
        )
        for name, seed in [("here", 0), ("there", 0), ("other", 1)]
    )
    np.testing.assert_array_equal(here, there)
    assert np.any(here != other)


@pytest.mark.parametrize("algorithm", ["ppo", "dqn"])
def test_interrupted_run_continues_from_its_checkpoint(recipe, algorithm, tmp_path, monkeypatch, capsys):
    out, made, save = tmp_path / "policy", recipe(algorithm), training.save_checkpoint
    options = {"checkpoint_steps": 64, "evaluation_episodes": 1}

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(training, "save_checkpoint", save_and_stop)
        train(made, out, 128, **options)
    assert not out.exists()

    with vector_env(made, parallel=False) as env:
        model = make_model(made, env)
    restore(model, read_checkpoint(run_folder(out) / "checkpoint.pt", made)[0])
    assert model.policy.optimizer.state
    save_policy(model, tmp_path / "restored")
    np.testing.assert_array_equal(
        weights(make_agent(tmp_path / "restored")), weights(make_agent(run_folder(out) / "step-64.npz"))
    )
    if algorithm == "dqn":
        assert model.replay_buffer.size() == 32
        assert model.replay_buffer.observations[:32].any(axis=2).all()

    finished = train(made, out, 128, **options)
    assert "Continuing from step 64" in capsys.readouterr().out
    logged = EventAccumulator(str(run_folder(out) / "tensorboard")).Reload().Scalars("evaluation/area")
    logged.sort(key=lambda event: event.step)
    assert [event.step for event in logged] == [64, 128]
    assert [each["area"] for each in finished.training["evaluations"]] == pytest.approx(
        [event.value for event in logged]
    )
    np.testing.assert_array_equal(weights(train(made, out, 128, **options)), weights(finished))


def test_a_version_1_checkpoint_goes_on_as_it_began(recipe, tmp_path):
    """Never make this file again: it stands for the runs that users hold."""
    out, stored = tmp_path / "policy", Path(__file__).with_name("version_1.pt")
    run_folder(out).mkdir(parents=True)
    shutil.copy(stored, run_folder(out) / "checkpoint.pt")
    made = recipe(reward="gain_per_cost")
    first_layer = torch.load(stored)["parameters"]["policy"]["mlp_extractor.actor.encode.weight"]
    np.testing.assert_array_equal(train(made, out, 32).network.layers[0][0], first_layer)
    for steps in (64, 96):
        policy = train(made, out, steps, evaluation_episodes=0)
        assert (policy.training["steps"], policy.warm_start) == (steps, 0)
    assert made.keywords[0]["warm_start"] > 0


def test_the_gain_model_goes_on_from_a_checkpoint(recipe, tmp_path, monkeypatch):
    monkeypatch.setattr(expected_gain, "STEPS_PER_FIT", 16)
    out, made = tmp_path / "policy", recipe("maskable-ppo", reward="area", evidence=True)
    states = []
    for steps in (32, 64):
        train(made, out, steps, evaluation_episodes=0)
        states.append(read_checkpoint(run_folder(out) / "checkpoint.pt", made)[0]["gain_model"])
    assert [state["steps"] for state in states] == [32, 64]
    assert states[1]["sums"][0][0] > states[0]["sums"][0][0] > 0


def test_command_trains_among_sources(alp_train):
    command = (
        f"ppo {QUICK} --environment LabelSources-v0 --sources 3 --market random --trees 2 --max-holdout 50 "
        "--fusion majority --budget 3 --evaluation-episodes 0"
    )
    assert alp_train(command) == 0
    policy = make_agent("runs/ppo.npz")
    drawn, market = policy.training["recipe"]["environments"]
    assert (drawn["sources"], market["market"], policy.fusion) == (3, "random", "majority")
    env = gym.make("LabelSources-v0", sources=5, learner_options={"trees": 2})
    env.reset(seed=0)
    assert env.unwrapped.action_masks()[policy.choose(env.unwrapped.requester)]


def test_error_in_a_worker_ends_the_run_and_every_worker(recipe, small, tmp_path):
    broken = recipe(environments=[small, small | {"market": lambda payment, share: 0.8 + (share > 0.1)}])
    with pytest.raises(InputError, match="process ended"):
        train(broken, tmp_path / "policy", 64, parallel=True)
    assert not multiprocessing.active_children()


def test_training_and_evaluation_keep_to_seeds_of_their_own(recipe, tmp_path, monkeypatch):
    seeds, reset = [], LabelMarketEnv.reset

    def recording_reset(self, *, seed=None, options=None):
        seeds.append(seed)
        return reset(self, seed=seed, options=options)

    monkeypatch.setattr(LabelMarketEnv, "reset", recording_reset)
    train(recipe(seed=FIRST_TEST_SEED), tmp_path / "policy", 32, evaluation_episodes=1)
    *in_training, policy, uniform = [seed for seed in seeds if seed is not None]
    assert max(in_training) < policy == uniform < FIRST_TEST_SEED


def test_area_is_the_mean_auc_over_the_budget(make_env):
    env, agent = make_env(warm_start=0, reward="area"), make_agent("max-pay")
    assert evaluate(agent, [env], 1)["area"] == pytest.approx(0.5 + play(env, agent, 900_000).total_reward)


def test_nothing_is_overwritten_unasked(recipe, tmp_path):
    out = tmp_path / "policy"
    out.write_text("mine")
    with pytest.raises(InputError, match="exists"):
        train(recipe(), out, 32)
    assert out.read_text() == "mine"
    first = weights(
        train(recipe(network="mlp", reward="area"), out, 32, evaluation_episodes=0, overwrite=True)
    )
    with pytest.raises(InputError, match="with reward area, not regret"):
        train(recipe(network="mlp"), out, 64)
    np.testing.assert_array_equal(weights(make_agent(out)), first)


def test_command_trains_on_own_data_classifier_and_market(alp_train, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"size": rng.normal(size=300), "note": rng.choice(["a", "b"], 300)})
    table.assign(kind=np.where(table["size"] > 0, "big", "small")).to_csv("items.csv", index=False, sep=";")
    (tmp_path / "prices.csv").write_text("price,accuracy\n0.01,0.6\n0.3,0.95\n")
    (tmp_path / "own_market.py").write_text("def quality(payment, share):\n    return 0.7 + payment\n")
    command = (
        f"ppo {QUICK} --evaluation-episodes 2 --dataset items.csv --target kind --positive big "
        "--learner sklearn.naive_bayes:GaussianNB --market prices.csv --market own_market:quality "
        "--exclude note --payments 0.05,0.2 --budget 10 --warm-start 1"
    )
    assert alp_train(command) == 0
    policy = make_agent("runs/ppo.npz")
    assert (policy.warm_start, policy.conditions.payments) == (1, [0.05, 0.2])
    assert policy.training["evaluations"][0]["final_auc"] > 0.9
    first, second = policy.training["recipe"]["environments"]
    names = [text.split()[0] for text in (first["learner"], first["market"], second["market"])]
    assert names == ["GaussianNB", "prices.csv", "quality"]

    assert alp_train(command) == 0
    (tmp_path / "prices.csv").write_text("price,accuracy\n0.01,0.9\n0.3,0.95\n")
    assert "holds a run with" in alp_train(command)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("sac", "unknown algorithm 'sac'; choose from ppo, maskable-ppo, dqn"),
        ("ppo --steps 0", "steps must be"),
        ("ppo --reward auc", "unknown reward 'auc'"),
        ("ppo --dataset missing.csv", "missing.csv"),
        ("ppo --market steep", "unknown market 'steep'"),
        ("ppo --payments cheap", "--payments must be prices"),
        ("ppo --payments 0.1,0.2 --payments 0.1,0.2,0.3", "same number of payments"),
        ("ppo --envs 1 --budget 50 --budget 60", "envs must be a whole number from 2"),
        ("ppo --serial --hyperparameter gama=1", "unknown hyperparameter of ppo 'gama'"),
        ("ppo --serial --hyperparameter gamma", "name=value"),
        ("ppo --serial --hyperparameter gamma=high", "gamma must be a number"),
        ("ppo --serial --hyperparameter batch_size=1", "ppo refuses"),
        ("ppo --sources 3", "unknown keyword of LabelMarket-v0 'sources'"),
        ("ppo --environment LabelSources-v0 --reward regret", "the regret is only for LabelMarket-v0"),
        ("ppo --out .", "is a folder"),
    ],
)
def test_mistake_is_one_line_and_leaves_nothing(alp_train, arguments, message, tmp_path):
    printed = alp_train(arguments)
    assert message in printed
    assert "\n" not in printed
    assert not list(tmp_path.iterdir())


def test_missing_extra_names_its_command(alp_train, monkeypatch):
    monkeypatch.setitem(sys.modules, "sb3_contrib", None)
    assert 'pip install ".[rl]"' in alp_train("ppo")


def test_zoo_trains_from_our_file(make_env, tmp_path, monkeypatch):
    arguments = (
        f"--algo ppo --env LabelMarket-v0 --gym-packages alp_gym --conf-file alp_agents.rl.zoo -f {tmp_path} "
        "-n 32 --eval-freq -1 --hyperparams n_envs:2 n_steps:16 batch_size:32"
    )
    monkeypatch.setattr(sys, "argv", ["train", *arguments.split()])
    runpy.run_module("rl_zoo3.train", run_name="__main__")
    policy = make_agent(tmp_path / "ppo" / "LabelMarket-v0_1" / "LabelMarket-v0.zip")
    assert policy.network.kind == "shared"
    assert play(make_env(), policy, 0).spent[-1] > 29.8
