import copy
import itertools
import pickle
from fractions import Fraction

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from alp_gym import ENV_ID, SOURCES_ENV_ID, InputError
from alp_gym.buyer.fusion import FUSIONS
from alp_gym.buyer.ledger import Request
from alp_gym.buyer.requester import Requester
from alp_gym.learners import make_learner
from alp_gym.sources_observation import GLOBAL_FEATURES, SOURCE_FEATURES, observe
from alp_gym.world.simulation import learner_seed


def make(**keywords):
    return gym.make(SOURCES_ENV_ID, **{"learner_options": {"trees": 10}, **keywords})


def table(n_classes=3, rows=200):
    rng = np.random.default_rng(0)
    labels = np.arange(rows) % n_classes
    frame = pd.DataFrame(rng.normal(size=(rows, 3)) + rng.normal(size=(n_classes, 3))[labels] * 2)
    return frame.rename(columns=str).assign(label=labels)


def wander(env, steps, seed=0):
    """Random unmasked actions. Yields each step's results."""
    _, info = env.reset(seed=seed)
    env.action_space.seed(seed)
    for _ in range(steps):
        step = env.step(env.action_space.sample(info["action_mask"]))
        yield step
        info = step[4]
        if step[2]:
            return


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "keywords",
    [{}, {"market": "concave"}, {"dataset": "synthetic10", "sources": 1}, {"dataset": "pendigits10"}],
)
def test_gymnasium_checker_passes(keywords):
    check_env(make(**keywords).unwrapped, skip_render_check=bool(keywords))


def test_stable_baselines_checker_passes():
    pytest.importorskip("stable_baselines3.common.env_checker").check_env(make(dataset=table()))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    nanos=st.lists(st.sampled_from([0, 100, 4051, 10**7, 10**7, 3 * 10**8]), min_size=1, max_size=5),
    n_classes=st.sampled_from([2, 3, 20]),
    trusted=st.booleans(),
    gold_labels=st.sampled_from([0, 7]),
    seed=st.integers(0, 2**32),
)
def test_any_episode_keeps_its_promises(nanos, n_classes, trusted, gold_labels, seed):
    sources = [
        {"source": f"s{n}", "price": price / 1e9, "max_answers": 1 + n % 3, "trusted": trusted and n == 0}
        for n, price in enumerate(nanos)
    ]
    env = make(dataset=table(n_classes), sources=sources, budget=3, gold_labels=gold_labels)
    for observation, reward, terminated, truncated, info in wander(env, 12, seed):
        ledger = env.unwrapped.requester.ledger
        spent = sum(Fraction(nanos[source], 10**9) for source in ledger.sources[gold_labels:])
        assert info["spent"] == float(spent) <= 3
        assert observation in env.observation_space
        assert type(reward) is float and np.isfinite(reward)
        assert truncated is False and terminated is not bool(info["action_mask"].any())
        given_each = pd.Series(1, [ledger.sources, ledger.items])[gold_labels:].groupby(level=[0, 1]).sum()
        assert all(count <= sources[source]["max_answers"] for (source, _), count in given_each.items())


def test_a_step_spends_a_hundredth_and_a_nearly_free_source_takes_one():
    env = make(sources=[{"source": "model", "price": 1e-7}, {"source": "people", "price": 0.05}])
    env.reset(seed=0)
    assert env.step(1)[4]["cost"] == 1.5
    info = env.step(0)[4]
    assert (info["n_labels"], info["cost"]) == (3221, (3221 - 30) / 1e7)


def test_each_rule_picks_its_kind_of_item():
    env = make(market="fixed").unwrapped
    env.reset(seed=0)
    requester = env.requester
    for _ in range(3):
        env.step(0)
    assert requester.rows.tolist() == list(range(225))
    unsure = np.abs(requester.pool_probabilities()[:, 1] - 0.5)
    env.step(3 + 1)
    chosen = requester.purchases[-1].rows
    assert chosen.min() >= 225 and unsure[chosen].max() <= np.delete(unsure, requester.rows).min() + 1e-9
    confidence = dict(zip(requester.rows, requester.reading().probabilities.max(axis=1), strict=True))
    env.step(6 + 2)
    assert sorted(confidence[row] for row in requester.purchases[-1].rows) == sorted(confidence.values())[:6]


