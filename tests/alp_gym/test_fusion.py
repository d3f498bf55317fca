"""Our fusion and its estimates, against the truth of simulated sources."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn.linear_model import LogisticRegression

from alp_gym.buyer.fusion.stacked.regression import Regression
from alp_gym.buyer.fusion.stacked.skill import weight_of
from alp_gym.buyer.ledger import Answers, Request
from alp_gym.buyer.requester import Requester
from alp_gym.buyer.selection import uncertain_items
from alp_gym.buyer.terms import Source, Terms
from alp_gym.items import Items
from alp_gym.learners import make_learner
from alp_gym.learners.linear import LinearLearner
from alp_gym.sources_env import LabelSourcesEnv

GOOD = {"source": "good", "price": 0.14, "kind": "crowd", "accuracy": 0.9}
EXPERT = {"source": "expert", "price": 0.5, "trusted": True}


def models(*accuracies):
    return [
        {"source": f"model {number}", "price": 0.001, "kind": "model", "accuracy": accuracy}
        for number, accuracy in enumerate(accuracies)
    ]


def bought(sources, *purchases, seed=0, fusion="alp", **keywords):
    """Each purchase is a source's number and its items."""
    simulation = LabelSourcesEnv(sources=sources, budget=1000, **keywords).simulate(seed, {"fusion": fusion})
    for source, items in purchases:
        simulation.buy(Request(source, np.array(items)))
    simulation.score()
    return simulation


@pytest.mark.parametrize("dataset", ["spam", "pendigits10"])
@pytest.mark.parametrize("seed", range(3))
def test_a_constant_source_with_nine_labels_in_ten_is_worthless_and_harmless(dataset, seed):
    sources = [{"source": "constant", "price": 0.02, "kind": "constant"}, GOOD]
    both = bought(sources, (0, range(100, 1000)), (1, range(100)), seed=seed, dataset=dataset)
    constant, good = both.requester.estimates().sources["worth"]
    assert constant < 0.01 < 0.2 < good
    assert both.auc > bought(sources, (1, range(100)), seed=seed, dataset=dataset).auc - 0.01


@pytest.mark.parametrize("kind", ["one-sided", "inverted"])
@pytest.mark.parametrize("seed", range(3))
def test_a_broken_source_ranks_below_a_good_one(kind, seed):
    sources = [{"source": kind, "price": 0.02, "kind": kind}, GOOD]
    simulation = bought(sources, (0, range(300, 800)), (1, range(300)), seed=seed)
    assert simulation.requester.estimates().sources["worth"].idxmax() == "good"
    assert simulation.auc > 0.9


def test_trusted_answers_give_accuracies_and_errors_by_class():
    sources = [*models(0.6, 0.85), {"source": "one-sided", "price": 0.01, "kind": "one-sided"}, EXPERT]
    simulation = bought(sources, *((source, range(1000)) for source in range(3)), (3, range(150)))
    estimates, truth = simulation.requester.estimates(), simulation.crowd.quality(0)
    table = estimates.sources
    assert table["checked"].all() and table["answers"].tolist() == [1000, 1000, 1000, 150]
    np.testing.assert_allclose(table["accuracy"], truth, atol=0.05)
    assert ((table["low"] <= truth) & (truth <= table["high"])).all()
    assert (table["high"] - table["low"]).max() < 0.2

    ledger = simulation.requester.ledger
    own = ledger.sources == 2
    said, true = ledger.labels[own], simulation.crowd.truth[ledger.items[own]]
    errors = [np.mean(said[true == label] != label) for label in range(2)]
    np.testing.assert_allclose(estimates.source_errors.loc["one-sided", "error"], errors, atol=0.1)


def test_agreement_with_the_model_alone_is_never_called_an_accuracy():
    table = bought([*models(0.6), GOOD], (0, range(1000))).requester.estimates().sources
    assert table["basis"].tolist() == ["the model", "nothing"]
    assert table["accuracy"].isna().all() and not table["checked"].any()
    assert table["low"].iloc[0] < 0.7 and table["high"].tolist() == [1, 1]


