import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from alp_agents.crowdbudget.command import allocate
from alp_gym.support.errors import InputError

TASKS = "task,cost\na,1\n007,2\nc,5\n"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(options, tasks=TASKS):
    Path("tasks.csv").write_text(tasks, encoding="utf-8")
    app = typer.Typer()
    app.command()(allocate)
    return CliRunner().invoke(app, ["tasks.csv", *options.split()], catch_exceptions=False).output


def read_plan():
    return pd.read_csv("plan.csv", dtype={"task": str}).to_dict("list")


def test_it_writes_the_plan_and_prints_the_expected_errors():
    output = run("--budget 24 --accuracy 0.8")
    assert read_plan() == {
        "task": ["a", "007", "c"],
        "cost": [1, 2, 5],
        "responses": [9, 5, 1],
        "spend": [9, 10, 5],
    }
    assert "Expected errors: 0.28 " in output  # 0.0196 + 0.0579 + 0.2
    assert "$24.00 of $24.00" in output
    assert "No response" not in output


def test_it_says_which_tasks_get_no_response_and_what_would_help():
    output = run("--budget 3")
    assert "No response for 1 of the 3 tasks: 'c'." in output
    assert "One response to every task costs $8.00" in output
    assert "equal-responses gives every task one" in run("--budget 8 --allocator crowdbudget --overwrite")


def test_it_finds_the_budget_for_a_wanted_error():
    assert "$8.00 of $8.00" in run("--errors 0.6 --accuracy 0.8")


@pytest.mark.parametrize(
    ("tasks", "options"),
    [
        ("My tasks\n\n ID ;Cost\na;1,00\n\nb;2,00\nc;5,00\n", ""),
        ("\ufeffTask ID\tcost\r\na\t$1\r\nb\t$2\r\nc\t$5\r\n", ""),
        ("price,url\n1,a\n2,b\n5,c\n", "--task-column url --cost-column price"),
    ],
)
def test_files_as_people_save_them_give_the_same_plan(tasks, options):
    run(f"--budget 24 --accuracy 0.8 {options}", tasks)
    assert read_plan()["responses"] == [9, 5, 1]


def test_other_columns_are_kept_and_stay_text():
    run("--budget 1", "task,cost,note\n=1+1,1,@home\n")
    assert (read_plan()["task"], read_plan()["note"]) == (["'=1+1"], ["'@home"])


@pytest.mark.parametrize(
    ("last_row", "cause"),
    [
        ("d,0", "row 6, column 'cost': '0' is not a cost"),
        ("d,-2", "row 6, column 'cost': '-2' is not a cost"),
        ("d,", "row 6, column 'cost': an empty cell"),
        ("d,cheap", "row 6, column 'cost': 'cheap'"),
        ("d,(2)", "row 6, column 'cost': '.2.' is not a cost"),
        ("d,inf", "row 6, column 'cost': 'inf'"),
        ("c ,1", "row 6, column 'task': 'c ' repeats the id in row 4"),
        (",1", "row 6, column 'task': an empty cell"),
    ],
)
def test_a_bad_row_is_named(last_row, cause):
    with pytest.raises(InputError, match=cause):
        run("--budget 10", f"{TASKS}\n{last_row}\n")
    assert not Path("plan.csv").exists()


@pytest.mark.parametrize(
    ("options", "tasks", "cause"),
    [
        ("--budget 0.5", TASKS, r"\$0.50 buys nothing: the cheapest response costs \$1.00"),
        ("", TASKS, "give either --budget"),
        ("--budget 9 --errors 1 --accuracy 0.8", TASKS, "give either --budget"),
        ("--errors 1", TASKS, "needs --accuracy"),
        ("--budget 9 --accuracy 80", TASKS, "not 80"),
        ("--budget 9 --out plan.xlsx", TASKS, "must end in .csv"),
        ("--budget 9 --out tasks.csv --overwrite", TASKS, "is the table of tasks"),
        ("--budget 9", "task,cost\n", "no tasks"),
        ("--budget 9", "name,cost\na,1\n", "--task-column: 'name', 'cost'"),
        ("--budget 9", "task,cost,spend\na,1,2\n", "adds a column 'spend'"),
    ],
)
def test_a_bad_request_is_named(options, tasks, cause):
    with pytest.raises(InputError, match=cause):
        run(options, tasks)
    assert Path("tasks.csv").read_text() == tasks


def test_an_earlier_plan_is_replaced_only_on_request():
    run("--budget 8")
    with pytest.raises(InputError, match="--overwrite"):
        run("--budget 24")
    assert sum(read_plan()["spend"]) == 8
    run("--budget 24 --overwrite")
    assert sum(read_plan()["spend"]) == 24


def test_the_commands_load_without_the_heavy_libraries():
    imports = "import sys, alp_agents.crowdbudget.command, alp_bench.allocation.command"
    subprocess.run([sys.executable, "-c", f"{imports}; assert 'pandas' not in sys.modules"], check=True)
