"""Finding a model's conditions: from its environment, or from what the model itself remembers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from alp_agents.rl.playing.conditions import (
    DEFAULT_WARM_START,
    HAND_OVER,
    Conditions,
    Normalize,
    OwnWrapper,
    Stack,
    StackRows,
    Transform,
)
from alp_agents.rl.playing.layouts import LAYOUTS, MARKET, Layout, native_layout
from alp_agents.rl.playing.probing import (
    TRANSPARENT,
    base_difference,
    layer_names,
    vec_wrapper_difference,
    wrapper_difference,
)
from alp_gym.observation import LARGEST_COUNT
from alp_gym.support.errors import InputError

_LACKS_STATISTICS = (
    "this model was trained on normalized observations, and does not hold their statistics; "
    "give its VecNormalize as `env` to SB3Agent or to save_policy"
)


@dataclass(frozen=True)
class Traces:
    """What training leaves in a model, and in its zip."""

    actions: Mapping[str, Any]
    """The attributes of its action space."""
    shape: tuple[int, ...] | None
    bounds: tuple[float, float]
    last_seen: Any
    """Its last observation in training, or None."""
    met_vec_normalize: bool
    """Only on-policy models can tell, and not whether it normalized observations or only rewards."""

    @property
    def is_discrete(self) -> bool:
        return "n" in self.actions and "start" in self.actions

    @classmethod
    def of_model(cls, model: Any) -> Traces:
        space, last = model.observation_space, model._last_obs
        return cls(
            vars(model.action_space),
            space.shape,
            (np.min(getattr(space, "low", -np.inf)), np.max(getattr(space, "high", np.inf))),
            last[0] if isinstance(last, np.ndarray) else None,
            hasattr(model, "rollout_buffer") and model._last_original_obs is not None,
        )


def conditions_of(model: Any, env: Any, has_wrappers: bool) -> Conditions:
    """Read them from the vector environment that an SB3 model trained on, by default its own."""
    from stable_baselines3.common.vec_env import VecEnv

    env, traces = model.get_env() if env is None else env, Traces.of_model(model)
    if env is None:
        return conditions_from_traces(traces, has_wrappers)
    if not isinstance(env, VecEnv):
        raise InputError(f"env must be the vector environment of training, not a {type(env).__name__}")
    if env.observation_space.shape != traces.shape or env.action_space != model.action_space:
        raise InputError("env has other observations or actions than the model; give that of its training")

    transforms, met_vec_normalize = _vec_transforms(env)
    inner = env.unwrapped
    # A model that was loaded into this environment may have been trained in another.
    traces = replace(traces, met_vec_normalize=traces.met_vec_normalize and not met_vec_normalize)
    if any(isinstance(transform, Normalize) for transform in transforms):
        traces = replace(traces, last_seen=None)
    if transforms:
        shape: Any = inner.observation_space.shape
        last = traces.last_seen
        traces = replace(traces, shape=shape, last_seen=None if last is None else last[..., -shape[-1] :])
    if getattr(inner, "closed", False):
        # Its processes are gone, and cannot be asked for their settings.
        found = conditions_from_traces(traces, has_wrappers)
    else:
        found = _conditions_in(inner, traces, has_wrappers)
    return replace(found, transforms=[*found.transforms, *transforms])


def conditions_from_traces(traces: Traces, has_wrappers: bool) -> Conditions:
    """For a model without its environment."""
    if has_wrappers:
        _check_not_normalized(traces, can_be_checked=False)
        return Conditions(warm_start=DEFAULT_WARM_START, wrappers=None)
    if not traces.is_discrete or int(traces.actions["start"]):
        raise InputError(
            f"this model's actions are not payment levels; it was trained on another environment, or "
            f"under an action wrapper. {HAND_OVER}"
        )
    layout, n_levels, stacking = _layout_and_stacking(int(traces.actions["n"]), traces.shape)
    _check_not_normalized(traces, can_be_checked=True)
    last = None if traces.last_seen is None else traces.last_seen.ravel()[-layout.size(n_levels) :]
    if traces.bounds != (0, 1) or (last is not None and not _is_genuine(last, layout)):
        raise InputError(
            "this model was trained on observations that a wrapper had changed. "
            f"{HAND_OVER} or, if that was VecNormalize, give it as `env` to SB3Agent or to save_policy"
        )
    if layout.chooses_items:
        return Conditions(layout, n_levels, transforms=stacking)
    prices = None if last is None else layout.split(last)[1][:, layout.block.index("price")].tolist()
    return Conditions(layout, n_levels, DEFAULT_WARM_START, prices, stacking)


def _vec_transforms(env: Any) -> tuple[list[Transform], bool]:
    """Innermost first, and whether there is a `VecNormalize`."""
    from stable_baselines3.common.vec_env import VecEnvWrapper, VecFrameStack, VecNormalize

    transforms: list[Transform] = []
    met_vec_normalize = False
    while isinstance(env, VecEnvWrapper):
        layer: Any = env
        kind, shape = type(layer), layer.venv.observation_space.shape
        met_vec_normalize |= kind is VecNormalize
        if kind is VecFrameStack and shape and layer.observation_space.shape[:-1] == shape[:-1]:
            transforms.insert(0, Stack(layer.stacked_obs.n_stack))
        elif kind is VecNormalize and shape and layer.norm_obs:
            sd = np.sqrt(layer.obs_rms.var + layer.epsilon)
            transforms.insert(0, Normalize(layer.obs_rms.mean.tolist(), sd.tolist(), layer.clip_obs))
        elif (kind is VecNormalize and not layer.norm_obs) or kind.__name__ in TRANSPARENT:
            pass
        elif difference := vec_wrapper_difference(layer):
            raise InputError(
                f"this model was trained under {kind.__name__}, which {difference} and cannot be replayed. "
                "Write it as a Gymnasium wrapper, which can be given as `wrappers=`"
            )
        env = layer.venv
    return transforms, met_vec_normalize


def _conditions_in(env: Any, traces: Traces, has_wrappers: bool) -> Conditions:
    """`env` is a vector environment without vector wrappers."""
    if not env.has_attr("scenario"):
        raise InputError("this model was trained on another environment than alp-gym's")
    scenario = env.get_attr("scenario", 0)[0]
    layout = native_layout(scenario.terms)
    differences = _own_wrappers(env)
    wrappers = [OwnWrapper(name, bool(difference)) for name, difference in differences]
    needed = [(name, difference) for name, difference in differences if difference]
    stacking: list[Transform] = []
    if has_wrappers:
        _check_not_normalized(traces, can_be_checked=False)
    else:
        names = [name for name, _ in needed]
        is_stacked = names[-1:] == ["FrameStackObservation"] and env.get_attr("padding_type", 0) == ["reset"]
        if names[: len(names) - is_stacked] in ([], ["MoreEvidence"]):
            wrappers = [wrapper for wrapper in wrappers if not wrapper.is_needed]
        else:
            causes = ", and ".join(f"{name}, which {difference}" for name, difference in needed)
            raise InputError(f"this model was trained under {causes}. {HAND_OVER}")
        traced = conditions_from_traces(traces, has_wrappers=False)
        layout, stacking = traced.layout or layout, list(traced.transforms)
    fusion = env.get_attr("fusion", 0)[0] if layout.chooses_items else None
    return replace(Conditions.of_scenario(layout, scenario, fusion), transforms=stacking, wrappers=wrappers)


def _own_wrappers(env: Any) -> list[tuple[str, str]]:
    """Innermost first: each one's name, and the difference that it makes."""
    *names, base = layer_names(env.env_method("__str__", indices=0)[0])
    layer = env.envs[0] if hasattr(env, "envs") else None
    elsewhere = "runs in another process, where it cannot be checked"
    if base not in ("LabelMarketEnv", "LabelSourcesEnv") and (
        difference := base_difference(layer.unwrapped) if layer else elsewhere
    ):
        raise InputError(
            f"this model was trained on the subclass {base}, which {difference}. "
            "Write the change as a wrapper, which can be given as `wrappers=`"
        )
    found = []
    for name in names:
        if name == "NormalizeObservation":
            raise InputError(
                "this model was trained under NormalizeObservation, whose statistics cannot be replayed; "
                "train it under VecNormalize"
            )
        if name not in TRANSPARENT:
            found.append((name, wrapper_difference(layer) if layer else elsewhere))
        layer = layer and layer.env
    return found[::-1]