def test_checks_on_uncertain_items_do_not_lower_an_estimate():
    misses = []
    for seed in range(5):
        simulation = bought([*models(0.85), EXPERT], (0, range(1500)), seed=seed)
        requester = simulation.requester
        doubts = np.argsort(requester.probabilities().max(axis=1))
        simulation.buy(Request(1, np.union1d(requester.rows[doubts[:100]], np.arange(30))))
        misses.append(requester.estimates().sources["accuracy"].iloc[0] - 0.85)
    assert abs(np.mean(misses)) < 0.04


def test_a_source_that_answered_uncertain_items_is_rated_for_the_whole_pool():
    misses = []
    for seed in range(5):
        simulation = bought([GOOD, EXPERT], (0, range(200)), (1, range(200)), seed=seed)
        items = uncertain_items(simulation.requester, 0, 400)
        for source in range(2):
            simulation.buy(Request(source, items))
        ledger, estimate = simulation.requester.ledger, simulation.requester.estimates().sources["accuracy"]
        right = ledger.labels == simulation.crowd.truth[ledger.items]
        misses.append([estimate["good"] - 0.9, right[ledger.sources == 0].mean() - 0.9])
    ours, plain_share = np.abs(np.mean(misses, axis=0))
    assert ours < plain_share / 2


def test_models_that_share_their_mistakes_are_fused_better_than_by_a_vote():
    sources = [*models(0.65, 0.7, 0.7, 0.85), EXPERT]
    purchases = *((source, range(1500)) for source in range(4)), (4, range(100))
    ours, vote = (bought(sources, *purchases, fusion=fusion) for fusion in ("alp", "majority"))
    assert ours.right_labels > vote.right_labels + 100
    confidence = ours.requester.probabilities().max(axis=1).mean()
    assert confidence == pytest.approx(ours.right_labels / 1500, abs=0.05)


def test_an_estimate_follows_a_source_that_turns_bad():
    market = [{"from": 0, "quality": [0.95, 0.95]}, {"from": 0.5, "quality": [0.55, 0.95]}]
    env = LabelSourcesEnv(market=market, payments=[0.1, 0.11], budget=200)
    simulation, worths = env.simulate(0, {}), []
    for start in range(0, 1900, 25):
        simulation.buy(Request(start // 25 % 2, np.arange(start, start + 25)))
        if start in (900, 1875):
            worths.append(simulation.requester.estimates().sources["worth"].tolist())
    (before, _), (after, steady) = worths
    assert after < 0.1 < 0.4 < min(before, steady)


def test_workers_are_ranked_and_spammers_found():
    simulation = bought([GOOD | {"accuracy": 0.8, "max_answers": 3}], *[(0, range(1000))] * 3, seed=2)
    ledger, table = simulation.requester.ledger, simulation.requester.estimates().workers.loc["good"]
    right = ledger.labels == simulation.crowd.truth[ledger.items]
    truth = np.bincount(ledger.workers, right) / np.bincount(ledger.workers)
    assert spearmanr(table["accuracy"], truth).statistic > 0.85
    assert (table["spammer"] > 0.5).any() and truth[table["spammer"] > 0.5].max() < 0.68


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    n_classes=st.integers(2, 5),
    purchases=st.lists(st.tuples(st.integers(0, 2), st.integers(1, 30), st.integers(1, 5)), max_size=6),
)
def test_any_ledger_gives_probabilities_and_ordered_intervals(n_classes, purchases):
    rng = np.random.default_rng(len(purchases))
    items = Items(rng.normal(size=(30, 2)).astype(np.float32), np.zeros(2, bool))
    sources = Source("model", 0), Source("crowd", 10, 9), Source("expert", 20, 9, trusted=True)
    terms = Terms(sources, 10**6, n_classes=n_classes, whole_batches=False)
    requester = Requester(items, terms, make_learner("forest", items, 0, n_classes, trees=5), fusion="alp")
    for source, count, variety in purchases:
        labels, workers = rng.integers(min(variety, n_classes), size=count), rng.integers(3, size=count)
        requester.record(source, Answers(rng.permutation(30)[:count], labels, workers), count)
    np.testing.assert_allclose(requester.probabilities().sum(axis=1), 1)
    estimates = requester.estimates()
    for table in (estimates.sources, estimates.workers, estimates.source_errors, estimates.worker_errors):
        assert ((table["low"] >= 0) & (table["low"] <= table["high"]) & (table["high"] <= 1)).all()


def test_the_regression_is_scikit_learns_where_the_classes_are_known():
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(500, 3))
    labels = (columns @ [1, -0.5, 0] + rng.logistic(size=500) > 0).astype(int)
    ours = Regression.starting_at([0] * 3, [1] * 3, np.zeros(2), 100, rising=0)
    ours.improve(np.stack([0 * columns, columns], axis=1), np.eye(2)[labels], 30)
    theirs = LogisticRegression(tol=1e-8).fit(columns, labels)
    np.testing.assert_allclose(ours.coefficients[:3], theirs.coef_[0], atol=1e-3)


