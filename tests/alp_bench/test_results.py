"""The benchmark's figures against a plain loop over the environment."""

import gymnasium
import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

import alp_bench
from alp_agents import make_agent
from alp_agents.episode import play
from alp_gym import ENV_ID

AGENTS = ["uniform", "max-pay", "crowdbudget", "alp-mtr-fast"]
MARKETS = ["asymptotic", "random"]


@pytest.fixture(scope="module")
def curves(table):
    def curve(market, agent, seed):
        env = gymnasium.make(ENV_ID, dataset=table, market=market, budget=50, warm_start=0)
        episode = play(env, make_agent(agent), seed)
        return [episode.auc[episode.spent <= dollars][-1] for dollars in range(51)]

    seeds = range(1_000_000, 1_000_005)
    return {(m, a): np.array([curve(m, a, seed) for seed in seeds]) for m in MARKETS for a in AGENTS}


@pytest.mark.parametrize("baseline", ["uniform", "max-pay"])
def test_figures_match_a_plain_loop(table, curves, baseline):
    keywords = {"datasets": table, "markets": MARKETS, "budget": 50, "repetitions": 5, "workers": 1}
    summary = alp_bench.run(AGENTS, baseline=baseline, by_setting=True, **keywords)
    assert len(summary) == 8
    for row in summary.itertuples():
        own, other = curves[row.market, row.agent], curves[row.market, baseline]
        reached = np.flatnonzero(own.mean(axis=0) >= other.mean(axis=0).max())
        saving = 1 - reached[0] / other.mean(axis=0).argmax() if len(reached) else np.nan
        gains = np.trapezoid(own - other) / 50
        assert row.saving == pytest.approx(saving if saving > 0 else 0)
        assert row.reached == ("in time" if saving >= 0 else "late" if saving < 0 else "never")
        assert row.final_auc == pytest.approx(own[:, -1].mean(), abs=1e-6)
        assert row.area_gain_high == pytest.approx(gains.mean() + 2.776445 * stats.sem(gains), abs=1e-5)


def test_the_leaderboard_finds_the_setting_where_an_agent_is_worse(small):
    markets = {"good when cheap": {0.02: 0.95, 0.25: 0.5}, "bad when cheap": {0.02: 0.3, 0.14: 1, 0.25: 1}}
    board = alp_bench.run("min-pay", **small | {"markets": markets, "repetitions": 6}).set_index("agent")
    row = board.loc["min-pay"]
    assert (row.worst_setting, row.settings_worse, row.settings_without_saving) == (
        "dataset, bad when cheap",
        1,
        1,
    )
    assert row.worst_area_gain_high < 0 < row.saving_low <= row.saving <= row.saving_high <= 0.5
    assert board.loc["uniform", "settings_worse"] == 0


def test_a_users_arrays_classifier_and_market_function(table, small):
    def market(payment, share):
        return 0.95 if payment > 0.2 else 0.5

    arrays = (table.drop(columns="label").to_numpy(), table["label"].to_numpy())
    own = {"datasets": arrays, "markets": market, "learner": LogisticRegression(), "budget": 10}
    summary = alp_bench.run("max-pay", by_setting=True, **small | own | {"repetitions": 1}).set_index("agent")
    env = gymnasium.make(
        ENV_ID, dataset=arrays, market=market, learner=LogisticRegression(), budget=10, warm_start=0
    )
    expected = play(env, make_agent("max-pay"), 1_000_000).auc[-1]
    assert summary.loc["max-pay", "final_auc"] == pytest.approx(expected, abs=1e-6)


def test_an_agent_that_stops_keeps_its_auc_to_the_end_of_the_budget(small):
    agent = "alp-mtr-fast(opening_batches=6, target_score=0)"
    row = alp_bench.run(agent, **small | {"budget": 1000}).set_index("agent").drop("uniform").iloc[0]
    assert row.spent < 20
    assert np.isnan(row.settings_worse), "two repetitions allow no test"
    assert row.area == pytest.approx(row.final_auc, abs=0.005)
    assert row.final_auc > 0.6
