"""From what a user asks for to a plan: settings, players and seeds."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from alp_bench.planning.notes import row_note
from alp_bench.planning.players import (
    HINDSIGHT,
    SLOW,
    UNIFORM,
    Player,
    built_in_player,
    chooses_items,
    make_rows,
)
from alp_bench.planning.setting import Setting
from alp_bench.planning.settings import make_settings
from alp_bench.planning.suites import CUSTOM, CUSTOM_SOURCES, FAST, SUITES, Suite
from alp_bench.storage.keys import Key
from alp_gym import BEHAVIOUR_VERSION
from alp_gym.support.checks import one_of, whole_number
from alp_gym.support.errors import InputError
from alp_gym.support.seeding import FIRST_TEST_SEED

MAX_REPETITIONS = 1_000
REFERENCES = (UNIFORM, "mid-pay", "ucb", HINDSIGHT)
"""The ends of the score's scale, and the simple rules that an agent has to beat."""


@dataclass(frozen=True)
class Plan:
    title: str
    settings: list[Setting]
    rows: dict[str, list[Player]]
    baseline: str
    repetitions: int
    insists: bool
    """Whether the user chose the repetitions. If not, a slow agent brings only those that are stored."""
    guests: tuple[str, ...] = ()
    """Rows that the user did not ask for, and that bring only stored episodes."""

    @cached_property
    def players(self) -> dict[str, Player]:
        return {player.key: player for players in self.rows.values() for player in players}

    def setting(self, key: Key) -> Setting:
        return next(setting for setting in self.settings if setting.key == key.setting)

    def keys(self, counts: Mapping[str, int] | None = None) -> list[Key]:
        """Repetition by repetition, so that a run which stops early leaves whole pairs.

        `counts` gives the repetitions of each player that is wanted.
        """
        keys = (
            Key(setting.key, agent, setting.first_seed + repetition)
            for repetition in range(self.repetitions)
            for setting in self.settings
            for agent in self.players
            if counts is None or repetition < counts.get(agent, 0)
        )
        return list(dict.fromkeys(keys))

    def with_keys(self, new: Mapping[str, str]) -> Plan:
        rows = {
            name: [replace(player, key=new.get(player.key, player.key)) for player in players]
            for name, players in self.rows.items()
        }
        return replace(self, rows=rows)

    def description(self) -> dict[str, Any]:
        """All that a report needs besides the episodes, as plain values."""
        return {
            "title": self.title,
            "behaviour_version": BEHAVIOUR_VERSION,
            "baseline": self.baseline,
            "repetitions": self.repetitions,
            "entries": {name: [player.key for player in players] for name, players in self.rows.items()},
            "settings": [setting.description() for setting in self.settings],
            "notes": {
                name: note
                for name, row in self.rows.items()
                if (note := row_note([player.note for player in row], row[0].is_policy))
            },
            "failures": {},
            "finished": False,
        }


def make_plan(
    agents: Any = None,
    suite: str | None = None,
    datasets: Any = None,
    markets: Any = None,
    repetitions: int | None = None,
    baseline: Any = None,
    hindsight: bool | None = None,
    first_seed: int = FIRST_TEST_SEED,
    keywords: Mapping[str, Any] | None = None,
) -> Plan:
    keywords = keywords or {}
    table = _own_suite(agents, keywords) if suite is None else SUITES[one_of(suite, "suite", SUITES)]
    count = (
        table.repetitions
        if repetitions is None
        else whole_number(repetitions, "repetitions", 1, MAX_REPETITIONS)
    )
    first_seed = whole_number(first_seed, "first_seed", 0, 2**60)
    settings = make_settings(datasets, markets, keywords, range(first_seed, first_seed + count), table)
    if first_seed < FIRST_TEST_SEED < count + max(setting.first_seed for setting in settings):
        raise InputError(f"from first_seed={first_seed:,} the seeds run into the test seeds; start lower")

    rows = make_rows(table.agents if agents is None else agents)
    baseline = table.baseline if baseline is None else baseline
    if not (isinstance(baseline, str) and baseline in rows):
        added = make_rows(baseline)
        if len(added) != 1:
            raise InputError(f"the baseline must be one agent, not {len(added)}")
        (baseline,) = added
        if rows.get(baseline, added[baseline]) != added[baseline]:
            raise InputError(f"the baseline and another agent are both called {baseline}; give them labels")
        rows = added | rows
    guests: tuple[str, ...] = ()
    if table.hindsight if hindsight is None else hindsight:
        if table.chooses_items:
            raise InputError("hindsight chooses among payments, so it has no line where items are chosen too")
        guests = tuple(name for name in (SLOW, FAST) if suite and name not in rows)
        rows |= {name: [built_in_player(name)] for name in (*REFERENCES, *guests) if name not in rows}
    if table.chooses_items:
        rows = {
            name: [each.with_fusion(keywords.get("fusion")) for each in row] for name, row in rows.items()
        }

    is_changed = datasets is not None or markets is not None or keywords
    title = table.about if suite is None else f"{suite}, changed" if is_changed else f"{suite}. {table.about}"
    return Plan(title, settings, rows, baseline, count, repetitions is not None, guests)


def _own_suite(agents: Any, keywords: Mapping[str, Any]) -> Suite:
    needs_sources = {"sources", "answers", "fusion", "id_column"} & set(keywords) or chooses_items(agents)
    return CUSTOM_SOURCES if needs_sources else CUSTOM
