"""The `LabelSources-v0` environment."""

import numbers
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import gymnasium

from alp_gym.base_env import LabelEnv
from alp_gym.buyer.fusion import FUSIONS
from alp_gym.buyer.selection import RULES
from alp_gym.buyer.terms import MAX_SOURCES, MOST_BATCHES_IN_BUDGET, Source, Terms
from alp_gym.datasets import RECORDED, task_or_classes
from alp_gym.datasets.synthetic import generator_of
from alp_gym.items import Task
from alp_gym.observation import Observation
from alp_gym.sources_observation import observation_space, observe
from alp_gym.support.checks import one_of, whole_number
from alp_gym.support.errors import InputError
from alp_gym.support.keywords import reads_json
from alp_gym.support.money import to_nanos
from alp_gym.world.crowds.base import Hire
from alp_gym.world.crowds.market import MarketSupply
from alp_gym.world.crowds.recorded import RecordedCrowd
from alp_gym.world.crowds.supply import DescribedSupply, DrawnSupply
from alp_gym.world.simulation import Scenario, Simulation

USUAL_BUDGET = 150
USUAL_PAYMENTS = (0.02, 0.14, 0.25)
DRAWN_SOURCES = 6


class LabelSourcesEnv(LabelEnv):
    """Buy labels from named sources, whose worth is unknown and changes, for items of your choice.

    ## Action Space
    `Discrete(3 * n_sources)`: action `rule * n_sources + source` spends about a hundredth of the budget
    on that source, for the next, the uncertain or the doubtful items. `step` also takes a `Request`.

    ## Observation Space
    Numbers from 0 to 1, computed from the requester alone: see `alp_gym.sources_observation`.

    ## Rewards
    By default the step's change in holdout AUC divided by its cost: see `alp_gym.rewards`.

    ## Episode End
    It terminates when no answer can be bought, or after a masked action, which buys nothing and earns 0.
    It is never truncated.

    ## Arguments
    docs/sources.md describes each keyword.
    """

    reset_options = ("market", "fusion")

    @reads_json
    def __init__(
        self,
        *,
        dataset: Any = "spam",
        target: str | None = None,
        positive: Any = None,
        exclude: Sequence[str] = (),
        id_column: str | None = None,
        kinds: Mapping[str, str] | None = None,
        embed: bool | str = False,
        sources: Any = None,
        answers: Any = None,
        market: Any = None,
        errors: str | Sequence[str] | None = None,
        payments: Sequence[float] | None = None,
        budget: float | None = None,
        fusion: str | None = None,
        warm_start: int = 0,
        gold_labels: int = 0,
        learner: Any = "auto",
        learner_options: Mapping[str, Any] | None = None,
        max_holdout: int = 20_000,
        reward: str = "gain_per_cost",
        render_mode: str | None = None,
    ) -> None:
        self.fusion = fusion and one_of(fusion, "fusion", FUSIONS)
        columns = {
            "target": target,
            "positive": positive,
            "exclude": exclude,
            "id_column": id_column,
            "kinds": kinds,
            "embed": embed,
        }
        has_market = any(keyword is not None for keyword in (market, errors, payments))
        is_recorded = answers is not None or (
            isinstance(dataset, str) and dataset in RECORDED and not has_market
        )
        if has_market and (is_recorded or sources is not None):
            raise InputError(
                "market, errors and payments make payment levels the sources; give no other sources"
            )

        self.supply: Hire
        task: Task | None
        if is_recorded:
            from alp_gym.datasets.recorded import load_recorded

            recorded = load_recorded(dataset, sources=sources, answers=answers, **columns)
            task, n_classes, listed = recorded.task, recorded.task.n_classes, recorded.sources
            self.supply, budget = (
                partial(RecordedCrowd, recorded),
                recorded.budget if budget is None else budget,
            )
        else:
            task, n_classes = task_or_classes(dataset, **columns)
        budget_nanos = to_nanos(USUAL_BUDGET if budget is None else budget, "budget")
        if has_market:
            levels = Terms.of_payments(USUAL_PAYMENTS if payments is None else payments, 1)
            self.supply = MarketSupply(levels, "random" if market is None else market, errors or "random")
            listed = levels.sources
        elif not is_recorded:
            self.supply, listed = _simulated(DRAWN_SOURCES if sources is None else sources, budget_nanos)

        terms = Terms(listed, budget_nanos, n_classes=n_classes, whole_batches=False)
        scenario = Scenario(
            task,
            terms,
            warm_start,
            gold_labels,
            max_holdout,
            learner,
            dict(learner_options or {}),
            generator_of(dataset),
        )
        super().__init__(scenario, reward, render_mode)
        self.action_space = gymnasium.spaces.Discrete(len(RULES) * len(listed))
        self.observation_space = observation_space(len(listed))

    def simulate(self, seed: int, options: Mapping[str, Any]) -> Simulation:
        """The option `fusion` is an agent's own, which counts unless the environment was given one."""
        supply = self.supply
        if options.get("market") is not None:
            if not isinstance(supply, MarketSupply):
                raise InputError("the reset option market needs an environment that was made with a market")
            supply = supply.in_market(options["market"])
        return Simulation(self.scenario, supply, seed, self.fusion or options.get("fusion") or "alp")

    def _observe(self) -> Observation:
        return observe(self.requester)

    def _counted(self, cost: float) -> float:
        """A free answer must not earn without limit."""
        return max(cost, self.requester.budget / MOST_BATCHES_IN_BUDGET)


def _simulated(sources: Any, budget_nanos: int) -> tuple[Hire, tuple[Source, ...]]:
    """Drawn sources are listed as free, since each episode has its own prices."""
    if isinstance(sources, numbers.Number):
        count = whole_number(sources, "sources", 1, MAX_SOURCES)
        return DrawnSupply(count, budget_nanos), tuple(Source(f"source {n + 1}", 0) for n in range(count))
    supply = DescribedSupply.read(sources)
    return supply, tuple(source for source, _ in supply.sources)
