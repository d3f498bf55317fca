"""The `LabelMarket-v0` environment."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from alp_gym.buyer.requester import Requester
from alp_gym.buyer.terms import Terms
from alp_gym.datasets import load_task
from alp_gym.observation import Observation, observation_space, observe
from alp_gym.rewards import REWARDS
from alp_gym.support.checks import one_of, whole_number
from alp_gym.support.errors import InputError
from alp_gym.support.seeding import stream
from alp_gym.world.crowds.market import error_kinds
from alp_gym.world.markets import DRAWN, Market, make_market
from alp_gym.world.simulation import Scenario, Simulation

# Episodes without a seed of their own get one that nobody would choose for testing.
UNCHOSEN_SEEDS = (2**62, 2**63)


class LabelMarketEnv(gymnasium.Env[Observation, Any]):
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

    metadata = {"render_modes": ["rgb_array", "ansi"], "render_fps": 10}  # noqa: RUF012

    def __init__(
        self,
        *,
        dataset: Any = "spam",
        target: str | None = None,
        positive: Any = None,
        exclude: Sequence[str] = (),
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
        terms = Terms.from_dollars(payments, budget, batch_size, labels_per_item)
        n_levels = len(terms.payments)
        self._reward = REWARDS[one_of(reward, "reward", REWARDS)]
        self.render_mode = render_mode and one_of(render_mode, "render_mode", self.metadata["render_modes"])
        self._drawn_market = market if isinstance(market, str) and market in DRAWN else None
        self._market = make_market(market, terms.payments, stream(0, "market"))
        is_synthetic = isinstance(dataset, str) and dataset == "synthetic"
        if is_synthetic and (target is not None or positive is not None or len(exclude)):
            raise InputError('"synthetic" has no columns to name with target, positive or exclude')
        self.scenario = Scenario(
            terms=terms,
            error_kinds=error_kinds(errors, n_levels),
            warm_start=whole_number(warm_start, "warm_start", 0),
            gold_labels=whole_number(gold_labels, "gold_labels", 0),
            max_holdout=whole_number(max_holdout, "max_holdout", 20),
            learner=learner,
            learner_options=dict(learner_options or {}),
            task=None
            if is_synthetic
            else load_task(dataset, target=target, positive=positive, exclude=exclude),
        )
        self.action_space = gymnasium.spaces.Discrete(n_levels)
        self.observation_space = observation_space(n_levels)
        self._simulation: Simulation | None = None
        self._terminated = False

    @property
    def simulation(self) -> Simulation:
        """The current episode, hidden parts included. For scoring and plots, never for an agent."""
        if self._simulation is None:
            raise gymnasium.error.ResetNeeded("call reset() before using the environment")
        return self._simulation

    @property
    def requester(self) -> Requester:
        """All that an agent may know."""
        return self.simulation.requester

    @property
    def market(self) -> Market:
        """This episode's market. `market.spec()` replays it under other seeds."""
        return self.simulation.market

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """`options={"market": ...}` plays this one episode in another market."""
        super().reset(seed=None if seed is None else whole_number(seed, "seed", 0))
        if seed is None:
            seed = int(self.np_random.integers(*UNCHOSEN_SEEDS))
        for name in options or ():
            one_of(name, "reset option", ["market"])
        spec = options["market"] if options else self._drawn_market
        market = self._market
        if spec is not None:
            market = make_market(spec, self.scenario.terms.payments, stream(seed, "market"))
        self._simulation = Simulation(self.scenario, market, seed)
        self._terminated = False
        return observe(self.requester), self._info(cost=self.requester.spent)

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        simulation, requester = self.simulation, self.requester
        level = self._level(action)
        if self._terminated:
            raise InputError(f"step({level}) came after the episode ended; call reset() first")
        if not requester.affordable()[level]:
            self._terminated = True
            return observe(requester), 0.0, True, False, self._info(cost=0.0)
        auc_before = simulation.auc
        cost = simulation.buy(level)
        reward = self._reward(simulation.auc - auc_before, cost, 1 - requester.share_spent)
        self._terminated = not requester.can_buy()
        return observe(requester), reward, self._terminated, False, self._info(cost)

    def action_masks(self) -> NDArray[np.bool_]:
        """Which levels are affordable, as MaskablePPO wants it."""
        return self.requester.affordable()

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        from alp_gym import rendering

        draw = rendering.as_text if self.render_mode == "ansi" else rendering.as_pixels
        return draw(self.simulation)

    def _level(self, action: Any) -> int:
        if isinstance(action, np.ndarray) and action.size == 1:
            action = action.item()
        return whole_number(action, "action", 0, self.requester.n_levels - 1)

    def _info(self, cost: float) -> dict[str, Any]:
        return {
            "auc": self.simulation.auc,
            "cost": cost,
            "spent": self.requester.spent,
            "n_labels": self.requester.n_labels,
            "action_mask": self.action_masks().astype(np.int8),
        }
