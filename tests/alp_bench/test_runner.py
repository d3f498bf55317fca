"""Long runs: continuing, failing agents, and other processes."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import alp_bench
from alp_bench.api import play_plan
from alp_bench.planning.plan import make_plan
from alp_bench.running import runner, watch
from alp_bench.storage.store import FILE_NAME, Store
from alp_gym import InputError

# It draws from NumPy's global generator, and waits at one seed for as long as the folder $HOLD is there.
WAITING_AGENT = """
import os, pathlib, time
import numpy as np
from alp_agents.base import Agent

class Waiting(Agent):
    def choose(self, requester):
        while self.seed == 1_000_002 and os.path.isdir(os.environ.get("HOLD", "")):
            pathlib.Path(os.environ["HOLD"], str(os.getpid())).touch()
            time.sleep(0.05)
        return int(np.random.choice(np.flatnonzero(requester.affordable())))
"""
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


def plan_for(table, agents, repetitions=6, **arguments):
    return make_plan(agents, None, table, "concave", repetitions, keywords={"budget": 20}, **arguments)


def figures(results):
    return results.episodes.drop(columns=["dataset", "ms_per_decision"])


def start(*arguments, before="", **options):
    code = f"from alp_bench.cli import main; {before}\nmain()"
    common = ["run", "--datasets", "table.csv", "--markets", "concave", "--budget", "20", "--out", "out"]
    return subprocess.Popen([sys.executable, "-c", code, *common, *arguments], text=True, **options)


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def test_only_missing_episodes_are_played(table, tmp_path, capsys):
    play_plan(plan_for(table, "max-pay", 2), tmp_path, 1, None, quiet=False)
    more = play_plan(plan_for(table, "max-pay,min-pay", 3), tmp_path, 1, None, quiet=False)
    assert "9 episodes: 4 stored, 5 to play" in capsys.readouterr().err
    fresh = play_plan(plan_for(table, "max-pay,min-pay", 3), None, 1, None, quiet=True)
    pd.testing.assert_frame_equal(figures(more), figures(fresh))


@posix_only
@pytest.mark.parametrize(("stop", "workers"), [("SIGINT", 0), ("SIGKILL", 1)])
def test_a_stopped_run_continues_to_the_same_results(table, module, tmp_path, capsys, stop, workers):
    agent, hold = f"{module(WAITING_AGENT)}:Waiting", tmp_path / "hold"
    hold.mkdir()
    table.to_csv("table.csv", index=False)
    process = start(
        *("--agents", agent, "--repetitions", "6", "--workers", str(workers)),
        before="import signal; signal.signal(signal.SIGINT, signal.default_int_handler)",
        env={**os.environ, "HOLD": str(hold)},
        stderr=subprocess.PIPE,
    )
    try:
        (waiting,) = wait_for(lambda: os.listdir(hold))
        with Store(tmp_path / "out" / FILE_NAME, read_only=True) as store:
            wait_for(lambda: store.query("SELECT 1 FROM episodes"))
        process.send_signal(getattr(signal, stop))
        said = process.communicate(timeout=120)[1]
        wait_for(lambda: not is_running(waiting))
    finally:
        process.kill()
        hold.rename("released")
    assert stop == "SIGKILL" or (
        "the same command continues" in said and "seed 1000002" in said and "Traceback" not in said
    )

    continued = play_plan(plan_for("table.csv", agent), tmp_path / "out", 0, None, quiet=False)
    said = capsys.readouterr().err
    assert " 0 stored" not in said and " 0 to play" not in said
    unbroken = play_plan(plan_for("table.csv", agent), None, 0, None, quiet=True)
    pd.testing.assert_frame_equal(figures(continued), figures(unbroken))


def test_a_full_disk_is_named_and_the_run_continues(table, tmp_path):
    plan = plan_for(table, "max-pay", 30)
    with Store(tmp_path / FILE_NAME) as store:
        store.query(
            "PRAGMA max_page_count = 1"
        )  # SQLite then fails as on a full disk once the file must grow.
        with pytest.raises(OSError, match=r"disk is full\. Free some space, and the same command continues"):
            runner.Runner(runner.Console(quiet=True), 1).carry_out(plan, store)
    assert 0 < len(alp_bench.load(tmp_path).episodes) < 60
    continued, unbroken = (play_plan(plan, folder, 1, None, quiet=True) for folder in (tmp_path, None))
    pd.testing.assert_frame_equal(figures(continued), figures(unbroken))


def test_a_failing_agent_is_reported_and_the_rest_kept(small, capsys):
    calls = []

    def broken(observation):
        calls.append(None)
        return 1 / 0

    with pytest.warns(UserWarning, match="broken is left out.*concave, seed 1000000: ZeroDivisionError"):
        board = alp_bench.run([broken, "max-pay"], **small | {"repetitions": 3})
    assert board.set_index("agent")["repetitions"].to_dict() == {"uniform": 3, "max-pay": 3}
    assert list(board.attrs["failures"]) == ["broken"]
    assert "return 1 / 0" in capsys.readouterr().err
    assert len(calls) == 1
    with pytest.raises(InputError, match="the baseline broken failed"):
        alp_bench.run("max-pay", baseline=broken, **small)


def test_workers_start_each_episode_afresh_and_outlive_a_crash(table, module):
    name = module(
        """
        import os
        from alp_agents.base import Agent
        calls = []
        def counting(observation):
            calls.append(None)
            return int(len(calls) < 5)
        class Crashing(Agent):
            def choose(self, requester):
                return os._exit(1) if self.seed == 1_000_002 else 0
        """
    )
    plan = plan_for(table, f"crashing={name}:Crashing", 3, baseline=f"counting={name}:counting")
    results = play_plan(plan, None, 1, None, quiet=True)
    assert "seed 1000002: its process died" in results.failures["crashing"]
    assert results.repetitions == {"counting": 3}
    assert results.episodes["paid $0.14"].nunique() == 1 and results.episodes["paid $0.14"].all()


def test_an_episode_that_hangs_is_named_and_timed_out(table, module, capsys, monkeypatch):
    monkeypatch.setattr(watch, "LEAST_SECONDS", 0.5)
    name = module("def stuck(observation):\n    return sum(range(10**15))")
    results = play_plan(plan_for(table, f"stuck={name}:stuck", 1), None, 1, None, quiet=False, timeout=3)
    assert results.failures == {
        "stuck": "dataset, concave, seed 1000000: it did not end within the timeout of 3 s"
    }
    assert results.repetitions == {"uniform": 1}
    assert ":stuck on dataset, concave, seed 1000000 is still playing after" in capsys.readouterr().err


def test_a_slow_baseline_brings_the_repetitions_that_are_stored(table, tmp_path, capsys):
    slow = "alp-mtr(folds=2, omissions=1, opening_batches=10, repeats=1)"
    play_plan(plan_for(table, [], 2, baseline=slow), tmp_path, 1, None, quiet=False)
    assert "has 2 episodes to play: about" in capsys.readouterr().err
    results = play_plan(plan_for(table, "max-pay", None, baseline=slow), tmp_path, 1, None, quiet=False)
    assert "4 episodes: 2 stored, 2 to play" in (said := capsys.readouterr().err)
    assert "has 2 stored repetitions" in said
    assert results.leaderboard["repetitions"].tolist() == [2, 2]
    beside = play_plan(plan_for(table, slow, None), tmp_path, 1, None, quiet=True).leaderboard
    assert beside.set_index("agent")["repetitions"].to_dict() == {"uniform": 20, slow: 2}


@posix_only
def test_a_cluster_that_loses_a_worker_gives_the_same_results(table, module, tmp_path):
    distributed = pytest.importorskip("distributed")

    agent, hold, elsewhere = f"{module(WAITING_AGENT)}:Waiting", tmp_path / "hold", tmp_path / "elsewhere"
    hold.mkdir()
    elsewhere.mkdir()
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, **loopback) as cluster, ThreadPoolExecutor() as threads:
        # The workers start in another folder, so the agent's module has to travel with the run.
        command = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            cluster.scheduler_address,
            "--no-nanny",
        ]
        command += ["--nthreads=1", "--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        environment = {**os.environ, "HOLD": str(hold)}
        workers = [subprocess.Popen(command, cwd=elsewhere, env=environment) for _ in range(2)]
        try:
            wait_for(lambda: len(cluster.scheduler.workers) == 2)
            running = threads.submit(
                play_plan, plan_for(table, agent), None, 1, cluster.scheduler_address, True
            )
            (pid,) = wait_for(lambda: os.listdir(hold) or (running.done() and running.result()))
            next(worker for worker in workers if worker.pid == int(pid)).kill()
            hold.rename("released")
            results = running.result(timeout=180)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    here = play_plan(plan_for(table, agent), None, 0, None, quiet=True)
    pd.testing.assert_frame_equal(figures(results), figures(here))
