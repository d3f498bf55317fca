"""From the user's payments and table of sources to what is stored."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

from alp_agents.campaign.storage.setup import Setup
from alp_agents.campaign.storage.sources import StoredSource
from alp_gym.buyer.terms import ANSWERS_AT_A_PAYMENT, Source
from alp_gym.datasets.sources import read_source_rows
from alp_gym.support.errors import InputError
from alp_gym.support.money import to_nanos


def read_price_list(payments: Any, sources: Any, setup: Setup) -> list[StoredSource]:
    if isinstance(payments, str) or not isinstance(payments, Iterable):
        raise InputError(f"payments must be a list of prices in dollars, not {payments!r}")
    listed = [payment_level(to_nanos(price, "a payment"), setup) for price in payments]
    if repeated := [level.name for level in listed if listed.count(level) > 1]:
        raise InputError(f"payments must all differ, but {repeated[0]} is repeated")
    for row in () if sources is None else read_source_rows(sources):
        source = StoredSource(**asdict(row.source))
        if row.stated.keys().isdisjoint({"fee", "min_fee"}):
            source = replace(source, fee_nanos=setup.fee_nanos(source.price_nanos))
        listed.append(source)
    return listed


def payment_level(price_nanos: int, setup: Setup, offered: bool = True) -> StoredSource:
    most = max(setup.labels_per_item, ANSWERS_AT_A_PAYMENT)
    level = Source.at_payment(price_nanos, most, setup.fee_nanos(price_nanos))
    return StoredSource(**asdict(level), is_payment=True, offered=offered)
