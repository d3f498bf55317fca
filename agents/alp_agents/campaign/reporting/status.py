"""Where a campaign stands: money, quality per price, progress and advice."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from alp_agents.campaign.reporting.export import label_table
from alp_agents.campaign.reporting.final_model import FinalModel, label_quality
from alp_agents.campaign.reporting.progress import Progress, measure_progress
from alp_agents.campaign.storage.database import Database
from alp_agents.campaign.storage.ledger import CampaignRequester, Ledger, Money
from alp_agents.campaign.storage.pool import load_cells
from alp_gym.support.money import MICROS_PER_DOLLAR, format_dollars

DOUBTFUL_SHOWN = 10
_ADVICE = {
    "early": "It is too early to tell whether more labels help.",
    "nothing learnt": "The model predicts the labels no better than chance. Check the question, the answers "
    "and the items' columns before you spend much more.",
    "helping": "More labels still help: {gain}.",
    "unclear": "The labels are too few or too noisy to tell whether more will help: {gain}.",
    "stopped helping": "More labels have stopped helping: {gain}. Unless you need the labels for their own "
    "sake, stop here and keep the money.",
}


@dataclass(frozen=True, eq=False)
class Status:
    money: Money
    n_items: int
    n_bought: int
    n_gold: int
    n_dropped: int
    """Labels that the final model leaves out."""
    items_left: int
    prices: pd.DataFrame
    """By price: `labels`, `spent`, labels `dropped`, and two estimates of quality: of the labels `so_far`,
    and `now`, with a 90% interval from `low` to `high`."""
    batches: pd.DataFrame
    """By number: `price`, `items`, answers `returned`, `usable` and `awaited`, `spent` and `cancelled`."""
    doubtful: pd.DataFrame
    """The labels most likely to be wrong: `id`, `label`, `confidence` and the item's `cells`."""
    progress: Progress | None
    waiting: str
    ending: str | None

    @property
    def auc(self) -> float | None:
        """Of the final model, against noisy labels."""
        return float(self.progress.aucs[-1]) if self.progress else None

    @property
    def advice(self) -> str:
        if self.progress is None:
            return _ADVICE["early"]
        change = f"{self.progress.gain:+.3f} ± {self.progress.gain_error:.3f}"
        return _ADVICE[self.progress.verdict].format(gain=f"the later half of them changed AUC by {change}")

    def summary(self) -> dict[str, str]:
        """The lines that the command and the page share."""
        lines = {"Money": str(self.money)}
        if self.money.spent_earlier:
            lines["Money"] += f", and {format_dollars(self.money.spent_earlier)} spent before the campaign"
        lines["Items"] = (
            f"{self.n_bought:,} labeled, {self.n_gold:,} gold and {self.items_left:,} in the pool, "
            f"of {self.n_items:,}"
        )
        lines["Batches"] = f"{len(self.batches)} opened. {self.waiting}".strip()
        lines["AUC"] = "too few labels of one class to measure it"
        if self.auc is not None:
            lines["AUC"] = f"{self.auc:.3f}. It is measured on noisy labels, so it reads low"
        lines["Advice"] = self.advice
        if self.ending:
            lines["Ending"] = f"Nothing more can be bought: {self.ending}."
        return lines

    def price_table(self) -> pd.DataFrame:
        rows = [
            (
                format_dollars(row.Index),
                f"{row.labels:,}",
                format_dollars(row.spent),
                f"{row.so_far:.2f}" if row.labels else "",
                f"{row.now:.2f} ({row.low:.2f} to {row.high:.2f})" if row.spent else "not tried",
                f"{row.dropped:,}",
            )
            for row in self.prices.itertuples()
        ]
        return pd.DataFrame(
            rows, columns=["Price", "Labels", "Spent", "Quality so far", "Now (90% interval)", "Not in model"]
        )

    def __str__(self) -> str:
        lines = [f"{name + ':':<9}{line}" for name, line in self.summary().items()]
        table = self.price_table()
        widths = [len(name) + 3 for name in table.columns]
        return "\n".join([*lines, "", table.to_string(index=False, col_space=widths)])


def make_status(database: Database, ledger: Ledger) -> Status:
    requester = ledger.requester(database)
    model = FinalModel(requester, ledger.settings.make_learner(requester.items))
    labels = label_table(database, ledger, requester, model)
    doubtful = labels[labels["confidence"] < 0.5].nsmallest(DOUBTFUL_SHOWN, "confidence")
    cells = load_cells(database, doubtful.index).to_numpy(object).tolist()
    batches = ledger.posted_batches
    return Status(
        money=ledger.money,
        n_items=ledger.n_items,
        n_bought=requester.n_labels - requester.n_gold,
        n_gold=requester.n_gold,
        n_dropped=int(np.count_nonzero(~model.kept)),
        items_left=ledger.items_left,
        prices=_prices(ledger, requester, model),
        batches=batches.assign(
            price=batches["payment_micros"] / MICROS_PER_DOLLAR,
            spent=batches["cost_micros"] / MICROS_PER_DOLLAR,
        )[["price", "items", "returned", "usable", "awaited", "spent", "cancelled"]],
        doubtful=doubtful[["id", "label", "confidence"]].assign(
            cells=pd.Series(cells, doubtful.index, object)
        ),
        progress=measure_progress(model),
        waiting=ledger.waiting,
        ending=ledger.ending,
    )


def _prices(ledger: Ledger, requester: CampaignRequester, model: FinalModel) -> pd.DataFrame:
    belief = requester.quality()
    low, high = belief.interval()
    levels = range(requester.n_levels)
    spent = ledger.batches.groupby("payment_micros")["cost_micros"].sum()
    columns = {
        "labels": requester.labels_per_level(),
        "spent": spent.reindex(np.rint(requester.payments * MICROS_PER_DOLLAR), fill_value=0).to_numpy()
        / MICROS_PER_DOLLAR,
        "dropped": np.bincount(requester.levels[~model.kept], minlength=requester.n_levels),
        "so_far": pd.Series(label_quality(requester))
        .groupby(requester.levels)
        .mean()
        .reindex(levels)
        .to_numpy(),
        "now": belief.mean,
        "low": low,
        "high": high,
    }
    return pd.DataFrame(columns, index=pd.Index(requester.payments, name="price"))
