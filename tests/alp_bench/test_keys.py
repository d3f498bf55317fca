"""An edited or retrained agent, or a changed setting, must never get old results."""

import contextlib
import json
from pathlib import Path

import pytest
from sklearn.linear_model import LogisticRegression

import alp_bench
from alp_agents import make_agent
from alp_agents.base import Agent
from alp_agents.payment.bayes import AlpBayes
from alp_agents.payment.constant import MaxPay
from alp_bench.planning import setting_key as keying
from alp_bench.planning.players import make_rows
from alp_bench.planning.settings import make_settings
from alp_gym.learners import LEARNER_VERSIONS


class Configured(Agent):
    """Reads its level from a file as it plays, and is interrupted at the seed that the file names."""

    def choose(self, requester):
        configured = json.loads(Path("level.json").read_text())
        if self.seed == configured.get("stop"):
            raise KeyboardInterrupt
        return configured["level"]


class Versioned(Agent):
    version = 1

    def __init__(self, level=0):
        super().__init__()
        self.level = level

    def choose(self, requester):
        return self.level


def key(agent):
    ((player,),) = make_rows(agent).values()
    return player.key


@pytest.fixture
def play(small, tmp_path, monkeypatch, capsys):
    """Runs in one folder. Returns what the run said, and the agent's share of batches at $0.14."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("alp_bench.report.write_report", lambda *_, **__: None)

    def run(agent, **configured):
        Path("level.json").write_text(json.dumps(configured))
        with contextlib.suppress(KeyboardInterrupt):
            board = alp_bench.run({"mine": agent}, **small | {"repetitions": 3}, out="out")
            return capsys.readouterr().err, board.set_index("agent").loc["mine", "paid $0.14"]
        capsys.readouterr()

    return run


def test_a_finished_run_plays_an_agent_without_a_version_again(play):
    assert play(Configured, level=0)[1] == 0
    said, paid = play(Configured, level=1)
    assert "3 stored, 3 to play" in said and paid == 1


def test_an_interrupted_run_continues_if_its_episodes_replay(play):
    play(Configured, level=1, stop=1_000_002)
    assert "5 stored, 1 to play" in play(Configured, level=1)[0]


def test_an_interrupted_run_starts_an_agent_again_that_plays_differently(play):
    play(Configured, level=0, stop=1_000_002)
    said, paid = play(Configured, level=1)
    assert "starts again" in said and paid == 1


def test_a_declared_version_is_reused_until_it_changes(play, monkeypatch):
    play(Versioned)
    assert "6 stored, 0 to play" in play(Versioned)[0]
    monkeypatch.setattr(Versioned, "version", "2b")
    assert "3 stored, 3 to play" in play(Versioned)[0]


def test_only_a_users_own_declaration_is_a_version():
    def function(observation):
        return 0

    class Mine(AlpBayes):
        pass

    for agent in (Mine, Mine(), make_agent("constant", level=2), function):
        assert key(agent).endswith("@once")
    function.version = 3
    assert not key(function).endswith("@once")
    assert key(Versioned(1)) == key(Versioned(1)) != key(Versioned(2))


def test_an_option_that_names_a_file_stands_for_its_content(module):
    name = module("def act(observation, weights): return 0\nact.version = 1")
    keys = []
    for content in "aab":
        Path("weights.txt").write_text(content)
        keys.append(key(f"{name}:act(weights='weights.txt')"))
    assert keys[0] == keys[1] != keys[2]


def test_a_built_in_agents_options_and_version_count_but_not_their_spelling(monkeypatch):
    assert key("alp-mtr(history=50, rule=max_ratio)") == key(
        "alp-mtr( rule='max_ratio',history=50, threads=2 )"
    )
    keys = set(map(key, ["alp-mtr", "alp-mtr-fast", "alp-mtr(history=50)", "min-pay", "max-pay"]))
    monkeypatch.setattr(MaxPay, "version", 2)
    assert len({*keys, key("max-pay")}) == 6


@pytest.fixture
def setting_key(table):
    def of(dataset=table, market="concave", **keywords):
        return make_settings(dataset, [market], keywords, range(1))[0].key

    return of


def test_whatever_shapes_an_episode_is_in_the_key_of_its_setting(setting_key, table, monkeypatch):
    keys = [
        setting_key(),
        setting_key(table.assign(a=table["a"].mask(table.index == 7, 9))),
        setting_key(positive=0),
        setting_key(market="fixed"),
        setting_key(market={0.02: 0.6, 0.25: 0.9}),
        setting_key(market=lambda payment, share: 0.7),
        setting_key(market=lambda payment, share: 0.8 if 0.501 < share < 0.503 else 0.7),
        *(setting_key(learner=LogisticRegression(alpha=alpha)) for alpha in (1, 2)),
        *(setting_key(**{name: 25}) for name in ("budget", "batch_size", "gold_labels", "max_holdout")),
        setting_key(labels_per_item=3),
        setting_key(payments=[0.02, 0.25]),
        setting_key(learner_options={"trees": 10}),
        setting_key(errors="favour-positive"),
        setting_key(market=lambda payments, rng: {0.02: 0.6, 0.25: rng.uniform(0.6, 0.9)}),
        setting_key(market=lambda payments, rng: {0.02: 0.6, 0.25: rng.uniform(0.6, 0.8)}),
    ]
    assert setting_key(table.copy(), budget=150, learner="forest") == keys[0]
    assert setting_key(learner=LogisticRegression(alpha=1)) == keys[7]
    monkeypatch.setitem(LEARNER_VERSIONS, "svm", 0)
    assert setting_key() == keys[0]
    monkeypatch.setitem(LEARNER_VERSIONS, "forest", 0)
    keys.append(setting_key())
    monkeypatch.setattr(keying, "BEHAVIOUR_VERSION", 0)
    assert len({*keys, setting_key()}) == len(keys) + 1


def test_an_edit_to_a_users_classifier_changes_the_key(setting_key):
    def classifier(power):
        class Mine(LogisticRegression):
            def fit(self, X, y):
                return super().fit(X**power, y)

        return Mine()

    first, same, edited = (setting_key(learner=classifier(power)) for power in (1, 1, 3))
    assert first == same != edited
