import copy
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import poisson
from sklearn.tree import DecisionTreeClassifier

from alp_gym.datasets import load_task
from alp_gym.items import Items
from alp_gym.learners.forest import BaggingLearner, ForestLearner, counting
from alp_gym.learners.forest.growing import LEFT, RIGHT, TEST
from alp_gym.support.metrics import auc
from alp_gym.support.seeding import FIRST_TEST_SEED

# Holdout AUC of R's randomForest 4.7-1.1: mean and standard deviation of 30 splits, by (labels, quality).
R_AUC = {
    "spam": [
        (0.9658, 0.0057),
        (0.9461, 0.0102),
        (0.8711, 0.0316),
        (0.9776, 0.0037),
        (0.9590, 0.0072),
        (0.8866, 0.0205),
    ],
    "mushroom": [
        (0.9999, 0.0001),
        (0.9950, 0.0044),
        (0.9344, 0.0386),
        (1.0000, 0.0000),
        (0.9995, 0.0006),
        (0.9852, 0.0072),
    ],
    "pendigits": [
        (0.9922, 0.0048),
        (0.9607, 0.0177),
        (0.8682, 0.0557),
        (0.9988, 0.0006),
        (0.9883, 0.0058),
        (0.9308, 0.0251),
    ],
}
NOTHING = np.empty(0, np.int64)


def messy_task(seed, rows, columns=6):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, columns)).astype(np.float32)
    labels = ((values[:, 0] > 0.5) ^ (rng.random(rows) < 0.2)).astype(np.uint8)
    categorical = np.arange(columns) % 3 == 1
    values[:, categorical] = rng.integers(0, 7, (rows, categorical.sum()))
    values[rng.random(values.shape) < 0.1] = np.nan
    return Items(values, categorical), labels


def fitted(items, rows, labels, seed=0, **options):
    forest = ForestLearner(items, seed, **options)
    forest.fit(rows, labels[rows])
    return forest


def scores(forest, items):
    return forest.score(forest.prepare(items))


def bootstrap_weights(forest):
    sample = forest._sample
    planes = (sample.bags.T[:, :3, sample.slots // 32] >> (sample.slots % 32)) & 1
    return (planes * np.array([1, 2, 4])[:, None]).sum(axis=1)


def walk(forest, tree, row):
    """One tree's vote on one row, from the definitions and with no bit set."""
    candidates, trees = forest._candidates, forest._trees
    at = trees.starts[tree]
    while True:
        group, lane = divmod(trees.splits[at, TEST], 16)
        column = group % len(row)
        edges, value = candidates.edges[column], row[column]
        code = int(np.searchsorted(edges, value))
        if np.isnan(value):
            code = 63
        elif candidates.categorical[column] and value not in edges:
            code = 62
        goes_left = int(candidates.lanes_left[group, code]) >> lane & 1
        child = trees.splits[at, LEFT if goes_left else RIGHT]
        if child < 0:
            return ~child
        at += child


@pytest.mark.parametrize("name", R_AUC)
def test_auc_matches_r(name):
    task = load_task(name)
    results = []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        holdout, pool = np.split(rng.permutation(len(task.labels)), [round(0.3 * len(task.labels))])
        forest = ForestLearner(task.items.take(pool), seed)
        prepared = forest.prepare(task.items.take(holdout))
        numbers = rng.random(1000)
        for size in (300, 1000):
            for quality in (1, 0.85, 0.7):
                forest.fit(np.arange(size), task.labels[pool[:size]] ^ (numbers[:size] > quality))
                results.append(auc(task.labels[holdout], forest.score(prepared)))
    ours = np.reshape(results, (100, 6))
    r_mean, r_sd = np.transpose(R_AUC[name])
    standard_error = np.sqrt(ours.var(axis=0, ddof=1) / 100 + r_sd**2 / 30)
    np.testing.assert_array_less(abs(ours.mean(axis=0) - r_mean), np.maximum(0.005, 3.5 * standard_error))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 2**64 - 1),
    batches=st.lists(st.tuples(st.integers(1, 400), st.booleans()), min_size=2, max_size=6),
    columns=st.sampled_from([1, 6, 30]),
    min_rows=st.sampled_from([1, 30]),
)
def test_updates_omissions_and_fresh_fits_agree(seed, batches, columns, min_rows):
    items, labels = messy_task(seed, 2500, columns)
    options = {"seed": seed, "trees": 12, "min_rows": min_rows}
    order = np.random.default_rng(seed).permutation(2500)
    updated = ForestLearner(items, **options)
    prepared = updated.prepare(items)
    size = 0
    for batch, is_scored in batches:
        size += batch
        updated.fit(order[:size], labels[order[:size]])
        if is_scored:
            fresh = fitted(items, order[:size], labels, **options)
            np.testing.assert_array_equal(updated.score(prepared), scores(fresh, items))
            np.testing.assert_array_equal(updated.held_out_scores(), fresh.held_out_scores())

    left_out, omission = np.arange(0, size, 8), np.arange(size)[1:11]
    refits = updated.refit_scores(left_out, [NOTHING, omission], prepared)
    for refit, removed in zip(refits, [left_out, np.append(left_out, omission)], strict=True):
        # In reverse, as the order of purchase must not matter either.
        rest = np.delete(order[:size], removed)[::-1]
        np.testing.assert_array_equal(refit, scores(fitted(items, rest, labels, **options), items))


