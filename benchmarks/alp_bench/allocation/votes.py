"""Reading recorded votes, and turning them into each task's chance of a right response."""

from pathlib import Path

import numpy as np
import pandas as pd

from alp_agents.crowdbudget.problem import Floats
from alp_gym.support.checks import number_between, whole_number
from alp_gym.support.errors import InputError
from alp_gym.tables import find_column, normalise_answers, parse_numbers, read_table
from alp_gym.tables.answers import AnswerTable
from alp_gym.tables.classes import Classes
from alp_gym.tables.ids import match_ids, read_ids
from alp_gym.tables.names import cell_error, listing
from alp_gym.tables.opening import opened


def read_responses(path: Path) -> pd.DataFrame:
    """Votes per task (rows) and answer (two columns), from a table with a row per response."""
    with opened(path, "votes", ["task", "label"]) as frame:
        answers = AnswerTable.of(frame)
        labels = normalise_answers(answers.labels)
        commonest = labels[labels != ""].value_counts().index[:2]
        if len(commonest) < 2:
            raise InputError(f"there must be two different labels, not {listing(commonest) or 'none'}")
        return answers.count_votes(Classes.named(commonest))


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
    with opened(path, "truths", ["task", "truth"]) as frame:
        table = AnswerTable.of(frame, label_column="truth")
        known = (normalise_answers(table.labels) != "").to_numpy()
        rows = match_ids(pd.Series(votes.index), read_ids(table.ids, unique=True)[known])
        truths = Classes.named(votes.columns).read(table.labels[known])
    if (rows < 0).all():
        raise InputError(f"{path} gives the truth for none of the tasks, such as {listing(votes.index[:3])}")
    covered = votes.to_numpy()[rows >= 0]
    return covered[np.arange(len(covered)), truths[rows[rows >= 0]]] / covered.sum(axis=1)
