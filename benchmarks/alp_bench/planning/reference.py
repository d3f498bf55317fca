"""The runs whose episodes ship with the package, each at a size that two cores can play."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from alp_agents.specs import parse_spec
from alp_bench.planning.plan import Plan, make_plan
from alp_bench.planning.players import SLOW
from alp_bench.planning.suites import DATASETS, FAST, PAYMENT_MARKETS, REPETITIONS, SUITES

LEARNED = ("ppo", "dqn")
SIMPLE = ("ucb", "mid-pay")
ADAPTIVE = (FAST, "alp-bayes", *LEARNED, *SIMPLE)
EVERYONE = (*ADAPTIVE, "ppo-gain", "min-pay", "max-pay", "crowdbudget")
GAIN_SEEDS = ("ppo-gain", "ppo-gain(training_seed=1)", "ppo-gain(training_seed=2)")
MAIN_SUITES = ("paper", "switching", "random", "shocks")

SELECT, ACTIVELAB = "alp-select", "activelab"
PEERS = ("single-source", "uncertainty", "ceal", "gao-adaptive", "iethresh")
SOURCING = (SELECT, "ppo-select", *PEERS, "alp-bayes", "uniform")
SINGLE_SOURCES = tuple(f"single-source(source={source})" for source in range(3))
PARTS_OFF = tuple(
    f"{SELECT}({part})"
    for part in ("choose_source=False", "choose_items=False", "second_opinions=False", "fusion=majority")
)
FEW = 8


@dataclass(frozen=True)
class ReferenceRun:
    """A suite, and where it differs from its table. `table` is the name of a file that does not ship."""

    suite: str
    repetitions: int | None = None
    agents: tuple[str, ...] | None = None
    datasets: tuple[str, ...] | None = None
    markets: tuple[str, ...] | None = None
    table: str | None = None
    keywords: Mapping[str, Any] = field(default_factory=dict)
    fewer: Mapping[str, int] = field(default_factory=dict)
    """Further agents, with their smaller numbers of repetitions."""

    @property
    def needs_outside_data(self) -> bool:
        return bool(self.table) or self.suite == "recorded"

    def plan(self, tables: Path = Path(), *, stand_in: bool = False) -> Plan:
        """With `stand_in`, the settings are on bundled data, and only the rows are right."""
        datasets: Any = tables / self.table if self.table else self.datasets
        plan = make_plan(
            [*(SUITES[self.suite].agents if self.agents is None else self.agents), *self.fewer],
            self.suite,
            "spam" if stand_in else datasets,
            self.markets,
            self.repetitions,
            hindsight=False if self.table else None,
            keywords={} if stand_in else self.keywords,
        )
        return replace(plan, rows={name: row for name, row in plan.rows.items() if name not in plan.guests})

    def counts(self, plan: Plan, without: Collection[str] = ()) -> dict[str, int]:
        """The repetitions that each player has stored, by its key."""
        fewer = {str(parse_spec(agent)): count for agent, count in self.fewer.items()}
        return {
            player.key: min(fewer.get(name, plan.repetitions), plan.repetitions)
            for name, row in plan.rows.items()
            for player in row
            if player.built_in not in without
        }


def with_our_fusion(agent: str) -> str:
    return f"{agent}(fusion=alp)"


SPAM, PEN_DIGITS, CONCAVE = ("spam",), ("pendigits",), ("concave",)
REFERENCE_RUNS = {
    **{
        suite: ReferenceRun(suite, agents=EVERYONE, fewer={SLOW: count})
        for suite, count in {"paper": 20, "switching": 5, "random": 7, "shocks": 2}.items()
    },
    **{
        f"gain-{suite}": ReferenceRun(suite, agents=GAIN_SEEDS, fewer={SLOW: count})
        for suite, count in {"paper": 20, "random": 7}.items()
    },
    "hard": ReferenceRun("hard", agents=(FAST, "alp-bayes", "ppo-hard", *SIMPLE)),
    **{suite: ReferenceRun(suite, REPETITIONS) for suite in ("omissions", "linear")},
    **{suite: ReferenceRun(suite, 5) for suite in ("history", "repeated-labeling", "label-quality")},
    **{f"batch-{size}": ReferenceRun(f"batch-{size}", 5, datasets=SPAM) for size in (5, 15, 20)},
    "batch-10": ReferenceRun("paper", 5, datasets=SPAM),
    "regulation": ReferenceRun("regulation", 5, datasets=PEN_DIGITS),
    **{
        suite: ReferenceRun(suite, 5, datasets=SPAM)
        for suite in ("opening", "rules", "measures", "stopping", "gold")
    },
    "single-cv": ReferenceRun("single-cv", 3, markets=CONCAVE),
    "folds": ReferenceRun("folds", 2, datasets=PEN_DIGITS, markets=CONCAVE, keywords={"budget": 50}),
    "five-payments": ReferenceRun("five-payments", 10, (FAST, "alp-bayes", *SIMPLE), SPAM),
    **{learner: ReferenceRun(learner, 10) for learner in ("svm", "bagging")},
    "svm-transfer": ReferenceRun("svm", 10, (FAST, "alp-bayes", *SIMPLE), PEN_DIGITS, CONCAVE),
    "budget-50": ReferenceRun("budget-50", 10, ADAPTIVE),
    "budget-500": ReferenceRun("budget-500", 8, ADAPTIVE),
    "dearest": ReferenceRun("dearest", 10, ADAPTIVE),
    **{
        table: ReferenceRun("random", 10, ADAPTIVE, table=f"{table}.csv", keywords={"target": target})
        for table, target in {"magic": "class", "adult": "income", "optdigits_odd": "is_odd"}.items()
    },
    **{
        suite: ReferenceRun(suite, agents=SOURCING, fewer={ACTIVELAB: FEW}) for suite in ("drawn", "recorded")
    },
    "sources-markets": ReferenceRun(
        "sources", agents=SOURCING, datasets=DATASETS, markets=PAYMENT_MARKETS, fewer={ACTIVELAB: FEW}
    ),
    "biased": ReferenceRun(
        "biased", agents=(SELECT, "ppo-select", "single-source", *SINGLE_SOURCES, "alp-bayes", "uniform")
    ),
    **{
        f"parts-{name}": ReferenceRun(
            suite,
            FEW,
            (SELECT, *PARTS_OFF, *PEERS, ACTIVELAB, *map(with_our_fusion, (*PEERS, ACTIVELAB))),
            data,
            markets,
        )
        for name, (suite, data, markets) in {
            "random": ("sources", SPAM, ("random",)),
            "drawn": ("drawn", SPAM, None),
            "recorded": ("recorded", ("babe", "music"), None),
        }.items()
    },
}