def test_scores_are_the_votes_of_rows_walked_one_by_one():
    items, labels = messy_task(1, 700)
    forest = fitted(items, np.arange(600), labels, trees=9)
    votes = np.array([[walk(forest, tree, row) for row in items.values] for tree in range(9)])
    np.testing.assert_allclose(scores(forest, items), votes.mean(axis=0))
    is_out = bootstrap_weights(forest) == 0
    expected = np.where(is_out.any(0), (votes[:, :600] * is_out).sum(0) / np.maximum(is_out.sum(0), 1), 0.5)
    np.testing.assert_allclose(forest.held_out_scores(), expected)


def test_large_trees_vote_as_rows_walked_one_by_one():
    items, _ = messy_task(9, 12_000)
    labels = np.random.default_rng(9).integers(5, size=12_000)
    forest = fitted(items, np.arange(11_900), labels, n_classes=5, trees=1)
    assert forest._trees.starts[1] > 8 * 512
    prepared = forest.prepare(items.take(np.arange(600)))
    for size in (11_900, 12_000):
        forest.fit(np.arange(size), labels[:size])
        votes = [walk(forest, 0, row) for row in items.values[:600]]
        np.testing.assert_array_equal(forest.score(prepared), np.eye(5)[votes])


def test_a_tree_on_one_coarse_column_is_scikit_learns():
    rng = np.random.default_rng(0)
    values = rng.integers(0, 12, (900, 1)).astype(np.float32)
    labels = (rng.random(900) < 0.5 + 0.45 * np.sign(np.sin(values[:, 0] + 0.3))).astype(np.uint8)
    items = Items(values, np.array([False]))
    forest = fitted(items, np.arange(900), labels, trees=1)
    weights = bootstrap_weights(forest)[0]
    reference = DecisionTreeClassifier().fit(values, labels, sample_weight=weights)
    np.testing.assert_array_equal(scores(forest, items), reference.predict(values))
    lane = forest._trees.splits[0, TEST] % 16
    assert (forest._candidates.lanes_left[0, :32] >> lane & 1).sum() - 0.5 == reference.tree_.threshold[0]


def test_bootstrap_weights_are_poisson():
    items, labels = messy_task(2, 2000)
    shares = np.bincount(bootstrap_weights(fitted(items, np.arange(2000), labels)).ravel()) / 200_000
    np.testing.assert_allclose(shares[:5], np.exp(-1) / np.array([1, 1, 2, 6, 24]), atol=0.004)


def test_a_held_out_score_ignores_its_own_label():
    items, labels = messy_task(3, 300)
    flipped = labels.copy()
    flipped[17] ^= 1
    before, after = (fitted(items, np.arange(300), y).held_out_scores() for y in (labels, flipped))
    assert before[17] == after[17]
    assert not np.array_equal(before, after)


