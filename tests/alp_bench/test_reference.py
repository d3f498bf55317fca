"""The episodes that ship with the package must be those that today's code would play."""

import numpy as np
import pytest

import alp_bench
from alp_agents.specs import parse_spec
from alp_bench.planning.entries import built_in_player, hindsight_entry
from alp_bench.planning.plan import make_plan
from alp_bench.planning.reference import REFERENCE_RUNS
from alp_bench.planning.suites import SUITES
from alp_bench.running import runner
from alp_bench.running.jobs import Job, Stage
from alp_bench.running.replay import replays
from alp_bench.storage.store import Store, reference_path

REQUIRED = ("uniform", "alp-bayes", "hindsight")
STALE = "the shipped episodes are stale; see 'Playing them again' in docs/results.md"

with Store(reference_path(), read_only=True) as store:
    SHIPPED = store.agents()
QUICK = [name for name in SHIPPED.values() if "(" not in name and name != "alp-mtr"]


@pytest.fixture(scope="module")
def shipped():
    with Store(reference_path(), read_only=True) as store:
        yield store


def player_named(name):
    return hindsight_entry().players[0] if name == "hindsight" else built_in_player(parse_spec(name))


def test_every_shipped_agent_has_todays_code():
    assert {"uniform", "alp-mtr", "alp-mtr-fast", "hindsight"} <= set(SHIPPED.values())
    assert [name for key, name in SHIPPED.items() if player_named(name).key != key] == [], STALE


@pytest.mark.parametrize("run", [name for name, run in REFERENCE_RUNS.items() if not run.table])
def test_every_reference_run_is_stored_in_todays_settings(shipped, run):
    plan = REFERENCE_RUNS[run].plan()
    for key, player in plan.players.items():
        is_absent = not any(shipped.records(setting.key, key) for setting in plan.settings)
        if player.name not in (*REQUIRED, *SUITES[REFERENCE_RUNS[run].suite].agents) and (
            is_absent or player.is_slow
        ):
            continue
        for setting in plan.settings:
            seeds = {plan.seed(setting, repetition) for repetition in range(plan.repetitions)}
            assert seeds <= shipped.records(setting.key, key).keys(), f"{player.name}: {STALE}"


@pytest.mark.parametrize(("suite", "least"), [("paper", 20), ("switching", 2), ("random", 2), ("shocks", 2)])
def test_alp_mtr_is_stored_for_each_setting_of_the_main_suites(shipped, suite, least):
    plan, key = make_plan(suite=suite), player_named("alp-mtr").key
    for setting in plan.settings:
        seeds = {plan.seed(setting, repetition) for repetition in range(least)}
        assert seeds <= shipped.records(setting.key, key).keys(), STALE


@pytest.mark.parametrize("name", QUICK)
def test_a_stored_episode_is_played_again_exactly(shipped, name):
    player = player_named(name)
    settings = [each for suite in ("paper", "label-quality") for each in make_plan(suite=suite).settings]
    setting = next(each for each in settings if shipped.records(each.key, player.key))
    job = Job(setting.key, player.key, 1_000_000)
    stored = shipped.records(setting.key, player.key)[job.seed]
    again = Stage({setting.key: setting}, {player.key: player}).play(job)
    np.testing.assert_array_equal(again.levels, stored.levels, STALE)
    np.testing.assert_array_equal(again.curve, stored.curve, STALE)


@pytest.mark.parametrize("dataset", ["spam", "pendigits"])
def test_alp_mtr_makes_its_first_stored_decisions_again(shipped, dataset):
    (setting,), player = make_plan(datasets=dataset, markets="concave").settings, player_named("alp-mtr")
    stored = shipped.records(setting.key, player.key)[1_000_000]
    agent = player.build()
    assert replays(agent, setting, 1_000_000, stored, range(agent.opening_batches + 4)), STALE


def test_comparing_with_alp_mtr_plays_only_the_users_agent(monkeypatch, capsys):
    play_here = runner.play_here

    def only_the_users(stage, jobs):
        assert [player.name for player in stage.players.values()] == ["constant(level=2)"], STALE
        return play_here(stage, jobs)

    monkeypatch.setattr(runner, "play_here", only_the_users)
    arguments = {"datasets": "spam", "markets": "concave", "baseline": "alp-mtr", "workers": 1}
    board = alp_bench.run("constant(level=2)", **arguments)
    (repetitions,) = set(board["repetitions"])
    assert repetitions >= 4
    assert f"alp-mtr has {repetitions} stored repetitions" in capsys.readouterr().err
