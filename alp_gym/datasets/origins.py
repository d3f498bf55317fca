"""From each public set's published files to a table of items and a table of answers."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

Tables = tuple[pd.DataFrame, pd.DataFrame]

EXPERT = "expert"
_SONGS_WITH_TEST_SET = 1000
# These stand in for the workers' Mechanical Turk ids, in order of first appearance.
_READERS = (13, 20, 8, 9, 19, 10, 1, 7, 0, 3, 17, 11, 21, 6, 12, 16, 14, 2, 4, 18, 5)
_LISTENERS = (
    *(24, 7, 0, 14, 2, 38, 31, 36, 20, 30, 13, 6, 35, 34, 39, 42, 16, 23, 3, 9, 18, 10),
    *(8, 4, 25, 26, 28, 11, 19, 40, 17, 43, 5, 41, 1, 21, 32, 33, 15, 29, 27, 12, 22, 37),
)


def headlines(train: Path, test: Path) -> Tables:
    table = pd.concat([_read(train), _read(test)], ignore_index=True)
    texts = table["query_raw"].str.removeprefix("Q:").str.removesuffix("A:").str.strip()
    items = pd.DataFrame({"text": texts, "truth": table["ref_answer"]})
    return _shuffled(items, _by_models(table.drop(columns=["query", "query_raw", "ref_answer"])))


def babe(sentences: Path, runs: Path) -> Tables:
    table, models = _by_text(_read(sentences, sep=";")), _by_text(_read(runs))
    # The runs' own `label` was revised where GPT-4 disagreed, so the truth is the earlier `label_bias`.
    truths = table["label_bias"].map({"Non-biased": "0", "Biased": "1"})
    items = pd.DataFrame({"text": table["text"], "truth": truths})[table.index.isin(models.index)].dropna()
    labels = models.filter(regex="_label$").rename(columns=lambda name: name.removesuffix("_label"))
    return _shuffled(items, _by_models(labels))


def appendicitis(abstracts: Path, results: Path) -> Tables:
    table, votes = (
        _read(abstracts, encoding="latin-1", escapechar="\\").set_index("abstractId"),
        _read(results),
    )
    workers = _renumbered(votes["WorkerId"], _READERS)
    votes = votes[(votes["Honeypot"] == "0") & (votes["PMID"] == votes["AbstractId"].map(table["pmid"]))]
    texts = table["title"] + " " + table["abstract"].str.replace("<br />", " ")
    items = pd.DataFrame(
        {"text": texts, "truth": table.index.map(votes.groupby("AbstractId")["Relevant"].first())}
    )
    # The review's criteria, of which the second is the number of patients.
    passes = votes[["Question1", "Question3", "Question4"]].isin(["Yes", "CantTell"]).all(axis=1)
    passes &= (pd.to_numeric(votes["Question2"], errors="coerce") >= 10) | (votes["Question2"] == "NoInfo")
    return _shuffled(
        items.dropna(), _by_crowd(votes["AbstractId"], workers, passes.map({False: "0", True: "1"}))
    )


def music(songs: Path, results: Path) -> Tables:
    items, votes = _read(songs).set_index("id").rename(columns={"class": "truth"}), _read(results)
    workers = _renumbered(votes["WorkerID"], _LISTENERS)
    answers = _by_crowd(votes["Input.song"], workers, votes["Answer.pred_label"])
    return _shuffled(items, answers.drop_duplicates(["item", "worker"]), _SONGS_WITH_TEST_SET)


def _read(path: Path, **options: str) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False, **options)


def _by_text(table: pd.DataFrame) -> pd.DataFrame:
    """Indexed by each text's letters and digits, since the two files differ in spaces and quotes."""
    keys = table["text"].str.lower().str.replace("[^a-z0-9]", "", regex=True)
    return table.set_axis(keys.to_numpy())[~keys.duplicated().to_numpy()]


def _by_models(labels: pd.DataFrame) -> pd.DataFrame:
    answers = labels.melt(var_name="source", value_name="label", ignore_index=False)
    return answers.reset_index(names="item").assign(worker=0)


def _by_crowd(items: pd.Series, workers: pd.Series, labels: pd.Series) -> pd.DataFrame:
    return pd.DataFrame({"item": items, "source": "mturk", "worker": workers, "label": labels}, items.index)


def _renumbered(workers: pd.Series, numbers: Sequence[int]) -> pd.Series:
    return workers.map(dict(zip(workers.unique(), numbers, strict=False)))


def _shuffled(items: pd.DataFrame, answers: pd.DataFrame, n_ids: int | None = None) -> Tables:
    """With ids in a random order, without answers that name no class, and with the truth as an expert's."""
    # NumPy keeps the old generator's draws the same in every release.
    ids = pd.Series(
        np.argsort(np.random.RandomState(0).permutation(n_ids or len(items)))[: len(items)], items.index
    )
    answers = answers[answers["item"].isin(ids.index) & answers["label"].isin(items["truth"])]
    answers = answers.assign(id=answers["item"].map(ids))[["id", "source", "worker", "label"]]
    items = items.set_axis(ids.to_numpy()).sort_index().reset_index(names="id")
    experts = pd.DataFrame({"id": items["id"], "source": EXPERT, "worker": 0, "label": items["truth"]})
    return items, pd.concat([answers.sort_values(["id", "source", "worker"]), experts], ignore_index=True)
