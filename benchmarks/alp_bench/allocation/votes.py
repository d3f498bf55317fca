"""Reading recorded votes, and turning them into each task's chance of a right response."""

from pathlib import Path

import numpy as np
import pandas as pd

from alp_agents.crowdbudget.problem import Floats
from alp_agents.crowdbudget.tasks import read_ids
from alp_gym.support.checks import number_between, whole_number
from alp_gym.support.errors import InputError
from alp_gym.tables import find_column, normalise_answers, parse_numbers, read_table
from alp_gym.tables.names import cell_error, listing


def read_responses(path: Path) -> pd.DataFrame:
    """Votes per task (rows) and answer (two columns), from a table with a row per response."""
    table = read_table(path, as_text=True, columns_wanted=["task", "label"])
    tasks = read_ids(table[find_column(table, "task")], unique=False)
    cells = table[find_column(table, "label")]
    labels = normalise_answers(cells)
    answers = labels[labels != ""].value_counts().index[:2]
    if len(answers) < 2:
        raise InputError(f"{path} must hold two different labels, and it holds {listing(answers) or 'none'}")
    if not labels.isin(answers).all():
        raise cell_error(cells, ~labels.isin(answers), f"is not one of the two answers, {listing(answers)}")
    return pd.DataFrame({answer: (labels == answer).groupby(tasks, sort=False).sum() for answer in answers})


def read_counts(path: Path, columns: tuple[str, str]) -> pd.DataFrame:
    """The same, from a table with a row per task and a column of counts per answer."""
    table = read_table(path, as_text=True, columns_wanted=columns)
    votes = {}
    for name in columns:
        cells = table[find_column(table, name)]
        votes[cells.name] = counts = parse_numbers(cells)
        if (wrong := (counts < 0) | (counts % 1 != 0)).any():
            raise cell_error(cells, wrong, "is not a count of votes")
    if len(votes) < 2:
        raise InputError(f"--counts needs two different columns, not {columns[0]!r} twice")
    return pd.DataFrame(votes)


def keep_clear_tasks(votes: pd.DataFrame, min_responses: int, min_agreement: float) -> pd.DataFrame:
    whole_number(min_responses, "--min-responses", 1)
    number_between(min_agreement, "--min-agreement", 0, 1)
    kept = votes[(votes.sum(axis=1) >= min_responses) & (consensus_accuracies(votes) >= min_agreement)]
    if kept.empty:
        raise InputError(f"no task has at least {min_responses} responses with {min_agreement:.0%} agreeing")
    return kept


def consensus_accuracies(votes: pd.DataFrame) -> Floats:
    return (votes.max(axis=1) / votes.sum(axis=1)).to_numpy()


def true_accuracies(votes: pd.DataFrame, path: Path) -> Floats:
    """The share of right votes for each task that the table of truths at `path` covers."""
    table = read_table(path, as_text=True, columns_wanted=["task", "truth"])
    tasks = read_ids(table[find_column(table, "task")], unique=True)
    cells = table[find_column(table, "truth")]
    truths = normalise_answers(cells)
    if (wrong := ~truths.isin([*votes.columns, ""])).any():
        raise cell_error(
            cells, wrong, f"is not one of the two answers in the votes, {listing(votes.columns)}"
        )
    truths = truths.set_axis(tasks).reindex(votes.index, fill_value="")
    known, truths = votes[truths != ""], truths[truths != ""]
    if known.empty:
        raise InputError(f"{path} gives the truth for none of the tasks, such as {listing(votes.index[:3])}")
    right = np.where(truths == known.columns[0], known.iloc[:, 0], known.iloc[:, 1])
    return right / known.sum(axis=1).to_numpy()
