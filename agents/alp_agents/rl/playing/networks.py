"""Trained networks in NumPy: from an observation to a score for each action."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from alp_agents.rl.playing.inspection import Traces
from alp_agents.rl.playing.layouts import LAYOUTS, Layout
from alp_gym.observation import Observation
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
MASKED_SCORE = -100.0
SHARED_ACTIVATION = "SiLU"
"""The shared network has no other, whatever `activation_fn` says."""

# For each module of policy classes: the kind of network, its default activation, and the names in
# the state dict of the layers that choose the action.
_ACTOR = r"mlp_extractor\.policy_net\.\d+|action_net"
_SHARED_ACTOR = r"(mlp_extractor\.actor|q_net\.q_net)\.(encode|compare|score)"
_FLATTEN = "<class 'stable_baselines3.common.torch_layers.FlattenExtractor'>"
SB3_POLICIES = {
    "stable_baselines3.common.policies": ("mlp", "Tanh", _ACTOR),
    "sb3_contrib.common.maskable.policies": ("mlp", "Tanh", _ACTOR),
    "stable_baselines3.dqn.policies": ("mlp", "ReLU", r"q_net\.q_net\.\d+"),
    "alp_agents.rl.shared": ("shared", SHARED_ACTIVATION, _SHARED_ACTOR),
}


@dataclass(frozen=True, eq=False)
class Network:
    """An "mlp" reads the whole observation. A "shared" one is `alp_agents.rl.shared.LevelNetwork`.

    `takes_masks` is for an "mlp" of MaskablePPO. `exploration` is how often a DQN takes a random action;
    other models draw from their scores' softmax.
    """

    kind: str
    activation: str
    layers: list[Layer]
    takes_masks: bool = False
    exploration: float | None = None

    def __post_init__(self) -> None:
        one_of(self.kind, "kind of network", ("mlp", "shared"))
        one_of(self.activation, "activation", ACTIVATIONS)
        if not all(np.isfinite(array).all() for layer in self.layers for array in layer):
            raise InputError("this policy's weights are not all finite: its training diverged")

    def scores(self, observation: Observation) -> Array:
        """Logits or Q-values."""
        return self._shared(observation) if self.kind == "shared" else self._mlp(observation.ravel())

    def _mlp(self, values: Array) -> Array:
        for layer in self.layers[:-1]:
            values = ACTIVATIONS[self.activation](_linear(values, layer))
        return _linear(values, self.layers[-1])

    @cached_property
    def _layout(self) -> Layout:
        return {len(each.whole) + 2 * len(each.block): each for each in LAYOUTS}[self.layers[0][0].shape[1]]

    def _shared(self, observation: Observation) -> Array:
        encode, compare, score = self.layers
        activate, layout = ACTIVATIONS[self.activation], self._layout
        whole, levels = layout.split(INPUT_GAIN * (observation - 0.5))
        encoded = activate(_linear(_beside(levels, whole, levels.mean(axis=0)), encode))
        compared = activate(_linear(_beside(encoded, encoded.max(axis=0)), compare))
        is_open = layout.split(observation)[1][:, -layout.n_rules :] > 0
        return np.where(is_open, _linear(compared, score), MASKED_SCORE).T.ravel()


def network_from_state(
    module: str,
    options: Mapping[str, object],
    state: Mapping[str, Array],
    traces: Traces,
    exploration: float | None,
) -> Network:
    """From an SB3 policy's module name, `policy_kwargs` (or their text) and state dict."""
    extractor = str(options.get("features_extractor_class", _FLATTEN))
    faults = {
        f"a policy from {module}": module not in SB3_POLICIES,
        f"a policy with the feature extractor {extractor}": extractor != _FLATTEN,
        "a policy whose observations are not one array": traces.shape is None,
        "a policy whose actions are not payment levels": not traces.is_discrete,
    }
    _refuse(*(fault for fault, is_found in faults.items() if is_found))
    kind, activation, pattern = SB3_POLICIES[module]
    if kind == "mlp" and "activation_fn" in options:
        known = {f"<class 'torch.nn.modules.activation.{name}'>": name for name in ACTIVATIONS}
        if (given := str(options["activation_fn"])) not in known:
            _refuse(f"a policy with the activation {given}, and not one of {', '.join(ACTIVATIONS)},")
        activation = known[given]
    names = [match[1] for key in state if (match := re.fullmatch(rf"({pattern})\.weight", key))]
    layers = [(state[f"{name}.weight"], state[f"{name}.bias"]) for name in names]
    return Network(kind, activation, layers, "maskable" in module, exploration)


def _refuse(*faults: str) -> None:
    if faults:
        raise InputError(
            f"{faults[0]} cannot run from its weights alone, as the MlpPolicy of PPO, A2C, DQN or "
            "MaskablePPO can; load the model yourself and wrap it in SB3Agent"
        )


def _linear(values: Array, layer: Layer) -> Array:
    return values @ layer[0].T + layer[1]


def _beside(rows: Array, *common: Array) -> Array:
    return np.hstack([rows, np.concatenate(common)[None].repeat(len(rows), axis=0)])
