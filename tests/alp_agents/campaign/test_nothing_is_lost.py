"""Kills, full disks, races, slips of the hand and later releases."""

import multiprocessing
import os
import re
import shutil
import signal
import sqlite3
from contextlib import closing
from itertools import count
from pathlib import Path

import pandas as pd
import pytest

from alp_agents.campaign import Campaign
from alp_agents.campaign.storage import database as store
from alp_gym.support.errors import InputError

resource = pytest.importorskip("resource", reason="these tests need POSIX processes")
FILE = Path("c/campaign.sqlite")
REFUSED = 7


def fork(action):
    def work():
        try:
            action()
        except InputError:
            os._exit(REFUSED)

    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    return process


def exit_code(process):
    process.join(60)
    return process.exitcode


def contents():
    if not FILE.exists():
        return []
    with closing(sqlite3.connect(FILE)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        # Without the times at which files were written.
        return [re.sub(r",(1\.\d+(e\+09)?|1\d{9}\.\d+),", ",", row) for row in database.iterdump()][1:-1]


@pytest.fixture(params=["start", "next", "add", "undo", "cancel", "extend", "migrate"])
def change(request, start, items, answers):
    """An action, a function that restores the state before it, and the contents before and after."""
    table = items(120)
    Path("c").mkdir()
    if request.param == "migrate":
        shutil.copy(Path(__file__).with_name("version_1_corrected.sqlite"), FILE)
    elif request.param != "start":
        campaign = start(table[:60])
        results = answers(campaign.next())
        campaign.add(results[:3])
    action = {
        "start": lambda: start(table),
        "next": lambda: campaign.next(another=True),
        "add": lambda: campaign.add(results),
        "migrate": lambda: Campaign("c"),
        "undo": lambda: campaign.undo(),
        "cancel": lambda: campaign.cancel(),
        "extend": lambda: campaign.extend(money=1, items=table),
    }[request.param]
    shutil.copytree("c", "before")
    before = contents()
    action()
    after = contents()
    assert before != after

    def restore():
        shutil.rmtree("c")
        shutil.copytree("before", "c")

    return action, restore, before, after


def test_kill_9_before_any_write_leaves_the_campaign_as_it_was(change):
    action, restore, before, after = change

    def killed_at(moment):
        connect, kinds = sqlite3.connect, set()

        def watch(statement):
            if (words := statement.split())[0] in ("INSERT", "UPDATE", "DELETE") or (
                kinds and words == ["COMMIT"]
            ):
                kinds.add(tuple(words[:3]))
            if len(kinds) > moment:
                os.kill(os.getpid(), signal.SIGKILL)

        def connect_and_watch(*arguments, **options):
            database = connect(*arguments, **options)
            database.execute("PRAGMA cache_size = 1")  # So that changes reach the file before the commit.
            database.set_trace_callback(watch)
            return database

        sqlite3.connect = connect_and_watch
        action()

    for moment in count():
        restore()
        if (code := exit_code(fork(lambda moment=moment: killed_at(moment)))) == 0:
            break
        assert (code, contents()) == (-signal.SIGKILL, before)
    assert moment >= 2 and contents() == after


@pytest.mark.parametrize("dies", [False, True], ids=["a full disk", "death in the middle of a write"])
def test_a_write_that_stops_at_any_size_leaves_the_campaign_as_it_was(change, dies):
    action, restore, before, after = change

    def limited_to(size):
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if dies else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        action()

    for size in count(100, 65_000):
        restore()
        if (code := exit_code(fork(lambda size=size: limited_to(size)))) == 0:
            break
        assert code == (-signal.SIGXFSZ if dies else REFUSED)
        action()  # The product itself must recover from what is left.
        assert contents() == after != before
    assert size > 100 and contents() == after


def together(*actions):
    barrier = multiprocessing.get_context("fork").Barrier(len(actions))
    processes = [fork(lambda action=action: (barrier.wait(), action())) for action in actions]
    return sorted(map(exit_code, processes))


def test_commands_at_once_take_turns(start, answers):
    assert together(start, start, start) == [0, REFUSED, REFUSED]
    campaign = Campaign("c")
    assert together(*[campaign.next] * 3) == [0] * 3
    assert str(campaign.accounts().money) == "$0.00 spent, $1.00 reserved, $9.00 left of $10.00"
    results = answers(campaign.next())
    adds = [lambda part=part: campaign.add(part) for part in (results, results, results[:4], results[4:])]
    assert together(*adds, *[lambda: campaign.extend(money=1)] * 2) == [0] * 6
    assert str(campaign.accounts().money) == "$1.00 spent, $0.00 reserved, $11.00 left of $12.00"


def test_a_command_that_waits_too_long_says_why(start, monkeypatch):
    campaign = start()
    monkeypatch.setattr(store, "SECONDS_TO_WAIT", 0.01)
    with (
        store.transaction(campaign.directory, write=True),
        pytest.raises(InputError, match="another command"),
    ):
        campaign.next()


def test_start_never_overwrites_a_campaign_or_another_file(start):
    start().next()
    for content, message in ((FILE.read_bytes(), "already holds"), (b"notes " * 99, "not a database")):
        FILE.write_bytes(content)
        with pytest.raises(InputError, match=message):
            start()
        assert FILE.read_bytes() == content


@pytest.mark.parametrize("command", ["next", "export"])
@pytest.mark.parametrize("out", ["items.csv", "results.csv", "batch.csv", "c/campaign.sqlite"])
def test_an_output_never_replaces_the_users_work(start, items, run, command, out):
    items().assign(label="").to_csv("items.csv", index=False)
    start("items.csv")
    run("next c --out batch.csv")
    pd.read_csv("batch.csv", dtype=str).assign(label="yes").to_csv("batch.csv", index=False)
    Path("results.csv").write_text("id,label\n000,yes\n")
    before = Path(out).read_bytes()
    with pytest.raises(InputError, match="--out"):
        run(f"{command} c --out {out}")
    assert Path(out).read_bytes() == before


def test_a_later_format_is_refused(start):
    start()
    with closing(sqlite3.connect(FILE)) as database:
        database.execute(f"PRAGMA user_version = {store.FORMAT_VERSION + 1}")
    with pytest.raises(InputError, match="Upgrade alp-gym"):
        Campaign("c")


def test_labels_that_were_corrected_by_hand_are_kept_and_can_become_gold(start, answers, run):
    campaign = start()
    campaign.add(answers(campaign.next()))
    for _ in range(2):
        run("export c")
    corrected = pd.read_csv("labels.csv", dtype=str).assign(label="no")
    corrected.to_csv("labels.csv", index=False)
    with pytest.raises(InputError, match="extend --gold"):
        run("export c")
    run("extend c --gold labels.csv")
    assert campaign.export()[["label", "source"]].drop_duplicates().to_numpy().tolist() == [["no", "gold"]]


def test_a_full_disk_leaves_the_page_whole(start):
    campaign, page = start(), Path("c/status.html")
    before = page.read_bytes()

    def without_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
        with pytest.warns(UserWarning, match="could not be brought up to date"):
            campaign.renew_page()

    assert exit_code(fork(without_room)) == 0
    assert page.read_bytes() == before and sorted(os.listdir("c")) == [FILE.name, page.name]
