"""The file of a saved policy. docs/models.md describes it."""

import json
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from alp_agents.rl.playing.conditions import TRANSFORMS, Conditions, OwnWrapper
from alp_agents.rl.playing.layouts import LAYOUTS
from alp_agents.rl.playing.networks import SHARED_ACTIVATION, Network
from alp_agents.rl.playing.sb3_files import WEIGHTS, read_sb3_zip
from alp_gym import BEHAVIOUR_VERSION
from alp_gym.support.atomic import replacing
from alp_gym.support.errors import InputError

FORMAT_VERSION = 2
MAX_BYTES = 500_000_000


class Saved(NamedTuple):
    network: Network
    conditions: Conditions
    deterministic: bool
    training: dict[str, Any]


def write_policy(path: Path, saved: Saved) -> None:
    network, conditions = saved.network, saved.conditions
    described = {
        "format_version": FORMAT_VERSION,
        "behaviour_version": BEHAVIOUR_VERSION,
        "features": conditions.layout and conditions.layout.features,
        "network": network.kind,
        "activation": network.activation,
        "layers": len(network.layers),
        "takes_masks": network.takes_masks,
        "exploration": network.exploration,
        "deterministic": saved.deterministic,
        "n_levels": conditions.n_levels,
        "payments": conditions.payments,
        "warm_start": conditions.warm_start,
        "fusion": conditions.fusion,
        "transforms": [[type(step).__name__, vars(step)] for step in conditions.transforms],
        "wrappers": conditions.wrappers,
        "training": saved.training,
    }
    arrays: dict[str, Any] = {"description": json.dumps(described)}
    for index, (weights, biases) in enumerate(network.layers):
        arrays |= {f"weights_{index}": weights, f"biases_{index}": biases}
    with replacing(path) as file:
        np.savez_compressed(file, **arrays)


def read_policy(path: Path, has_wrappers: bool) -> Saved:
    """From our own file, or from SB3's zip."""
    with zipfile.ZipFile(path) as archive:
        if (size := sum(member.file_size for member in archive.infolist())) > MAX_BYTES:
            raise InputError(f"it unpacks to {size:,} bytes, and the limit is {MAX_BYTES:,}")
        if WEIGHTS in archive.namelist():
            return Saved(*read_sb3_zip(archive, has_wrappers), deterministic=True, training={})
    with np.load(path, allow_pickle=False) as arrays:
        described = _current(json.loads(arrays["description"].item()))
        layers = [(arrays[f"weights_{i}"], arrays[f"biases_{i}"]) for i in range(described["layers"])]
    layout = next((each for each in LAYOUTS if each.features == described["features"]), None)
    if layout is None and described["features"] is not None:
        raise InputError("it was trained on an observation with other features; train it again")
    network = Network(
        described["network"],
        described["activation"],
        layers,
        described["takes_masks"],
        described["exploration"],
    )
    conditions = Conditions(
        layout,
        described["n_levels"],
        described["warm_start"],
        described["payments"],
        [TRANSFORMS[name](**fields) for name, fields in described["transforms"]],
        described["wrappers"] and [OwnWrapper(*wrapper) for wrapper in described["wrappers"]],
        described["fusion"],
    )
    return Saved(network, conditions, described["deterministic"], described["training"])


def _current(described: dict[str, Any]) -> dict[str, Any]:
    if described["format_version"] > FORMAT_VERSION:
        raise InputError(f"its format {described['format_version']} is newer than this alp-gym; upgrade")
    if described["behaviour_version"] != BEHAVIOUR_VERSION:
        raise InputError(
            f"it was trained on behaviour version {described['behaviour_version']} of the environment, "
            f"and this is version {BEHAVIOUR_VERSION}; train it again"
        )
    if described["format_version"] == 1:
        described |= {"takes_masks": False, "exploration": None, "fusion": None, "wrappers": []}
        if described["network"] == "shared":
            # Format 1 noted an `activation_fn` that the network had ignored.
            described["activation"] = SHARED_ACTIVATION
    return described
