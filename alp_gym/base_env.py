"""What the two environments share: an episode's life, its rewards, its info and its rendering."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from alp_gym.buyer.requester import Requester
from alp_gym.buyer.selection import action_masks, as_request
from alp_gym.observation import Observation
from alp_gym.rewards import REWARDS
from alp_gym.support.checks import one_of, whole_number
from alp_gym.support.errors import InputError
from alp_gym.support.keywords import as_json
from alp_gym.world.simulation import Scenario, Simulation

# Episodes without a seed of their own get one that nobody would choose for testing.
UNCHOSEN_SEEDS = (2**62, 2**63)


class LabelEnv(gymnasium.Env[Observation, Any]):
    metadata = {"render_modes": ["rgb_array", "ansi"], "render_fps": 10}  # noqa: RUF012
    reset_options: tuple[str, ...] = ("market",)

    def __init__(self, scenario: Scenario, reward: str, render_mode: str | None) -> None:
        self.scenario = scenario
        self._reward = REWARDS[one_of(reward, "reward", REWARDS)]
        self.render_mode = render_mode and one_of(render_mode, "render_mode", self.metadata["render_modes"])
        self._simulation: Simulation | None = None
        self._terminated = False

    @abstractmethod
    def simulate(self, seed: int, options: Mapping[str, Any]) -> Simulation:
        """The episode that `reset` would start. It leaves the current one alone."""

    @abstractmethod
    def _observe(self) -> Observation: ...

    @property
    def spec(self) -> Any:
        """What `gym.make` was given, in a form that survives JSON."""
        return vars(self).get("_spec")

    @spec.setter
    def spec(self, spec: Any) -> None:
        self._spec = spec and replace(spec, kwargs=as_json(spec.kwargs))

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

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=None if seed is None else whole_number(seed, "seed", 0))
        if seed is None:
            seed = int(self.np_random.integers(*UNCHOSEN_SEEDS))
        for name in options or ():
            one_of(name, "reset option", self.reset_options)
        self._simulation = self.simulate(seed, options or {})
        self._terminated = False
        return self._observe(), self._info(cost=self.requester.spent)

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        simulation, requester = self.simulation, self.requester
        if self._terminated:
            raise InputError(f"step({action}) came after the episode ended; call reset() first")
        if (request := as_request(requester, action)) is None:
            self._terminated = True
            return self._observe(), 0.0, True, False, self._info(cost=0.0)
        auc_before = simulation.auc
        cost = simulation.buy(request)
        simulation.score()
        reward = self.reward_for(simulation.auc - auc_before, cost)
        self._terminated = not requester.can_buy()
        return self._observe(), reward, self._terminated, False, self._info(cost)

    def reward_for(self, gain: float, cost: float) -> float:
        """What the step that was just taken earns, had it this gain in AUC and this cost."""
        return self._reward(gain, self._counted(cost), 1 - self.requester.share_spent)

    def action_masks(self) -> NDArray[np.bool_]:
        """Which actions buy something, as MaskablePPO wants it."""
        return action_masks(self.requester)

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        from alp_gym import rendering

        draw = rendering.as_text if self.render_mode == "ansi" else rendering.as_pixels
        return draw(self.simulation)

    def _counted(self, cost: float) -> float:
        """The cost as the reward sees it."""
        return cost

    def _info(self, cost: float) -> dict[str, Any]:
        return {
            "auc": self.simulation.auc,
            "cost": cost,
            "spent": self.requester.spent,
            "n_labels": self.requester.n_labels,
            "action_mask": self.action_masks().astype(np.int8),
        }
