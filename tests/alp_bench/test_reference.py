"""The episodes that ship with the package must be those that today's code would play."""

import numpy as np
import pytest

import alp_bench
from alp_agents.episode import reset_options
from alp_bench.planning.players import SLOW, built_in_player
from alp_bench.planning.reference import REFERENCE_RUNS
from alp_bench.running import runner
from alp_bench.running.playing import attempt, play_episode
from alp_bench.storage.keys import identity
from alp_bench.storage.store import Store, shipped_path

MISSING = "shipped episodes are missing; CONTRIBUTING.md says how to play them"
CHANGED = "behaviour changed and its version did not; see CONTRIBUTING.md"

with Store(shipped_path(), read_only=True) as store:
    NAMES = sorted({identity(key) for (key,) in store.query("SELECT DISTINCT agent FROM episodes")})


@pytest.fixture(scope="module")
def shipped():
    with Store(shipped_path(), read_only=True) as store:
        yield store


@pytest.fixture(scope="module")
def plans():
    return {name: run.plan() for name, run in REFERENCE_RUNS.items() if not run.needs_outside_data}


def test_every_reference_run_is_stored(shipped, plans):
    for name, plan in plans.items():
        wanted = plan.keys(REFERENCE_RUNS[name].counts(plan))
        missing = {key.agent for key in set(wanted) - set(shipped.stored(wanted))}
        assert not missing, f"{name}: {MISSING}"


def assert_replays(shipped, plan, player, key, decisions=None):
    """The whole episode or, where that is slow, its first decisions."""
    setting = plan.setting(key)
    stored = shipped.episodes(setting, key.agent)[key.seed]
    if player.built_in == SLOW:
        decisions = player.build().opening_batches + 4
    if decisions is None or not player.build:
        assert attempt(plan, key).plays_like(stored), CHANGED
        return
    env, agent = setting.make_env(), player.build()
    agent.reset(seed=key.seed)
    env.reset(seed=key.seed, options=reset_options(env, agent))
    for level in stored.levels[len(env.requester.purchases) : decisions]:
        assert agent.choose(env.requester) == level, CHANGED
        env.simulation.buy_batch(int(level))


@pytest.mark.parametrize("name", NAMES)
def test_an_agent_replays_a_sample_of_its_episodes(shipped, plans, name):
    """In each environment that it has played."""
    samples = {}
    for plan in sorted(plans.values(), key=lambda plan: plan.settings[0].market == "random"):
        for player in plan.players.values():
            if identity(player.key) == name and (keys := shipped.stored(plan.keys({player.key: 2}))):
                samples[plan.settings[0].terms.whole_batches] = plan, player, keys
    assert samples, MISSING
    for whole_batches, (plan, player, keys) in samples.items():
        is_variant = "(" in name
        assert_replays(shipped, plan, player, keys[0], 60 if whole_batches and is_variant else None)
        if whole_batches and not is_variant:
            assert_replays(shipped, plan, player, keys[-1], decisions=60)


@pytest.mark.parametrize("run", ["svm", "bagging", "repeated-labeling"])
def test_a_learner_or_fusion_replays_a_sample_of_its_episodes(shipped, plans, run):
    plan, player = plans[run], built_in_player("uniform")
    key = plan.keys({player.key: 1})[0]
    stored, again = (
        shipped.episodes(plan.setting(key), key.agent),
        play_episode(plan.setting(key), player, key.seed),
    )
    # A library's last bits vary by processor, and can swap two nearly equal scores.
    np.testing.assert_allclose(again.curve, stored[key.seed].curve, rtol=0, atol=100, err_msg=CHANGED)


def test_comparing_with_alp_mtr_plays_only_the_users_agent(monkeypatch, capsys):
    play_here = runner.play_here

    def only_the_users(plan, keys):
        assert [player.name for player in plan.players.values()] == ["constant(level=2)"], MISSING
        return play_here(plan, keys)

    monkeypatch.setattr(runner, "play_here", only_the_users)
    arguments = {"datasets": "spam", "markets": "shocks", "baseline": "alp-mtr", "workers": 1}
    board = alp_bench.run("constant(level=2)", **arguments)
    assert set(board["repetitions"]) == {2}
    assert "alp-mtr has 2 stored repetitions" in capsys.readouterr().err
