"""From the user's payments and table of sources to what is stored."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

from alp_agents.campaign.connectors.connections import COLUMNS, read_connection
from alp_agents.campaign.connectors.prompt import Prompt
from alp_agents.campaign.storage.database import Database, read_fact
from alp_agents.campaign.storage.pool import count_items, load_cells
from alp_agents.campaign.storage.setup import Setup
from alp_agents.campaign.storage.sources import StoredSource, save_sources
from alp_gym.buyer.terms import ANSWERS_AT_A_PAYMENT, MAX_ANSWERS, Source
from alp_gym.datasets.sources import read_source_rows
from alp_gym.support.errors import InputError
from alp_gym.support.money import to_nanos


def read_price_list(payments: Any, sources: Any, setup: Setup) -> list[StoredSource]:
    if isinstance(payments, str) or not isinstance(payments, Iterable):
        raise InputError(f"payments must be a list of prices in dollars, not {payments!r}")
    listed = [payment_level(to_nanos(price, "a payment"), setup) for price in payments]
    if repeated := [level.name for level in listed if listed.count(level) > 1]:
        raise InputError(f"payments must all differ, but {repeated[0]} is repeated")
    for row in () if sources is None else read_source_rows(sources, COLUMNS, needs_price=False):
        try:
            connection = read_connection(row.stated, setup.instructions)
        except InputError as error:
            raise InputError(f"the source {row.source.name!r}: {error}") from None
        source = StoredSource(**asdict(row.source), connection=connection)
        if "base_url" in connection:
            source = replace(source, fee_nanos=0)
        elif row.stated.keys().isdisjoint({"fee", "min_fee"}):
            source = replace(source, fee_nanos=setup.fee_nanos(source.price_nanos))
        listed.append(source)
    return listed


def save_price_list(database: Database, sources: list[StoredSource], setup: Setup) -> None:
    """After the items, since a language model's first price is estimated from their length."""
    layout, n_items = read_fact(database, "items"), count_items(database)
    for source in sources:
        if "base_url" in source.connection:
            sample = load_cells(database, range(0, n_items, n_items // 200 + 1)).to_dict("records")
            price_nanos = Prompt(source.connection, setup.classes, layout).expected_nanos(sample)
            source = replace(source, price_nanos=price_nanos)
        save_sources(database, [source])


def payment_level(price_nanos: int, setup: Setup, offered: bool = True) -> StoredSource:
    most = min(max(2 * setup.labels_per_item, ANSWERS_AT_A_PAYMENT), MAX_ANSWERS)
    level = Source.at_payment(price_nanos, most, setup.fee_nanos(price_nanos))
    return StoredSource(**asdict(level), is_payment=True, offered=offered)
