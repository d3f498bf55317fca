import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from scipy import stats
from typer.testing import CliRunner

from alp_agents.crowdbudget import allocate, error_chances, fuse
from alp_bench.allocation import experiment, votes
from alp_bench.allocation.command import allocation
from alp_bench.analysis.statistics import holm
from alp_gym.support.errors import InputError

CHECKOUT = Path(__file__).parents[3]
GALAXY_ZOO = CHECKOUT.parent / "shared/data/crowd/galaxy_zoo2/votes.csv"
VOTES = "task,worker,label\na,1,yes\na,2,Yes\na,3,no\na,4,yes\nb,1,no\nb,2,no\nc,1,yes\nc,2,no\n"
ONE_EACH = "--budget 1 --max-cost 1 --repetitions 2"


@pytest.fixture(autouse=True)
def in_a_folder_with_votes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("votes.csv").write_text(VOTES)
    Path("truth.csv").write_text("Task;Truth\nb;NO\na;no\nz;yes\n")
    Path("counts.csv").write_text("up,down\n8,2\n0,0\n3,7\n1,4\n")


def run(options):
    """What the command prints, and its figures by budget and allocator."""
    app = typer.Typer()
    app.command()(allocation)
    output = CliRunner().invoke(app, ["--name", "run", *options.split()], catch_exceptions=False).output
    figures = pd.DataFrame(**json.loads(Path("allocation/run.json").read_text())["figures"])
    return output, figures.set_index(["budget", "allocator"])


def test_simulated_tasks_match_the_binomial_sum_and_are_plotted():
    output, figures = run("--tasks 60 --budget 3 --budget 1 --repetitions 4")
    assert figures.loc[(3, "equal-responses"), "error"] == pytest.approx(0.104)
    assert figures.loc[3, "error"].idxmin() == "greedy"
    assert "worse than no other allocator" in output
    assert Path("allocation/run.png").read_bytes().startswith(b"\x89PNG")


def test_a_loss_is_reported():
    output, _ = run("--tasks 200 --true-accuracy 0.55 --budget 5 --repetitions 5")
    assert "crowdbudget at 5 Σc, p =" in output


@pytest.mark.parametrize(
    ("options", "error", "note"),
    [
        ("votes.csv", (1 / 4 + 0 + 1 / 2) / 3, "against the consensus"),
        ("votes.csv --truth truth.csv", (3 / 4 + 0) / 2, "1 left out for having no truth"),
        ("counts.csv --counts up down --min-responses 10 --min-agreement 0.8", 0.2, "3 left out"),
    ],
)
def test_one_response_errs_as_often_as_the_recorded_votes(options, error, note):
    output, figures = run(f"{options} {ONE_EACH}")
    assert figures.loc[(1, "greedy"), "error"] == pytest.approx(error)
    assert note in output


def test_the_exact_sum_matches_resampling_beyond_what_was_recorded():
    recorded = pd.read_csv("votes.csv").query("task == 'a'").assign(label=lambda rows: rows["label"] != "no")
    drawn = recorded.sample(60_000, replace=True, random_state=0).assign(task=np.arange(60_000) // 6)
    _, figures = run("votes.csv --min-responses 3 --budget 6 --max-cost 1 --repetitions 2")
    assert figures.loc[(6, "equal-responses"), "error"] == pytest.approx(1 - fuse(drawn).mean(), abs=0.01)


def test_the_p_values_are_scipys_with_holms_correction():
    errors = np.random.default_rng(0).normal(size=(1, 5, 30)) + np.array([1, 0, 0.3, 0.5, 2])[:, None]
    raw = stats.ttest_rel(errors[0, :1], errors[0, 1:], axis=1, alternative="greater").pvalue
    corrected = experiment.summarize(errors, (1,))["p_greedy_worse"][1:].to_numpy()
    assert corrected[raw.argmin()] == pytest.approx(4 * raw.min())
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_the_stored_simulated_figures_are_current():
    stored = json.loads((CHECKOUT / "benchmarks/results/allocation/simulated.json").read_text())
    expected = pd.DataFrame(**stored["figures"]).query("budget == 5")["error"].to_numpy()
    assert run("--budget 5")[1]["error"].to_numpy() == pytest.approx(expected)


@pytest.mark.skipif(not GALAXY_ZOO.exists(), reason="needs the Galaxy Zoo 2 votes in ../shared")
def test_on_galaxy_zoo_greedy_is_near_the_best_that_costs_alone_allow():
    kept = votes.keep_clear_tasks(votes.read_counts(GALAXY_ZOO, ("smooth", "features_or_disk")), 30, 0.8)
    assert len(kept) == 1535
    costs = np.random.default_rng(0).integers(100, 1001, len(kept)) / 100
    budget, counts = 5 * costs.sum(), np.arange(200)
    curve = np.array(
        [error_chances(count + np.zeros(1535), votes.consensus_accuracies(kept)).mean() for count in counts]
    )
    # Weak duality: each price of money gives a floor under every plan, even one made knowing this curve.
    floor = max(
        (curve + price * np.outer(costs, counts)).min(axis=1).sum() - price * budget
        for price in np.geomspace(1e-4, 1e-2, 100)
    )
    greedy = curve[allocate(costs, budget, "greedy")].sum()
    assert floor <= greedy <= 1.01 * floor
    assert greedy < curve[allocate(costs, budget, "equal-responses")].sum()
    assert curve[allocate(costs, budget)].sum() / 4 < floor


@pytest.mark.parametrize(
    ("options", "bad_file", "cause"),
    [
        ("bad.csv", VOTES + "c,3,maybe\n", "row 10, column 'label': 'maybe' is none of the classes"),
        ("bad.csv", VOTES + "c,3,\n", "row 10, column 'label': an empty cell"),
        ("bad.csv", "task,label\na,1\n", "two different labels"),
        ("bad.csv", "task,label\n", "no answers"),
        ("bad.csv --counts up down", "up,down\n1,-2\n", "row 2, column 'down': '-2' is not a count"),
        ("bad.csv --counts up down", "up,down\n0.8,0.2\n", "'0.8' is not a count"),
        ("votes.csv --truth bad.csv", "task,truth\na,1\n", "row 2, column 'truth': '1' is none of"),
        ("votes.csv --truth bad.csv", "task,truth\nz,no\n", "none of the tasks"),
        ("votes.csv --min-responses 9", "", "no task has at least 9"),
        ("votes.csv --min-agreement 80", "", "from 0 to 1, not 80"),
        ("votes.csv --tasks 5", "", "for simulated tasks"),
        ("--truth truth.csv", "", "need a file of votes"),
        ("--budget 0", "", "multiple of the summed costs"),
        ("--repetitions 1", "", "repetitions"),
        ("--min-cost 20", "", "--max-cost 10 is below --min-cost 20"),
        ("--name ../run", "", "plain name"),
    ],
)
def test_bad_input_is_named(options, bad_file, cause):
    Path("bad.csv").write_text(bad_file)
    with pytest.raises(InputError, match=cause):
        run(options)
