import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import binom

from alp_gym import ENV_ID
from alp_gym.buyer.ledger import Answers
from alp_gym.buyer.quality.tracking import QUALITIES


def bought(levels, seed, **keywords):
    env = gym.make(ENV_ID, warm_start=0, **keywords).unwrapped
    env.reset(seed=seed)
    for level in levels:
        env.simulation.buy_batch(level)
    return env


@pytest.mark.parametrize("dataset", ["spam", "mushroom", "pendigits"])
def test_estimates_are_near_the_truth_and_intervals_cover_it(dataset):
    errors, covered = [], []
    for seed in range(25):
        truth = np.random.default_rng(seed).uniform(0.52, 0.97, 3)
        market = [{"from": 0, "quality": truth}]
        belief = bought([0, 1, 2] * 15, seed, dataset=dataset, market=market, budget=1500).requester.quality()
        low, high = belief.interval(0.9)
        errors.append(belief.mean - truth)
        covered.append((low <= truth) & (truth <= high))
    # Counting 150 labels against the truth itself would err by 0.028, and the prior alone by 0.11.
    assert np.abs(errors).mean() < 0.055
    assert np.mean(covered) > 0.82


def test_a_change_is_noticed_and_dated():
    market = [{"from": 0, "quality": [0.6, 0.95, 0.6]}, {"from": 0.28, "quality": [0.6, 0.55, 0.6]}]
    beliefs = [bought([1] * 35, seed, market=market).requester.quality() for seed in range(10)]
    assert np.mean([belief.mean[1] for belief in beliefs]) < 0.66
    history = np.mean([belief.purchase_quality for belief in beliefs], axis=0)
    assert history[:27].min() > 0.88 and history[31:].max() < 0.68


def test_gold_checks_give_the_binomial_posterior():
    lived = bought([], 0, gold_labels=40).requester
    answers = lived.labels ^ (np.arange(40) < 9)
    lived.record(0, Answers(lived.rows, answers), 0)
    expected = binom.pmf(31, 40, QUALITIES)
    np.testing.assert_allclose(lived.quality().probabilities[0], expected / expected.sum(), atol=1e-5)


def test_one_huge_batch_does_not_underflow():
    belief = bought([1], 0, batch_size=3000, budget=100_000, market="concave").requester.quality()
    assert belief.mean[1] == pytest.approx(0.96, abs=0.03)
