import copy
import pickle
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, StackingClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, SGDClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC

from alp_gym.datasets import load_task
from alp_gym.learners import encoded_pool, make_learner, noisy_label_learner, svm
from alp_gym.support.errors import InputError

FORTUNES = Path("/usr/share/games/fortunes")
RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=400)
X = (RNG.normal(size=(400, 6)) + Y[:, None]).astype(np.float32).astype(np.float64)
TEXTS = [" ".join(f"word{n}" for n in RNG.integers(60, size=8) + 25 * label) for label in Y]
FRAME = pd.DataFrame(
    {
        "size": np.where(RNG.random(400) < 0.1, np.nan, X[:, 0]),
        "colour": [f"shade{n}" for n in RNG.integers(12, size=400) + 6 * Y],
        "note": TEXTS,
    }
)
DATA = {
    "numbers": X,
    "table": FRAME,
    "text": TEXTS,
    "sparse": sparse.hstack([CountVectorizer().fit_transform(TEXTS), sparse.csr_matrix((400, 300))]),
}
TASKS = {name: load_task((features, Y)) for name, features in DATA.items()}
TRAIN, TEST = np.arange(200), np.arange(200, 400)
NONE = np.empty(0, dtype=np.int64)


def fitted(learner, task, rows=TRAIN, seed=0, pool=TRAIN, **options):
    model = make_learner(learner, task.items.take(pool), seed, **options)
    model.fit(rows, task.labels[pool[rows]])
    return model


def scores(model, task, rows=TEST):
    return model.score(model.prepare(task.items.take(rows)))


@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize(
    "learner",
    [
        *("auto", "forest", "svm", "bagging", "linear"),
        GaussianNB(),
        HistGradientBoostingClassifier(max_iter=30, min_samples_leaf=3),
        make_pipeline(StandardScaler(), LinearSVC()),
    ],
    ids=lambda learner: str(learner)[:12],
)
def test_every_learner_learns_every_kind_of_data(learner, data):
    model = fitted(learner, TASKS[data], seed=2**64 - 1)
    holdout = scores(model, TASKS[data])
    assert holdout.min() >= 0 and holdout.max() <= 1
    assert roc_auc_score(Y[TEST], holdout) > 0.85
    assert roc_auc_score(Y[TRAIN], model.held_out_scores()) > 0.8
    for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(scores(twin, TASKS[data]), holdout)


@pytest.mark.parametrize(
    ("data", "estimator"),
    [
        ("numbers", LogisticRegression()),
        ("numbers", StackingClassifier([("bayes", GaussianNB())])),
        ("sparse", MultinomialNB()),
        ("text", make_pipeline(TfidfVectorizer(), LogisticRegression())),
        (
            "text",
            GridSearchCV(make_pipeline(CountVectorizer(), MultinomialNB()), {"multinomialnb__alpha": [1, 2]}),
        ),
        (
            "table",
            make_pipeline(
                make_column_transformer((OneHotEncoder(), ["colour"]), (TfidfVectorizer(), "note")),
                LogisticRegression(),
            ),
        ),
    ],
)
@pytest.mark.parametrize("sample_rows", [10_000, 50])
def test_an_estimator_scores_as_it_does_by_hand(data, estimator, sample_rows, monkeypatch):
    monkeypatch.setattr(encoded_pool, "SAMPLE_ROWS", sample_rows)
    features = DATA[data].tocsr() if data == "sparse" else DATA[data]
    by_hand = copy.deepcopy(estimator).fit(features[:200], Y[:200]).predict_proba(features[200:])[:, 1]
    before = pickle.dumps(estimator)
    model = fitted(estimator, TASKS[data], rows=TRAIN[::-3])
    model.fit(TRAIN, TASKS[data].labels[TRAIN])
    np.testing.assert_allclose(scores(model, TASKS[data]), by_hand, atol=1e-9)
    assert pickle.dumps(estimator) == before


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(StandardScaler(), SGDClassifier()),
        CalibratedClassifierCV(GaussianNB(), cv=KFold(3, shuffle=True)),
        "bagging",
    ],
)
def test_the_seed_decides_the_model(estimator):
    task = TASKS["numbers"]
    first, again, other = (scores(fitted(estimator, task, seed=seed), task) for seed in (5, 5, 5 + 2**32))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("learner", [KNeighborsClassifier(1), RandomForestClassifier(20), "bagging", "svm"])
