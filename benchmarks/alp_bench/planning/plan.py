"""From what a user asks for to a plan: settings, entries and seeds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from alp_bench.planning.entries import Entry, hindsight_entry, make_entries
from alp_bench.planning.players import HINDSIGHT, Player
from alp_bench.planning.settings import Setting, make_settings
from alp_bench.planning.suites import CUSTOM, REPETITIONS, SUITES
from alp_bench.storage.records import grid
from alp_gym import BEHAVIOUR_VERSION
from alp_gym.buyer.terms import Terms
from alp_gym.support.checks import one_of, whole_number
from alp_gym.support.errors import InputError
from alp_gym.support.money import NANOS_PER_MICRO
from alp_gym.support.seeding import FIRST_TEST_SEED
from alp_gym.world.markets import Market

MAX_REPETITIONS = 1_000


@dataclass(frozen=True)
class Plan:
    title: str
    settings: list[Setting]
    entries: dict[str, Entry]
    baseline: str
    first_seed: int
    repetitions: int
    insists: bool
    """Whether the user chose the repetitions. If not, a slow agent brings only those that are stored."""

    @property
    def players(self) -> dict[str, Player]:
        return {player.key: player for entry in self.entries.values() for player in entry.players}

    def seed(self, setting: Setting, repetition: int) -> int:
        return self.first_seed + setting.seed_offset + repetition

    def description(self) -> dict[str, Any]:
        """All that a report needs besides the episodes, as plain values."""
        return {
            "title": self.title,
            "behaviour_version": BEHAVIOUR_VERSION,
            "baseline": self.baseline,
            "repetitions": self.repetitions,
            "entries": {name: entry.keys for name, entry in self.entries.items()},
            "settings": [self._describe(setting) for setting in self.settings],
            "failures": {},
        }

    def _describe(self, setting: Setting) -> dict[str, Any]:
        terms = setting.make_env().scenario.terms
        seeds = [self.seed(setting, index) for index in range(self.repetitions if setting.is_drawn else 1)]
        return {
            "dataset": setting.dataset,
            "market": setting.market,
            "key": setting.key,
            "first_seed": seeds[0],
            "published_saving": setting.published_saving,
            "terms": {
                "payment_micros": [source.price_nanos // NANOS_PER_MICRO for source in terms.sources],
                "budget_micros": terms.budget_nanos // NANOS_PER_MICRO,
                "batch_size": terms.batch_size,
                "labels_per_item": terms.labels_per_item,
            },
            "markets": [_phases(setting.market_for(seed, terms.payments), terms) for seed in seeds],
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
    table = CUSTOM if suite is None else SUITES[one_of(suite, "suite", SUITES)]
    count = (
        REPETITIONS if repetitions is None else whole_number(repetitions, "repetitions", 1, MAX_REPETITIONS)
    )
    settings = make_settings(
        table.datasets if datasets is None else datasets,
        table.markets if markets is None else markets,
        {**table.keywords, **(keywords or {})},
    )
    last_seed = whole_number(first_seed, "first_seed", 0, 2**60) + count - 1
    if first_seed < FIRST_TEST_SEED <= last_seed + max(setting.seed_offset for setting in settings):
        raise InputError(f"from first_seed={first_seed:,} the seeds run into the test seeds; start lower")

    entries = make_entries(table.agents if agents is None else agents, settings[0])
    baseline = table.baseline if baseline is None else baseline
    if not (isinstance(baseline, str) and baseline in entries):
        added = make_entries(baseline, settings[0])
        if len(added) != 1:
            raise InputError(f"the baseline must be one agent, not {len(added)}")
        (baseline,) = added
        if baseline in entries and entries[baseline].keys != added[baseline].keys:
            raise InputError(f"the baseline and another agent are both called {baseline}; give them labels")
        entries = added | entries
    if table.hindsight if hindsight is None else hindsight:
        entries[HINDSIGHT] = hindsight_entry()

    is_changed = datasets is not None or markets is not None or keywords
    title = table.about if suite is None else f"{suite}, changed" if is_changed else f"{suite}. {table.about}"
    return Plan(title, settings, entries, baseline, int(first_seed), count, repetitions is not None)


def _phases(market: Market, terms: Terms) -> Any:
    """A user's function is sampled, so that a report can be rebuilt without it."""
    if not callable(spec := market.spec()):
        return spec
    shares = (grid(terms) / terms.budget_nanos).tolist()
    return [{"from": share, "quality": market.quality(share).tolist(), "drift": True} for share in shares]
