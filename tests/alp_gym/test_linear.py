import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax
from sklearn.feature_extraction.text import TfidfVectorizer

from alp_gym import InputError
from alp_gym.items import Column, Items
from alp_gym.learners import encoded_pool, make_learner
from alp_gym.learners.text import Text
from alp_gym.tables.columns import UNSPACED

ROWS = np.arange(200)
VALUES = np.random.default_rng(0).standard_t(3, size=(200, 5)).astype(np.float32)
ITEMS = Items(VALUES, np.zeros(5, bool))
SCALED = (VALUES - VALUES.mean(axis=0)) / VALUES.std(axis=0) / np.sqrt(5)
FEATURES = np.column_stack([SCALED, np.ones(200)]).astype(np.float64)
LABELS = (VALUES[:, 0] + np.random.default_rng(1).normal(size=200) > 0.5).astype(np.uint8)


def scores(labels, weights=None, n_classes=2, **options):
    model = make_learner("linear", ITEMS, 0, n_classes, **options)
    model.fit(ROWS, labels, weights)
    return model.score(model.prepare(ITEMS))


@pytest.mark.parametrize("C", [0.001, 0.3, 1, 1e6])
def test_c_means_what_it_does_in_liblinear(C):
    def loss(coefficients):
        margins = FEATURES @ coefficients * (2.0 * LABELS - 1)
        return np.logaddexp(0, -margins).sum() + coefficients @ coefficients / (2 * C)

    best = minimize(loss, np.zeros(6)).x
    np.testing.assert_allclose(scores(LABELS, C=C), expit(FEATURES @ best), atol=2e-3)


@pytest.mark.parametrize("penalty", ["l2", "l1", None])
def test_c_and_penalty_keep_their_meaning_where_scikit_learn_fits(penalty):
    def loss(coefficients):
        margins, slopes = FEATURES @ coefficients * (2.0 * LABELS - 1), coefficients[:-1]
        size = {"l2": slopes @ slopes / 2, "l1": np.abs(slopes).sum(), None: 0}[penalty]
        return np.logaddexp(0, -margins).sum() + size / 0.3

    best = minimize(loss, np.zeros(6), method="Powell", tol=1e-9).x
    np.testing.assert_allclose(scores(LABELS, C=0.3, penalty=penalty), expit(FEATURES @ best), atol=1e-2)


@pytest.mark.parametrize("n_classes", [3, 4, 9])
def test_soft_labels_and_weights_give_the_least_penalised_cross_entropy(n_classes):
    rng = np.random.default_rng(n_classes)
    soft, weights = softmax(VALUES @ rng.normal(size=(5, n_classes)), axis=1), rng.random(200)

    def loss(flat):
        logs = log_softmax(FEATURES @ flat.reshape(6, -1), axis=1)
        return -weights @ (soft * logs).sum(axis=1) + flat @ flat / (2 * 3)

    best = minimize(loss, np.zeros(6 * n_classes)).x.reshape(6, -1)
    np.testing.assert_allclose(
        scores(soft, weights, n_classes, C=3), softmax(FEATURES @ best, axis=1), atol=2e-3
    )


def test_a_held_out_score_ignores_its_own_label_to_the_last_bit():
    model, flipped = make_learner("linear", ITEMS, 0), LABELS ^ (ROWS == 17)
    before, after = (model.fit(ROWS, labels) or model.held_out_scores() for labels in (LABELS, flipped))
    assert before[17] == after[17]
    assert not np.array_equal(before, after)


def test_a_huge_value_outside_the_scaling_sample_does_no_harm(monkeypatch):
    monkeypatch.setattr(encoded_pool, "SAMPLE_ROWS", 100)
    values = VALUES.copy()
    values[1, 1] = 1e30
    model = make_learner("linear", Items(values, ITEMS.categorical), 0)
    model.fit(ROWS, LABELS)
    assert np.corrcoef(model.score(model.prepare(ITEMS)), scores(LABELS))[0, 1] > 0.95


def test_scikit_learns_other_options_work_beside_c_and_warn_of_nothing():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        np.testing.assert_allclose(scores(LABELS, C=0.3, max_iter=300), scores(LABELS, C=0.3), atol=0.02)
        assert scores(LABELS, class_weight="balanced").mean() > scores(LABELS).mean() + 0.05
        np.testing.assert_allclose(scores(LABELS, C=np.inf), scores(LABELS, C=1e6), atol=5e-3)
        for n_classes in (2, 3):
            assert np.ptp(scores(LABELS, None, n_classes, penalty="l1", C=0.01), axis=0).max() == 0


@pytest.mark.parametrize("C", [0, -1, "1", np.nan])
def test_a_bad_c_is_named(C):
    with pytest.raises(InputError, match="C must be a number"):
        make_learner("linear", ITEMS, 0, C=C)


def as_items(texts):
    columns, originals = (Column("note", "text", 0, 0),), {"note": np.array(texts, dtype=object)}
    return Items(np.empty((len(texts), 0), np.float32), np.empty(0, bool), columns, originals)


def test_the_pool_scores_as_a_copy_of_it_does(monkeypatch):
    monkeypatch.setattr(encoded_pool, "SAMPLE_ROWS", 50)
    pool = as_items([f"note {row % 7} on {label}!" for row, label in enumerate(LABELS)])
    model = make_learner("linear", pool, 0)
    model.fit(ROWS[:90], LABELS[:90])
    np.testing.assert_allclose(*(model.score(model.prepare(items)) for items in (pool, pool.take(ROWS))))


TEXTS = st.lists(
    st.text(st.sampled_from("abAB1_ \n\0.!éİßﬁ½\u0301猫犬\u0e31😀\ud800\xa0"), max_size=30),
    min_size=1,
    max_size=8,
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(pool=TEXTS, others=TEXTS, most=st.sampled_from([None, 3]))
def test_text_is_encoded_as_by_scikit_learn(pool, others, most):
    if np.mean([len(text.split()) for text in pool]) < 2:
        kinds = [(1, most, {"strip_accents": "unicode", "analyzer": "char_wb", "ngram_range": (1, 4)})]
    else:
        kinds = [
            (1, most, {"strip_accents": "unicode", "token_pattern": rf"[{UNSPACED}]|[^\W{UNSPACED}]+"}),
            (0.15, 100, {"lowercase": False, "token_pattern": r"[^\w\s]"}),
        ]
    expected = [
        weight
        * TfidfVectorizer(sublinear_tf=True, max_features=kept, **terms)
        .fit([*pool, "a."])
        .transform(pool + others)
        for weight, kept, terms in kinds
    ]
    text = Text(most)
    found = sparse.vstack([text.fit_transform(as_items(pool)), text.transform(as_items(others))])
    np.testing.assert_allclose(found.toarray(), sparse.hstack(expected).toarray(), atol=1e-12)
