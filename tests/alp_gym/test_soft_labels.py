"""Many classes, weights and soft labels, in every learner."""

import pickle

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from alp_gym import InputError
from alp_gym.items import Items
from alp_gym.learners import make_learner

NONE = np.empty(0, np.int64)
ROWS = np.arange(300)
LEARNERS = [
    *("forest", "linear", "svm", "bagging"),
    LinearDiscriminantAnalysis(),
    ExtraTreesClassifier(10, bootstrap=True),
    make_pipeline(StandardScaler(), RidgeClassifier()),
    VotingClassifier([("near", KNeighborsClassifier()), ("bayes", GaussianNB())], voting="soft"),
]
every_learner = pytest.mark.parametrize("learner", LEARNERS, ids=lambda learner: str(learner)[:10])


def blobs(n_classes, rows=400):
    rng = np.random.default_rng(n_classes)
    labels = rng.integers(n_classes, size=rows).astype(np.uint8)
    values = 3 * rng.normal(size=(n_classes, 9))[labels] + rng.normal(size=(rows, 9))
    return Items(values.astype(np.float32), np.zeros(9, bool)), labels


def softened(labels, n_classes):
    return 0.8 * np.eye(n_classes)[labels] + 0.2 * np.random.default_rng(0).dirichlet(
        np.ones(n_classes), len(labels)
    )


def scores(learner, items):
    return learner.score(learner.prepare(items))


@every_learner
@pytest.mark.parametrize("is_soft", [False, True])
def test_absent_classes_keep_their_columns(learner, is_soft):
    items, dense = blobs(4)
    classes = np.array([1, 3, 4, 6])
    soft = np.zeros((400, 8))
    soft[:, classes] = softened(dense, 4)
    model = make_learner(learner, items, 0, 8)
    assert np.array_equal(scores(model, items), np.full((400, 8), 1 / 8))
    model.fit(ROWS, soft[ROWS] if is_soft else classes[dense[ROWS]], np.linspace(0.5, 1, 300))
    refits = model.refit_scores(ROWS[:60], [NONE, ROWS[60:90]])
    assert refits.shape == (2, 60, 8)
    for found in (scores(model, items), model.held_out_scores(), *refits):
        np.testing.assert_allclose(found.sum(axis=1), 1, atol=1e-6)
        assert np.mean(found.argmax(axis=1) == classes[dense[: len(found)]]) > 0.9
    assert np.array_equal(scores(pickle.loads(pickle.dumps(model)), items), scores(model, items))


@pytest.mark.parametrize("learner", ["forest", "linear", "bagging", GaussianNB()], ids=str)
def test_a_hundred_classes(learner):
    items, labels = blobs(100, 1800)
    model = make_learner(learner, items, 0, 100)
    model.fit(np.arange(1500), labels[:1500])
    assert np.mean(scores(model, items)[1500:].argmax(axis=1) == labels[1500:]) > 0.75


@every_learner
@pytest.mark.parametrize("n_classes", [2, 3])
def test_weight_zero_is_leaving_the_row_out(learner, n_classes):
    items, labels = blobs(n_classes)
    is_kept = ROWS % 4 > 0
    without = make_learner(learner, items, 0, n_classes)
    weighted = without.twin()
    without.fit(ROWS[is_kept], labels[ROWS][is_kept])
    weighted.fit(ROWS, np.where(is_kept, labels[ROWS], 0), is_kept)
    np.testing.assert_allclose(scores(weighted, items), scores(without, items), atol=1e-3)
    held_out = weighted.held_out_scores()
    np.testing.assert_allclose(held_out[is_kept], without.held_out_scores(), atol=1e-3)
    guesses = held_out > 0.5 if n_classes == 2 else held_out.argmax(axis=1)
    assert np.mean(guesses[~is_kept] == labels[ROWS][~is_kept]) > 0.9


@every_learner
def test_the_model_follows_from_the_last_fit_and_a_twin_goes_its_own_way(learner):
    items, labels = blobs(3)
    model = make_learner(learner, items, 0, 3)
    prepared = model.prepare(items)
    model.fit(ROWS[:200], labels[:200])
    before, twin = model.score(prepared), model.twin()
    assert np.array_equal(twin.score(prepared), np.full((400, 3), 1 / 3))
    twin.fit(ROWS[::-1], softened(labels, 3)[ROWS[::-1]])
    assert not np.array_equal(twin.score(prepared), before)
    assert np.array_equal(model.score(prepared), before)
    twin.fit(ROWS[:200], np.eye(3)[labels[:200]], np.ones(200))
    assert np.array_equal(twin.score(prepared), before)
    assert np.array_equal(twin.held_out_scores(), model.held_out_scores())


@pytest.mark.parametrize(
    ("learner", "options"),
    [("linear", {}), (LogisticRegression(), {}), (KNeighborsClassifier(900), {}), ("forest", {"trees": 900})],
    ids=str,
)
def test_scores_follow_the_weighted_mean_of_soft_labels(learner, options):
    items = Items(np.zeros((2000, 1), np.float32), np.zeros(1, bool))
    soft = np.tile([[0.9, 0.07, 0.03], [0.0, 0.1, 0.9]], (1000, 1))
    weights = np.tile([1, 0.25], 1000)
    model = make_learner(learner, items, 0, 3, **options)
    model.fit(np.arange(2000), soft, weights)
    # A tree votes for the class that is commonest in its leaf.
    expected = [1, 0, 0] if learner == "forest" else np.average(soft, axis=0, weights=weights)
    np.testing.assert_allclose(scores(model, items)[0], expected, atol=0.04)


def test_a_class_with_too_few_labels_does_not_hold_up_the_others():
    items, labels = blobs(3)
    labels[0] = 3
    model = make_learner(CalibratedClassifierCV(GaussianNB()), items, 0, 4)
    model.fit(ROWS, labels[ROWS])
    assert np.mean(scores(model, items).argmax(axis=1) == labels) > 0.9


@pytest.mark.parametrize(
    ("rows", "labels", "weights", "message"),
    [
        ([0, 1], [0, 3], None, "from 0 to 2"),
        ([0, 1], [0, -255], None, "from 0 to 2"),
        ([0, 1], [0, 0.5], None, "from 0 to 2"),
        ([0, 1], [0], None, "do not fit 2 rows"),
        ([0, 0], [0, 1], None, "only once"),
        ([0], [[0.5, 0.5]], None, "of 3 classes"),
        ([0], [[0.5, 0.4, 0]], None, "sum to 1"),
        ([0], [[np.nan, 1, 0]], None, "sum to 1"),
        ([0, 1], [0, 1], [1, 2], "from 0 to 1"),
        ([0, 1], [0, 1], [1, np.nan], "from 0 to 1"),
    ],
)
def test_bad_arguments_of_a_fit_are_named(rows, labels, weights, message):
    with pytest.raises(ValueError, match=message):
        make_learner("forest", blobs(3)[0], 0, 3).fit(rows, labels, weights)


def test_more_than_a_hundred_classes_are_refused():
    with pytest.raises(InputError, match="from 2 to 100, not 101"):
        make_learner("forest", blobs(3)[0], 0, 101)
