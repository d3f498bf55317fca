"""Time each `alp-campaign` command, as a whole process, with 100,000 items and 5,000 labels."""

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

ITEMS, LABELS = 100_000, 5000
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
    return pd.DataFrame({"id": ids, "label": truth[ids.astype(int)] ^ (RNG.random(len(ids)) > 0.85)})


for make in (numbers, text):
    print(make.__name__)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        table, truth = make()
        table.to_csv("items.csv", index_label="id")
        # At this budget the cheapest price reaches every item, so the whole pool is loaded.
        timed("start c --items items.csv --classes 0,1 --payments 0.02,0.14,0.25 --budget 2000")
        campaign = Campaign("c")
        while len(campaign.ledger().taken) < LABELS and (batch := campaign.next()):
            campaign.add(answers(batch.items["id"], truth))
        print(f"  with {len(campaign.ledger().taken):,} labels:")
        timed("next c")
        answers(pd.read_csv("batch.csv")["id"], truth).to_csv("results.csv", index=False)
        for command in ("add c results.csv", "status c", "export c --predict", "--help"):
            timed(command)
