"""Agents made from a plain function, or from a Stable-Baselines3 model in memory."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from alp_agents.rl.playing.conditions import conditions_of
from alp_agents.rl.playing.observing import ObservingAgent
from alp_gym.buyer.requester import Requester
from alp_gym.observation import Observation, observe
from alp_gym.support.checks import whole_number


class ObservationAgent(ObservingAgent):
    """A function from an observation to an action."""

    def __init__(self, function: Callable[[Observation], Any], seed: int = 0, warm_start: int = 0) -> None:
        super().__init__(seed, warm_start)
        self.function = function

    def act(self, requester: Requester, memory: None) -> tuple[int, None]:
        action = self.function(observe(requester))
        if isinstance(action, np.ndarray) and action.size == 1:
            action = action.item()
        return whole_number(action, "the function's action", 0, requester.n_levels - 1), None


class SB3Agent(ObservingAgent):
    """A copy of any SB3 model's policy as it is now, masked and recurrent ones included.

    Normalization, stacked frames and the warm start are read from `env`, the vector environment of
    training, which by default is the model's own. Without one, or with a closed `SubprocVecEnv`, the
    default warm start is assumed.
    """

    def __init__(
        self,
        model: Any,
        env: Any = None,
        seed: int = 0,
        warm_start: int | None = None,
        deterministic: bool = True,
    ) -> None:
        self.conditions = conditions_of(model, env)
        is_recurrent = hasattr(model.policy, "lstm_actor")
        warm_start = self.conditions.warm_start if warm_start is None else warm_start
        super().__init__(seed, warm_start, has_memory=is_recurrent or self.conditions.stacks_frames)
        # A policy keeps its last distribution, whose tensors cannot be copied after a gradient step.
        distribution = getattr(getattr(model.policy, "action_dist", None), "distribution", None)
        self.policy = copy.deepcopy(model.policy, {id(distribution): None})
        self.deterministic = deterministic
        self._takes_masks = "action_masks" in inspect.signature(self.policy.predict).parameters

    def check_fit(self, requester: Requester) -> None:
        self.conditions.check_fit(requester)

    def act(self, requester: Requester, memory: Any) -> tuple[int, Any]:
        import torch

        frames, state = memory or (None, None)
        observation, frames = self.conditions.observe(requester, frames)
        masks = {"action_masks": requester.affordable()} if self._takes_masks else {}
        with torch.random.fork_rng(enabled=not self.deterministic):
            if not self.deterministic:
                torch.manual_seed(int(self.rng(requester).integers(2**63)))
            action, state = self.policy.predict(observation, state, deterministic=self.deterministic, **masks)
        return int(action.item()), (frames, state)
