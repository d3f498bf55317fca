import numpy as np
import pytest

from alp_gym.buyer.ledger import Request
from alp_gym.buyer.requester import Requester
from alp_gym.buyer.terms import Terms
from alp_gym.datasets import load_task
from alp_gym.learners import make_learner
from alp_gym.world.crowds.base import Pool
from alp_gym.world.crowds.market import TILTED_KINDS, MarketSupply

TASK = load_task("spam")
ROWS = np.arange(len(TASK.labels))


def wrong(kind, quality, labels_per_item=1):
    terms = Terms.of_payments([1, 2], 100, labels_per_item=labels_per_item)
    crowd = MarketSupply(terms, [{"from": 0, "quality": [quality] * 2}], kind)(Pool(TASK, ROWS), 0)
    requester = Requester(TASK.items, terms, None)
    requester.record(0, crowd.answer(Request(0, ROWS), requester), 0)
    return requester.labels != TASK.labels


@pytest.mark.parametrize("kind", ["random", *TILTED_KINDS])
@pytest.mark.parametrize("quality", [0.5, 0.8, 1])
def test_quality_is_the_share_of_right_labels(kind, quality):
    assert wrong(kind, quality).mean() == pytest.approx(1 - quality, abs=0.02)


@pytest.mark.parametrize(("workers", "expected"), [(2, 0.3), (3, 0.3**3 + 3 * 0.3**2 * 0.7)])
def test_repeated_labels_err_as_a_majority_does(workers, expected):
    assert wrong("random", 0.7, workers).mean() == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(("kind", "victim"), [("favour-negative", 1), ("favour-positive", 0)])
def test_errors_can_favour_one_class(kind, victim):
    errors = wrong(kind, 0.8)
    rates = errors[TASK.labels == victim].mean(), errors[TASK.labels != victim].mean()
    assert rates[0] / (1 - rates[0]) / (rates[1] / (1 - rates[1])) == pytest.approx(4, rel=0.25)


@pytest.mark.parametrize(("kind", "missed"), [("one-sided", 0.6), ("constant", 1)])
def test_workers_can_be_one_sided_or_constant(kind, missed):
    errors = wrong(kind, 0.4)
    assert not errors[TASK.labels == 0].any()
    assert errors[TASK.labels == 1].mean() == pytest.approx(missed, abs=0.03)


def test_errors_can_be_a_models_own():
    rows = np.random.default_rng(1).permutation(ROWS)[:300]
    model = make_learner("forest", TASK.items, 1)
    model.fit(rows, TASK.labels[rows])
    model_errs = (model.score(model.prepare(TASK.items)) > 0.5) != TASK.labels
    errors = wrong("features", 0.85)
    assert errors[model_errs].mean() > 4 * errors[~model_errs].mean()
