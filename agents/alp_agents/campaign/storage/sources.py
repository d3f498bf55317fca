"""The campaign's sources: payment levels, and named ones."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, field
from typing import Any

from alp_agents.campaign.storage.database import Database
from alp_gym.buyer.terms import MAX_SOURCES, Source
from alp_gym.support.errors import InputError
from alp_gym.tables.names import fold, listing, normalise_answer


@dataclass(frozen=True)
class StoredSource(Source):
    is_payment: bool = False
    offered: bool = True
    """False for one that was retired, or that only gave answers before the campaign."""
    connection: dict[str, Any] = field(default_factory=dict, compare=False)
    """How `run` reaches it, if it can."""

    @property
    def least_nanos(self) -> int:
        """What a call had to reserve when the money last fell short of one."""
        return int(self.connection.get("least_nanos", 0))


def load_sources(database: Database) -> tuple[StoredSource, ...]:
    """The payment levels, rising, and then the named sources in the order given."""
    rows = database.execute("SELECT * FROM sources ORDER BY NOT is_payment, is_payment * price_nanos, rowid")
    return tuple(
        StoredSource(name, price, most, bool(trusted), fee, bool(is_payment), bool(offered), json.loads(how))
        for name, price, most, trusted, fee, is_payment, offered, how in rows
    )


def save_sources(database: Database, sources: Iterable[StoredSource]) -> None:
    """One that is stored already gets the new terms. Its batches keep the price that they had."""
    spellings = {fold(source.name): source.name for source in load_sources(database)}
    for source in sources:
        row = [spellings.setdefault(fold(source.name), source.name), *astuple(source)[1:-1]]
        database.execute(
            """INSERT INTO sources VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (name) DO UPDATE
            SET (price_nanos, max_answers, trusted, fee_nanos, offered, connection)
                = (?2, ?3, ?4, ?5, ?7, ?8)""",
            [*row, json.dumps(source.connection)],
        )
    if len(spellings) > MAX_SOURCES:
        raise InputError(f"that makes {len(spellings):,} sources and prices, and the limit is {MAX_SOURCES}")


def source_named(sources: Sequence[StoredSource], name: Any) -> int | None:
    """A payment level may be named with or without its dollar sign."""
    for index, source in enumerate(sources):
        if fold(source.name) == fold(name):
            return index
    return next((index for index, source in enumerate(sources) if _plain(source.name) == _plain(name)), None)


def find_source(sources: Sequence[StoredSource], name: Any) -> int:
    if (index := source_named(sources, name)) is None:
        raise InputError(
            f"there is no source {str(name)!r}. The sources are: {listing(s.name for s in sources)}"
        )
    return index


def _plain(name: Any) -> str:
    return normalise_answer(str(name).removeprefix("$"))
