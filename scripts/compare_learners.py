"""Measure the built-in learners' holdout AUC, for the tables in docs/learners.md.

The text tasks are pairs of topics from Debian's `fortunes`. `--embeddings` needs the extra `embed`,
and downloads all-MiniLM-L6-v2.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

from alp_gym.datasets import PAPER_TASKS, load_task
from alp_gym.items import Task
from alp_gym.learners import make_learner, noisy_label_learner
from alp_gym.support.seeding import FIRST_TEST_SEED
from alp_gym.tables.embedding import embed_texts, pin_model

FORTUNES = Path("/usr/share/games/fortunes")
TOPICS = [("computers", "politics"), ("science", "work"), ("literature", "perl")]
LEARNERS = {
    "forest": ("forest", {}),
    "linear": ("linear", {}),
    "svm": ("svm", {}),
    "bagging": ("bagging", {}),
}
REFERENCE = make_pipeline(TfidfVectorizer(), LogisticRegression())


def fortunes(topics: tuple[str, str]) -> tuple[list[str], list[str]]:
    files = {topic: (FORTUNES / topic).read_text(encoding="utf-8").split("\n%\n") for topic in topics}
    pairs = [(text, topic) for topic, texts in files.items() for text in texts if text.strip()]
    return [text for text, _ in pairs], [topic for _, topic in pairs]


def mean_auc(
    task: Task, learner: object, options: dict, n_labels: int, quality: float, seeds: range
) -> float:
    aucs = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        holdout, pool = np.split(rng.permutation(len(task.labels)), [round(0.3 * len(task.labels))])
        rows = np.arange(min(n_labels, len(pool)))
        model = make_learner(learner, task.items.take(pool), seed, **options)
        model.fit(rows, task.labels[pool[rows]] ^ (rng.random(len(rows)) > quality))
        aucs.append(roc_auc_score(task.labels[holdout], model.score(model.prepare(task.items.take(holdout)))))
    return float(np.mean(aucs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--embeddings", action="store_true")
    parser.add_argument("--splits", type=int, default=10)
    arguments = parser.parse_args()
    seeds = range(FIRST_TEST_SEED, FIRST_TEST_SEED + arguments.splits)
    tasks = {name: load_task(name) for name in PAPER_TASKS}

    print("Task | labels | quality | default | TF-IDF with logistic regression")
    for topics in TOPICS:
        texts, classes = fortunes(topics)
        name = "/".join(topics)
        task = tasks[f"text, {name}"] = load_task((texts, classes))
        if arguments.embeddings:
            tasks[f"embeddings, {name}"] = load_task((embed_texts(texts, pin_model(True)), classes))
        for n_labels, quality in [(200, 1.0), (800, 1.0), (800, 0.75)]:
            aucs = [mean_auc(task, learner, {}, n_labels, quality, seeds) for learner in ("auto", REFERENCE)]
            print(name, n_labels, quality, *(f"{auc:.3f}" for auc in aucs), sep=" | ", flush=True)

    print("\nTask (800 labels, quality 0.75)", *LEARNERS, "for noisy labels", sep=" | ")
    for name, task in tasks.items():
        learners = [*LEARNERS.values(), noisy_label_learner(task.items)]
        aucs = [mean_auc(task, learner, options, 800, 0.75, seeds) for learner, options in learners]
        print(name, *(f"{auc:.3f}" for auc in aucs), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
