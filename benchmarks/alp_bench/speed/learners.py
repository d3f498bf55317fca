"""Other learners, and labels that change, against the peers. Each docstring is a printed title."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from alp_bench.speed.peers import Split, scikit_learn_seconds
from alp_bench.speed.timing import Workload, cpu_seconds, evenly, line, step_seconds
from alp_gym import ENV_ID, SOURCES_ENV_ID
from alp_gym.datasets import load_task
from alp_gym.items import Task
from alp_gym.support.metrics import auc

TEXTS, WORDS_PER_TEXT = 2500, 25


def changed_labels(workload: Workload) -> Iterator[str]:
    """A step of LabelSources-v0, where all soft labels and weights shift: the refit, then the whole step"""
    for name, task in workload.tasks.items():
        env: Any = gymnasium.make(SOURCES_ENV_ID, dataset=task, market="concave").unwrapped
        _play_sources(env)
        fits = _play_sources(env)
        step = cpu_seconds(partial(_play_sources, env)) / len(fits)
        holdout = env.simulation.holdout
        refit = cpu_seconds(partial(_refit, env.requester.model, holdout, fits), 3) / len(fits)
        test, peer = (task.items.dense(holdout.rows), task.labels[holdout.rows]), []
        for index in evenly(np.arange(len(fits)), workload.peer_fits):
            # The likeliest class with a weight is the quickest form for scikit-learn.
            rows, fused = fits[index]
            split = Split(env.requester.items.dense(rows), fused.labels, *test, fused.weights)
            peer.append(scikit_learn_seconds(split, np.array([len(rows)])))
        whole = f"whole step {1000 * step:.1f} ms = {np.mean(peer) / step:.0f} ×"
        compared = line(name, refit, {"scikit-learn": np.mean(peer)})
        yield f"{compared}   {whole}   up to {len(fits[-1][0]):,} items"


def learners(workload: Workload) -> Iterator[str]:
    """A step with each other learner, against scikit-learn's fit, held-out scores and holdout scores"""
    spam, texts = load_task("spam"), generated_texts()
    scaled = StandardScaler().fit_transform(spam.items.dense().astype(np.float64))
    trees = RandomForestClassifier(25, max_features=None, max_depth=30, oob_score=True)
    encode = partial(TfidfVectorizer(sublinear_tf=True).fit_transform, texts.items.texts())
    for name, task, learner, peer, features in (
        ("bagging, Spam", spam, "bagging", trees, scaled),
        ("svm, Spam", spam, "svm", SVC(gamma="auto"), scaled),
        ("linear, text", texts, "linear", LogisticRegression(solver="newton-cg"), encode()),
    ):
        env: Any = gymnasium.make(ENV_ID, dataset=task, market="concave", learner=learner).unwrapped
        ours, sizes = step_seconds(env, "uniform", 1)
        rows, holdout = env.simulation.pool_rows[env.requester.rows], env.simulation.holdout.rows
        split = Split(features[rows], env.requester.labels, features[holdout], task.labels[holdout])
        took = [cpu_seconds(partial(_step, peer, split, size)) for size in evenly(sizes, workload.peer_fits)]
        yield line(name, ours, {"scikit-learn": np.mean(took)})
    yield line("reset, text", cpu_seconds(env.reset, 5), {"its TF-IDF": cpu_seconds(encode, 5)})


def _play_sources(env: Any) -> list[Any]:
    """The sources in turn, for the next items. Returns each step's rows and fused labels."""
    fits: list[Any] = []
    _, info = env.reset(seed=0)
    while (allowed := info["action_mask"].nonzero()[0][: env.requester.n_levels]).size:
        *_, info = env.step(allowed[len(fits) % len(allowed)])
        fits.append((env.requester.rows, env.requester.fused()))
    return fits


def _refit(model: Any, holdout: Any, fits: list[Any]) -> None:
    model = model.twin()
    for rows, fused in fits:
        model.fit(rows, fused.soft_labels, fused.weights)
        holdout.auc(model)


def _step(estimator: Any, split: Split, size: int) -> None:
    features, labels = split.train[:size], split.train_labels[:size]
    model = clone(estimator).fit(features, labels)
    if isinstance(model, RandomForestClassifier):
        auc(split.test_labels, model.predict_proba(split.test)[:, 1])
    else:
        cross_val_predict(estimator, features, labels, cv=3, method="decision_function")
        auc(split.test_labels, model.decision_function(split.test))


def generated_texts() -> Task:
    """Words follow Zipf's law, and one class prefers some of them."""
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=TEXTS)
    words = rng.zipf(1.2, (TEXTS, WORDS_PER_TEXT)) % 20_000
    words += labels[:, None] * (words % 7 == 0)
    return load_task(([" ".join(f"w{word}" for word in text) + "." for text in words], labels))
