"""Time `gym.make` and `reset` on a generated table of a million rows, in each format."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd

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


def timed(name: str, call: Callable[[], gym.Env]) -> gym.Env:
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
        "table.parquet": frame.to_parquet,
    }
    with tempfile.TemporaryDirectory() as directory:
        for name, write in writers.items():
            path = Path(directory, name)
            write(path)
            timed(f"{name}, {path.stat().st_size / 1e6:.0f} MB", partial(make, dataset=path))
        timed("the same file again", partial(make, dataset=path))


if __name__ == "__main__":
    main()
