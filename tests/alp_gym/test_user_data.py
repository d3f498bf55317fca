"""Inputs that break similar libraries, through `gym.make`."""

import os
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier

from alp_gym.support.errors import InputError

RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=300)
X = (RNG.normal(size=(300, 4)) + Y[:, None]).round(3)
FRAME = pd.DataFrame(X, columns=list("abcd")).assign(label=Y)


def episode(dataset, seed=0, **settings):
    """A row per step: the AUC and then the observation."""
    settings = {"market": "fixed", "budget": 12, "warm_start": 1, **settings}
    env = gym.make("alp_gym:LabelMarket-v0", dataset=dataset, **settings)
    observation, info = env.reset(seed=seed)
    steps, terminated = [[info["auc"], *observation]], False
    while not terminated:
        level = len(steps) % 3
        observation, reward, terminated, _, info = env.step(level if info["action_mask"][level] else 0)
        assert np.isfinite(reward) and observation in env.observation_space
        steps.append([info["auc"], *observation])
    return np.array(steps)


@pytest.fixture(scope="module")
def plain():
    steps = episode((X, Y))
    assert steps[-1, 0] > 0.75
    return steps


@pytest.mark.parametrize(
    "y",
    [
        Y.astype(bool),
        Y.astype(float),
        Y.tolist(),
        Y[:, None],
        pd.Categorical.from_codes(1 - Y, ["yes", "no"]),
        np.array(["ham", "spam"])[Y],
        2 * Y - 1,
        7 * Y + 2,
    ],
)
def test_any_spelling_of_the_classes_gives_the_same_episode(plain, y):
    assert np.array_equal(episode((X, y)), plain)


@pytest.mark.parametrize("index", [RNG.permutation(300), np.arange(300) // 7])
def test_a_frames_index_plays_no_part(plain, index):
    frame = FRAME.set_axis(index)
    assert np.array_equal(episode(frame), plain)
    assert np.array_equal(episode(frame.astype(str)), plain)
    assert np.array_equal(episode((frame[list("abcd")], pd.Series(Y))), plain)


@pytest.mark.parametrize("name", ["t.csv", "t.tsv.gz", "t.parquet", "t.xlsx", "export.csv"])
def test_every_format_gives_the_same_episode(plain, tmp_path, name):
    def export(path):
        answers = np.where(Y, RNG.choice(["Yes", "yes "], 300), "No")
        table = FRAME.assign(label=answers).to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
        path.write_bytes(f"Survey;;;;\r\n\r\n{table};;;;\r\n".encode("utf-8-sig"))

    writers = {
        "t.csv": lambda path: FRAME.to_csv(path, index=False),
        "t.tsv.gz": lambda path: FRAME.to_csv(path, sep="\t", index=False),
        "t.parquet": FRAME.to_parquet,
        "t.xlsx": lambda path: FRAME.to_excel(path, index=False),
        "export.csv": export,
    }
    writers[name](tmp_path / name)
    assert np.array_equal(episode(tmp_path / name), plain)


def test_an_id_column_is_noticed_and_changes_nothing(plain, tmp_path):
    FRAME.to_csv(tmp_path / "t.csv")
    with pytest.warns(UserWarning, match="left out as ids"):
        assert np.array_equal(episode(tmp_path / "t.csv"), plain)


AMOUNTS = np.where(Y, 1, -1) * RNG.uniform(1, 700, 300)
MINUTES = (720 + AMOUNTS).astype(int)
DECIDING = {
    "sales_rank": AMOUNTS.argsort().argsort() + 1,
    "url": [f"https://{'shop' if y else 'blog'}.example.org/p/{n}" for n, y in enumerate(Y)],
    "sku": [f"{'SHOE' if y else 'COAT'}-{n}" for n, y in enumerate(Y)],
    "seen": [f"{m // 60:02}:{m % 60:02}:{n % 60:02}" for n, m in enumerate(MINUTES)],
    "opens": [f"{m // 60}:{m % 60:02}" for m in MINUTES],
    "profit": [f"{a:.2f}" if a > 0 else f"({-a:.2f})" for a in AMOUNTS],
    "quote": np.where(RNG.random(300) < 0.15, "TBD", AMOUNTS.round(2).astype(str)),
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", DECIDING)
def test_a_column_that_decides_the_class_is_learned_from(tmp_path, name):
    pd.DataFrame({name: DECIDING[name], "noise": X[::-1, 0], "label": Y}).to_csv(
        tmp_path / "t.csv", index=False
    )
    assert episode(tmp_path / "t.csv")[-1, 0] > 0.9


def test_a_stated_kind_keeps_a_column_that_looks_like_an_id():
    frame = pd.DataFrame({"index": DECIDING["sales_rank"], "noise": X[::-1, 0], "label": Y})
    assert episode(frame, kinds={"index": "number"})[-1, 0] > 0.9


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.arange(200) < 2, "the class 'True' has 2 of the 200 items"),
        (np.ones(200), "only one class, '1'"),
        (np.arange(200) % 101, "101 classes, and the limit is 100: '0', '1', '2'.*`positive`"),
        (np.where(np.arange(200) == 17, np.nan, Y[:200]), "row 17, column 'y': an empty cell"),
    ],
)
def test_a_target_that_makes_no_task_is_explained(y, message):
    with pytest.raises(InputError, match=message):
        episode((X[:200], y))


