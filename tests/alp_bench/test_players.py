import gymnasium
import numpy as np
import pandas as pd
import pytest

import alp_bench
from alp_agents import make_agent
from alp_agents.base import Agent
from alp_agents.campaign.storage.own import describe
from alp_agents.rl.policy import SHIPPED
from alp_agents.specs import Spec, load_reference, parse_spec, split_list
from alp_bench.planning.plan import make_plan
from alp_bench.planning.suites import SUITES
from alp_gym import ENV_ID, InputError


class Middle(Agent):
    def choose(self, requester):
        return 1 if requester.affordable()[1] else 0


def test_specs_are_read_with_labels_and_options():
    texts = split_list(
        "uniform, short=alp-mtr(history=None, rule=max_ratio),runs/lr=3/p.zip,m:A(x=[1, 2], y=true)"
    )
    assert list(map(parse_spec, texts)) == [
        Spec(None, "uniform", {}),
        Spec("short", "alp-mtr", {"history": None, "rule": "max_ratio"}),
        Spec(None, "runs/lr=3/p.zip", {}),
        Spec(None, "m:A", {"x": [1, 2], "y": True}),
    ]


def test_every_way_to_enter_one_policy_gives_one_result(module, small):
    name = module("def pay(observation, level=0):\n    return level")
    agents = {
        "name": "constant(level=1)",
        "class": Middle,
        "instance": make_agent("constant", level=1),
        "function": lambda observation: np.array([1]),
        "reference": f"{name}:pay(level=1)",
        "file": f"{name}.py:pay(level=1)",
    }
    board = alp_bench.run(agents, **small | {"budget": 14}).set_index("agent")
    assert board.loc[list(agents), "area"].nunique() == 1
    assert board.loc["name", "area"] != board.loc["uniform", "area"]


def test_annotations_may_name_what_only_a_type_checker_imports(module, small):
    def market(payments: Prices, rng: Generator):  # noqa: F821
        return [{"from": 0, "quality": [0.9, 0.8, 0.7]}]

    def pay(observation: Observation):  # noqa: F821
        return 0

    name = module("""
        from alp_agents.base import Agent

        class Typed(Agent):
            def __init__(self, seed: Seed = 0):
                super().__init__(seed)

            def choose(self, requester: Requester):
                return 0
    """)
    agents = {"class": f"{name}.py:Typed", "function": pay, "plain": "constant(level=0)"}
    board = alp_bench.run(agents, **small | {"markets": market, "workers": 1}).set_index("agent")
    assert board.loc[list(agents), "area"].nunique() == 1
    assert describe(load_reference(f"{name}.py:Typed")(seed=3))["options"] == {"seed": 3}


def test_training_seeds_share_a_row_with_an_interval_across_them(small):
    seeds = [f"constant(level={level})" for level in range(3)]
    board = alp_bench.run([{"mine": seeds}, *seeds], **small).set_index("agent")
    alone = board.loc[seeds, "final_auc"]
    assert board.loc["mine", ["players", "repetitions"]].tolist() == [3, 2]
    assert board.loc["mine", "saving"] == pytest.approx(board.loc[seeds, "saving"].mean())
    assert board.loc["mine", "final_auc_across_players_low"] == pytest.approx(
        alone.mean() - 4.302653 * alone.sem()
    )


