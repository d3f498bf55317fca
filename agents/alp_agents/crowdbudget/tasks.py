"""Reading a user's table of tasks and their costs."""

from pathlib import Path

import pandas as pd

from alp_agents.crowdbudget.problem import Floats, is_amount
from alp_gym.support.errors import InputError
from alp_gym.support.money import MAX_DOLLARS
from alp_gym.tables import find_column, parse_numbers, read_table
from alp_gym.tables.names import cell_error, listing, name_key

_ID_NAMES = ("task", "task_id", "taskid", "id")


def read_tasks(
    path: Path, task_column: str | None, cost_column: str
) -> tuple[pd.DataFrame, pd.Series, Floats]:
    """The table as typed, its task ids, and its costs in dollars."""
    table = read_table(path, as_text=True, columns_wanted=[cost_column])
    if table.empty:
        raise InputError(f"{path} holds no tasks")
    ids = read_ids(table[find_column(table, task_column or _id_name(table))], unique=True)
    cells = table[find_column(table, cost_column)]
    costs = parse_numbers(cells).to_numpy()
    if not is_amount(costs).all():
        raise cell_error(cells, ~is_amount(costs), f"is not a cost from $0.000001 to ${MAX_DOLLARS:,}")
    return table, ids, costs


def read_ids(cells: pd.Series, *, unique: bool) -> pd.Series:
    """Task ids without the spaces round them. Letter case and leading zeros tell ids apart."""
    ids = cells.str.strip()
    if (ids == "").any():
        raise cell_error(cells, ids == "", "is not a task id")
    if unique and (repeats := ids.duplicated()).any():
        first_row = (ids == ids[repeats].iloc[0]).idxmax()
        raise cell_error(cells, repeats, f"repeats the task id in row {first_row}")
    return ids


def _id_name(table: pd.DataFrame) -> str:
    present = set(map(name_key, table.columns))
    for name in _ID_NAMES:
        if name in present:
            return name
    raise InputError(
        "no column is called task, task_id or id. "
        f"Name one of these with --task-column: {listing(table.columns)}"
    )
