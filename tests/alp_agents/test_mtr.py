import gymnasium as gym
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from alp_agents import make_agent
from alp_agents.episode import play
from alp_agents.payment.omission import NO_ROWS, select
from alp_gym import ENV_ID, InputError
from alp_gym.learners import make_learner
from alp_gym.world.simulation import learner_seed

COSTS = np.array([0.2, 1.4, 2.5])
SMALL = {"repeats": 1, "folds": 3, "omissions": 2}


def opened(seed=0, **keywords):
    env = gym.make(ENV_ID, **{"market": "concave", "warm_start": 10, **keywords})
    env.reset(seed=seed)
    return env.unwrapped.requester


def test_the_authors_logged_decision():
    epi = np.array([-0.013223, 0.003763, -0.011477])
    assert select("released", 0.695178, epi, 46.70, COSTS) == 1
    assert select("printed", 0.695178, epi, 46.70, COSTS) == 0


@pytest.mark.parametrize(
    ("rule", "epi", "expected"),
    [
        ("released", [-0.3, -0.2, -0.1], 2),
        ("released", [0.001, 0.01, 0.01], 0),
        ("max_ratio", [0.001, 0.01, 0.01], 1),
        ("max_ratio", [-0.3, -0.2, -0.1], 2),
    ],
)
def test_selection_rules(rule, epi, expected):
    assert select(rule, 0.7, np.array(epi), 46.7, COSTS) == expected


@pytest.mark.parametrize("reshuffle", [False, True])
def test_a_decision_takes_992_fits(monkeypatch, reshuffle):
    requester = opened(learner_options={"trees": 2})
    refit, fits = requester.model.refit_scores, []
    monkeypatch.setattr(
        requester.model,
        "refit_scores",
        lambda fold, omissions: fits.extend(omissions) or refit(fold, omissions),
    )
    make_agent("alp-mtr", reshuffle_folds=reshuffle).choose(requester)
    assert len(fits) == 992


def test_performance_is_cross_validation_with_fresh_fits():
    requester = opened()
    omissions = [NO_ROWS, np.arange(40, 50)]
    agent = make_agent("alp-mtr", repeats=1, folds=3)
    measured = agent.performances(requester, omissions, np.random.default_rng(0))
    folds = np.array_split(np.random.default_rng(0).permutation(300), 3)
    for omission, performance in zip(omissions, measured, strict=True):
        scores = np.empty(300)
        for fold in folds:
            train = np.setdiff1d(np.arange(300), np.append(fold, omission))
            model = make_learner("forest", requester.items, learner_seed(0))
            model.fit(train, requester.labels[train])
            scores[fold] = model.score(model.prepare(requester.items.take(fold)))
        expected = roc_auc_score(np.delete(requester.labels, omission), np.delete(scores, omission))
        assert performance == pytest.approx(expected)


def test_threads_change_nothing():
    requester = opened()
    np.testing.assert_equal(*(make_agent("alp-mtr", threads=n, **SMALL).estimate(requester) for n in (1, 3)))


@pytest.mark.parametrize(
    ("name", "options", "keywords"),
    [
        ("alp-mtr", SMALL | {"omissions": 6}, {}),
        ("alp-mtr", SMALL | {"omissions": 6}, {"learner": LogisticRegression(), "dataset": "mushroom"}),
        ("alp-mtr-fast", {}, {}),
        ("alp-mtr-fast", {"measure": "accuracy"}, {}),
        ("alp-mtr", {"gold": True}, {"gold_labels": 300}),
    ],
)
def test_epi_is_highest_for_the_best_labels(name, options, keywords):
    market = [{"from": 0, "quality": [0.5, 1, 0.5]}]
    epis = [make_agent(name, **options).estimate(opened(s, market=market, **keywords))[1] for s in range(3)]
    assert np.mean(epis, axis=0).argmax() == 1


def test_the_fast_agent_and_the_observation_fit_nothing(monkeypatch):
    requester = opened()
    monkeypatch.setattr(requester.model, "_grow", None)
    requester._held_out_scores = requester._quality = None
    assert make_agent("alp-mtr-fast").choose(requester) == 1
    assert requester.quality().mean.argmax() == 1


def test_a_level_missed_by_the_opening_is_bought_first():
    levels = play(
        gym.make(ENV_ID, warm_start=0, budget=9), make_agent("alp-mtr-fast", opening_batches=0), 0
    ).levels
    assert levels[:3].tolist() == [0, 1, 2]


def test_regulation_leaves_no_level_unbought_for_long():
    env = gym.make(ENV_ID, market="concave", warm_start=0)
    levels = play(env, make_agent("alp-mtr-fast", regulation=10), 0).levels[30:-15]
    assert all(len(set(levels[start : start + 12])) == 3 for start in range(len(levels) - 12))


def test_stopping_rules():
    env = gym.make(ENV_ID, market="concave", warm_start=0)
    episode = play(env, make_agent("alp-mtr-fast", target_score=0.82), 0)
    assert episode.spent[-1] < 140 and env.unwrapped.requester.held_out_auc() >= 0.82
    agent = make_agent("alp-mtr-fast", stop_without_gain=True)
    env = gym.make(ENV_ID, market="fixed", warm_start=0)
    assert play(env, agent, 0).spent[-1] < 140
    assert agent.estimate(env.unwrapped.requester)[1].max() <= 0


def test_gold_scoring_needs_gold():
    with pytest.raises(InputError, match="gold_labels=100"):
        make_agent("alp-mtr", gold=True).choose(opened())