def test_sb3_models_and_their_files_play_alike_and_retraining_is_noticed(tmp_path, small):
    sb3 = pytest.importorskip("stable_baselines3")
    env = gymnasium.make(ENV_ID, dataset=small["datasets"], warm_start=1)
    models = [sb3.PPO("MlpPolicy", env, seed=seed) for seed in range(2)]
    for seed, model in enumerate(models):
        model.save(tmp_path / f"seed{seed}.zip")
    files = f"{tmp_path}/seed*.zip(warm_start=1)"
    board = alp_bench.run({"memory": models, "files": files}, **small).set_index("agent")
    assert board.loc["files", "players"] == 2
    assert board.loc["files", "area"] == board.loc["memory", "area"]

    def keys():
        plan = make_plan([models[0], tmp_path / "seed0.zip"], datasets=small["datasets"])
        return pd.Series(list(plan.players))

    before = keys()
    assert keys().equals(before)
    assert before[1].endswith("@once")
    models[0].policy.action_net.bias.data += 1
    models[0].save(tmp_path / "seed0.zip")
    assert (keys() == before).tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"agents": "alp-mrt"}, "unknown agent 'alp-mrt'; choose from uniform"),
        ({"agents": "alp-mtr(histroy=3)"}, "unknown option of alp-mtr 'histroy'"),
        ({"agents": "alp-mtr(history=3, 4)"}, "write each option as name=value"),
        ({"agents": "uniform(seed=3)"}, "each repetition sets it"),
        ({"agents": "alp-mtr=alp-mtr-fast"}, "cannot be shown as alp-mtr"),
        ({"agents": {"hindsight": Middle}}, "cannot be shown as hindsight"),
        ({"agents": "no_such_module:Mine"}, "there is no module no_such_module"),
        ({"agents": "json:Mine"}, "has no Mine"),
        ({"agents": 3}, "int is no agent"),
        ({"agents": [lambda o: 0, lambda o: 1]}, "pass a dict that names them"),
        ({"baseline": "min-pay,max-pay"}, "must be one agent"),
        ({"agents": lambda o: 0, "baseline": lambda o: 1}, "both called <lambda>"),
        ({"agents": "elsewhere/json.py:loads"}, "the name json is taken"),
        ({"suite": "papers"}, "unknown suite 'papers'"),
        ({"repetitions": 0}, "repetitions must be a whole number from 1"),
        ({"first_seed": 999_999}, "run into the test seeds"),
        ({"warm_start": 3}, "unknown keyword 'warm_start'"),
        ({"markets": "convex"}, "unknown market 'convex'"),
        ({"at": "10,lots"}, "not 'lots'"),
        ({"at": [21]}, r"to the budget of \$20.00"),
        ({"timeout": 5}, "only a worker process can be timed out"),
        ({"datasets": []}, "name at least one dataset"),
    ],
)
def test_a_mistake_is_named_before_anything_is_played(arguments, message, small, tmp_path):
    with pytest.raises(InputError, match=message):
        alp_bench.run(**small | arguments, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_choice_of_none_is_an_error_and_no_way_to_stop(small):
    class Forgetful(Agent):
        def choose(self, requester):
            return 0 if requester.n_labels < 30 else None

    with pytest.warns(UserWarning, match="Forgetful is left out.*not None"):
        board = alp_bench.run([Forgetful, "max-pay"], **small)
    assert sorted(board["agent"]) == ["max-pay", "uniform"]


def test_a_row_says_what_it_learned_from():
    policy = SHIPPED / "ppo.npz"
    notes = make_plan({"two": [policy, SHIPPED / "dqn.npz"], "one": policy, "b": "alp-bayes"}).description()[
        "notes"
    ]
    assert "reward regret" in notes["one"] and "synthetic tasks" in notes["one"]
    assert notes["one"].endswith("One training seed.") and notes["two"].endswith("2 training seeds.")
    assert "tuned on Spam" in notes["b"] and "uniform" not in notes


def test_the_main_suites_are_the_papers():
    plans = {name: make_plan(suite=name) for name in ("paper", "switching", "svm", "bagging")}
    means = {name: np.mean([each.published_saving for each in plan.settings]) for name, plan in plans.items()}
    assert [len(plan.settings) for plan in plans.values()] == [9, 18, 9, 9]
    assert means == pytest.approx(
        {"paper": 0.356, "switching": 0.323, "svm": 0.284, "bagging": 0.396}, abs=6e-4
    )
    assert make_plan(suite="paper", keywords={"budget": 50}).settings[0].published_saving is None


@pytest.mark.parametrize("suite", SUITES)
def test_every_suite_can_be_planned_on_a_users_data(suite, table):
    plan = make_plan("uniform", suite, table, baseline="uniform")
    assert len({setting.key for setting in plan.settings}) == len(SUITES[suite].markets)
