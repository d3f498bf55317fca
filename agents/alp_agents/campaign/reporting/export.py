"""The table of labels that a campaign ends with."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import betaincinv, expit, logit

from alp_agents.campaign.reporting.final_model import FinalModel, label_quality
from alp_agents.campaign.storage.database import Database
from alp_agents.campaign.storage.ledger import CampaignRequester, Ledger
from alp_agents.campaign.storage.pool import load_ids, pool_in_parts
from alp_gym.support.errors import InputError
from alp_gym.support.money import from_micros

COLUMNS = ["id", "label", "source", "price", "answers", "confidence", "in_model"]


def label_table(
    database: Database, ledger: Ledger, requester: CampaignRequester, model: FinalModel, predict: bool = False
) -> pd.DataFrame:
    """A row per labeled item or, with `predict`, per item. The index holds their numbers."""
    gold = pd.DataFrame({"label": ledger.gold, "source": "gold", "confidence": 1.0, "in_model": True})
    parts = [gold, _bought(ledger, requester, model)]
    if predict:
        parts.append(_predicted(database, model).drop(requester.item_numbers[requester.rows]))
    table = pd.concat(parts).sort_index()
    return table.assign(
        id=load_ids(database)[table.index],
        label=np.array(ledger.settings.classes)[table["label"]],
        answers=table["answers"].astype("Int64"),
        confidence=table["confidence"].round(4),
    )[COLUMNS]


def _bought(ledger: Ledger, requester: CampaignRequester, model: FinalModel) -> pd.DataFrame:
    bought = slice(requester.n_gold, None)
    labels = requester.labels[bought]
    items = requester.item_numbers[requester.rows[bought]]
    postings = ledger.labeled.set_index("item").drop(ledger.gold.index, errors="ignore").loc[items]

    # Quality is that of a batch's majorities. Working back to one answer lets 3 to 0 count more than 2 to 1.
    majority = np.ceil(postings.groupby("batch")["usable"].transform("mean") / 2).to_numpy()
    one_answer = betaincinv(majority, majority, label_quality(requester)[bought])
    lead = (2 * postings["positives"] - postings["usable"]).to_numpy()
    log_odds = model.held_out_log_odds()[bought] + lead * logit(one_answer)
    return pd.DataFrame(
        {
            "label": labels,
            "source": "bought",
            "price": postings["payment_micros"].map(from_micros).astype(float),
            "answers": postings["usable"],
            "confidence": expit(np.where(labels, log_odds, -log_odds)),
            "in_model": model.kept[bought],
        }
    )


def _predicted(database: Database, model: FinalModel) -> pd.DataFrame:
    if len(np.unique(model.labels)) < 2:
        raise InputError("predictions need labels of both classes, and the campaign has none such yet")
    chances = pd.concat(
        pd.Series(model.chances(items), numbers) for numbers, items in pool_in_parts(database)
    )
    confidence = np.maximum(chances, 1 - chances)
    labels = (chances > 0.5).astype(int)
    return pd.DataFrame({"label": labels, "source": "predicted", "confidence": confidence, "in_model": False})
