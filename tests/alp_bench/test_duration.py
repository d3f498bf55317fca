from types import SimpleNamespace

import pytest

import alp_bench
from alp_agents import make_agent
from alp_agents.episode import play
from alp_bench.planning.plan import make_plan
from alp_bench.running import duration
from alp_gym.learners.forest.learner import ForestLearner


@pytest.fixture
def work(monkeypatch):
    """A clock that counts the rows that are refitted, so that no test depends on the machine's speed."""
    clock = SimpleNamespace(rows=0, perf_counter=lambda: clock.rows)
    refit_scores = ForestLearner.refit_scores

    def counted(self, left_out, omissions):
        clock.rows += len(omissions) * (len(self._sample.slots) - len(left_out))
        return refit_scores(self, left_out, omissions)

    monkeypatch.setattr(ForestLearner, "refit_scores", counted)
    monkeypatch.setattr(duration, "time", clock)
    return clock


@pytest.mark.parametrize(("batch_size", "repeats"), [(10, 1), (25, 3)])
def test_the_estimate_follows_the_work_of_the_run(table, work, batch_size, repeats):
    """The pool ends before the money, so that every episode has the same length."""
    keywords = {"batch_size": batch_size, "learner_options": {"trees": 10}}
    (setting,) = make_plan(datasets=table, markets="concave", keywords=keywords).settings
    agent = make_agent("alp-mtr", opening_batches=6, folds=2, omissions=2, repeats=repeats)
    estimate = duration.seconds_to_play(agent, [setting] * 4)
    work.rows = 0
    for seed in range(4):
        play(setting.make_env(), agent, seed)
    assert estimate == pytest.approx(work.rows, rel=0.15)


def test_an_episode_that_ends_in_its_opening_refits_nothing(table, work):
    (setting,) = make_plan(datasets=table, markets="concave", keywords={"budget": 10}).settings
    assert duration.seconds_to_play(make_agent("alp-mtr"), [setting]) == 0


def test_an_agent_that_fails_in_the_trial_is_reported_and_the_others_play(small):
    with pytest.warns(UserWarning, match="needs gold labels"):
        board = alp_bench.run("alp-mtr(gold=True),max-pay", **small)
    assert sorted(board["agent"]) == ["max-pay", "uniform"]


@pytest.mark.parametrize(
    ("seconds", "words"), [(2, "1 min"), (2700, "45 min"), (9000, "2.5 hours"), (864_000, "10 days")]
)
def test_a_duration_in_words(seconds, words):
    assert duration.in_words(seconds) == words
