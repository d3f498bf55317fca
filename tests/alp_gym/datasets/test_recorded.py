import numpy as np
import pandas as pd
import pytest

from alp_gym import InputError
from alp_gym.buyer.terms import Source
from alp_gym.datasets import load_task
from alp_gym.datasets.recorded import load_recorded

ITEMS = pd.DataFrame({"id": ["007", "7", "08"], "x": [0.5, 1.5, 2.5], "truth": ["Up", "down", "flat"]})
SOURCES = [{"source": "crowd", "price": 0.05}, {"source": "llm", "price": 0, "max_answers": 3}]
ANSWERS = pd.DataFrame(
    [
        ("7", "crowd", "bo", "up"),
        ("007", "llm", None, "FLAT"),
        ("7", "crowd", "al", "down"),
        ("8.0", "LLM", "al", "flat."),
        ("7", "crowd", "bo", "down"),
    ],
    columns=["id", "source", "worker", "label"],
)


def load(dataset=ITEMS, **keywords):
    return load_recorded(dataset, **{"target": "truth", "sources": SOURCES, "answers": ANSWERS} | keywords)


def test_answers_are_numbered():
    recorded = load()
    assert recorded.task.classes == ("down", "flat", "Up")
    assert recorded.task.digest() == load_task(ITEMS, target="truth", exclude="id").digest()
    assert recorded.sources == (Source("crowd", 50_000_000, 3), Source("llm", 0, 3))
    assert recorded.answer_items.tolist() == [1, 0, 1, 2, 1]
    assert recorded.answer_sources.tolist() == [0, 1, 0, 1, 0]
    assert recorded.answer_workers.tolist() == [0, -1, 1, 0, 0]
    assert recorded.answer_labels.tolist() == [2, 1, 0, 1, 0]
    assert (recorded.workers, recorded.budget) == ((("bo", "al"), ("al",)), None)
    assert {array.dtype for array in vars(recorded).values() if hasattr(array, "dtype")} == {
        np.dtype("int64")
    }
    assert load(positive="flat").answer_labels.tolist() == [0, 1, 0, 1, 0]


def test_files_give_the_same_and_are_read_again_only_when_they_change(tmp_path):
    paths = {name: tmp_path / f"{name}.csv" for name in ("dataset", "sources", "answers")}
    for path, table in zip(paths.values(), (ITEMS, pd.DataFrame(SOURCES), ANSWERS), strict=True):
        table.to_csv(path, index=False)
    first = load(**paths)
    assert first.digest() == load().digest() == load(ITEMS.set_index("id")).digest()
    assert load(**paths) is first
    ANSWERS.assign(label="up").to_csv(paths["answers"], index=False)
    assert load(**paths).answer_labels.tolist() == [2] * 5


def test_the_digest_follows_prices_and_answers():
    dearer = [SOURCES[0] | {"price": 0.06}, SOURCES[1]]
    others = (load(sources=dearer), load(answers=ANSWERS.assign(worker="al")), load(answers=ANSWERS[:4]))
    assert len({recorded.digest() for recorded in (load(), *others)}) == 4


def test_items_without_ids_are_numbered_from_0():
    answers = pd.DataFrame({"task": [2, 0], "label": [True, False]})
    recorded = load((ITEMS[["x"]], [0, 1, 1]), target=None, sources=SOURCES[:1], answers=answers)
    assert (recorded.answer_items.tolist(), recorded.answer_labels.tolist()) == ([2, 0], [1, 0])
    assert recorded.answer_workers.tolist() == [-1, -1]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"answers": ANSWERS.replace("llm", "gpt")}, "row 1, column 'source': 'gpt' is none of the sources"),
        ({"answers": ANSWERS.replace("up", "high")}, "row 0, column 'label': 'high' is none of the classes"),
        ({"answers": ANSWERS.replace("up", None)}, "row 0, column 'label': an empty cell"),
        ({"answers": ANSWERS.replace("007", "9")}, "row 1, column 'id': '9' is not the id of an item"),
        ({"answers": ANSWERS.replace("007", "07")}, "'07' is not the id"),
        ({"answers": ANSWERS.drop(columns="source")}, "a column `source` must say"),
        ({"answers": ANSWERS.drop(columns="label")}, "no column is called label"),
        ({"answers": ANSWERS[:0]}, "no answers"),
        ({"answers": ANSWERS[:1]}, "'llm' gave no answer"),
        ({"answers": None}, "both `sources` and `answers`"),
        ({"dataset": ITEMS.assign(id=[1, 2, 1])}, "row 2, column 'id': '1' repeats the id in row 0"),
        ({"dataset": ITEMS.drop(columns="id")}, "no column 'id'.*`id_column`"),
        ({"dataset": "music"}, "'music' has its own"),
    ],
)
def test_a_mistake_is_named(keywords, message):
    with pytest.raises(InputError, match=message):
        load(**keywords)
