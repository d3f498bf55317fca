"""The peers: a bare fit of a 100-tree forest and its holdout AUC, on one thread."""

import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from alp_bench.speed.timing import cpu_seconds
from alp_gym.items import Floats, Labels, Rows
from alp_gym.support.metrics import auc

RANGER = """
if (!requireNamespace("ranger", quietly = TRUE)) quit()
arguments <- commandArgs(TRUE)
train <- as.matrix(read.csv(arguments[1], header = FALSE))
test <- as.matrix(read.csv(arguments[2], header = FALSE))
refit <- function(size) {
  forest <- ranger::ranger(x = train[1:size, -1], y = factor(train[1:size, 1]), num.trees = 100,
                           probability = TRUE, min.node.size = 1, oob.error = FALSE, num.threads = 1)
  scores <- predict(forest, test[, -1], num.threads = 1)$predictions
  for (class in if (ncol(scores) > 2) seq_len(ncol(scores)) else 1)
    sum(rank(scores[, class])[test[, 1] == class])
}
sizes <- as.integer(arguments[-(1:2)])
invisible(refit(max(sizes)))
cat(sum(system.time(for (size in sizes) refit(size))[c("user.self", "sys.self")]) / length(sizes))
"""


@dataclass(frozen=True, eq=False)
class Split:
    """Categories go to the peers as their codes, which is the quickest form for them."""

    train: np.ndarray
    train_labels: Labels
    test: np.ndarray
    test_labels: Labels
    weights: Floats | None = None


def scikit_learn_seconds(split: Split, sizes: Rows) -> float:
    """The mean time of a refit over these numbers of labels."""

    def refit(size: int) -> None:
        weights = None if split.weights is None else split.weights[:size]
        forest = RandomForestClassifier(100, n_jobs=1).fit(
            split.train[:size], split.train_labels[:size], weights
        )
        scores = np.zeros((len(split.test), split.test_labels.max() + 1))
        scores[:, forest.classes_] = forest.predict_proba(split.test)
        auc(split.test_labels, scores[:, 1] if scores.shape[1] == 2 else scores)

    return float(np.mean([cpu_seconds(partial(refit, size)) for size in sizes]))


def ranger_seconds(split: Split, sizes: Rows) -> float | None:
    """The same for R's ranger, or None where it is not installed."""
    if shutil.which("Rscript") is None:
        return None
    with tempfile.TemporaryDirectory() as folder:
        script, train, test = (Path(folder, name) for name in ("refit.R", "train.csv", "test.csv"))
        script.write_text(RANGER)
        for path, labels, values in (
            (train, split.train_labels, split.train),
            (test, split.test_labels, split.test),
        ):
            np.savetxt(path, np.column_stack([labels, np.nan_to_num(values, nan=-1)]), "%g", ",")
        output = subprocess.check_output(["Rscript", script, train, test, *map(str, sizes)], text=True)
    return float(output) if output else None