def test_three_classes_are_learned():
    y = np.arange(300) % 3
    assert episode((X + 3 * np.eye(3, 4)[y], np.array(["ant", "bee", "cod"])[y]))[-1, 0] > 0.85


def test_three_classes_work_with_positive(plain):
    assert np.array_equal(
        episode((X, np.where(Y, "cat", RNG.choice(["dog", "eel"], 300))), positive="cat"), plain
    )


@pytest.mark.parametrize("learner", ["forest", "svm", "bagging", "linear", KNeighborsClassifier()])
def test_single_labels_from_an_empty_start(learner):
    aucs = episode((X, Y), learner=learner, batch_size=1, warm_start=0, budget=2)[:, 0]
    assert aucs[0] == aucs[1] == 0.5  # One label is a batch of one class.
    assert aucs[-1] != 0.5


def test_25_rows_with_a_huge_budget():
    assert len(episode((X[:25], Y[:25]), budget=1e6, warm_start=0, batch_size=4)) == 1 + 17 // 4
    with pytest.raises(InputError, match="25 rows leave a pool of 17"):
        episode((X[:25], Y[:25]), budget=1e6)


@pytest.mark.parametrize(("columns", "learner"), [(10, "auto"), (3000, "auto"), (3000, "forest")])
def test_a_sparse_matrix_and_its_dense_copy_give_the_same_episode(columns, learner):
    matrix = sparse.hstack([X.clip(0), sparse.random(300, columns, 0.002, random_state=0)], format="csr")
    steps = episode((matrix, Y), learner=learner)
    assert np.array_equal(episode((matrix.todense(), Y), learner=learner), steps)
    assert steps[-1, 0] > 0.65


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("learner", ["forest", "svm", "bagging", "linear"])
def test_gaps_infinities_a_constant_and_10000_categories(learner):
    rng = np.random.default_rng(1)
    y = rng.integers(2, size=20_000)
    frame = pd.DataFrame(
        {
            "gaps": np.where(rng.random(len(y)) < 0.3, np.nan, rng.normal(size=len(y))),
            "ratio": np.where(
                rng.random(len(y)) < 0.9, np.where(y, np.inf, -np.inf), rng.normal(size=len(y))
            ),
            "constant": 7,
            "empty": np.nan,
            "shop": [f"shop{n // 2}" for n in range(len(y))],
            "label": y,
        }
    )
    assert episode(frame, learner=learner)[-1, 0] > 0.85


def test_a_64_bit_seed_gives_one_episode_under_any_hash_seed(tmp_path):
    frame = FRAME.assign(
        kind=RNG.choice(["ant", "bee", "cod"], 300),
        note=[" ".join(RNG.choice(list("abcdefghij"), 5)) for _ in Y],
        label=np.where(Y, "spam", "ham"),
    )
    frame.to_csv(tmp_path / "t.csv", index=False)
    code = (
        "import gymnasium as gym\n"
        "for learner in ('auto', 'forest'):\n"
        "    env = gym.make('alp_gym:LabelMarket-v0', dataset='t.csv', learner=learner)\n"
        "    for seed in (2**64 - 1, 2**32 - 1):\n"
        "        print(env.reset(seed=seed)[1]['auc'], env.step(1)[0].tolist())"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", code], cwd=tmp_path, env={**os.environ, "PYTHONHASHSEED": seed}
        )
        for seed in "12"
    )
    assert first == second
    assert len(set(first.splitlines())) == 4
