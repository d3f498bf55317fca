"""The tables of sources and of workers."""

import numpy as np
import pandas as pd

from alp_agents.campaign.buying.view import View
from alp_gym.support.money import NANOS_PER_DOLLAR, format_dollars, from_nanos

LIKELY_SPAMMER = 0.8
_ESTIMATES = ["accuracy", "low", "high", "checked", "basis", "worth"]


def source_table(view: View) -> pd.DataFrame:
    """What was not measured is NaN."""
    accounts, estimates = view.accounts, view.requester.estimates().sources
    sources, size = accounts.sources, len(accounts.sources)
    counted = {
        "price": [source.price for source in sources],
        "fee": [from_nanos(source.fee_nanos) for source in sources],
        "trusted": [source.trusted for source in sources],
        "offered": [source.offered for source in sources],
        "answers": np.bincount(accounts.answers["source"], minlength=size),
        "used": np.bincount(accounts.heard["source"], minlength=size),
        "spent": np.bincount(accounts.answers["source"], accounts.answers["cost_nanos"], size)
        / NANOS_PER_DOLLAR,
    }
    table = pd.DataFrame(counted, estimates.index).join(estimates[_ESTIMATES])
    table.loc[(table["used"] == 0) & ~table["trusted"], ["accuracy", "low", "high", "worth"]] = np.nan
    return table


def worker_table(view: View) -> pd.DataFrame:
    """Likely spammers come first. Trusted workers, and those set aside, have no estimate."""
    accounts = view.accounts
    answers = accounts.answers.assign(key=accounts.worker_keys, set_aside=accounts.is_set_aside)
    answers["number"] = pd.Series(view.workers, accounts.heard.index).reindex(answers.index, fill_value=-1)
    answers["source"] = np.array([source.name for source in accounts.sources], object)[answers["source"]]
    table = (
        answers[answers["key"] != ""]
        .groupby(["source", "key"], as_index=False)
        .agg(
            worker=("worker", "first"),
            number=("number", "max"),
            answers=("item", "size"),
            spent=("cost_nanos", "sum"),
            set_aside=("set_aside", "all"),
        )
    )
    table["spent"] /= NANOS_PER_DOLLAR
    estimates = view.requester.estimates().workers[[*_ESTIMATES, "spammer"]]
    found = estimates.reindex(pd.MultiIndex.from_frame(table[["source", "number"]])).set_axis(table.index)
    table = table.join(
        found.assign(checked=found["checked"].eq(True), basis=found["basis"].fillna("nothing"))
    )
    has_colleagues = table["source"].duplicated(keep=False)
    table["likely_spammer"] = (table["spammer"] >= LIKELY_SPAMMER) & has_colleagues
    table = table.sort_values(["likely_spammer", "answers"], ascending=False, kind="stable")
    return table.set_index(["source", "worker"]).drop(columns=["key", "number"])


def sources_for_people(sources: pd.DataFrame) -> pd.DataFrame:
    def accuracy(row: pd.Series) -> str:
        if row.trusted or row.used:
            return "trusted" if row.trusted else _accuracy(row)
        return "no usable answer" if row.answers else "not tried"

    rows = [
        (
            row.Index + " (not on offer)" * (not row.offered),
            format_dollars(row.price),
            format_dollars(row.fee),
            f"{row.answers:,}",
            format_dollars(row.spent),
            accuracy(row),
            row.basis if row.used and not row.trusted else "",
            "" if np.isnan(row.worth) else f"{row.worth:.0%}",
        )
        for row in sources.itertuples()
    ]
    names = ["Source", "Price", "Fee", "Answers", "Spent", "Accuracy (90% interval)", "Judged by", "Worth"]
    return pd.DataFrame(rows, columns=names)


def workers_for_people(workers: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (
            row.Index[1],
            row.Index[0],
            f"{row.answers:,}",
            format_dollars(row.spent),
            "" if np.isnan(row.low) else _accuracy(row),
            "set aside" if row.set_aside else "likely a spammer" * row.likely_spammer,
        )
        for row in workers.itertuples()
    ]
    return pd.DataFrame(
        rows, columns=["Worker", "Source", "Answers", "Spent", "Accuracy (90% interval)", "Note"]
    )


def _accuracy(row: pd.Series) -> str:
    """Where a source differs from the model and nothing else, either may be the one that is wrong."""
    if np.isnan(row.accuracy):
        return f"unchecked, at least {row.low:.2f}"
    return f"{row.accuracy:.2f} ({row.low:.2f} to {row.high:.2f})"
