"""Agents made from a plain function, or from a Stable-Baselines3 model in memory."""

import copy
import dataclasses
from collections.abc import Callable
from typing import Any

from alp_agents.rl.playing.conditions import Conditions
from alp_agents.rl.playing.inspection import conditions_of
from alp_agents.rl.playing.observing import ObservingAgent, Sight, check_same_spaces, explored
from alp_agents.rl.playing.replay import Wrappers
from alp_gym.observation import Observation
from alp_gym.support.checks import parameters_of


class ObservationAgent(ObservingAgent):
    """A function from an observation to an action, both as the environment and any `wrappers` have them."""

    def __init__(
        self,
        function: Callable[[Observation], Any],
        seed: int = 0,
        warm_start: int = 0,
        wrappers: Wrappers = None,
    ) -> None:
        super().__init__(seed, Conditions(warm_start=warm_start, wrappers=None if wrappers else ()), wrappers)
        self.function = function

    def predict(self, sight: Sight, state: None) -> tuple[Any, None]:
        return self.function(sight.observation), None


class SB3Agent(ObservingAgent):
    """A copy of any SB3 model's policy as it is now, masked and recurrent ones included.

    Normalization, stacked frames and the warm start are read from `env`, the vector environment of
    training, which by default is the model's own. Without one, or with a closed `SubprocVecEnv`, the
    default warm start is assumed. `wrappers` puts your own Gymnasium wrappers around an environment.
    """

    def __init__(
        self,
        model: Any,
        env: Any = None,
        seed: int = 0,
        warm_start: int | None = None,
        deterministic: bool = True,
        wrappers: Wrappers = None,
    ) -> None:
        conditions = conditions_of(model, env, bool(wrappers))
        if warm_start is not None:
            conditions = dataclasses.replace(conditions, warm_start=warm_start)
        super().__init__(seed, conditions, wrappers, is_recurrent=hasattr(model.policy, "lstm_actor"))
        # A policy keeps its last distribution, whose tensors cannot be copied after a gradient step.
        distribution = getattr(getattr(model.policy, "action_dist", None), "distribution", None)
        self.policy = copy.deepcopy(model.policy, {id(distribution): None})
        self.deterministic = deterministic
        self._exploration = getattr(model, "exploration_rate", None)
        self._takes_masks = "action_masks" in parameters_of(self.policy.predict)

    def check_spaces(self, shape: tuple[int, ...] | None, action_space: Any) -> None:
        check_same_spaces(
            (self.policy.observation_space.shape, self.policy.action_space), (shape, action_space)
        )

    def predict(self, sight: Sight, state: Any) -> tuple[Any, Any]:
        import torch

        masks = {"action_masks": sight.masks()} if self._takes_masks else {}
        with torch.random.fork_rng(enabled=not self.deterministic):
            if not self.deterministic:
                torch.manual_seed(int(sight.rng().integers(2**63)))
            action, state = self.policy.predict(
                sight.observation, state, deterministic=self.deterministic, **masks
            )
        if not self.deterministic and self._exploration is not None:
            return explored(sight.rng(), self._exploration, self.policy.action_space.n, action[()]), state
        return action[()], state