@pytest.mark.parametrize(("n_classes", "accuracy"), [(2, 0.9), (2, 0.5), (2, 0.2), (10, 0.7)])
def test_an_answers_weight_is_its_log_likelihood_ratio(n_classes, accuracy):
    skill = np.array([(accuracy - 1 / n_classes) / (1 - 1 / n_classes)])
    expected = np.log(accuracy / ((1 - accuracy) / (n_classes - 1)))
    assert weight_of(skill, 1 / n_classes, n_classes)[0] == pytest.approx(expected)


def test_confidence_in_an_unchecked_source_allows_for_its_noise():
    features = np.random.default_rng(0).normal(size=(1500, 2))
    simulation = bought(
        None,
        (0, range(1000)),
        dataset=(features, features[:, 0] > 0),
        market=[{"from": 0, "quality": [0.9] * 3}],
    )
    chances = simulation.requester.probabilities()
    right = chances.argmax(axis=1) == simulation.crowd.truth[:1000]
    assert chances.max(axis=1).mean() == pytest.approx(right.mean(), abs=0.05)


def test_a_rare_class_is_not_explained_away_as_noise():
    rng = np.random.default_rng(0)
    labels = (rng.random(1500) < 0.14).astype(int)
    hard_task = rng.normal(size=(1500, 200)) + 0.08 * labels[:, None], labels
    crowd = GOOD | {"kind": "one-sided", "accuracy": 0.93}
    for seed in range(3):
        requester = bought([crowd], (0, range(200)), seed=seed, dataset=hard_task, learner="linear").requester
        assert requester.fused().soft_labels[requester.ledger.labels == 1, 1].mean() > 0.7


def test_a_worker_is_not_blamed_for_items_that_nobody_else_answered():
    rng = np.random.default_rng(0)
    labels = rng.integers(10, size=3000)
    task = rng.normal(size=(3000, 10)) + 1.5 * np.eye(10)[labels], labels
    simulation = bought([GOOD | {"max_answers": 2}], (0, range(1500)), (0, range(100)), seed=1, dataset=task)
    ledger = simulation.requester.ledger
    right = ledger.labels == simulation.crowd.truth[ledger.items]
    table = simulation.requester.estimates().workers.droplevel("source").query("answers >= 40")
    truth = [right[ledger.workers == worker].mean() for worker in table.index]
    assert np.abs(table["accuracy"] - truth).mean() < 0.075


def test_a_linear_model_of_a_rare_class_gains_from_labels_that_lean_to_it(monkeypatch):
    rng = np.random.default_rng(0)
    relevance, words = rng.normal(size=(900, 1)), rng.zipf(1.15, (900, 60)) % 3000
    telling = 4000 + 100 * (rng.normal(size=words.shape) < relevance - 1) + rng.zipf(1.3, words.shape) % 50
    texts = [
        " ".join(f"w{word}" for word in row)
        for row in np.where(rng.random(words.shape) < 0.1, telling, words)
    ]
    dataset = texts, (relevance[:, 0] + 0.3 * rng.normal(size=900) > 1.1).astype(int)

    def mean_auc():
        return np.mean([bought([GOOD], (0, range(120)), seed=seed, dataset=dataset).auc for seed in range(8)])

    leaning = mean_auc()
    monkeypatch.setattr(LinearLearner, "prefers_even_classes", False)
    assert leaning > mean_auc() + 0.005
