"""Trained networks in NumPy: from an observation to a score for each level."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from alp_gym.observation import GLOBAL_FEATURES, LEVEL_FEATURES, Observation
from alp_gym.support.checks import one_of
from alp_gym.support.errors import InputError

Array = NDArray[np.float32]
Layer = tuple[Array, Array]
"""Weights (outputs × inputs) and biases."""

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "Tanh": np.tanh,
    "ReLU": lambda x: np.maximum(x, 0),
    "LeakyReLU": lambda x: np.maximum(x, 0.01 * x),
    "ELU": lambda x: np.where(x > 0, x, np.expm1(np.minimum(x, 0))),
    "SiLU": lambda x: x * (1 + np.tanh(x / 2)) / 2,
}
INPUT_GAIN = 4.0
"""Spreads observations of 0 to 1 over the range in which a new network's units bend."""

# For each module of policy classes: the kind of network, its default activation, and the names in
# the state dict of the layers that choose the action.
_ACTOR = r"mlp_extractor\.policy_net\.\d+|action_net"
SB3_POLICIES = {
    "stable_baselines3.common.policies": ("mlp", "Tanh", _ACTOR),
    "sb3_contrib.common.maskable.policies": ("mlp", "Tanh", _ACTOR),
    "stable_baselines3.dqn.policies": ("mlp", "ReLU", r"q_net\.q_net\.\d+"),
    "alp_agents.rl.shared": (
        "shared",
        "SiLU",
        r"(mlp_extractor\.actor|q_net\.q_net)\.(encode|compare|score)",
    ),
}


@dataclass(frozen=True, eq=False)
class Network:
    """An "mlp" reads the whole observation. A "shared" one is `alp_agents.rl.shared.LevelNetwork`."""

    kind: str
    activation: str
    layers: list[Layer]

    def __post_init__(self) -> None:
        one_of(self.kind, "kind of network", ("mlp", "shared"))
        one_of(self.activation, "activation", ACTIVATIONS)
        if not all(np.isfinite(array).all() for layer in self.layers for array in layer):
            raise InputError("this policy's weights are not all finite: its training diverged")

    def scores(self, observation: Observation) -> Array:
        """Logits or Q-values, whether or not a level is affordable."""
        return self._shared(observation) if self.kind == "shared" else self._mlp(observation.ravel())

    def _mlp(self, values: Array) -> Array:
        for layer in self.layers[:-1]:
            values = ACTIVATIONS[self.activation](_linear(values, layer))
        return _linear(values, self.layers[-1])

    def _shared(self, observation: Observation) -> Array:
        encode, compare, score = self.layers
        activate = ACTIVATIONS[self.activation]
        whole, levels = np.split(INPUT_GAIN * (observation - 0.5), [len(GLOBAL_FEATURES)])
        levels = levels.reshape(-1, len(LEVEL_FEATURES))
        encoded = activate(_linear(_beside(levels, whole, levels.mean(axis=0)), encode))
        compared = activate(_linear(_beside(encoded, encoded.max(axis=0)), compare))
        return _linear(compared, score)[:, 0]


def network_from_state(module: str, options: Mapping[str, object], state: Mapping[str, Array]) -> Network:
    """From an SB3 policy's module name, `policy_kwargs` (or their text) and state dict."""
    extractor = str(options.get("features_extractor_class", "FlattenExtractor"))
    if module not in SB3_POLICIES or "FlattenExtractor" not in extractor:
        raise InputError(
            f"a policy from {module} with {extractor} cannot run from its weights alone, as the MlpPolicy "
            "of PPO, A2C, DQN or MaskablePPO can; load the model yourself and wrap it in SB3Agent"
        )
    kind, activation, pattern = SB3_POLICIES[module]
    if "activation_fn" in options:
        activation = re.findall(r"\w+", str(options["activation_fn"]))[-1]
    names = [match[1] for key in state if (match := re.fullmatch(rf"({pattern})\.weight", key))]
    return Network(kind, activation, [(state[f"{name}.weight"], state[f"{name}.bias"]) for name in names])


def _linear(values: Array, layer: Layer) -> Array:
    return values @ layer[0].T + layer[1]


def _beside(rows: Array, *common: Array) -> Array:
    return np.hstack([rows, np.concatenate(common)[None].repeat(len(rows), axis=0)])
