import re
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import alp_gym.buyer
from alp_gym import ENV_ID
from alp_gym.buyer.ledger import Answers
from alp_gym.buyer.requester import Requester
from alp_gym.buyer.selection import unlabeled_items
from alp_gym.buyer.terms import Terms
from alp_gym.datasets import load_task
from alp_gym.learners import make_learner
from alp_gym.observation import GLOBAL_FEATURES, LEVEL_FEATURES, observe
from alp_gym.support.metrics import auc
from alp_gym.world.simulation import learner_seed


def small_requester(*purchases, gold=None):
    items = load_task("spam").items.take(np.arange(12))
    terms = Terms.of_payments([0.12, 0.24], 5, batch_size=4)
    requester = Requester(items, terms, make_learner("forest", items, 0), gold=gold)
    for rows, labels in purchases:
        requester.record(0, Answers(np.array(rows, np.int64), np.array(labels, np.int64)), 480_000_000)
    return requester


@pytest.mark.parametrize("keywords", [{}, {"labels_per_item": 2, "gold_labels": 5, "budget": 300}])
def test_a_requester_is_rebuilt_from_its_ledger(keywords):
    env = gym.make(ENV_ID, **keywords)
    env.reset(seed=3)
    for action in [0, 1, 2, 0, 0] * 12:
        observation, *_ = env.step(action)
    lived = env.unwrapped.requester
    learner = make_learner("forest", lived.items, learner_seed(3))
    rebuilt = Requester(lived.items, lived.terms, learner, gold=lived.ledger.gold, seed=3)
    for number in range(lived.ledger.n_purchases):
        rebuilt.record(*lived.ledger.purchase(number))
    np.testing.assert_array_equal(observe(rebuilt), observation)
    assert len(lived.ledger) == 690 * lived.terms.labels_per_item + lived.n_gold


def test_batches_may_have_any_size_and_leave_gaps():
    requester = small_requester(([0, 2, 9], [0, 1, 1]), ([], []))
    assert unlabeled_items(requester, 0, 4).tolist() == [1, 3, 4, 5]
    assert (requester.spent, requester.pool_left) == (0.96, 9)
    assert requester.batch_costs.tolist() == [0.48, 0.96]


def test_later_answers_outvote_an_items_first():
    requester = small_requester(([5, 2], [0, 1]), ([5, 7, 5], [1, 0, 1]))
    assert (requester.rows.tolist(), requester.labels.tolist()) == ([5, 2, 7], [1, 1, 0])
    second = requester.purchases[1]
    assert (second.level, second.rows.tolist(), second.labels.tolist(), second.cost) == (
        0,
        [5, 7],
        [1, 0],
        0.48,
    )


def test_labels_bought_for_gold_items_are_checks():
    requester = small_requester(([0, 1, 2, 3], [1, 0, 0, 1]), gold=Answers(np.arange(3), np.array([1, 1, 0])))
    assert requester.labels.tolist() == [1, 1, 0, 1]
    assert requester.quality().evidence.gold_checks.tolist() == [[2, 1]]
    assert requester.labels_per_level().tolist() == [1, 0]


def test_the_buyers_side_imports_nothing_of_the_hidden_one():
    sources = list(Path(alp_gym.buyer.__file__).parent.rglob("*.py"))
    assert len(sources) > 5
    assert [
        path.name for path in sources if re.search(r"(from|import) alp_gym\.world", path.read_text())
    ] == []


def test_observation_features_mean_what_they_are_called():
    env = gym.make(ENV_ID, warm_start=0)
    env.reset(seed=0)
    for action in (1, 1, 1, 0):
        observation, *_ = env.step(action)
    overall = dict(zip(GLOBAL_FEATURES, observation, strict=False))
    levels = dict(zip(LEVEL_FEATURES, observation[len(GLOBAL_FEATURES) :].reshape(3, -1).T, strict=True))
    assert overall["money_left"] == pytest.approx(1 - 4.4 / 150)
    assert overall["pool_left"] == pytest.approx(1 - 40 / 3221)
    np.testing.assert_allclose(levels["price"], [0.08, 0.56, 1])
    np.testing.assert_allclose(levels["label_share"], [0.25, 0.75, 0])
    np.testing.assert_allclose(levels["staleness"], [0, 1 - np.exp(-0.2 / 15), 1], rtol=1e-6)
    assert levels["quality"][2] == pytest.approx(0.48)
    assert levels["quality_sd"].argmax() == 2


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 6)), max_size=40))
def test_auc_is_scikit_learns(pairs):
    labels, scores = np.array(pairs, float).reshape(-1, 2).T
    expected = roc_auc_score(labels, scores) if len(set(labels)) == 2 else 0.5
    assert auc(labels.astype(np.uint8), scores) == pytest.approx(expected)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(
        st.floats(allow_nan=False) | st.floats(0.5, 0.5 + 1e-15) | st.floats(0, 1), min_size=1, max_size=12
    ),
    st.integers(0, 1000),
)
def test_auc_counts_every_pair_however_the_scores_bunch(values, seed):
    rng = np.random.default_rng(seed)
    labels, scores = rng.permutation(60) < rng.integers(1, 60), rng.choice(values, 60)
    positives, negatives = scores[labels, None], scores[~labels]
    expected = np.mean(positives > negatives) + np.mean(positives == negatives) / 2
    assert auc(labels.astype(np.uint8), scores) == pytest.approx(expected)
