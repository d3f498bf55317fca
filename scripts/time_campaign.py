"""Time each `alp-campaign` command, as a whole process, with 100,000 items and 20,000 answers."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

from alp_agents.campaign import Campaign
from alp_gym.datasets import load_task

ITEMS, ANSWERS, BATCHES = 100_000, 20_000, 20
RNG = np.random.default_rng(0)


def numbers() -> tuple[pd.DataFrame, np.ndarray]:
    """Spam's 57 columns, its rows drawn again and again."""
    task = load_task("spam")
    rows = RNG.integers(len(task.labels), size=ITEMS)
    return task.items.take(rows).frame().round(3), task.labels[rows]


def text() -> tuple[pd.DataFrame, np.ndarray]:
    """Forty words each, from a vocabulary of 50,000."""
    labels = RNG.integers(2, size=ITEMS)
    words = RNG.zipf(1.2, (ITEMS, 40)) % 50_000 + 5 * labels[:, None]
    return pd.DataFrame({"text": [" ".join(f"word{word}" for word in row) for row in words.tolist()]}), labels


def timed(command: str) -> None:
    wall, before = time.perf_counter(), os.times()
    program = Path(sys.executable).with_name("alp-campaign")
    subprocess.run([program, *command.split()], check=True, stdout=subprocess.DEVNULL)
    processor = sum(os.times()[2:4]) - sum(before[2:4])
    print(f"  {command.split()[0]:<8}{time.perf_counter() - wall:6.2f} s, {processor:6.2f} s of CPU")


def answers(ids: pd.Series, truth: np.ndarray) -> pd.DataFrame:
    labels = truth[ids.astype(int)] ^ (RNG.random(len(ids)) > 0.85)
    return pd.DataFrame({"id": ids, "label": labels, "worker": RNG.integers(200, size=len(ids))})


def buy_answers(campaign: Campaign, truth: np.ndarray) -> None:
    """At each price in turn. A few are second opinions."""
    for number in range(BATCHES):
        ids = RNG.choice(ITEMS, ANSWERS // BATCHES, replace=False)
        batch = campaign.ask((0.02, 0.14, 0.25)[number % 3], ids)
        campaign.add(answers(batch.items["id"], truth))


if __name__ == "__main__":
    for make in (numbers, text):
        print(make.__name__)
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            table, truth = make()
            table.to_csv("items.csv", index_label="id")
            timed("start c --items items.csv --classes 0,1 --payments 0.02,0.14,0.25 --budget 5000")
            buy_answers(Campaign("c"), truth)
            timed("next c")
            answers(pd.read_csv("batch.csv")["id"], truth).to_csv("results.csv", index=False)
            for command in ("add c results.csv", "status c", "export c --predict", "predict c items.csv"):
                timed(command)
