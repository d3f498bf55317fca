import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from alp_gym.datasets import load_task

FRAME = pd.DataFrame(
    {
        "size": [1.5, 123456.75, np.nan],
        "colour": ["Red", np.nan, "Red"],
        "note": ["the first note", "a secret note", "the last note"],
        "day": pd.to_datetime(["2024-01-31 10:00:01", "2024-02-01 00:00:00", None]),
        "label": ["class one", "class two", "class one"],
    }
)


def test_taken_items_hold_no_other_row_and_no_target():
    items = load_task(FRAME).items
    taken = items.take(np.array([2, 0]))
    traces = [b"secret", np.float32(123456.75).tobytes()]
    assert all(trace in pickle.dumps(items) for trace in traces)
    assert not any(trace in pickle.dumps(taken) for trace in [*traces, b"class one", b"label"])
    assert all(array.base is None for array in (taken.values, *taken.originals.values()))


def test_the_frame_comes_back_as_it_was_given():
    frame = load_task(FRAME).items.take(np.array([2, 0, 1])).frame()
    expected = FRAME.drop(columns="label").iloc[[2, 0, 1]].reset_index(drop=True)
    pd.testing.assert_frame_equal(frame, expected, check_dtype=False)


def test_sparse_items_give_dense_rows():
    matrix = sparse.random(30, 500, density=0.01, dtype=np.float32, random_state=0)
    items = load_task((matrix, np.arange(30) % 2)).items
    assert items.is_sparse
    assert np.array_equal(items.take(np.array([7, 3])).dense(), matrix.toarray()[[7, 3]])


def test_the_digest_follows_every_part_of_the_content():
    task = load_task(FRAME)
    changed = [
        load_task(FRAME.assign(size=[1.5, 2, np.nan])),
        load_task(FRAME.assign(note=["the first note", "another note", "the last note"])),
        replace(task, labels=1 - task.labels),
        replace(task, items=replace(task.items, categorical=~task.items.categorical)),
    ]
    assert len({each.digest() for each in [task, *changed]}) == 5
    assert load_task(FRAME.copy()).digest() == task.digest()
