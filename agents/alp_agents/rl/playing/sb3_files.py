"""Reading the zip of `model.save()` as weights alone. SB3's own `load` unpickles, and so can run code."""

import base64
import io
import json
import pickle
import pickletools
import re
import zipfile
from typing import Any

import numpy as np

from alp_agents.rl.playing.conditions import Conditions
from alp_agents.rl.playing.inspection import Traces, conditions_from_traces
from alp_agents.rl.playing.networks import Network, network_from_state
from alp_gym.support.commands import import_extra
from alp_gym.support.errors import InputError

WEIGHTS = "policy.pth"


def read_sb3_zip(archive: zipfile.ZipFile, has_wrappers: bool) -> tuple[Network, Conditions]:
    """Beside each pickled object, the zip's JSON lists that object's attributes, which is all we need."""
    described = json.loads(archive.read("data"))
    state = {name: tensor.numpy() for name, tensor in read_tensors(archive.read(WEIGHTS)).items()}
    traces, module = _traces(described), described["policy_class"]["__module__"]
    exploration = described.get("exploration_rate")
    network = network_from_state(module, described["policy_kwargs"], state, traces, exploration)
    return network, conditions_from_traces(traces, has_wrappers)


def read_tensors(content: bytes) -> Any:
    """What `torch.save` wrote, if that was only tensors and plain values."""
    torch = import_extra("torch", "rl")
    try:
        return torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError) as error:
        raise InputError("its weights are damaged, or hold more than tensors") from error


def _traces(described: dict[str, Any]) -> Traces:
    space, last = described["observation_space"], described["_last_obs"]
    shape = space["_shape"] and tuple(space["_shape"])
    low, high = (_numbers_in(space.get(side, "-inf inf")) for side in ("low", "high"))
    return Traces(
        described["action_space"],
        shape,
        (min(low), max(high)),
        _floats_in(last, (described["n_envs"], *shape))[0] if shape and last else None,
        "rollout_buffer_class" in described and described["_last_original_obs"] is not None,
    )


def _numbers_in(printed_array: str) -> list[float]:
    return [float(number) for number in re.findall(r"-?(?:inf|\d[\d.e+-]*)", printed_array)]


def _floats_in(pickled_array: dict[str, str], shape: tuple[int, ...]) -> Any:
    """An array's numbers are the longest run of bytes in its pickle, which is listed and never run."""
    operations = pickletools.genops(base64.b64decode(pickled_array[":serialized:"]))
    run = max((argument for _, argument, _ in operations if isinstance(argument, bytes | bytearray)), key=len)
    return np.frombuffer(run, f"f{len(run) // np.prod(shape)}").reshape(shape)
