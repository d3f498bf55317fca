"""The campaign, as the commands and Python users see it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from alp_agents import AGENTS
from alp_agents.campaign import schedule
from alp_agents.campaign.batches import Batch, load_batch, open_batch
from alp_agents.campaign.intake import head_start
from alp_agents.campaign.intake.imports import Import, add_results, undo_import
from alp_agents.campaign.intake.results import Reading, as_list
from alp_agents.campaign.intake.tables import Source, opened
from alp_agents.campaign.storage import pool
from alp_agents.campaign.storage.database import Database, creation, read_fact, transaction
from alp_agents.campaign.storage.ledger import Ledger
from alp_agents.campaign.storage.settings import SMALLEST_BATCH, Settings, storable, two_classes
from alp_gym.buyer.terms import Terms
from alp_gym.learners import LEARNERS, noisy_label_learner
from alp_gym.support.checks import number_between, one_of, whole_number
from alp_gym.support.errors import InputError
from alp_gym.support.money import NANOS_PER_MICRO, from_micros, to_micros

if TYPE_CHECKING:
    from alp_agents.campaign.reporting.status import Status


class Campaign:
    """A stored requester and an agent. Each method is one transaction, and the object holds no state.

    A table is the path of a file, or a DataFrame. docs/campaigns.md describes every keyword.
    """

    def __init__(self, directory: str | os.PathLike[str]) -> None:
        self.directory = Path(directory).expanduser()
        with transaction(self.directory):
            pass

    @classmethod
    def start(
        cls,
        directory: str | os.PathLike[str],
        items: Source,
        *,
        classes: Iterable[Any],
        payments: Iterable[float],
        budget: float,
        id_column: str = "id",
        exclude: Iterable[str] = (),
        labels_per_item: int = 1,
        fee: float = 0.0,
        batch_size: int | None = None,
        agent: str | os.PathLike[str] = "alp-bayes",
        agent_options: Mapping[str, Any] | None = None,
        learner: str | None = None,
        learner_options: Mapping[str, Any] | None = None,
        earlier: Source | None = None,
        gold: Source | None = None,
        gold_share: float = 0.0,
        seed: int = 0,
        keep_order: bool = False,
    ) -> Campaign:
        names = two_classes(classes)
        size = SMALLEST_BATCH if batch_size is None else batch_size
        terms = Terms.of_payments(payments, budget, size, labels_per_item)
        if number_between(gold_share, "gold_share", 0, 0.5) and gold is None:
            raise InputError("gold_share needs gold labels")
        table = pool.read_items(items, id_column, as_list(exclude), keep_order)
        learner, usual_options = noisy_label_learner(table.items) if learner is None else (learner, {})
        settings = Settings(
            classes=names,
            payment_micros=sorted(source.price_nanos // NANOS_PER_MICRO for source in terms.sources),
            budget_micros=terms.budget_nanos // NANOS_PER_MICRO,
            batch_size=batch_size and terms.batch_size,
            labels_per_item=terms.labels_per_item,
            fee=number_between(fee, "fee", 0, 10),
            gold_share=float(gold_share),
            agent=os.path.abspath(agent) if agent not in AGENTS and os.path.exists(agent) else str(agent),
            agent_options=storable(agent_options, "agent_options"),
            learner=one_of(learner, "learner", LEARNERS),
            learner_options=usual_options | storable(learner_options, "learner_options"),
            seed=whole_number(seed, "seed", 0),
        )
        settings.make_agent()
        gold_labels = {} if gold is None else head_start.read_gold(gold, table, names)
        earlier_labels = {} if earlier is None else head_start.read_earlier(earlier, table, names)

        with creation(Path(directory).expanduser()) as database:
            settings.save(database)
            table.save(database, settings.seed)
            head_start.save_head_start(database, settings, gold_labels, earlier_labels)
            ledger = Ledger(database)
            if ledger.ending and ledger.items_left:
                raise InputError(f"the campaign could buy nothing: {ledger.ending}")
            _rehearse(database, ledger)
        return cls(directory)

    def next(self, *, another: bool = False) -> Batch | None:
        """The open batch or, if there is none or with `another`, a new one. None at the end."""
        with transaction(self.directory, write=True) as database:
            ledger = Ledger(database)
            if ledger.open_batches and not another:
                return load_batch(database, ledger, ledger.open_batches[-1], is_new=False)
            number = open_batch(database, ledger)
            return None if number is None else load_batch(database, Ledger(database), number, is_new=True)

    def add(
        self,
        results: Source,
        *,
        id_column: str | None = None,
        label_column: str = "label",
        worker_column: str | None = None,
        worker: str | None = None,
        leave_out: Mapping[str, Any] | None = None,
        unusable: Iterable[str] = (),
        means: Mapping[str, str] | None = None,
        batch: int | None = None,
    ) -> Import:
        """Store and charge the answers that are not stored yet: all of them, or on an error none."""
        name = "a DataFrame" if isinstance(results, pd.DataFrame) else Path(results).name
        with transaction(self.directory, write=True) as database:
            layout, classes = read_fact(database, "items"), Settings.load(database).classes
            id_column = id_column or layout["id_column"]
            reading = Reading(
                id_column, label_column, worker_column, worker, leave_out or {}, unusable, means or {}
            )
            with opened(results, [id_column, label_column]) as frame:
                rows = reading.read(frame, classes, pool.load_ids(database), layout["columns"])
                return add_results(database, rows, name, batch)

    def undo(self) -> str:
        """Take back the last import that still stands. Returns the name of its file."""
        with transaction(self.directory, write=True) as database:
            return undo_import(database)

    def cancel(self, batch: int | None = None) -> int:
        """Stop waiting for a batch, which frees its money and items. Returns its number."""
        with transaction(self.directory, write=True) as database:
            open_batches = Ledger(database).open_batches
            if not open_batches:
                raise InputError("no batch is open")
            if batch is None and len(open_batches) == 1:
                batch = open_batches[0]
            if batch is None or batch not in open_batches:
                raise InputError(
                    f"name one of the open batches with --batch: {', '.join(map(str, open_batches))}"
                )
            database.execute("UPDATE batches SET cancelled = 1 WHERE batch = ?", [int(batch)])
            return batch

    def extend(
        self, *, money: float | None = None, payments: Iterable[float] = (), items: Source | None = None
    ) -> None:
        """Add to the budget, to the prices on offer or to the items."""
        with transaction(self.directory, write=True) as database:
            before = Ledger(database)
            settings = before.settings
            prices = {
                *settings.payment_micros,
                *(to_micros(price, "a payment") for price in as_list(payments)),
            }
            budget_micros = settings.budget_micros + (0 if money is None else to_micros(money, "money"))
            Terms.of_payments(map(from_micros, sorted(prices)), from_micros(budget_micros))
            settings = replace(settings, payment_micros=sorted(prices), budget_micros=budget_micros)
            if items is not None:
                pool.with_more_items(database, items).save(database, settings.seed)

            n_items = pool.count_items(database)
            if (budget_micros, n_items) != (before.settings.budget_micros, before.n_items):
                # Otherwise a campaign near its last round would spend all that is new in one batch.
                share_used = max(before.spent_micros / budget_micros, len(before.taken) / n_items)
                rounds_done = min(schedule.rounds_to_use(share_used), before.rounds - settings.rounds_rewound)
                settings = replace(settings, rounds_rewound=before.rounds - rounds_done)
            settings.save(database)
            _rehearse(database, Ledger(database))

    def ledger(self) -> Ledger:
        """The money, the batches and the settings. Unlike `status`, this trains no model."""
        with transaction(self.directory) as database:
            return Ledger(database)

    def status(self) -> Status:
        from alp_agents.campaign.reporting.status import make_status

        with transaction(self.directory) as database:
            return make_status(database, Ledger(database))

    def export(self, *, predict: bool = False) -> pd.DataFrame:
        """The labels with their price and confidence, and with `predict` the final model's for the rest."""
        from alp_agents.campaign.reporting.export import label_table
        from alp_agents.campaign.reporting.final_model import FinalModel

        with transaction(self.directory) as database:
            ledger = Ledger(database)
            requester = ledger.requester(database)
            model = FinalModel(requester, ledger.settings.make_learner(requester.items))
            return label_table(database, ledger, requester, model, predict).reset_index(drop=True)


def _rehearse(database: Database, ledger: Ledger) -> None:
    """Settings that the learner or the agent cannot work with fail now, before they are stored."""
    requester = ledger.requester(database)
    if not ledger.ending:
        ledger.settings.make_agent().choose(requester)
