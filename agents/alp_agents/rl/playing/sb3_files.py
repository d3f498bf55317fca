"""Reading the zip of `model.save()` as weights alone. SB3's own `load` unpickles, and so can run code."""

from __future__ import annotations

import base64
import io
import json
import pickle
import pickletools
import zipfile
from typing import Any

import numpy as np

from alp_agents.rl.playing.conditions import Conditions, conditions_from_shape, count_levels
from alp_agents.rl.playing.networks import Array, Network, network_from_state
from alp_gym.support.commands import import_extra
from alp_gym.support.errors import InputError

WEIGHTS = "policy.pth"


def read_sb3_zip(archive: zipfile.ZipFile) -> tuple[Network, Conditions]:
    """Beside each pickled object, the zip's JSON lists that object's attributes, which is all we need."""
    described = json.loads(archive.read("data"))
    state = {name: tensor.numpy() for name, tensor in read_tensors(archive.read(WEIGHTS)).items()}
    network = network_from_state(described["policy_class"]["__module__"], described["policy_kwargs"], state)
    n_levels, shape = count_levels(described["action_space"]), described["observation_space"]["_shape"]
    return network, conditions_from_shape(n_levels, shape, _floats_in(described["_last_obs"]))


def read_tensors(content: bytes) -> Any:
    """What `torch.save` wrote, if that was only tensors and plain values."""
    torch = import_extra("torch", "rl")
    try:
        return torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError) as error:
        raise InputError("its weights are damaged, or hold more than tensors") from error


def _floats_in(pickled_array: dict[str, str] | None) -> Array | None:
    """An array's numbers are the longest run of bytes in its pickle, which is listed and never run."""
    if pickled_array is None:
        return None
    operations = pickletools.genops(base64.b64decode(pickled_array[":serialized:"]))
    runs = [argument for _, argument, _ in operations if isinstance(argument, bytes | bytearray)]
    return np.frombuffer(max(runs, key=len), np.float32)
