"""The suites: frozen tables of settings, each with the agents that it compares unless told otherwise."""

import functools
import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from alp_bench.planning.hard import hard_task

DATASETS = ("spam", "mushroom", "pendigits")
CURVES = ("asymptotic", "concave", "fixed")
SWITCHES = tuple(f"{before}-to-{after}" for before, after in itertools.permutations(CURVES, 2))
HARD_ERRORS = ("features", "favour-negative")
FAST = "alp-mtr-fast"
REPETITIONS = 20


class Keywords(dict[str, Any]):
    """A data set or a market of a suite, with other keywords of the environment that go with it."""


@dataclass(frozen=True)
class Suite:
    """Every data set in every market. `keywords` go to the environment."""

    about: str
    datasets: tuple[str, ...] | Mapping[str, Any] = DATASETS
    markets: tuple[str, ...] | Mapping[str, Any] = CURVES
    keywords: Mapping[str, Any] = field(default_factory=dict)
    agents: tuple[str, ...] = (FAST,)
    baseline: str = "uniform"
    hindsight: bool = False
    repetitions: int = REPETITIONS
    seeds_apart: bool = False
    """Whether each setting has seeds of its own, so that no two share their luck."""
    chooses_items: bool = False
    """Whether the environment is `LabelSources-v0`."""
    without: tuple[tuple[str, str], ...] = ()
    """Pairs of a data set and a market that are no settings."""

    def place(self, dataset: str, market: str) -> int:
        """The setting's number, where the seeds are apart."""
        pairs = list(itertools.product(self.datasets, self.markets))
        return pairs.index((dataset, market)) if self.seeds_apart and (dataset, market) in pairs else 0


def _steady(*quality: float) -> list[dict[str, Any]]:
    return [{"from": 0, "quality": list(quality)}]


def _variants(about: str, *options: str, agent: str = FAST, **fields: Any) -> Suite:
    return Suite(about, agents=(agent, *(f"{agent}({option})" for option in options)), **fields)


def _batch_size(size: int) -> Suite:
    agent = f"{FAST}(opening_batches={300 // size})"
    return Suite(
        f"Appendix E: batches of {size}, 300 opening labels", keywords={"batch_size": size}, agents=(agent,)
    )


def _sourcing(about: str, datasets: Any, markets: Any, baseline: str, **fields: Any) -> Suite:
    return Suite(
        about, datasets, markets, agents=("alp-select",), baseline=baseline, chooses_items=True, **fields
    )


def _biased(kind: str, quality: float) -> Keywords:
    return Keywords(market=_steady(quality, 0.95, 0.95), errors=(kind, "random", "random"))


SHARED_MISTAKES = [
    {"source": "model a", "price": 0.0001, "kind": "model", "accuracy": 0.8},
    {"source": "model b", "price": 0.001, "kind": "model", "accuracy": 0.85},
    {"source": "model c", "price": 0.0002, "kind": "model", "accuracy": 0.78},
    {"source": "model d", "price": 0.0005, "kind": "model", "accuracy": 0.82},
    {"source": "people", "price": 0.14, "kind": "crowd", "accuracy": 0.9},
]
BIASES = {
    "constant": _biased("constant", 0.5),
    "one-sided": _biased("one-sided", 0.4),
    "inverted": _biased("random", 0.2),
    "features": _biased("features", 0.85),
    "shared": Keywords(sources=SHARED_MISTAKES),
}
PAYMENT_MARKETS = (*CURVES, "random")
PEN_DIGITS = ("pendigits",)
SUITES = {
    "paper": Suite("Table 3: three data sets under three curves", hindsight=True),
    "switching": Suite("Table 5: the curve changes at half the budget", markets=SWITCHES, hindsight=True),
    "random": Suite("A new random market in each repetition", markets=("random",), hindsight=True),
    "shocks": Suite("The best level turns bad early, once or twice", markets=("shocks",), hindsight=True),
    "hard": Suite(
        "Six prices, rare classes, a small budget, frequent change and biased errors",
        {f"{name}-hard": functools.partial(hard_task, name) for name in DATASETS},
        {kind: Keywords(market="volatile", errors=kind) for kind in HARD_ERRORS},
        {"payments": (0.02, 0.03, 0.05, 0.09, 0.15, 0.25), "budget": 50},
        hindsight=True,
        repetitions=200,
        seeds_apart=True,
    ),
    # LabelSources-v0.
    "sources": _sourcing(
        "The settings of paper and random with items open to choice, and drawn sources",
        (*DATASETS, "pendigits10"),
        {**{name: name for name in PAYMENT_MARKETS}, "drawn": Keywords()},
        "alp-bayes",
        without=(
            ("mushroom", "drawn"),
            ("pendigits", "drawn"),
            *(("pendigits10", name) for name in PAYMENT_MARKETS),
        ),
    ),
    "drawn": _sourcing(
        "Six new sources in each repetition, for two classes and for ten",
        ("spam", "pendigits10"),
        {"drawn": Keywords()},
        "alp-bayes",
    ),
    "biased": _sourcing(
        "Nothing is trusted, and the cheap sources are biased", ("spam", "pendigits"), BIASES, "uniform"
    ),
    "recorded": _sourcing(
        "The recorded answers of real crowds, language models and experts",
        ("headlines", "babe", "appendicitis", "music"),
        {"recorded": Keywords()},
        "activelab",
    ),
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
CUSTOM_SOURCES = _sourcing("Your own sources", ("spam",), {"sources": Keywords()}, "uniform")
