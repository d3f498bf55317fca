"""The table of labels that a campaign ends with."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from alp_agents.campaign.reporting.calibration import decide
from alp_agents.campaign.reporting.model import FinalModel
from alp_agents.campaign.storage.database import Database
from alp_agents.campaign.storage.pool import load_ids, pool_in_parts
from alp_gym.buyer.fusion.base import count_votes
from alp_gym.items import Floats
from alp_gym.support.money import NANOS_PER_DOLLAR

COLUMNS = ["id", "label", "source", "price", "answers", "confidence", "in_model", "majority", "answered_by"]


def label_table(
    database: Database, model: FinalModel, predict: bool = False, threshold: float | None = None
) -> pd.DataFrame:
    """A row per labeled item or, with `predict`, per item. The index holds their numbers."""
    classes, table = model.view.accounts.setup.classes, _labeled(model)
    thresholds = model.thresholds(threshold) if predict else None
    if thresholds is not None:
        learner, parts = model.requester.model, [table]
        for numbers, items in pool_in_parts(database):
            if len(rows := np.flatnonzero(~model.view.accounts.is_labeled[numbers])):
                chances = model.calibration(learner.score(learner.prepare(items.take(rows))))
                predicted = prediction_table(chances, decide(chances, thresholds), classes)
                parts.append(predicted.set_axis(numbers[rows]).assign(source="predicted", in_model=False))
        table = pd.concat(parts)
    table = table.sort_index().assign(
        id=lambda rows: load_ids(database)[rows.index], answers=lambda rows: rows["answers"].astype("Int64")
    )
    table = table[COLUMNS + [name for name in table.columns if name not in COLUMNS]]
    if thresholds is not None:
        table.attrs["thresholds"] = dict(zip(classes, thresholds.tolist(), strict=True))
    return table


def prediction_table(chances: Floats, labels: np.ndarray, classes: Sequence[str]) -> pd.DataFrame:
    chances = chances.round(6)
    columns = {
        "label": np.array(classes)[labels],
        "confidence": chances[np.arange(len(labels)), labels].round(4),
    }
    return pd.DataFrame(columns | {f"p_{name}": each for name, each in zip(classes, chances.T, strict=True)})


def _labeled(model: FinalModel) -> pd.DataFrame:
    view, requester = model.view, model.requester
    accounts, chances = view.accounts, model.requester.probabilities()
    if model.has_learnt and not model.in_model.all():
        # The final model knows more about these items than their answers or the judge do.
        chances = np.where(model.in_model[:, None], chances, model.calibration(model.scores[requester.rows]))
    heard, classes = accounts.heard, np.array(accounts.setup.classes, object)
    positions = requester.ledger.positions[view.rows[heard["item"]]]
    votes = count_votes(positions, heard["label"].to_numpy(), len(chances), len(classes))
    is_clear = (votes == votes.max(axis=1, keepdims=True, initial=1)).sum(axis=1) == 1
    prices = pd.Series(accounts.batches["price_nanos"][heard["batch"]].to_numpy() / NANOS_PER_DOLLAR)
    gave = count_votes(positions, heard["source"].to_numpy(), len(chances), len(accounts.sources)) > 0
    patterns, pattern_of = np.unique(gave, axis=0, return_inverse=True)
    names = np.array([source.name for source in accounts.sources])

    is_gold = np.arange(len(chances)) < requester.n_gold
    labels = chances.argmax(axis=1)
    labels[is_gold] = requester.ledger.gold.labels
    chances = np.where(is_gold[:, None], np.eye(len(classes))[labels], chances)
    table = prediction_table(chances, labels, accounts.setup.classes).assign(
        source=np.where(is_gold, "gold", "bought"),
        price=prices.groupby(positions).max().reindex(range(len(chances))).mask(is_gold),
        answers=np.where(is_gold, np.nan, votes.sum(axis=1)),
        in_model=model.in_model,
        majority=np.where(is_clear, classes[votes.argmax(axis=1)], np.array(None)),
        answered_by=np.array(["; ".join(names[pattern]) for pattern in patterns], object)[pattern_of],
    )
    return table.set_axis(view.numbers[requester.rows])
