"""The `LabelMarket-v0` environment."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import gymnasium

from alp_gym.base_env import LabelEnv
from alp_gym.buyer.terms import Terms
from alp_gym.datasets import task_or_classes
from alp_gym.datasets.synthetic import generator_of
from alp_gym.observation import Observation, observation_space, observe
from alp_gym.support.keywords import reads_json
from alp_gym.world.crowds.market import MarketCrowd, MarketSupply
from alp_gym.world.markets import Market
from alp_gym.world.simulation import Scenario, Simulation


class LabelMarketEnv(LabelEnv):
    """Buy labels batch by batch, at a payment whose effect on quality is unknown and changes.

    ## Action Space
    `Discrete(len(payments))`: what to pay per label for the next batch.

    ## Observation Space
    Numbers from 0 to 1, computed from the requester alone: see `alp_gym.observation`.

    ## Rewards
    By default the batch's change in holdout AUC divided by its cost: see `alp_gym.rewards`.

    ## Episode End
    It terminates when the money or the pool cannot cover the cheapest batch, or when the chosen
    batch cannot be paid, which buys nothing and earns 0. It is never truncated.

    ## Arguments
    docs/environment.md describes each keyword.
    """

    @reads_json
    def __init__(
        self,
        *,
        dataset: Any = "spam",
        target: str | None = None,
        positive: Any = None,
        exclude: Sequence[str] = (),
        kinds: Mapping[str, str] | None = None,
        embed: bool | str = False,
        market: Any = "random",
        errors: str | Sequence[str] = "random",
        payments: Sequence[float] = (0.02, 0.14, 0.25),
        budget: float = 150,
        batch_size: int = 10,
        warm_start: int = 3,
        labels_per_item: int = 1,
        gold_labels: int = 0,
        learner: Any = "auto",
        learner_options: Mapping[str, Any] | None = None,
        max_holdout: int = 20_000,
        reward: str = "gain_per_cost",
        render_mode: str | None = None,
    ) -> None:
        terms = Terms.of_payments(payments, budget, batch_size, labels_per_item)
        self.supply = MarketSupply(terms, market, errors)
        task, n_classes = task_or_classes(
            dataset, target=target, positive=positive, exclude=exclude, kinds=kinds, embed=embed
        )
        terms = replace(terms, n_classes=n_classes)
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
        self.action_space = gymnasium.spaces.Discrete(len(terms.sources))
        self.observation_space = observation_space(len(terms.sources))

    @property
    def market(self) -> Market:
        """This episode's market. `market.spec()` replays it under other seeds."""
        crowd = self.simulation.crowd
        assert isinstance(crowd, MarketCrowd)
        return crowd.market

    def simulate(self, seed: int, options: Mapping[str, Any]) -> Simulation:
        """The option `market` plays this one episode in another market."""
        return Simulation(self.scenario, self.supply.in_market(options.get("market")), seed)

    def _observe(self) -> Observation:
        return observe(self.requester)
