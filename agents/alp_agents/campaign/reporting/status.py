"""Where a campaign stands: the next step, the money, the sources and workers, and the advice."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from alp_agents.campaign.buying.choosing import choose
from alp_agents.campaign.buying.offers import ending
from alp_agents.campaign.buying.view import View
from alp_agents.campaign.reporting.export import label_table
from alp_agents.campaign.reporting.model import FinalModel
from alp_agents.campaign.reporting.progress import Forecast, Progress, verdict_on
from alp_agents.campaign.reporting.quality import source_table, sources_for_people, worker_table
from alp_agents.campaign.reporting.steps import Step, next_step
from alp_agents.campaign.reporting.wording import as_text, counted, standing
from alp_agents.campaign.storage.accounts import Accounts, Money
from alp_agents.campaign.storage.database import Database, read_fact
from alp_agents.campaign.storage.pool import load_cells
from alp_gym.support.money import format_dollars
from alp_gym.tables.names import listing

DOUBTFUL_SHOWN = 10
WORTHLESS_BELOW, ANSWERS_TO_TELL = 0.05, 30
_ADVICE = {
    "early": "It is too early to tell whether more labels help.",
    "no pattern": "The answers show no clear pattern yet. That happens when a class is rare, when the "
    "answers are noisy, and when the items' columns say little. Check some answers before you spend more.",
    "helping": "More labels should still help.",
    "unclear": "More labels may help a little.",
    "stopped helping": "More labels have stopped helping. Unless you need the labels for their own "
    "sake, stop here and keep the money.",
}


@dataclass(frozen=True, eq=False)
class Status:
    """docs/campaign-status.md describes the tables."""

    next_step: Step
    money: Money
    n_items: int
    n_bought: int
    n_gold: int
    items_left: int
    sources: pd.DataFrame
    workers: pd.DataFrame
    batches: pd.DataFrame
    doubtful: pd.DataFrame
    progress: Progress | None
    verdict: str
    ending: str | None
    standing: dict[str, str]

    @property
    def auc(self) -> float | None:
        """An estimate of the final model's, on true labels."""
        return self.progress.aucs[-1] if self.progress else None

    @property
    def advice(self) -> str:
        return _ADVICE[self.verdict]

    @property
    def should_stop(self) -> bool:
        return self.verdict == "stopped helping"

    def forecast(self, money: float | None = None) -> Forecast | None:
        """By default for the money left or, at the end, for as much again. None while it is too early."""
        if self.progress is None or self.verdict in ("early", "no pattern"):
            return None
        if money is None:
            money = self.money.spent if self.ending else self.money.left + self.money.reserved
        return self.progress.forecast(max(money, 0))

    def estimates(self) -> dict[str, str]:
        """The lines that the command and the page share."""
        lines = {"AUC": "There are too few labels to estimate it."}
        if self.progress:
            estimate, noisy = self.progress.aucs[-1], self.progress.noisy_auc
            lines["AUC"] = (
                f"About {estimate:.{2 + (estimate > 0.98)}f}. Against the answers as given, mistakes and "
                f"all, it is {noisy:.{2 + (noisy > 0.98)}f}."
            )
        if (forecast := self.forecast()) and forecast.money:
            lines["Forecast"] = (
                f"{format_dollars(round(forecast.money, 2) or forecast.money)} more should change AUC by "
                f"{forecast.gain:+z.3f} (90% interval: {forecast.low:+z.3f} to {forecast.high:+z.3f})."
            )
        lines["Advice"] = self.advice
        if cautions := self._cautions():
            lines["Caution"] = " ".join(cautions)
        return lines

    def _cautions(self) -> list[str]:
        sources, cautions = self.sources, []
        worthless = sources.index[(sources["worth"] < WORTHLESS_BELOW) & (sources["used"] >= ANSWERS_TO_TELL)]
        if len(worthless):
            cautions.append(
                f"The latest answers from {listing(worthless)} say next to nothing, and count for little."
            )
        if spammers := self.workers.index[self.workers["likely_spammer"]].unique("worker").size:
            cautions.append(
                f"{counted(spammers, 'worker')} may be answering at random: alp-campaign workers lists them."
            )
        if self.n_bought and not sources["checked"][sources["used"] > 0].any():
            cautions.append(
                "No answer was checked against a trusted source or gold, so a mistake that all share would "
                "not show."
            )
        return cautions

    def __str__(self) -> str:
        lines = [f"{name + ':':<10}{line}" for name, line in (self.standing | self.estimates()).items()]
        return "\n".join([str(self.next_step), "", *lines, "", as_text(sources_for_people(self.sources))])


def make_status(database: Database, accounts: Accounts, directory: Path) -> Status:
    view = View(database, accounts)
    model, reason = FinalModel(view), ending(accounts)
    labels = label_table(database, model)
    doubtful = labels[labels["confidence"] < 0.8].nsmallest(DOUBTFUL_SHOWN, "confidence")
    cells = load_cells(database, doubtful.index).drop(columns=read_fact(database, "items")["id_column"])
    sources, workers = source_table(view), worker_table(view)
    agent_stops = not reason and not accounts.open_batches and choose(database, accounts, view=view) is None
    progress, verdict = verdict_on(model)
    return Status(
        next_step=next_step(accounts, directory, verdict == "stopped helping", agent_stops),
        money=accounts.money,
        n_items=accounts.n_items,
        n_bought=len(labels) - len(accounts.gold),
        n_gold=len(accounts.gold),
        items_left=accounts.items_left,
        sources=sources,
        workers=workers,
        batches=accounts.batch_table(),
        doubtful=doubtful[["id", "label", "confidence"]].assign(
            cells=pd.Series(cells.to_dict("records"), doubtful.index, object)
        ),
        progress=progress,
        verdict=verdict,
        ending=reason or ("the agent keeps the rest of the money" if agent_stops else None),
        standing=standing(accounts),
    )
