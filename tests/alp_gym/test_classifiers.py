"""What works on the user's DataFrame in scikit-learn works as a learner."""

import inspect

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, VotingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.utils import all_estimators

from alp_gym import ENV_ID, InputError
from alp_gym.datasets import load_task
from alp_gym.learners import make_learner

pytestmark = pytest.mark.filterwarnings(
    "ignore::UserWarning", "ignore::RuntimeWarning", "ignore::FutureWarning"
)

RNG = np.random.default_rng(0)
Y = RNG.integers(3, size=160)
COUNTS = pd.DataFrame(RNG.poisson(1 + 5 * np.eye(3)[Y]), columns=["a", "b", "c"])
TABLE = pd.DataFrame(
    {
        "weight": RNG.integers(40, size=160) / 8 + Y,
        "visits": RNG.poisson(1 + Y),
        "is_new": RNG.random(160) < 0.2 + 0.3 * Y,
        "town": np.array(["Oslo", "Lima", "Pune", "Kobe"])[Y + RNG.integers(2, size=160)],
        "shade": pd.Categorical(np.array(["red", "green", "blue", "grey"])[Y + RNG.integers(2, size=160)]),
        "size": pd.Categorical.from_codes(Y // 2 + RNG.integers(2, size=160), ["S", "M", "L"], ordered=True),
    }
)
TRAIN, TEST = np.arange(100), np.arange(100, 160)
# These two need a table of targets.
CLASSIFIERS = [
    kind
    for name, kind in all_estimators("classifier")
    if name not in ("ClassifierChain", "MultiOutputClassifier")
]
QUICK = {"n_estimators": 5, "max_iter": 20, "cv": 2, "radius": 6.0, "voting": "soft", "random_state": 0}
QUICK |= {"thresholds": 3, "Cs": 2}


def instance(kind):
    parameters = inspect.signature(kind).parameters
    options = {name: value for name, value in QUICK.items() if name in parameters}
    if "estimators" in parameters:
        options["estimators"] = [("bayes", GaussianNB()), ("linear", LogisticRegression())]
    elif "estimator" in parameters:
        options["estimator"] = LogisticRegression()
    return kind(**options)


def fitted(estimator, frame, labels, sizes=(100,), **options):
    task = load_task((frame, labels))
    model = make_learner(estimator, task.items.take(TRAIN), 0, task.n_classes, **options)
    prepared = model.prepare(task.items.take(TEST))
    for size in sizes:
        model.fit(TRAIN[:size], task.labels[:size])
        assert np.isfinite(model.score(prepared)).all() and np.isfinite(model.held_out_scores()).all()
    return model, prepared


@pytest.mark.parametrize("kind", CLASSIFIERS, ids=lambda kind: kind.__name__)
@pytest.mark.parametrize("labels", [Y == 1, Y], ids=["two", "three"])
def test_every_classifier_of_scikit_learn_scores_as_by_hand_or_is_refused(kind, labels):
    try:
        by_hand = instance(kind).fit(COUNTS[:100], labels[:100].astype(int))
    except ValueError:
        assert labels is Y and "Threshold" in kind.__name__
        return
    scorer = getattr(by_hand, "predict_proba", None) or getattr(by_hand, "decision_function", None)
    if scorer is None:
        with pytest.raises(InputError, match="neither predict_proba nor decision_function"):
            fitted(instance(kind), COUNTS, labels)
        return
    model, prepared = fitted(instance(kind), COUNTS, labels, (4, 100))
    is_seen = (COUNTS[100:] <= COUNTS[:100].max()).all(axis=1).to_numpy()
    ours, theirs = model.score(prepared)[is_seen], scorer(COUNTS[100:][is_seen])
    if ours.ndim == 2:
        assert np.array_equal(ours.argmax(axis=1), theirs.argmax(axis=1))
    else:
        in_their_order = ours[np.argsort(theirs.reshape(len(theirs), -1)[:, -1])]
        assert (np.diff(in_their_order) > -1e-9).all()
    one_hot = np.eye(model.n_classes)[labels[:100].astype(int)]
    model.fit(TRAIN, 0.9 * one_hot + 0.1 / model.n_classes, np.linspace(0, 1, 100))
    assert np.isfinite(model.score(prepared)).all()


def picking(dtype, transformer):
    columns = make_column_transformer((transformer, make_column_selector(dtype_include=dtype)))
    return make_pipeline(columns, LogisticRegression())


@pytest.mark.parametrize(
    ("estimator", "columns"),
    [
        (picking("category", OneHotEncoder()), TABLE.columns),
        (picking(TABLE["town"].dtype, OneHotEncoder()), TABLE.columns),
        (picking(bool, "passthrough"), TABLE.columns),
        (picking("int64", StandardScaler()), TABLE.columns),
        (picking("number", StandardScaler()), TABLE.columns),
        (
            make_pipeline(FunctionTransformer(lambda x: x["size"].cat.codes.to_frame()), GaussianNB()),
            TABLE.columns,
        ),
        (make_pipeline(OrdinalEncoder(), CategoricalNB()), ["town", "shade"]),
        (HistGradientBoostingClassifier(max_iter=5, categorical_features=["town"]), ["town", "weight"]),
        (HistGradientBoostingClassifier(max_iter=5, categorical_features=[0]), ["town", "weight"]),
        (HistGradientBoostingClassifier(max_iter=5, monotonic_cst={"weight": 1}), ["visits", "weight"]),
        (
            make_pipeline(
                SimpleImputer().set_output(transform="pandas"),
                make_column_transformer(("passthrough", ["weight"])),
                GaussianNB(),
            ),
            ["visits", "weight"],
        ),
    ],
)
def test_dtypes_and_names_reach_the_estimator(estimator, columns):
    frame = TABLE[list(columns)]
    by_hand = clone(estimator).fit(frame[:100], Y[:100] > 0).predict_proba(frame[100:])[:, 1]
    model, prepared = fitted(estimator, frame, Y > 0, (3, 6, 100))
    np.testing.assert_allclose(model.score(prepared), by_hand, atol=1e-6)


@pytest.mark.parametrize("estimator", [CategoricalNB(), make_pipeline(OrdinalEncoder(), CategoricalNB())])
def test_a_category_without_a_label_says_nothing_to_naive_bayes(estimator):
    frame = TABLE[["town", "shade"]].assign(town=np.where(np.arange(160) < 130, TABLE["town"], "Rome"))
    model, prepared = fitted(estimator, frame, Y > 0, (3, 100))
    by_shade = make_pipeline(OrdinalEncoder(), CategoricalNB()).fit(frame[["shade"]][:100], Y[:100] > 0)
    expected = by_shade.predict_proba(frame[["shade"]][130:])[:, 1]
    np.testing.assert_allclose(model.score(prepared)[30:], expected)


def test_a_forest_scores_out_of_bag_with_any_input():
    frame = TABLE[["weight", "visits"]].mask(RNG.random((160, 2)) < 0.1)
    forest = RandomForestClassifier(40, random_state=0, oob_score=True)
    model, _ = fitted(forest, frame, Y, input="frame")
    by_hand = forest.fit(frame[:100], Y[:100])
    np.testing.assert_allclose(model.held_out_scores(), by_hand.oob_decision_function_)


HARD_VOTE = VotingClassifier([("bayes", GaussianNB()), ("linear", LogisticRegression())])


@pytest.mark.parametrize(
    "estimator",
    [
        HARD_VOTE,
        make_pipeline(StandardScaler(), HARD_VOTE),
        GridSearchCV(HARD_VOTE, {}),
        make_pipeline(StandardScaler()),
    ],
)
def test_one_that_cannot_score_is_refused_when_the_environment_is_made(estimator):
    with pytest.raises(InputError, match="neither predict_proba nor decision_function"):
        gym.make(ENV_ID, learner=estimator)


def test_a_text_pipeline_reads_a_categorical_with_gaps():
    pipeline = make_pipeline(CountVectorizer(), LogisticRegression())
    shades = TABLE[["shade"]].mask(np.arange(160)[:, None] % 9 == 0)
    model, prepared = fitted(pipeline, shades, Y > 0)
    texts = shades["shade"].astype(object).fillna("")
    by_hand = pipeline.fit(texts[:100], Y[:100] > 0).predict_proba(texts[100:])[:, 1]
    np.testing.assert_allclose(model.score(prepared), by_hand)
