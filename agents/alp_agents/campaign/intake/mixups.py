"""Columns that are easily taken for others, which would put answers on the wrong items in silence."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from alp_agents.campaign.intake import platforms
from alp_agents.campaign.storage.accounts import Accounts
from alp_agents.campaign.storage.database import Database, read_fact
from alp_agents.campaign.storage.pool import load_cells
from alp_gym.items import Rows
from alp_gym.support.errors import InputError
from alp_gym.tables import find_column, normalise_answers
from alp_gym.tables.answers import ID_NAMES
from alp_gym.tables.names import listing, usual_column

REJECTED = ("rejected", "reject")
_ROWS_COMPARED, _COLUMNS_COMPARED, _OTHER_ITEMS = 100, 5, 2000


class ResultsWarning(UserWarning):
    """Results were imported, and something about them deserves a look."""


def id_column(frame: pd.DataFrame, given: str | None, layout: dict[str, Any]) -> str:
    own = platforms.echoes(frame, layout["id_column"])
    if given is None:
        return str(
            next(iter(own), None) or usual_column(frame, ID_NAMES) or find_column(frame, layout["id_column"])
        )
    name = str(find_column(frame, given))
    if (
        name.lower() == "id"
        and own
        and (normalise_answers(frame[own[0]]) != normalise_answers(frame[name])).any()
    ):
        raise InputError(
            f"the column {name!r} may be the platform's own numbers, since {own[0]!r} has the campaign's "
            f"name for ids and other values. Give --id-column {own[0]}, or delete that column"
        )
    return name


def check_columns(
    frame: pd.DataFrame, id_name: Any, label_name: Any, items: Rows, database: Database, accounts: Accounts
) -> None:
    """Compares the cells that the platform sent back with those of the items that the ids name."""
    layout = read_fact(database, "items")
    sample = slice(None, None, len(frame) // _ROWS_COMPARED + 1)
    frame, cells = frame.iloc[sample], load_cells(database, items[sample])
    confirmed = False
    echoed = [(name, found[0]) for name in layout["columns"] if (found := platforms.echoes(frame, name))]
    for name, echo in [pair for pair in echoed if pair[1] not in (id_name, label_name)][:_COLUMNS_COMPARED]:
        returned, posted = (normalise_answers(each).to_numpy() for each in (frame[echo], cells[name]))
        if name == layout["id_column"] or len(set(returned)) <= len(returned) / 2:
            continue
        differs = returned != posted
        confirmed |= not differs.any()
        if differs.any():
            others = load_cells(database, accounts.postings["item"][-_OTHER_ITEMS:])[name]
            if np.mean(differs & np.isin(returned, normalise_answers(others))) > 0.5:
                raise InputError(
                    f"the ids in {id_name!r} do not go with the cells in {echo!r}, which belong to other "
                    f"items. {id_name!r} may be the platform's own numbers. Name the items' ids with "
                    "--id-column"
                )
    is_numbered = len(frame) and id_name == "id" and frame[id_name].str.fullmatch("[0-9]+").all()
    if is_numbered and not confirmed and platforms.usual(frame, ["annotationid", r"annotations\.id"]):
        _warn(
            "Label Studio puts its own task numbers in 'id'. If these are not your items' ids, `undo` this "
            "import"
        )
    for name in layout["columns"]:
        if label_name in platforms.echoes(frame, name):
            _check_own_column(frame[label_name], cells[name])


def warn_of_rejected(statuses: pd.Series, name: str | None) -> None:
    if count := int(statuses.isin(REJECTED).sum()):
        _warn(
            f"{count:,} rejected rows are charged and used. Add the file again with --leave-out "
            f"{name}=Rejected"
        )


def _check_own_column(answers: pd.Series, posted: pd.Series) -> None:
    """An empty column that was posted to be filled in is fine."""
    if not (posted.str.strip() != "").any():
        return
    if (normalise_answers(answers).to_numpy() == normalise_answers(posted).to_numpy()).all():
        raise InputError(
            f"the answers in {answers.name!r} are the items' own cells, as they were posted: "
            f"{listing(posted.unique(), 3)}. The platform may have written those over the answers. Give the "
            "question another name there or, if these are the answers, rename the column in the file"
        )
    _warn(
        f"the answers' column {answers.name!r} is also a column of the items. Check that it holds the answers"
    )


def _warn(message: str) -> None:
    warnings.warn(message, ResultsWarning, stacklevel=6)
