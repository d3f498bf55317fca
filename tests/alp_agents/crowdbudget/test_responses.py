from functools import partial

import numpy as np
import pandas as pd
import pytest

from alp_agents.crowdbudget import fuse
from alp_gym.support.errors import InputError

TABLE = pd.DataFrame({"task": list("bbbaaa"), "worker": list("xyzxyz"), "label": [0, 1, 1, 1, 0, 0]})


def test_majority_vote_keeps_the_order_of_tasks():
    assert list(fuse(TABLE).items()) == [("b", 1), ("a", 0)]


def test_ties_are_fair_and_follow_the_seed():
    tied = pd.DataFrame({"task": np.arange(4000) // 2, "worker": 0, "label": np.arange(4000) % 2})
    assert fuse(tied).mean() == pytest.approx(0.5, abs=0.04)
    assert fuse(tied).equals(fuse(tied))
    assert not fuse(tied).equals(fuse(tied, seed=1))


def test_any_function_plugs_in():
    labels = fuse(TABLE, lambda table: table[table["worker"] == "x"].set_index("task")["label"])
    assert labels.to_dict() == {"b": 0, "a": 1}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_dawid_skene_learns_whom_to_trust():
    pytest.importorskip("crowdkit", reason="needs the crowd extra")
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=400)
    task, worker = np.divmod(np.arange(400 * 7), 7)
    is_wrong = rng.random(len(task)) > np.where(worker < 3, 0.95, 0.5)
    table = pd.DataFrame({"task": task, "worker": worker, "label": truth[task] ^ is_wrong})
    assert (fuse(table, "dawid-skene") != truth).mean() < 0.03 < 0.06 < (fuse(table) != truth).mean()


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("kind", ["category", "string", "numbers"])
def test_each_crowd_kit_method_takes_a_filtered_table(kind):
    methods = pytest.importorskip("crowdkit.aggregation.classification", reason="needs the crowd extra")
    task, worker = np.divmod(np.arange(60), 6)
    table = pd.DataFrame(
        {"task": 90 - task, "worker": 7 * worker, "label": (task % 2 == 1) ^ (task == worker)}
    )
    if kind != "numbers":
        table = table.astype(str).astype(kind)
    table = table[(task != 4) & (worker != 2)].sample(frac=1, random_state=0)
    expected = {name: int(name) % 2 for name in table["task"]}
    few_rounds = {"MACE": {"n_restarts": 1, "n_iter": 5}, "GLAD": {"n_iter": 2}, "MMSR": {"n_iter": 20}}
    for name in methods.__all__:
        method = getattr(methods, name)(**few_rounds.get(name, {})).fit_predict
        if name == "GoldMajorityVote":
            method = partial(method, true_labels=pd.Series(expected))
        assert list(fuse(table, method).items()) == list(expected.items()), name


def test_a_file_with_other_names_for_its_columns(tmp_path):
    (tmp_path / "votes.csv").write_text("Task ID;Answer\n07;TRUE\n7;0\n07 ;1\n")
    assert fuse(tmp_path / "votes.csv").to_dict() == {"07": 1, "7": 0}


@pytest.mark.parametrize(
    ("table", "method", "cause"),
    [
        (TABLE.drop(columns="worker"), "dawid-skene", "needs a column `worker`"),
        (TABLE[:0], "majority", "no answers"),
        (
            TABLE.assign(label=[0, 1, 2, 0, 0, 0]),
            "majority",
            "row 2, column 'label': '2' is none of the classes '0', '1'",
        ),
        (TABLE.assign(task=[*"bbbaa", None]), "majority", "row 5"),
        (TABLE, "mode", "unknown fusion method 'mode'"),
        (TABLE, lambda table: pd.Series({"b": 1}), "gave task a no label"),
    ],
)
def test_bad_input_is_named(table, method, cause):
    with pytest.raises(InputError, match=cause):
        fuse(table, method)
