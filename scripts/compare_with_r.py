"""Set our forest and bagging beside R's, on the same splits and labels, for docs/learners.md.

Needs R with its packages randomForest and ipred.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from alp_gym.datasets import load_task
from alp_gym.items import Task
from alp_gym.learners import make_learner
from alp_gym.support.seeding import FIRST_TEST_SEED

PAIRS = [("forest", "pendigits10"), ("bagging", "spam"), ("bagging", "pendigits"), ("bagging", "mushroom")]
SETTINGS = list(product((300, 1000), (1.0, 0.85, 0.7)))
R_MODELS = {
    "forest": "randomForest::randomForest(y ~ ., train, ntree = 100)",
    "bagging": "ipred::bagging(y ~ ., train)",
}
R_PROGRAM = """
set.seed({seed})
items <- read.csv("items.csv", stringsAsFactors = TRUE)
holdout <- items[scan("holdout.txt", quiet = TRUE) + 1, ]
for (file in sort(Sys.glob("train*.txt"))) {{
  bought <- read.table(file)
  train <- cbind(items[bought[[1]] + 1, ], y = factor(bought[[2]]))
  cat(t(predict({model}, holdout, type = "prob")), "\\n")
}}
"""


def split(task: Task, seed: int) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """The holdout, the pool, and each setting's labels for the pool's first rows."""
    rng, n_classes = np.random.default_rng(seed), task.n_classes
    holdout, pool = np.split(rng.permutation(len(task.labels)), [round(0.3 * len(task.labels))])
    truth, numbers = task.labels[pool], rng.random(len(pool))
    wrong = (truth + rng.integers(1, n_classes, len(pool))) % n_classes
    return holdout, pool, [np.where(numbers < quality, truth, wrong)[:size] for size, quality in SETTINGS]


def mean_auc(truth: np.ndarray, scores: np.ndarray) -> float:
    """Of each class against the rest."""
    scores = scores.reshape(len(truth), -1)
    return (
        roc_auc_score(truth, scores[:, -1])
        if truth.max() == 1
        else roc_auc_score(np.eye(scores.shape[1])[truth], scores)
    )


def our_aucs(learner: str, task: Task, seed: int) -> Iterator[float]:
    holdout, pool, settings = split(task, seed)
    model = make_learner(learner, task.items.take(pool), seed, task.n_classes)
    prepared = model.prepare(task.items.take(holdout))
    for labels in settings:
        model.fit(np.arange(len(labels)), labels)
        yield mean_auc(task.labels[holdout], model.score(prepared))


def r_aucs(learner: str, task: Task, seed: int) -> Iterator[float]:
    holdout, pool, settings = split(task, seed)
    items = task.items.frame().astype(object).fillna("missing")
    with tempfile.TemporaryDirectory() as folder:
        items.set_axis([f"x{index}" for index in range(items.shape[1])], axis=1).to_csv(
            Path(folder, "items.csv"), index=False
        )
        np.savetxt(Path(folder, "holdout.txt"), holdout, "%d")
        for index, labels in enumerate(settings):
            np.savetxt(
                Path(folder, f"train{index}.txt"), np.column_stack([pool[: len(labels)], labels]), "%d"
            )
        program = R_PROGRAM.format(seed=seed, model=R_MODELS[learner])
        output = subprocess.check_output(["Rscript", "-"], input=program, cwd=folder, text=True)
    for line in output.splitlines():
        yield mean_auc(task.labels[holdout], np.array(line.split(), float))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=20)
    seeds = range(FIRST_TEST_SEED, FIRST_TEST_SEED + parser.parse_args().splits)
    print("Learner | data | labels | quality | ours | R | difference | its standard error")
    for learner, name in PAIRS:
        task = load_task(name)
        ours, theirs = (
            np.array([list(aucs(learner, task, seed)) for seed in seeds]).T for aucs in (our_aucs, r_aucs)
        )
        for setting, our, their in zip(SETTINGS, ours, theirs, strict=True):
            figures = (
                our.mean(),
                their.mean(),
                (our - their).mean(),
                (our - their).std(ddof=1) / len(seeds) ** 0.5,
            )
            print(learner, name, *setting, *(f"{figure:.4f}" for figure in figures), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