@pytest.mark.parametrize("signal", ["missing", "categories"])
def test_learns_from_missing_values_and_unordered_categories(signal):
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.normal(size=1500), rng.integers(0, 30, 1500)]).astype(np.float32)
    values[rng.random(1500) < 0.3, 0] = np.nan
    labels = (np.isnan(values[:, 0]) if signal == "missing" else values[:, 1] % 2).astype(np.uint8)
    items = Items(values, np.array([False, True]))
    assert auc(labels[500:], scores(fitted(items, np.arange(500), labels), items)[500:]) > 0.99


def test_scores_are_even_until_both_classes_are_seen():
    items, labels = messy_task(4, 100)
    forest = fitted(items, np.flatnonzero(labels), labels)
    assert set(scores(forest, items)) == set(forest.held_out_scores()) == {0.5}


@pytest.mark.parametrize("limit", ["CACHED_CELLS", "SHORT_SUMS_BELOW_ROWS"])
def test_the_ways_of_counting_for_large_tables_give_the_same_forest(limit, monkeypatch):
    items, labels = messy_task(8, 4000, 9)
    labels = labels + 2 * (items.values[:, 2] > 0)
    usual = scores(fitted(items, np.arange(4000), labels, n_classes=4, trees=8), items)
    monkeypatch.setattr(counting, limit, 0)
    np.testing.assert_array_equal(
        scores(fitted(items, np.arange(4000), labels, n_classes=4, trees=8), items), usual
    )


def test_a_node_of_more_than_16_bits_of_weight_is_split_rightly():
    values = np.random.default_rng(0).integers(8, size=(150_000, 1)).astype(np.float32)
    items, labels = Items(values, np.array([False])), (values[:, 0] > 5).astype(np.uint8)
    forest = fitted(items, np.arange(150_000), labels, trees=1)
    assert forest._trees.starts[-1] == 1
    np.testing.assert_array_equal(scores(forest, items), labels)


def test_a_copy_goes_its_own_way():
    items, labels = messy_task(5, 400)
    forest = fitted(items, np.arange(200), labels)
    before, twin = scores(forest, items), copy.deepcopy(forest)
    for size in (300, 400):
        twin.fit(np.arange(size), labels[:size])
    np.testing.assert_array_equal(scores(forest, items), before)
    np.testing.assert_array_equal(scores(twin, items), scores(fitted(items, np.arange(400), labels), items))


def test_votes_kept_for_one_forest_are_not_taken_for_anothers():
    items, labels = messy_task(6, 400)
    first, second = (fitted(items, rows, labels) for rows in np.split(np.arange(400), 2))
    prepared = first.prepare(items)
    first.score(prepared)
    np.testing.assert_array_equal(second.score(prepared), scores(second, items))


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 2**32),
    n_classes=st.sampled_from([2, 3, 10, 100]),
    changes=st.lists(st.sampled_from(["add", "drop", "shuffle", "shift", "weigh", "harden"]), max_size=8),
)
def test_changed_labels_and_weights_give_the_forest_of_a_fresh_fit(seed, n_classes, changes):
    items, _ = messy_task(seed, 1500)
    rng = np.random.default_rng(seed)
    soft, weights, rows = rng.dirichlet(np.full(n_classes, 0.3), 1500), np.ones(1500), np.arange(400)
    updated = ForestLearner(items, seed, n_classes, trees=8)
    prepared = updated.prepare(items)
    for change in ["add", *changes]:
        if change == "add":
            rows = np.append(rows, np.setdiff1d(rng.integers(1500, size=200), rows))
        elif change == "drop":
            rows = rows[rng.random(len(rows)) < 0.7]
        elif change == "shuffle":
            rows = rng.permutation(rows)
        elif change == "shift":
            soft = 0.99 * soft + 0.01 * rng.dirichlet(np.ones(n_classes), 1500)
        elif change == "weigh":
            weights[rng.integers(1500, size=9)] = rng.random(9)
        else:
            soft = np.eye(n_classes)[soft.argmax(axis=1)]
        fresh = updated.twin()
        for forest in (updated, fresh):
            forest.fit(rows, soft[rows], weights[rows])
        np.testing.assert_array_equal(updated.score(prepared), scores(fresh, items))
        np.testing.assert_array_equal(updated.held_out_scores(), fresh.held_out_scores())
    fresh.fit(rows[30:], soft[rows[30:]], weights[rows[30:]])
    refit = updated.refit_scores(np.arange(20), [np.arange(20, 30)], prepared)[0]
    np.testing.assert_array_equal(refit, scores(fresh, items))


