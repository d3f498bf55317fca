"""The suites: frozen tables of settings, each with the agents that it compares unless told otherwise."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

DATASETS = ("spam", "mushroom", "pendigits")
CURVES = ("asymptotic", "concave", "fixed")
SWITCHES = tuple(f"{before}-to-{after}" for before, after in itertools.permutations(CURVES, 2))
FAST = "alp-mtr-fast"
REPETITIONS = 20


@dataclass(frozen=True)
class Suite:
    """Every data set in every market. `keywords` go to the environment."""

    about: str
    datasets: tuple[str, ...] = DATASETS
    markets: tuple[str, ...] | Mapping[str, Any] = CURVES
    keywords: Mapping[str, Any] = field(default_factory=dict)
    agents: tuple[str, ...] = (FAST,)
    baseline: str = "uniform"
    hindsight: bool = False


def _steady(*quality: float) -> list[dict[str, Any]]:
    return [{"from": 0, "quality": list(quality)}]


def _variants(about: str, *options: str, agent: str = FAST, **fields: Any) -> Suite:
    return Suite(about, agents=(agent, *(f"{agent}({option})" for option in options)), **fields)


def _batch_size(size: int) -> Suite:
    agent = f"{FAST}(opening_batches={300 // size})"
    return Suite(
        f"Appendix E: batches of {size}, 300 opening labels", keywords={"batch_size": size}, agents=(agent,)
    )


PEN_DIGITS = ("pendigits",)
SUITES = {
    "paper": Suite("Table 3: three data sets under three curves", hindsight=True),
    "switching": Suite("Table 5: the curve changes at half the budget", markets=SWITCHES, hindsight=True),
    "random": Suite("A new random market in each repetition", markets=("random",), hindsight=True),
    "shocks": Suite("The best level turns bad early, once or twice", markets=("shocks",), hindsight=True),
    # The paper's other studies.
    "constant-pay": Suite("Appendix A: always the lowest or highest payment", agents=("min-pay", "max-pay")),
    "omissions": _variants("Figure 7: one omission, not ten", "omissions=1", datasets=PEN_DIGITS),
    "single-cv": _variants(
        "Figure 8: one cross-validation, not four", "repeats=1", agent="alp-mtr", datasets=PEN_DIGITS
    ),
    "history": _variants(
        "Figure 9: omissions from the full history",
        "history=None",
        datasets=PEN_DIGITS,
        markets=CURVES + SWITCHES,
    ),
    "regulation": _variants(
        "Appendix D: a payment is forced after t batches without it",
        *(f"regulation={t}" for t in (10, 20, 30)),
        markets=CURVES + SWITCHES,
    ),
    **{f"batch-{size}": _batch_size(size) for size in (5, 15, 20)},
    "opening": _variants("Appendix G: the opening phase ±30%", "opening_batches=21", "opening_batches=39"),
    "five-payments": Suite("Appendix H: five levels", keywords={"payments": (0.02, 0.08, 0.14, 0.19, 0.25)}),
    "svm": Suite("Table 7: a support vector machine", keywords={"learner": "svm"}),
    "bagging": Suite("Table 8: bagged trees", keywords={"learner": "bagging"}),
    "repeated-labeling": Suite(
        "Appendix J: three labels per item and twice the budget",
        keywords={"labels_per_item": 3, "budget": 300},
    ),
    "linear": Suite(
        "Figure 10: label quality and count against spend",
        datasets=("spam",),
        markets=("asymptotic", "fixed", "linear"),
    ),
    "label-quality": Suite(
        "Appendix F: AUC against label count and quality",
        markets={f"q={tenths / 10}": _steady(*[tenths / 10] * 3) for tenths in range(6, 11)},
        keywords={"budget": 50},
        agents=(),
        baseline="min-pay",
    ),
    "best-decisions": Suite("Appendix I: best decisions and the gap", markets=("fixed",), hindsight=True),
    # What the paper describes in passing, and what its authors' code does.
    "rules": _variants("Other selection rules", "rule=printed", "rule=max_ratio"),
    "measures": _variants("EPI by other measures than AUC", "measure=accuracy", "measure=brier"),
    "stopping": _variants("Stopping early", "target_score=0.8", "stop_without_gain=True"),
    "gold": _variants("EPI on 100 gold labels", "gold=True", keywords={"gold_labels": 100}),
    "folds": _variants("Folds dealt again after each omission", "reshuffle_folds=True", agent="alp-mtr"),
    # Conditions that no agent was tuned for.
    **{
        f"budget-{budget}": Suite(
            f"Random markets and a budget of ${budget}", markets=("random",), keywords={"budget": budget}
        )
        for budget in (50, 500)
    },
    "dearest": Suite(
        "Only the dearest level is good",
        markets={"dearest": _steady(0.55, 0.6, 0.95), "dearest-over-chance": _steady(0.5, 0.5, 0.88)},
    ),
}
CUSTOM = Suite("Your own settings", datasets=("spam",), markets=("random",))
