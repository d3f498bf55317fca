"""The campaign, as the commands and Python users see it."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from alp_agents.campaign.buying import changes
from alp_agents.campaign.buying.batches import (
    Batch,
    covered_postings,
    load_batch,
    open_asked_batch,
    open_batch,
)
from alp_agents.campaign.buying.choosing import picks_items
from alp_agents.campaign.buying.offers import ending
from alp_agents.campaign.buying.view import View
from alp_agents.campaign.intake import head_start
from alp_agents.campaign.intake.cells import Table, as_list
from alp_agents.campaign.intake.delivery import ImportOptions, Meanings
from alp_agents.campaign.intake.imports import Import, add_results, undo_import
from alp_agents.campaign.intake.items import read_items, with_more_items
from alp_agents.campaign.intake.price_list import read_price_list, save_price_list
from alp_agents.campaign.reporting.page import render_estimates, write_page
from alp_agents.campaign.storage.accounts import Accounts
from alp_agents.campaign.storage.database import Database, creation, read_fact, transaction, write_fact
from alp_agents.campaign.storage.setup import (
    Setup,
    class_names,
    storable,
    stored_agent,
    stored_form,
    usual_learner,
)
from alp_agents.campaign.storage.sources import find_source
from alp_gym.buyer.terms import MAX_ANSWERS
from alp_gym.support.checks import number_between, whole_number
from alp_gym.support.errors import InputError
from alp_gym.support.money import to_nanos
from alp_gym.tables.classes import Classes

if TYPE_CHECKING:
    from alp_agents.campaign.connectors.function import Labeler
    from alp_agents.campaign.connectors.runner import Run
    from alp_agents.campaign.reporting.classifier import CampaignClassifier
    from alp_agents.campaign.reporting.model import FinalModel
    from alp_agents.campaign.reporting.status import Status


class Campaign:
    """A stored requester and an agent. Each method is one transaction, and all state is in the file.

    A table is the path of a file, a DataFrame or a list of dicts. docs/campaigns.md describes every keyword.
    `agent` and `learner` are needed again only for an object of the user's that could not be stored.
    """

    def __init__(self, directory: str | os.PathLike[str], *, agent: Any = None, learner: Any = None) -> None:
        self.directory = Path(directory).expanduser()
        self._objects = _objects(agent=agent, learner=learner)
        with transaction(self.directory):
            pass

    @classmethod
    def start(
        cls,
        directory: str | os.PathLike[str],
        items: Table,
        *,
        classes: Iterable[Any],
        budget: float,
        payments: Iterable[float] = (),
        sources: Table | None = None,
        instructions: str | None = None,
        id_column: str = "id",
        exclude: Iterable[str] = (),
        kinds: Any = None,
        embed: bool | str = False,
        labels_per_item: int = 1,
        fee: float = 0.0,
        min_fee: float = 0.0,
        batch_size: int | None = None,
        agent: Any = "alp-select",
        agent_options: Mapping[str, Any] | None = None,
        learner: Any = None,
        learner_options: Mapping[str, Any] | None = None,
        earlier: Table | None = None,
        gold: Table | None = None,
        gold_share: float = 0.0,
        seed: int = 0,
        keep_order: bool = False,
    ) -> Campaign:
        if number_between(gold_share, "gold_share", 0, 0.5) and gold is None:
            raise InputError("gold_share needs gold labels")
        agent_options, objects = (
            storable(agent_options, "agent_options"),
            _objects(agent=agent, learner=learner),
        )
        setup = Setup(
            classes=class_names(classes),
            budget_nanos=to_nanos(budget, "budget"),
            batch_size=None if batch_size is None else whole_number(batch_size, "batch_size", 1),
            labels_per_item=whole_number(labels_per_item, "labels_per_item", 1, MAX_ANSWERS),
            fee=number_between(fee, "fee", 0, 10),
            min_fee_nanos=to_nanos(min_fee, "min_fee", may_be_free=True),
            gold_share=float(gold_share),
            instructions=instructions,
            agent=stored_agent(agent, agent_options),
            agent_options=agent_options,
            learner=stored_form(learner),
            learner_options=storable(learner_options, "learner_options"),
            seed=whole_number(seed, "seed", 0),
        )
        setup = replace(setup, picks_items=picks_items(replace(setup, **objects).make_agent()))
        if not (listed := read_price_list(payments, sources, setup)):
            raise InputError("give the payments to choose from, or the sources to ask")
        table = read_items(items, id_column, as_list(exclude), keep_order, kinds, embed)
        if learner is None:
            name, usual_options = usual_learner(table.items, any(source.trusted for source in listed))
            setup = replace(setup, learner=name, learner_options=usual_options | setup.learner_options)

        with creation(Path(directory).expanduser()) as database:
            write_fact(database, "setup", asdict(setup))
            table.save(database, setup.seed)
            save_price_list(database, listed, setup)
            if gold is not None:
                head_start.save_gold(database, gold, setup)
            if earlier is not None:
                head_start.save_earlier(database, earlier, setup)
            accounts = Accounts(database, **objects)
            if (reason := ending(accounts)) and accounts.items_left:
                raise InputError(f"the campaign could buy nothing: {reason}")
            changes.rehearse(database, accounts)
        campaign = cls(directory, **objects)
        campaign.renew_page()
        return campaign

    def next(self, *, another: bool = False) -> Batch | None:
        """The open batch or, if there is none or with `another`, a new one. None at the end."""
        with self._changing() as (database, accounts):
            if accounts.open_batches and not another:
                covered = [
                    number for number in accounts.open_batches if len(covered_postings(accounts, number))
                ]
                return load_batch(database, accounts, covered[-1], is_new=False) if covered else None
            number = open_batch(database, accounts)
            return None if number is None else load_batch(database, Accounts(database), number, is_new=True)

    def ask(self, source: Any, ids: Iterable[Any] = (), *, doubtful: int | None = None) -> Batch:
        """Open a batch for this source, of these items or of the labels likeliest to be wrong."""
        with self._changing() as (database, accounts):
            number = open_asked_batch(
                database, accounts, find_source(accounts.sources, source), as_list(ids), doubtful
            )
            return load_batch(database, Accounts(database), number, is_new=True)

    def add(
        self,
        results: Table,
        *,
        id_column: str | None = None,
        label_column: str | None = None,
        worker_column: str | None = None,
        worker: str | None = None,
        leave_out: Mapping[str, Any] | None = None,
        unusable: Iterable[str] = (),
        means: Mapping[str, str] | None = None,
        batch: int | None = None,
        skip_unknown: bool = False,
    ) -> Import:
        """Store and charge the answers that are not stored yet: all of them, or on an error none."""
        with self._changing() as (database, accounts):
            meanings = Meanings(Classes.named(accounts.setup.classes), as_list(unusable), means or {})
            options = ImportOptions(
                meanings, id_column, label_column, worker_column, worker, leave_out or {}, skip_unknown
            )
            return add_results(database, accounts, results, options, batch)

    def run(
        self,
        functions: Mapping[Any, Labeler] | None = None,
        *,
        keep_going: bool = False,
        wait: float | None = None,
        progress: bool = True,
    ) -> Run:
        """Buy until the money is spent, the advice is to stop, or a person's answers are needed.

        `functions` serve sources by name. With `wait`, Label Studio is asked again after so many seconds.
        Unlike the other methods, this stores its work as it goes.
        """
        from alp_agents.campaign.connectors.runner import Runner

        seconds = None if wait is None else number_between(wait, "wait", 0.01, 86_400)
        return Runner(self, self._objects, functions or {}).run(keep_going, seconds, progress)

    def dry_run(self) -> str:
        """What `run` would send to each source, and what that should cost."""
        from alp_agents.campaign.connectors.dry_run import describe_run

        with transaction(self.directory) as database:
            return describe_run(database)

    def undo(self) -> str:
        """Take back the last import that still stands. Returns the name of its file."""
        with self._changing() as (database, _):
            return undo_import(database)

    def cancel(self, batch: int | None = None) -> int:
        """Stop waiting for a batch, which frees its money and items. Returns its number."""
        with self._changing() as (database, accounts):
            return changes.cancel_batch(database, accounts, batch)

    def extend(
        self,
        *,
        money: float | None = None,
        payments: Iterable[float] = (),
        sources: Table | None = None,
        items: Table | None = None,
        gold: Table | None = None,
    ) -> None:
        """Add to the budget, to the prices and sources on offer, to the items or to the gold labels."""
        with self._changing() as (database, before):
            listed = read_price_list(dict.fromkeys(as_list(payments)), sources, before.setup)
            save_price_list(database, listed, before.setup)
            if items is not None:
                with_more_items(database, items).save(database, before.setup.seed)
            if gold is not None:
                head_start.save_gold(database, gold, before.setup)
            changes.add_money(database, before, 0 if money is None else to_nanos(money, "money"))
            changes.rehearse(database, Accounts(database, **self._objects))

    def retire(self, source: Any) -> str:
        """Stop offering a source or a payment. Its answers still count. Returns its name."""
        with self._changing() as (database, accounts):
            return changes.retire_source(database, accounts, source)

    def set_aside(self, worker: Any = None, *, source: Any = None, restore: bool = False) -> int:
        """Stop using the answers of a worker or of a whole source. They stay paid. Returns their number."""
        with self._changing() as (database, accounts):
            return changes.set_aside(database, accounts, worker, source, restore)

    def accounts(self) -> Accounts:
        """The money, the batches and the setup. Unlike `status`, this trains no model."""
        with transaction(self.directory) as database:
            return Accounts(database, **self._objects)

    def status(self, *, page: bool = False) -> Status:
        """With `page`, also renews the estimates in status.html."""
        from alp_agents.campaign.reporting.status import make_status

        with transaction(self.directory) as database:
            status = make_status(database, Accounts(database, **self._objects), self.directory)
        if page:
            self.renew_page(status)
        return status

    def workers(self) -> pd.DataFrame:
        """By source and worker: answers, estimated accuracy, and who is likely a spammer."""
        from alp_agents.campaign.reporting.quality import worker_table

        with self._final_model() as (_, model):
            return worker_table(model.view)

    def export(self, *, predict: bool = False, threshold: float | None = None) -> pd.DataFrame:
        """The labels with each class's probability, and with `predict` the final model's for the rest."""
        from alp_agents.campaign.reporting.export import label_table

        with self._final_model() as (database, model):
            return label_table(database, model, predict, threshold).reset_index(drop=True)

    def model(self, *, threshold: float | None = None) -> CampaignClassifier:
        """The final model, as a scikit-learn classifier that can be pickled."""
        from alp_agents.campaign.reporting.classifier import CampaignClassifier

        with self._final_model() as (database, model):
            return CampaignClassifier.of(model, read_fact(database, "items"), threshold)

    def predict(self, items: Table, *, threshold: float | None = None) -> pd.DataFrame:
        """The final model's label and probabilities for new items."""
        return self.model(threshold=threshold).predict_table(items)

    def renew_page(self, status: Status | None = None) -> None:
        estimates = render_estimates(status) if status else ""
        # As the only writer, so that of two commands the later one's page is the one that stays.
        with transaction(self.directory, write=True) as database:
            accounts = Accounts(database)
            is_current = status is not None and status.money == accounts.money
            write_page(self.directory, accounts, status if is_current else None, estimates)

    @contextmanager
    def _changing(self) -> Iterator[tuple[Database, Accounts]]:
        with transaction(self.directory, write=True) as database:
            yield database, Accounts(database, **self._objects)
            has_changed = database.total_changes
        if has_changed:
            self.renew_page()

    @contextmanager
    def _final_model(self) -> Iterator[tuple[Database, FinalModel]]:
        from alp_agents.campaign.reporting.model import FinalModel

        with transaction(self.directory) as database:
            yield database, FinalModel(View(database, Accounts(database, **self._objects)))


def _objects(**given: Any) -> dict[str, Any]:
    return {name: each for name, each in given.items() if not isinstance(each, str | os.PathLike | None)}
