"""The kernels compiled for plainer processors than this one. The docstring is the printed title."""

import hashlib
from collections.abc import Iterator

import gymnasium
from llvmlite.binding import get_host_cpu_features

from alp_agents import make_agent
from alp_agents.episode import play
from alp_bench.speed.processes import run
from alp_bench.speed.timing import Workload
from alp_gym import ENV_ID

AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2,+popcnt,+lzcnt"}
GENERIC = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
CASES = [("spam", "forest"), ("mushroom", "bagging"), ("pendigits10", "forest"), ("pendigits10", "linear")]
PROGRAM = """
import json, sys
from alp_bench.speed.processors import episodes_digest
from alp_bench.speed.steps import episodes
from alp_bench.speed.timing import Workload
workload = Workload.load(sys.argv[2:], [], int(sys.argv[1]))
print(json.dumps([episodes_digest(), list(episodes(workload))]))
"""


def processors(workload: Workload) -> Iterator[str]:
    """A step of a uniform episode, compiled for AVX2 alone and for a generic processor"""
    here = episodes_digest()
    for name, variables in {"AVX2": AVX2, "generic": GENERIC}.items():
        if variables is AVX2 and not get_host_cpu_features().get("avx2"):
            yield f"{name}: this processor lacks it"
            continue
        digest, lines = run(PROGRAM, workload.peer_fits, *workload.bundled, **variables)
        yield f"{name}: {'the same episodes' if digest == here else 'OTHER EPISODES'} as for this processor"
        yield from lines


def episodes_digest() -> str:
    digest = hashlib.sha256()
    for dataset, learner in CASES:
        env = gymnasium.make(ENV_ID, dataset=dataset, learner=learner, budget=60)
        digest.update(play(env, make_agent("uniform"), 0).auc.tobytes())
        digest.update(env.get_wrapper_attr("requester").held_out_scores().tobytes())
    return digest.hexdigest()
