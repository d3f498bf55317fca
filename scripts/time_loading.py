"""Time `gym.make` and `reset` on a generated table of a million rows, in each format."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd

from alp_gym.datasets.recorded import load_recorded

ROWS = 1_000_000
make = partial(gym.make, "alp_gym:LabelMarket-v0")


def table() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(ROWS, 15)).round(4)).add_prefix("x")
    for size in (3, 10, 50, 500, 10_000):
        frame[f"kind{size}"] = (
            pd.Series([f"kind_{code}" for code in range(size)]).take(rng.integers(size, size=ROWS)).array
        )
    frame["label"] = np.where(frame["x0"] + rng.normal(size=ROWS) > 0, "yes", "no")
    return frame


def timed(name: str, call: Callable[[], Any]) -> Any:
    wall, processor = time.perf_counter(), time.process_time()
    result = call()
    print(
        f"{name}: {time.perf_counter() - wall:.3f} s ({time.process_time() - processor:.3f} s of CPU)",
        flush=True,
    )
    return result


def main() -> None:
    frame = table()
    make().reset(seed=0)  # Compile the forest.
    env = timed("DataFrame", partial(make, dataset=frame))
    timed("reset", partial(env.reset, seed=0))
    writers = {
        "plain.csv": partial(frame.to_csv, index=False),
        "semicolons.csv": partial(frame.to_csv, index=False, sep=";", decimal=","),
        "lines.jsonl": partial(frame.to_json, orient="records", lines=True),
        "table.parquet": frame.to_parquet,
    }
    with tempfile.TemporaryDirectory() as directory:
        for name, write in writers.items():
            path = Path(directory, name)
            write(path)
            timed(f"{name}, {path.stat().st_size / 1e6:.0f} MB", partial(make, dataset=path))
        timed("the same file again", partial(make, dataset=path))
        time_answers(frame, Path(directory, "answers.csv"))


def time_answers(frame: pd.DataFrame, path: Path) -> None:
    rng = np.random.default_rng(1)
    items = frame[: ROWS // 5].assign(id=[f"item-{number}" for number in range(ROWS // 5)])
    answers = items[["id", "label"]].sample(ROWS, replace=True, random_state=0)
    answers.assign(source=rng.integers(10, size=ROWS), worker=rng.integers(500, size=ROWS)).to_csv(
        path, index=False
    )
    sources = [{"source": number, "price": 0.01} for number in range(10)]
    timed("a million recorded answers", partial(load_recorded, items, sources=sources, answers=path))


if __name__ == "__main__":
    main()
