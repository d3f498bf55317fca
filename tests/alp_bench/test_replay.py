"""Keeping alp-mtr's episodes when its code changes."""

from dataclasses import replace

import pytest

from alp_agents.specs import parse_spec
from alp_bench.planning.entries import built_in_player
from alp_bench.planning.plan import make_plan
from alp_bench.running.jobs import Job, Stage
from alp_bench.running.replay import carry_over
from alp_bench.storage.store import Store
from alp_gym import InputError

SEEDS = (0, 1, 2)


def player(key, **options):
    options = {"folds": 2, "repeats": 1, "omissions": 2, "opening_batches": 6} | options
    return replace(built_in_player(replace(parse_spec("alp-mtr"), options=options)), name="alp-mtr", key=key)


@pytest.fixture
def setting(table):
    return make_plan(datasets=table, markets="concave", keywords={"budget": 20}).settings[0]


@pytest.fixture
def store(setting):
    stage = Stage({setting.key: setting}, {"old": player("old")})
    with Store(None) as store:
        store.name_agents({"old": "alp-mtr", "other": "uniform"})
        store.add({job: stage.play(job) for job in (Job(setting.key, "old", seed) for seed in SEEDS)})
        store.add({(setting.key, "other", 0): store.records(setting.key, "old")[0]})
        yield store


def levels(store, setting, key):
    return {seed: record.levels.tolist() for seed, record in store.records(setting.key, key).items()}


@pytest.mark.parametrize("key", ["new", "old"])
def test_episodes_that_replay_are_kept_under_the_present_key(store, setting, key):
    before = levels(store, setting, "old")
    assert carry_over(store, player(key), [setting, setting], decisions=2) == len(SEEDS)
    assert levels(store, setting, key) == before
    assert store.agents() == {key: "alp-mtr", "other": "uniform"}
    assert store.query("SELECT count(*) FROM episodes") == [(len(SEEDS) + 1,)]


@pytest.mark.parametrize("change", [{"rule": "printed"}, {"opening_batches": 0}])
def test_an_agent_that_decides_otherwise_keeps_nothing_and_loses_nothing(store, setting, change):
    with pytest.raises(InputError, match="no longer plays its episode"):
        carry_over(store, player("new", **change), [setting], decisions=3)
    assert (levels(store, setting, "new"), tuple(levels(store, setting, "old"))) == ({}, SEEDS)


def test_a_curve_that_the_payments_no_longer_give_is_refused(store, setting):
    record = store.records(setting.key, "old")[2]
    store.add({(setting.key, "old", 2): replace(record, curve=record.curve + 1)})
    with pytest.raises(InputError, match="seed 2"):
        carry_over(store, player("new"), [setting], decisions=1)
