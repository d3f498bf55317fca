"""The benchmark's figures against a plain loop over the environment."""

import gymnasium
import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

import alp_bench
from alp_agents import AGENTS as BUILT_IN
from alp_agents import make_agent
from alp_agents.episode import play
from alp_bench.api import play_plan
from alp_bench.planning.plan import make_plan
from alp_bench.report.panels import charts
from alp_bench.report.styles import agent_styles
from alp_bench.report.tables import sections
from alp_bench.report.verdict import verdict
from alp_gym import ENV_ID, InputError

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
    assert row.area == pytest.approx(row.final_auc, abs=0.005)
    assert row.final_auc > 0.6


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Runs whose episodes all ship, so that nothing is played."""

    def run(suite, agents, **arguments):
        folder = tmp_path_factory.mktemp(suite)
        play_plan(make_plan(agents, suite, **arguments), folder, 0, None, quiet=True)
        return folder

    return run


def test_scores_follow_from_the_episodes_areas(stored):
    run = alp_bench.load(stored("random", "ppo,min-pay"))
    board = run.leaderboard.set_index("agent")
    areas = run.episodes.pivot(index=["dataset", "repetition"], columns="agent", values="area")
    gains = areas.sub(areas["uniform"], axis=0).drop(columns="alp-mtr")
    scores = 100 * gains.div(gains["hindsight"].groupby("dataset").transform("mean"), axis=0)
    assert board.loc[scores.columns, "score"].tolist() == pytest.approx(scores.mean().tolist())
    assert board.loc["ppo", "score_iqm"] == pytest.approx(stats.trim_mean(scores["ppo"], 0.25))
    assert board.loc[["uniform", "hindsight"], "score"].tolist() == pytest.approx([0, 100])
    assert (
        board["rank"].dropna().index.tolist()
        == scores.mean().drop("hindsight").sort_values().index[::-1].tolist()
    )
    assert {"ucb", "mid-pay"} < set(board.index)
    lead = run.pairs.set_index(["agent", "over"]).loc["ppo", "ucb"]
    means = scores.groupby("repetition").mean()
    assert lead.p_score == pytest.approx(stats.ttest_rel(means["ppo"], means["ucb"]).pvalue)


def test_an_agent_with_fewer_repetitions_is_neither_ranked_nor_drawn_with_the_others(stored):
    run = alp_bench.load(stored("shocks", "ppo"))
    assert np.isnan(run.leaderboard.set_index("agent").loc["alp-mtr", "rank"])
    assert all("alp-mtr" not in chart.legend for chart in charts(run).values())
    tables = {section.title: section.table for section in sections(run)}
    assert "alp-mtr" not in tables["Leaderboard"]["Agent"].tolist()
    few = alp_bench.load(stored("shocks", "ppo", repetitions=2))
    assert tables["On the first 2 repetitions"].equals(sections(few)[0].table)
    assert "alp-mtr on the 2 repetitions that both have, which is not significant" in verdict(run)
    assert (run.leaderboard.filter(regex="^(labels|spent|batches_to_move)_low").fillna(0) >= 0).all(axis=None)


def test_five_repetitions_give_no_false_all_clear(stored):
    run = alp_bench.load(stored("switching", "min-pay", repetitions=5, hindsight=False))
    row = run.leaderboard.set_index("agent").loc["min-pay"]
    assert (row.settings_behind, row.settings_worse, row.settings_reached) == (12, 12, 7)


def test_a_report_takes_another_baseline_from_its_rows_or_from_the_shipped_episodes(stored):
    folder = stored("paper", "ppo,max-pay", datasets="spam", hindsight=False)
    for baseline in ("max-pay", "alp-mtr"):
        expected = alp_bench.load(stored("paper", "ppo", datasets="spam", baseline=baseline, hindsight=False))
        ours, theirs = (
            run.leaderboard.set_index("agent").loc["ppo"]
            for run in (alp_bench.load(folder, baseline), expected)
        )
        assert ours[["saving", "area_gain", "p_area"]].equals(theirs[["saving", "area_gain", "p_area"]])
    with pytest.raises(InputError, match="has no episodes in these settings"):
        alp_bench.load(folder, "constant(level=0)")
    with pytest.raises(InputError, match="unknown baseline 'mine'; choose from uniform"):
        alp_bench.load(folder, "mine")


def test_the_tidy_tables_hold_what_a_plain_loop_sees(table, tmp_path):
    plan = make_plan("ucb", None, table, "concave-to-fixed", 2, keywords={"budget": 50})
    run = play_plan(plan, None, 0, None, quiet=True)
    env = gymnasium.make(ENV_ID, dataset=table, market="concave-to-fixed", budget=50, warm_start=0)
    episodes = [play(env, make_agent("ucb"), 1_000_000 + repetition) for repetition in range(2)]
    actions, curve = (each.query("agent == 'ucb' and repetition == 1") for each in (run.actions, run.curves))
    assert actions["level"].tolist() == episodes[1].levels.tolist()
    assert actions["spent"].tolist() == pytest.approx(episodes[1].spent[1:])
    late = actions["spent"] - actions["cost"] >= 25
    assert set(actions["quality"][late]) == {0.85} and 0.85 not in set(actions["quality"][~late])
    aucs = [episode.auc[episode.spent <= 12][-1] for episode in episodes]
    assert curve.set_index("spend").loc[12, "auc"] == pytest.approx(aucs[1], abs=1e-6)
    at = run.auc_at([12.9, "24%"]).query("agent == 'ucb'")
    assert at["spend"].tolist() == [12, 12] and at["auc"].tolist() == pytest.approx(
        [np.mean(aucs)] * 2, abs=1e-6
    )


def test_a_users_distribution_of_markets_is_drawn_for_each_repetition(small):
    def one_good_level(payments, rng):
        return [{"from": 0, "quality": rng.permutation([0.5, 0.5, 1.0])}]

    plan = make_plan([], None, small["datasets"], one_good_level, 6, hindsight=True, keywords={"budget": 10})
    first = play_plan(plan, None, 0, None, quiet=True).actions.query("agent == 'hindsight' and step == 0")
    assert set(first["market"]) == {"one_good_level"}
    assert set(first["quality"]) == {1} and first["level"].nunique() > 1


def test_an_agent_has_one_colour_whoever_else_plays():
    alone, together = agent_styles(["mine", "ppo"]), agent_styles([*BUILT_IN, "a", "b", "mine", "c"])
    assert alone["ppo"] == together["ppo"] and alone["mine"] == agent_styles(["uniform", "mine"])["mine"]
    assert len({str(style) for style in together.values()}) == len(together)
