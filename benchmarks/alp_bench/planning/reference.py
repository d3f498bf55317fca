"""The runs whose episodes ship with the package, each at a size that two cores can play."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from alp_agents.specs import parse_spec
from alp_bench.planning.plan import Plan, make_plan
from alp_bench.planning.suites import FAST, REPETITIONS, SUITES

LEARNED = ("ppo", "dqn")
ADAPTIVE = (FAST, "alp-bayes", *LEARNED)
EVERYONE = ("alp-mtr", *ADAPTIVE, "min-pay", "max-pay", "crowdbudget")
MAIN_SUITES = ("paper", "switching", "random", "shocks")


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

    def plan(self, without: Collection[str] = (), tables: Path = Path(), baseline: str | None = None) -> Plan:
        agents = SUITES[self.suite].agents if self.agents is None else self.agents
        return make_plan(
            [agent for agent in agents if parse_spec(agent).target not in without],
            self.suite,
            tables / self.table if self.table else self.datasets,
            self.markets,
            self.repetitions,
            baseline,
            hindsight=False if self.table else None,
            keywords=self.keywords,
        )


SPAM, PEN_DIGITS, CONCAVE = ("spam",), ("pendigits",), ("concave",)
MODEL_BASED = (FAST, "alp-bayes")
REFERENCE_RUNS = {
    **{suite: ReferenceRun(suite, agents=EVERYONE) for suite in MAIN_SUITES},
    **{suite: ReferenceRun(suite, REPETITIONS) for suite in ("omissions", "linear", "best-decisions")},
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
    "five-payments": ReferenceRun("five-payments", 10, MODEL_BASED, SPAM),
    "svm": ReferenceRun("svm", 10, MODEL_BASED, PEN_DIGITS, CONCAVE),
    "bagging": ReferenceRun("bagging", 2, datasets=PEN_DIGITS, markets=CONCAVE),
    "budget-50": ReferenceRun("budget-50", 10, ADAPTIVE),
    "budget-500": ReferenceRun("budget-500", 8, ADAPTIVE),
    "dearest": ReferenceRun("dearest", 10, ADAPTIVE),
    **{
        table: ReferenceRun("random", 10, ADAPTIVE, table=f"{table}.csv", keywords={"target": target})
        for table, target in {"magic": "class", "adult": "income", "optdigits_odd": "is_odd"}.items()
    },
}