@pytest.mark.parametrize("seed", range(5))
def test_a_tree_of_many_classes_splits_as_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(0, 12, (3000, 1)).astype(np.float32)
    labels = np.where(
        rng.random(3000) < 0.3, rng.integers(7, size=3000), rng.integers(7, size=12)[values[:, 0].astype(int)]
    )
    items = Items(values, np.array([False]))
    forest = fitted(items, np.arange(3000), labels, n_classes=7, trees=1)
    reference = DecisionTreeClassifier().fit(values, labels, sample_weight=bootstrap_weights(forest)[0])
    np.testing.assert_array_equal(scores(forest, items).argmax(axis=1), reference.predict(values))
    lane = forest._trees.splits[0, TEST] % 16
    assert (forest._candidates.lanes_left[0, :32] >> lane & 1).sum() - 0.5 == reference.tree_.threshold[0]


def test_trees_thin_a_row_by_its_weight_and_draw_its_class_from_its_soft_label():
    items, _ = messy_task(7, 1000)
    forest = ForestLearner(items, 0, 4)
    forest.fit(np.arange(1000), np.tile([0.6, 0, 0.3, 0.1], (1000, 1)), np.full(1000, 0.4))
    counts = np.bincount(bootstrap_weights(forest).ravel()) / 100_000
    np.testing.assert_allclose(counts[:4], poisson.pmf(range(4), 0.4), atol=0.005)
    np.testing.assert_allclose(scores(forest, items).mean(axis=0), [0.6, 0, 0.3, 0.1], atol=0.02)


@pytest.mark.parametrize("deciding", [0, 255, 256, 601])
def test_bagging_finds_the_one_deciding_column_among_many(deciding):
    values = np.random.default_rng(0).integers(4, size=(300, 602)).astype(np.float32)
    items, labels = Items(values, np.zeros(602, bool)), (values[:, deciding] > 1).astype(np.uint8)
    bagging = BaggingLearner(items, 0, trees=4)
    bagging.fit(np.arange(200), labels[:200])
    np.testing.assert_array_equal(scores(bagging, items), labels)


# Mean AUC on the same splits and labels, from scripts/compare_with_r.py, by (labels, quality).
@pytest.mark.parametrize(
    ("kind", "name", "r_means"),
    [
        (ForestLearner, "pendigits10", [0.9950, 0.9912, 0.9814, 0.9986, 0.9975, 0.9941]),
        (BaggingLearner, "spam", [0.9456, 0.8988, 0.8075, 0.9599, 0.9305, 0.8404]),
    ],
)
def test_ten_classes_match_random_forest_and_bagging_matches_ipred(kind, name, r_means):
    task, results = load_task(name), []
    for seed in range(FIRST_TEST_SEED, FIRST_TEST_SEED + 20):
        rng = np.random.default_rng(seed)
        holdout, pool = np.split(rng.permutation(len(task.labels)), [round(0.3 * len(task.labels))])
        truth, numbers = task.labels[pool], rng.random(len(pool))
        wrong = (truth + rng.integers(1, task.n_classes, len(pool))) % task.n_classes
        model = kind(task.items.take(pool), seed, task.n_classes)
        prepared = model.prepare(task.items.take(holdout))
        for size, quality in product((300, 1000), (1, 0.85, 0.7)):
            model.fit(np.arange(size), np.where(numbers < quality, truth, wrong)[:size])
            results.append(auc(task.labels[holdout], model.score(prepared)))
    np.testing.assert_allclose(np.reshape(results, (20, 6)).mean(axis=0), r_means, atol=0.005)
