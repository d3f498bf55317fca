"""The benchmark in LabelSources-v0."""

import gymnasium
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import alp_bench
from alp_agents import make_agent
from alp_agents.episode import play
from alp_bench import cli
from alp_bench.planning.plan import make_plan
from alp_bench.running.playing import play_episode
from alp_gym import InputError
from alp_gym.buyer.fusion import FUSION_VERSIONS


@pytest.mark.parametrize("agent", ["alp-select", "uncertainty", "uniform"])
def test_a_stored_episode_is_what_stepping_the_environment_gives(table, agent):
    keywords = {"budget": 5, "sources": 3, "gold_labels": 4}
    plan = make_plan(agent, datasets=table, keywords=keywords)
    stored = play_episode(plan.settings[0], plan.rows[agent][0], 7)
    episode = play(gymnasium.make("LabelSources-v0", dataset=table, **keywords), make_agent(agent), 7)
    last = np.searchsorted(episode.spent, np.arange(51) / 10 + 1e-10) - 1
    np.testing.assert_allclose(stored.curve / 1e6, episode.auc[last], atol=1e-6)
    np.testing.assert_allclose(stored.spent / 1e9, episode.spent)
    assert stored.totals["labels"].tolist() == (episode.n_labels - 4).tolist()
    assert stored.right_labels.tolist() == (episode.right_labels[last] - 4).tolist()
    prices = np.array(stored.offers.prices)[stored.levels]
    np.testing.assert_allclose(np.diff(stored.totals["answers"]) * prices, np.diff(episode.spent), atol=1e-9)


def test_a_users_recorded_answers_on_the_command_line(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table.rename_axis("item").to_csv("items.csv")
    pd.DataFrame({"source": ["coin", "expert"], "price": [0.001, 0.1]}).to_csv("sources.csv", index=False)
    said = {"coin": table.index % 2, "expert": table["label"]}
    answers = pd.concat(
        pd.DataFrame({"id": table.index, "source": name, "label": said[name]}) for name in said
    )
    options = (
        "run --datasets items.csv --target label --id-column item --sources sources.csv --answers answers.csv"
    )
    options += (
        " --agents single-source --baseline single-source(source=coin) --budget 6 --repetitions 2 --workers 0"
    )
    final = []
    for labels in (answers["label"], 1 - answers["label"]):
        answers.assign(label=labels).to_csv("answers.csv", index=False)
        assert CliRunner().invoke(cli.app, options.split(), catch_exceptions=False).exit_code == 0
        final.append(alp_bench.load("runs/bench").leaderboard.set_index("agent").loc["single-source"])
    assert (final[0].labels, final[0].spent) == (60, 6)
    assert final[0].final_auc > 0.8 and final[1].final_auc < 0.2, "changed answers are played again"


def test_a_fusions_version_counts_for_the_agents_that_run_it(monkeypatch):
    def keys():
        return pd.Series(
            list(make_plan("ucb,uncertainty,uncertainty(fusion=alp)", "drawn", baseline="ucb").players)
        )

    before = keys()
    monkeypatch.setitem(FUSION_VERSIONS, "alp", 0)
    assert (keys() == before).tolist() == [True, True, False]


def test_the_suite_of_sources_holds_the_twelve_markets_and_the_drawn_sources():
    whole, drawn = (make_plan("uniform", suite).settings for suite in ("sources", "drawn"))
    assert len({setting.key for setting in whole}) == 14
    assert {(each.key, each.first_seed) for each in drawn} < {(each.key, each.first_seed) for each in whole}
    assert not {each.key for each in whole} & {each.key for each in make_plan(suite="paper").settings}
    with pytest.raises(InputError, match="hindsight chooses among payments"):
        make_plan(suite="drawn", hindsight=True)