def test_a_masked_action_ends_the_episode():
    env = make()
    _, info = env.reset(seed=0)
    assert not info["action_mask"][12:].any()
    assert env.step(12)[1:4] == (0.0, True, False)


def test_first_answers_at_a_payment_are_those_of_the_other_environment():
    market, sources = gym.make(ENV_ID, market="fixed", warm_start=0), make(market="fixed", fusion="majority")
    market.reset(seed=5)
    sources.reset(seed=5)
    market.step(1)
    sources.step(Request(2, np.arange(10)))
    assert sources.unwrapped.requester.labels.tolist() == market.unwrapped.requester.labels.tolist()


@pytest.mark.parametrize("env_id", [ENV_ID, SOURCES_ENV_ID])
def test_many_classes_are_scored_one_against_the_rest(env_id):
    env = gym.make(env_id, dataset=table(100, 1000), market="fixed", learner_options={"trees": 10}).unwrapped
    *_, (observation, *_, info) = wander(env, 4)
    task, rows, model = env.scenario.task, env.simulation.holdout.rows, env.requester.model
    scores = model.score(model.prepare(task.items.take(rows)))
    assert info["auc"] == pytest.approx(roc_auc_score(task.labels[rows], scores, multi_class="ovr"))
    assert observation in env.observation_space


def test_a_hundred_sources():
    env = make(sources=100, dataset=table())
    assert env.action_space.n == 300
    assert all(step[0] in env.observation_space for step in wander(env, 5))


@pytest.mark.parametrize("fusion", FUSIONS)
def test_a_requester_is_rebuilt_from_its_ledger(fusion):
    env = make(dataset=table(), market="fixed", budget=30, fusion=fusion, gold_labels=4)
    *_, (observation, *_) = wander(env, 12)
    lived = env.unwrapped.requester
    learner = make_learner("forest", lived.items, learner_seed(0), 3, trees=10)
    rebuilt = Requester(lived.items, lived.terms, learner, gold=lived.ledger.gold, fusion=fusion)
    for number in range(lived.ledger.n_purchases):
        rebuilt.record(*lived.ledger.purchase(number))
    np.testing.assert_array_equal(observe(rebuilt), observation)
    np.testing.assert_allclose(rebuilt.probabilities().sum(axis=1), 1)


@pytest.mark.parametrize("fusion", FUSIONS)
def test_every_fusion_makes_three_answers_better_than_one(fusion):
    env = make(dataset=table(), market="fixed", fusion=fusion, gold_labels=4)
    env.reset(seed=0)
    for source in range(3):
        env.step(Request(source, np.arange(140)))
    assert env.unwrapped.simulation.right_labels > 0.9 * 140


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_in_mid_episode_carries_on_alike(duplicate):
    env = make(dataset=table())
    *_, (*_, info) = wander(env, 3)
    twin, action = duplicate(env), info["action_mask"].nonzero()[0][-1]
    np.testing.assert_equal(twin.step(action), env.step(action))


def test_keywords_survive_json():
    env = make(sources=[{"source": "a", "price": 0.1, "kind": "crowd", "accuracy": 0.9}], fusion="majority")
    again = gym.make(EnvSpec.from_json(env.spec.to_json()))
    np.testing.assert_equal(list(wander(again, 2)), list(wander(env, 2)))


def test_observation_features_mean_what_they_are_called():
    sources = [
        {"source": "yes-man", "price": 0.001, "kind": "constant"},
        {"source": "expert", "price": 0.5, "trusted": True},
    ]
    env = make(sources=sources)
    env.reset(seed=0)
    env.step(Request(0, np.arange(300)))
    observation, *_ = env.step(Request(1, np.arange(60)))
    overall = dict(zip(GLOBAL_FEATURES, observation, strict=False))
    each = dict(zip(SOURCE_FEATURES, observation[len(GLOBAL_FEATURES) :].reshape(2, -1).T, strict=True))
    first_class = np.mean(env.unwrapped.simulation.crowd.truth[:60] == 0)
    assert overall["money_left"] == pytest.approx(1 - 30.3 / 150)
    assert each["variety"][0] == 0 and each["variety"][1] > 0.9
    np.testing.assert_allclose(each["pool_cover"], np.array([300, 60]) / 3221)
    np.testing.assert_allclose(each["agreement_with_trusted"], [first_class, 0], rtol=1e-6)
    np.testing.assert_allclose(each["agreement_with_others"], first_class, rtol=1e-6)
    np.testing.assert_allclose(each["skill"], [0.5, 1], atol=0.03)


