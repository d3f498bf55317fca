"""Reading a user's table of tasks and their costs."""

from pathlib import Path

import pandas as pd

from alp_agents.crowdbudget.problem import Floats, is_amount
from alp_gym.support.errors import InputError
from alp_gym.support.money import MAX_DOLLARS
from alp_gym.tables import find_column, parse_numbers, read_table
from alp_gym.tables.answers import ID_NAMES
from alp_gym.tables.ids import read_ids
from alp_gym.tables.names import cell_error, listing, usual_column


def read_tasks(
    path: Path, task_column: str | None, cost_column: str
) -> tuple[pd.DataFrame, pd.Series, Floats]:
    """The table as typed, its task ids, and its costs in dollars."""
    table = read_table(path, as_text=True, columns_wanted=[cost_column])
    if table.empty:
        raise InputError(f"{path} holds no tasks")
    id_column = find_column(table, task_column) if task_column else usual_column(table, ID_NAMES)
    if id_column is None:
        raise InputError(
            "no column is called task, task_id or id. "
            f"Name one of these with --task-column: {listing(table.columns)}"
        )
    ids = read_ids(table[id_column], unique=True)
    cells = table[find_column(table, cost_column)]
    costs = parse_numbers(cells).to_numpy()
    if not is_amount(costs).all():
        raise cell_error(cells, ~is_amount(costs), f"is not a cost from $0.000001 to ${MAX_DOLLARS:,}")
    return table, ids, costs