def test_held_out_scores_do_not_know_their_own_label(learner):
    model = make_learner(learner, TASKS["numbers"].items, 0)
    noise = np.random.default_rng(1).integers(2, size=400).astype(np.uint8)
    model.fit(np.arange(400), noise)
    assert roc_auc_score(noise, scores(model, TASKS["numbers"], np.arange(400))) > 0.7
    assert roc_auc_score(noise, model.held_out_scores()) == pytest.approx(0.5, abs=0.1)


def test_refit_scores_are_those_of_a_model_without_the_rows():
    task, rows = TASKS["table"], TRAIN[::-1]
    model = fitted("linear", task, rows)
    before = scores(model, task)
    left_out, omission = np.arange(20), np.arange(50, 70)
    refits = model.refit_scores(left_out, [NONE, omission])
    for refit, dropped in zip(refits, [left_out, np.r_[left_out, omission]], strict=True):
        np.testing.assert_allclose(
            refit, scores(fitted("linear", task, np.delete(rows, dropped)), task, rows[:20])
        )
    np.testing.assert_allclose(
        model.refit_scores(NONE, [NONE], model.prepare(task.items.take(TEST))), [before]
    )
    assert np.array_equal(scores(model, task), before)


@pytest.mark.parametrize("learner", ["linear", "svm"])
def test_an_items_score_does_not_depend_on_the_others_scored(learner):
    model = fitted(learner, TASKS["table"])
    np.testing.assert_allclose(scores(model, TASKS["table"], TEST[:3]), scores(model, TASKS["table"])[:3])


@pytest.mark.parametrize(
    "estimator",
    [KNeighborsClassifier(15), CalibratedClassifierCV(LinearSVC()), make_pipeline(PCA(6), GaussianNB())],
)
def test_too_few_labels_give_even_scores(estimator):
    task = TASKS["numbers"]
    for count in (0, 1, 5):
        model = fitted(estimator, task, np.arange(count))
        assert set(scores(model, task)) | set(model.held_out_scores()) == {0.5}
    assert roc_auc_score(Y[TEST], scores(fitted(estimator, task, np.arange(60)), task)) > 0.9


def test_a_category_that_has_no_label_yet_is_no_error():
    pipeline = make_pipeline(make_column_transformer((OneHotEncoder(), ["colour"])), LogisticRegression())
    assert len(set(scores(fitted(pipeline, TASKS["table"], np.arange(6)), TASKS["table"]))) > 1


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (LogisticRegression(alpha=-1), "'alpha' parameter"),
        (MultinomialNB(), "Negative values"),
        (make_pipeline(make_column_transformer((StandardScaler(), ["absent"])), GaussianNB()), "column"),
    ],
)
def test_a_real_error_is_raised_at_the_first_fit(estimator, message):
    with pytest.raises(ValueError, match=message):
        fitted(estimator, TASKS["table"], np.arange(10))


@pytest.mark.parametrize(
    ("learner", "options", "message"),
    [
        ("boosting", {}, "unknown learner 'boosting'.*forest, svm, bagging"),
        ("forest", {"tree": 5}, "no option 'tree'.*min_rows, trees"),
        ("forest", {"seed": 5}, "no option 'seed'"),
        ("svm", {"trees": 5}, "no option 'trees'.*gamma"),
        (GaussianNB, {}, r"write GaussianNB\(\)"),
        (LinearRegression(), {}, "neither predict_proba nor decision_function"),
        (None, {}, "not None"),
        (GaussianNB(), {"input": "words"}, "numbers, frame, text"),
        (make_pipeline(CountVectorizer(), MultinomialNB()), {}, "no column of text"),
    ],
)
def test_a_bad_learner_is_named(learner, options, message):
    with pytest.raises(InputError, match=message):
        make_learner(learner, TASKS["numbers"].items, 0, **options)