class TestRecorded:
    @pytest.fixture
    def keywords(self):
        items = table(rows=60).rename_axis("id").reset_index()
        rng = np.random.default_rng(1)
        rows = [
            (item, "crowd", f"w{worker}", rng.integers(3)) for item in range(60) for worker in range(item % 4)
        ]
        rows += [(item, "expert", "e", item % 3) for item in range(0, 60, 2)]
        return {
            "dataset": items,
            "id_column": "id",
            "sources": [
                {"source": "crowd", "price": 0.01},
                {"source": "expert", "price": 0.1, "trusted": True},
            ],
            "answers": pd.DataFrame(rows, columns=["id", "source", "worker", "label"]),
        }

    def test_every_recorded_answer_is_sold_once_and_no_other(self, keywords):
        env = make(**keywords)
        *_, last = wander(env, 1000)
        simulation, ledger = env.unwrapped.simulation, env.unwrapped.requester.ledger
        recorded = keywords["answers"][keywords["answers"]["id"].isin(simulation.pool_rows)]
        sold = zip(
            simulation.pool_rows[ledger.items],
            np.array(["crowd", "expert"])[ledger.sources],
            ledger.labels,
            strict=True,
        )
        assert last[2]
        assert sorted(sold) == sorted(recorded[["id", "source", "label"]].itertuples(index=False, name=None))

    def test_an_answer_that_was_not_recorded_cannot_be_bought(self, keywords):
        env = make(**keywords)
        env.reset(seed=0)
        odd = np.flatnonzero(env.unwrapped.simulation.pool_rows % 2)
        with pytest.raises(InputError, match=f"expert has no answer left for row {odd[0]}"):
            env.step(Request(1, odd))


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (Request(3, [0]), "source must be a whole number from 0 to 2"),
        (Request(0, []), "one or more rows"),
        (Request(0, [0.5]), "one or more rows"),
        (Request(0, [-1]), "no row -1"),
        (Request(0, [4, 2, 4]), "row 4 more than once"),
        (Request(2, range(601)), r"buys 600 answers from \$0.25, not 601"),
    ],
)
def test_a_bad_request_is_refused_and_costs_nothing(request_, message):
    env = make(market="fixed")
    env.reset(seed=0)
    with pytest.raises(InputError, match=message):
        env.step(request_)
    assert env.unwrapped.requester.spent == 0


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"sources": 101}, "sources must be a whole number from 1 to 100"),
        ({"sources": 3, "market": "fixed"}, "give no other sources"),
        ({"sources": [{"source": "a", "price": -1}]}, "-1"),
        ({"sources": [{"source": "a", "price": 1, "kind": "robot"}]}, "'robot'.*crowd"),
        ({"sources": [{"source": "a", "price": 1, "accuracy": 80}]}, "accuracy of 'a'.*80"),
        ({"sources": [{"source": "a", "price": 200}]}, r"\$150.00 is too small"),
        ({"fusion": "mean"}, "'mean'.*majority"),
        ({"dataset": table(3, 14)}, "class '2' has 4"),
    ],
)
def test_bad_settings_name_the_value(keywords, message):
    with pytest.raises(InputError, match=message):
        make(**keywords)


def test_rendering_names_the_sources():
    sources = [{"source": r"$\frac{ llm", "price": 0.01, "accuracy": 0.9}]
    pictures, text = (make(sources=sources, render_mode=mode) for mode in ("rgb_array", "ansi"))
    list(itertools.chain(wander(pictures, 2), wander(text, 2)))
    assert pictures.render().shape == (560, 720, 3)
    assert text.render().splitlines()[-1].startswith(r"quality $\frac{ llm")
    assert text.render().endswith("0.90\n")
