"""An environment that is made again from its spec's JSON plays the same episode."""

import importlib
import json

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.envs.registration import EnvSpec
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from alp_gym import ENV_ID, SOURCES_ENV_ID

SMALL = {"learner_options": {"trees": np.int64(4)}, "max_holdout": 100, "warm_start": 1}


def assert_survives(env_id, **keywords):
    env = gym.make(env_id, **SMALL | keywords)
    again = gym.make(EnvSpec.from_json(env.spec.to_json()))
    np.testing.assert_equal(*([each.reset(seed=0), each.step(1)] for each in (env, again)))
    assert json.loads(again.spec.to_json())["kwargs"] == json.loads(env.spec.to_json())["kwargs"]


@pytest.mark.parametrize(
    "keywords",
    [
        {"market": {0.01: 0.6, 0.3: 0.9}},
        {"market": pd.DataFrame({"price": [0.01, 0.3], "accuracy": [0.6, 0.9]})},
        {"market": [{"from": 0, "quality": np.array([0.6, 0.9, 0.7]), "drift": np.True_}]},
        {"payments": np.array([0.1, 0.2]), "budget": np.float32(20), "errors": ("random", "constant")},
        {
            "learner": make_pipeline(MinMaxScaler((-1, 1)), GaussianNB(var_smoothing=0.1)),
            "learner_options": None,
        },
    ],
    ids=lambda keywords: next(iter(keywords)),
)
def test_values_of_numpy_pandas_and_scikit_learn(keywords):
    assert_survives(ENV_ID, **keywords)


def test_paths_and_functions(tmp_path, monkeypatch):
    rows = np.arange(300)
    pd.DataFrame({"size": rows % 7, "note": rows % 2, "kind": rows % 3}).to_csv(
        tmp_path / "t.csv", index=False
    )
    (tmp_path / "kept_market.py").write_text("def quality(payment, share):\n    return 0.6 + payment\n")
    monkeypatch.syspath_prepend(tmp_path)
    market = importlib.import_module("kept_market").quality
    assert_survives(
        ENV_ID, dataset=tmp_path / "t.csv", target="kind", positive={0, 1}, exclude=("note",), market=market
    )


def test_a_table_of_sources():
    sources = pd.DataFrame({"source": ["a", "b"], "price": [0.1, 0.2], "accuracy": [0.7, 0.9]})
    assert_survives(SOURCES_ENV_ID, sources=sources)


def test_what_json_would_change_stays_an_object():
    fitted = FrozenEstimator(MinMaxScaler().fit(np.eye(57)))
    keywords = {"learner": make_pipeline(fitted, GaussianNB()), "market": lambda payment, share: 0.8}
    kept = gym.make(ENV_ID, **keywords).spec.kwargs
    assert kept["learner"][0].n_features_in_ == 57
    assert kept["market"] is keywords["market"]
