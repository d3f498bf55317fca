"""Holdout AUC of the linear learner on the recorded text sets: from words, from embeddings, and from both."""

import numpy as np
import pandas as pd

from alp_gym.datasets.recorded import load_recorded
from alp_gym.items import Task
from alp_gym.learners import make_learner
from alp_gym.support.seeding import FIRST_TEST_SEED, stream
from alp_gym.tables.features import items_from_frame
from alp_gym.world.holdout import Holdout, split

CHEAP_SOURCES = {"headlines": "llama-3-8B", "babe": "gpt_3_5", "appendicitis": "mturk"}
SEEDS = range(FIRST_TEST_SEED, FIRST_TEST_SEED + 10)
COUNTS = (200, 1000)


def aucs(task: Task, cheap_labels: np.ndarray, seed: int) -> dict[str, float]:
    pool, held_out = split(task, 20_000, stream(seed, "split"))
    pool = pool[cheap_labels[pool] >= 0]
    learner = make_learner("linear", task.items.take(pool), seed, task.n_classes)
    holdout, scores = Holdout(task, held_out, learner), {}
    for kind, labels in (("true", task.labels), ("cheap", cheap_labels.astype(np.uint8))):
        for count in COUNTS:
            learner.fit(np.arange(count), labels[pool[:count]])
            scores[f"{count} {kind}"] = holdout.auc(learner)
    return scores


def main() -> None:
    rows = {}
    for name, source in CHEAP_SOURCES.items():
        recorded = load_recorded(name, embed=True, sources=[{"source": source, "price": 0}])
        both = recorded.task.items
        cheap_labels = np.full(len(both), -1)
        answered, firsts = np.unique(recorded.answer_items, return_index=True)
        cheap_labels[answered] = recorded.answer_labels[firsts]
        alone = items_from_frame(pd.DataFrame({"vectors": list(both.dense())}))
        for features, items in {
            "words": load_recorded(name).task.items,
            "embeddings": alone,
            "both": both,
        }.items():
            task = Task(items, recorded.task.labels, recorded.task.classes)
            rows[name, features] = pd.DataFrame(aucs(task, cheap_labels, seed) for seed in SEEDS).mean()
    print(pd.DataFrame(rows).T.round(3))


if __name__ == "__main__":
    main()