def _layout_and_stacking(
    n_actions: int, shape: tuple[int, ...] | None
) -> tuple[Layout, int, list[Transform]]:
    for layout in LAYOUTS:
        n_levels, rest = divmod(n_actions, layout.n_rules)
        size = layout.size(n_levels)
        match shape:
            case [length] if not rest and length % size == 0:
                return layout, n_levels, [] if length == size else [Stack(length // size)]
            case [frames, length] if not rest and length == size:
                return layout, n_levels, [StackRows(frames)]
    raise InputError(
        f"this model takes observations of shape {shape}, but {MARKET.env_id} with {n_actions} payments "
        f"gives ({MARKET.size(n_actions)},); it was trained on another environment, or under a wrapper. "
        f"{HAND_OVER}"
    )


def _check_not_normalized(traces: Traces, can_be_checked: bool) -> None:
    """`can_be_checked`: whether `_is_genuine` will look at the last observation."""
    last, (low, high) = traces.last_seen, traces.bounds
    if last is not None and (last.min() < low or last.max() > high):
        raise InputError(_LACKS_STATISTICS)
    if traces.met_vec_normalize and (last is None or not can_be_checked):
        raise InputError(
            "this model was trained under VecNormalize, and does not hold its settings or statistics; "
            "give it as `env` to SB3Agent or to save_policy"
        )


def _is_genuine(observation: Any, layout: Layout) -> bool:
    """Masks are 0 or 1, counts are whole, and shares agree with counts. Few changes keep all that."""
    whole, blocks = layout.split(observation.astype(np.float64))
    scaled = whole[layout.whole.index("labels")]
    labels = np.expm1(scaled * np.log(LARGEST_COUNT))
    is_genuine = np.isin(blocks[:, -layout.n_rules :], (0, 1)).all() and abs(labels - round(labels)) < 0.1
    if layout.chooses_items or scaled == 1:
        return bool(is_genuine)
    prices, counts, shares = (
        blocks[:, layout.block.index(name)] for name in ("price", "labels", "label_share")
    )
    agree = np.allclose(np.expm1(counts * np.log(LARGEST_COUNT)) / max(labels, 1), shares, atol=1e-3)
    return bool(is_genuine and agree and prices.max() == 1)
