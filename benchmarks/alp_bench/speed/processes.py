"""What needs a process of its own: start-up, memory and scale. Each docstring is a printed title."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import alp_gym
from alp_bench.speed.timing import Workload, seconds

COMMANDS = {
    "alp-bench": "alp_bench.cli",
    "alp-train": "alp_agents.rl.cli",
    "alp-campaign": "alp_agents.campaign.cli",
}
IMPORT = "import time, gymnasium; t = time.perf_counter(); import alp_gym; print(time.perf_counter() - t)"
FIRST_STEP = "import gymnasium; e = gymnasium.make('alp_gym:LabelMarket-v0'); e.reset(); e.step(0); print(0)"
# Linux starts a new program's `ru_maxrss` at the peak of the process that launched it.
PEAK_MEGABYTES = """
import pathlib, resource, sys
def peak_megabytes():
    if sys.platform == "linux":
        return int(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) // 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 2**20
"""
MEMORY = """
import gymnasium, alp_gym
from alp_agents import make_agent
from alp_agents.episode import play
env, peaks = gymnasium.make("LabelMarket-v0", dataset=sys.argv[1]), []
for seed in range(int(sys.argv[2])):
    play(env, make_agent("uniform"), seed)
    peaks.append(peak_megabytes())
play(env, make_agent("min-pay"), 0)
print([peaks[len(peaks) // 10], peaks[-1], peak_megabytes()])
"""
SCALE = """
import time, gymnasium, numpy, alp_gym
values = numpy.random.default_rng(0).random((500_000, int(sys.argv[1])), numpy.float32)
dataset = values, values[:, :5].sum(axis=1) > 2.5
env, steps = gymnasium.make("LabelMarket-v0", dataset=dataset, budget=1500, market="fixed"), []
env.reset(seed=0)
for labels in (7_000, 70_000):
    while env.unwrapped.requester.n_labels < labels:
        env.unwrapped.simulation.buy_batch(0)
    env.step(0)
    started = time.process_time()
    for _ in range(10):
        env.step(0)
    steps.append((time.process_time() - started) / 10)
print([*steps, peak_megabytes()])
"""
FUSION_SCALE = """
import time, numpy
from alp_agents import make_agent
from alp_bench.speed.sourcing import SOURCES
from alp_gym.buyer.ledger import Request
from alp_gym.sources_env import LabelSourcesEnv
size, times = int(sys.argv[1]), []
values = numpy.random.default_rng(0).random((size * 10 // 7 + 2, 10), numpy.float32)
dataset = values, values[:, :5].sum(axis=1) > 2.5
simulation = LabelSourcesEnv(dataset=dataset, sources=SOURCES, budget=size / 10).simulate(0, {})
requester, agent = simulation.requester, make_agent("alp-select")
for source, rows in enumerate([(0, size * 6 // 10), (size * 4 // 10, size * 8 // 10), (0, 100)]):
    simulation.buy(Request(source, numpy.arange(*rows)))
def decide():
    simulation.buy(agent.request(requester))
for work in (requester.reading, requester.pool_probabilities, decide, requester.reading):
    started = time.process_time()
    work()
    times.append(time.process_time() - started)
print([*times, peak_megabytes()])
"""
N_LOG_N_GROWTH = 12.6


def startup(workload: Workload) -> Iterator[str]:
    """Start-up"""
    yield f"import alp_gym, beyond Gymnasium   {statistics.median(run(IMPORT) for _ in range(5)):.3f} s"
    for command, module in COMMANDS.items():
        arguments = [sys.executable, "-c", f"from {module} import main; main()", "--help"]
        took = seconds(lambda: subprocess.check_output(arguments), 5)  # noqa: B023
        yield f"{command + ' --help':35}{took:.2f} s"
    yield f"first step, cache warm             {seconds(lambda: run(FIRST_STEP), 3):.2f} s"
    with tempfile.TemporaryDirectory() as folder:
        settings = _unwritable_install(Path(folder))
        cold, again = (seconds(lambda: run(FIRST_STEP, folder=folder, **settings)) for _ in range(2))
    yield f"first step, cold and read-only     {cold:.2f} s, and {again:.2f} s the next time"


def memory(workload: Workload) -> Iterator[str]:
    """Peak memory of a process that plays uniform episodes"""
    for index, name in enumerate(workload.paper):
        episodes = 20 if index else 1000
        early, late, cheap = run(PEAK_MEGABYTES + MEMORY, name, episodes)
        yield f"{name:18}{early} MB after {episodes // 10}, {late} after {episodes}, {cheap} with min-pay"


def scale(workload: Workload) -> Iterator[str]:
    """A step on 500,000 rows with a $1,500 budget, at 7,000 and at 70,000 labels"""
    for columns in (50, 1000):
        small, large, megabytes = run(PEAK_MEGABYTES + SCALE, columns)
        growth = f"{large / small:.1f} × (n log n: {N_LOG_N_GROWTH} ×)"
        yield f"{columns:4} columns  {1000 * small:.0f} ms, {1000 * large:.0f} ms = {growth}   {megabytes} MB"


def fusion_scale(workload: Workload) -> Iterator[str]:
    """Fusion and alp-select's decision, with as many answers as items"""
    for size in (100_000, 1_000_000):
        first, model, decision, fusion, megabytes = run(PEAK_MEGABYTES + FUSION_SCALE, size)
        yield (
            f"{size:9,}   fusion {fusion:.2f} s, or {first:.1f} s with its judges' fits   "
            f"the model {model:.1f} s   decision {decision:.2f} s   {megabytes} MB"
        )


def run(program: str, *arguments: object, folder: str | None = None, **variables: str) -> Any:
    command = [sys.executable, "-c", program, *map(str, arguments)]
    return json.loads(subprocess.check_output(command, cwd=folder, env=os.environ | variables))


def _unwritable_install(folder: Path) -> dict[str, str]:
    """A copy of the package with a file where each cache folder would go, which stops even root."""
    package = folder / "alp_gym"
    shutil.copytree(Path(alp_gym.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for source in list(package.rglob("__init__.py")):
        source.with_name("__pycache__").touch()
    return {"XDG_CACHE_HOME": str(folder / "cache"), "NUMBA_CACHE_DIR": ""}
