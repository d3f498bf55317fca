import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from alp_gym.datasets import PAPER_TASKS, load_task
from alp_gym.support.errors import InputError

PAPER = Path(__file__).parents[4] / "shared" / "data" / "paper"
FRAME = pd.DataFrame({"x": [0.5, 1.5, 2.5, 3.5], "z": [1, 1, 2, 2], "animal": ["cat", "Dog", "dog ", "eel"]})


@pytest.mark.skipif(not PAPER.is_dir(), reason="the reference copies in ../shared/data/paper are missing")
@pytest.mark.parametrize(
    ("name", "file", "positive"),
    [
        ("spam", "spambase", 1),
        ("mushroom", "mushroom", "p"),
        ("pendigits", "pendigits", 5),
        ("pendigits10", "pendigits", None),
    ],
)
def test_bundled_data_match_the_uci_tables(name, file, positive):
    task, reference = load_task(name), pd.read_csv(PAPER / f"{file}.csv")
    values, features = task.items.dense(), reference.iloc[:, :-1]
    if name == "mushroom":  # The same categories, under other names.
        values, features = (pd.DataFrame(t).apply(lambda c: pd.factorize(c)[0]) for t in (values, features))
    ours = np.c_[values, task.labels]
    truths = reference.iloc[:, -1]
    theirs = np.c_[features.to_numpy(np.float32), truths if positive is None else truths == positive]
    assert sorted(ours.tolist()) == sorted(theirs.tolist())  # Pen Digits' rows are in another order.


def test_bundled_data_are_complete():
    tasks = [load_task(name) for name in PAPER_TASKS]
    sizes = [(*task.items.values.shape, task.items.categorical.sum(), task.labels.sum()) for task in tasks]
    assert sizes == [(4601, 57, 0, 1813), (8124, 22, 22, 3916), (10992, 16, 0, 1055)]


def test_bundled_data_need_no_table_library():
    code = (
        "import sys, gymnasium; gymnasium.make('alp_gym:LabelMarket-v0', dataset='mushroom').reset();"
        "assert not {'pandas', 'scipy.sparse', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_file_is_read_again_only_when_it_changes(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("x,Label\n0.5,no\n1.5,yes\n")
    first = load_task(path)
    assert load_task(str(path)) is first
    assert load_task(first) is first
    assert load_task(path, positive="no").labels.tolist() == [1, 0]
    path.write_text("x,Label\n0.5,yes\n1.25,no\n")
    assert load_task(path).labels.tolist() == [1, 0]


def test_positive_takes_one_class_or_several():
    assert load_task(FRAME, target="Animal", positive="DOG").labels.tolist() == [0, 1, 1, 0]
    assert load_task(FRAME, target="animal", positive=["cat", "eel"]).labels.tolist() == [1, 0, 0, 1]
    assert load_task((FRAME, [True, False, True, True]), positive=0).labels.tolist() == [0, 1, 0, 0]
    assert load_task((FRAME, [10, 9, 9, 9])).labels.tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize(
    ("y", "positive", "classes", "labels"),
    [
        (FRAME["animal"], None, ("cat", "Dog", "eel"), [0, 1, 1, 2]),
        (FRAME["animal"], "dog", ("not Dog", "Dog"), [0, 1, 1, 0]),
        (FRAME["animal"], ["eel", "cat"], ("Dog", "cat or eel"), [1, 0, 0, 1]),
        ([10.0, 9.0, 2.5, 10.0], None, ("2.5", "9", "10"), [2, 1, 0, 2]),
        (["Yes", "No", "no", "yes."], "no", ("Yes", "No"), [0, 1, 1, 0]),
        (
            pd.Categorical(["b", "c", "a", "b"], ["unused", "c", "b", "a"]),
            None,
            ("a", "b", "c"),
            [1, 2, 0, 1],
        ),
    ],
)
def test_classes_keep_their_names(y, positive, classes, labels):
    task = load_task((FRAME[["x"]], y), positive=positive)
    assert (task.classes, task.labels.tolist()) == (classes, labels)


def test_a_task_has_up_to_100_classes():
    values = np.linspace(0, 1, 300)
    assert load_task((values, np.arange(300) % 100)).labels.tolist() == [*range(100)] * 3
    assert load_task((values, np.arange(300)), positive=299).labels.nonzero()[0].tolist() == [299]


def test_two_class_digests_are_as_released():
    assert load_task("pendigits").digest().startswith("701ec33c38647e1f")
    assert load_task(FRAME, target="z").digest().startswith("219a6433bd506e5f")


def test_exclude_takes_names_or_positions():
    by_name = load_task(FRAME, target="z", exclude="animal")
    by_position = load_task((FRAME.to_numpy(), FRAME["z"]), exclude=[1, 2])
    assert by_name.items.values.tolist() == [[0.5], [1.5], [2.5], [3.5]]
    assert by_position.digest() == by_name.digest()
    assert load_task((FRAME[["x"]].to_dict("records"), FRAME["z"])).digest() == by_name.digest()
    wide = load_task((sparse.eye(4, 500), FRAME["z"]), exclude=[0])
    assert np.array_equal(wide.items.dense(), np.eye(4, 500)[:, 1:])


def test_the_callers_arrays_are_neither_shared_nor_changed():
    values = np.float32([[np.inf], [0.5]])
    task = load_task((values, [0, 1]))
    values[1] = 7
    assert values[0] == np.inf
    assert task.items.values[1] == 0.5


@pytest.mark.parametrize(
    ("dataset", "options", "message"),
    [
        ("spambase", {}, "'spambase' is not a file, nor one of: spam, mushroom, pendigits, pendigits10"),
        ("spam", {"positive": 0}, "'spam' takes none"),
        (FRAME, {}, "`target`. The columns are: 'x', 'z', 'animal'"),
        (FRAME, {"target": "kind"}, "no column 'kind'"),
        (FRAME, {"target": "z", "exclude": ["w"]}, "no column 'w'"),
        (FRAME, {"target": "animal", "positive": "fox"}, "'fox' is none of .*'cat', 'Dog', 'eel'"),
        (FRAME, {"target": "z", "positive": [1, 2]}, "every class"),
        (FRAME.set_axis(["x", "x", "y"], axis=1), {"positive": "cat"}, "more than one column is called 'x'"),
        ((FRAME, FRAME["z"]), {}, "X still holds the target column 'z'"),
        ((FRAME, [0, 1]), {}, "X has 4 rows and y has 2"),
        ((FRAME, np.eye(4)), {}, "one class per row"),
        ((np.zeros((2, 2, 2)), [0, 1]), {}, r"\(2, 2, 2\)"),
        ((np.ones((2, 20_001)), [0, 1]), {}, "too many columns: 20,001"),
        ((sparse.csr_matrix((2, 2**25)), [0, 1]), {}, "too many columns"),
        ((np.broadcast_to(0.0, (20_000_001, 1)), np.broadcast_to(0, 20_000_001)), {}, "too many rows"),
        (np.zeros((2, 2)), {}, "not a ndarray"),
    ],
)
def test_a_mistake_is_named(dataset, options, message):
    with pytest.raises(InputError, match=message):
        load_task(dataset, **options)


def test_rare_tasks_have_a_rare_positive_class():
    scenario = gym.make("LabelMarket-v0", dataset="synthetic-rare").unwrapped.scenario
    shares = [scenario.task_for(seed).labels.mean() for seed in range(20)]
    assert 0.02 < min(shares) < 0.07 < 0.15 < max(shares) < 0.33