def test_the_learner_for_noisy_labels_follows_the_kind_of_data():
    embeddings = load_task((RNG.normal(size=(400, 384)), Y))
    assert noisy_label_learner(load_task("spam").items) == ("forest", {"min_rows": 30})
    assert {noisy_label_learner(task.items)[0] for task in (TASKS["text"], TASKS["sparse"], embeddings)} == {
        "linear"
    }


@pytest.mark.skipif(not (FORTUNES / "politics").exists(), reason="Debian's fortunes is not installed")
def test_the_default_keeps_up_with_tfidf_on_real_text():
    topics = [
        (FORTUNES / name).read_text(encoding="utf-8").split("\n%\n") for name in ("computers", "politics")
    ]
    texts, labels = np.array(topics[0] + topics[1], dtype=object), np.repeat([0, 1], list(map(len, topics)))
    holdout, pool = np.split(np.random.default_rng(0).permutation(len(texts)), [500])
    reference = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts[pool], labels[pool])
    task = load_task((texts, labels))
    ours = scores(fitted("auto", task, np.arange(len(pool)), pool=pool), task, holdout)
    theirs = reference.decision_function(texts[holdout])
    assert roc_auc_score(labels[holdout], ours) > roc_auc_score(labels[holdout], theirs) - 0.01


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_svm_and_bagging_agree_with_r(tmp_path):
    task = load_task("pendigits")
    holdout, pool = np.split(np.random.default_rng(0).permutation(len(task.labels))[:2000], [1000])
    task.items.frame().assign(y=task.labels).iloc[np.r_[pool, holdout]].to_csv(
        tmp_path / "t.csv", index=False
    )
    script = """
        if (!requireNamespace("e1071") || !requireNamespace("ipred")) quit(status = 9)
        set.seed(1); d <- read.csv("t.csv"); d$y <- factor(d$y); a <- d[1:1000, ]; b <- d[-(1:1000), ]
        margin <- attr(predict(e1071::svm(y ~ ., a), b, decision.values = TRUE), "decision.values")
        if (colnames(margin) == "0/1") margin <- -margin
        cat(margin, predict(ipred::bagging(y ~ ., a), b, type = "prob")[, 2])
    """
    result = subprocess.run(["Rscript", "-"], input=script, cwd=tmp_path, capture_output=True, text=True)
    if result.returncode == 9:
        pytest.skip("R's e1071 and ipred are not installed")
    margins, votes = np.array(result.stdout.split(), dtype=float).reshape(2, -1)
    svm, bagging = (
        scores(fitted(name, task, np.arange(1000), pool=pool), task, holdout) for name in ("svm", "bagging")
    )
    np.testing.assert_allclose(np.tan(np.pi * (svm - 0.5)), margins, atol=0.01)
    assert np.corrcoef(bagging, votes)[0, 1] > 0.97


@pytest.mark.parametrize("data", ["numbers", "sparse"])
@pytest.mark.parametrize("options", [{"gamma": "auto"}, {"gamma": 0.05, "C": 3}, {"kernel": "linear"}])
@pytest.mark.parametrize("labels", [Y, Y + (X[:, 0] > 1)], ids=["two", "three"])
def test_the_svm_is_scikit_learns(data, options, labels, monkeypatch):
    monkeypatch.setattr(svm, "_CELLS_AT_ONCE", 30_000)
    features = X if data == "numbers" else DATA[data].tocsr().astype(float)
    ours, theirs = (
        kind(**options)
        .fit(features[:200], labels[:200], np.linspace(0.1, 1, 200))
        .decision_function(features)
        for kind in (svm.RadialSVC, SVC)
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-3)


def test_bagging_takes_scikit_learns_options_too():
    stumps = scores(fitted("bagging", TASKS["numbers"], n_estimators=1, max_depth=1), TASKS["numbers"])
    assert len(set(stumps)) == 2
