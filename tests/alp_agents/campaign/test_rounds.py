"""Starting, opening batches, reserving money, and adding to a campaign."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alp_agents.campaign import Campaign
from alp_agents.campaign.buying import schedule
from alp_agents.campaign.storage import pool
from alp_agents.campaign.storage.database import transaction
from alp_gym.support.errors import InputError
from alp_gym.tables import items_from_frame


def test_next_twice_gives_the_same_batch_and_reserves_once(start, run):
    campaign = start(agent="uniform")
    first, written = run("next c --out batch.csv"), Path("batch.csv").read_bytes()
    second = run("next c --out batch.csv")
    assert second.startswith(first) and "do not post it twice" in second
    assert Path("batch.csv").read_bytes() == written
    assert campaign.accounts().money.reserved == 10 * campaign.next().payment


def test_batches_side_by_side_share_no_item_and_no_money(start, answers):
    campaign = start(budget=6.5, agent="max-pay")
    first, second = campaign.next(), campaign.next(another=True)
    assert (first.payment, second.payment) == (0.5, 0.1)
    assert not set(first.items["id"]) & set(second.items["id"])
    assert campaign.next(another=True) is None
    with pytest.raises(InputError, match="one of the open batches with --batch: 1, 2"):
        campaign.cancel()
    campaign.add(answers(first)[:4])
    campaign.cancel(2)
    assert campaign.next().items["id"].tolist() == first.items["id"][4:].tolist()
    assert str(campaign.accounts().money) == "$2.00 spent, $3.00 reserved, $1.50 left of $6.50"


@given(st.integers(150, 20_000), st.integers(1000, 2_000_000), st.integers(0, 100), st.floats(0, 1))
@settings(max_examples=60, deadline=None, derandomize=True)
def test_any_campaign_takes_20_to_40_rounds(dollars, items_left, seed, fickleness):
    rng, cents_left = np.random.default_rng(seed), 100 * dollars
    sizes, bought, price = [], dict.fromkeys([2, 14, 25], 0), 25
    while items_left and cents_left >= 20:
        if rng.random() < fickleness or cents_left < 10 * price:
            price = rng.choice([price for price in bought if cents_left >= 10 * price])
        in_reach = min(items_left, cents_left // price)
        sizes.append(schedule.batch_size(len(sizes), in_reach, sizes[-1] if sizes else 0, bought[price]))
        bought[price] += sizes[-1]
        items_left, cents_left = items_left - sizes[-1], cents_left - price * sizes[-1]
    assert 20 <= len(sizes) <= 40
    assert sizes[0] == 10 and min(items_left, cents_left) >= 0


def test_batches_grow_by_default_and_added_money_is_not_spent_at_once(start, items, answers):
    campaign, sizes = start(items(2500), batch_size=None, budget=100, learner_options={"trees": 1}), []
    while batch := campaign.next():
        campaign.add(answers(batch))
        sizes.append(len(batch.items))
    assert 20 <= len(sizes) <= 40 and sum(sizes) == 1000 and sizes[-2] > 4 * sizes[0]
    campaign.extend(money=100)
    for _ in range(2):
        campaign.add(answers(campaign.next()))
    assert 110 < campaign.accounts().money.spent < 135


def test_a_price_and_items_can_be_added_later(start, items, answers):
    table = items(30)
    campaign = start(table[:10])
    campaign.add(answers(campaign.next()))
    assert campaign.next() is None
    for _ in range(2):
        campaign.extend(payments=[0.05, 0.1], items=table[["y", "id", "x"]][5:])
    batch = campaign.next()
    assert (batch.payment, batch.items["id"].tolist()) == (0.05, table["id"][10:20].tolist())
    assert campaign.status().sources["answers"].to_dict() == {"$0.05": 0, "$0.10": 10, "$0.50": 0}
    with pytest.raises(InputError, match="'000' is already the id of an item with other cells"):
        campaign.extend(money=5, items=table.assign(x=1))
    assert (campaign.accounts().money.budget, campaign.accounts().n_items) == (10, 30)


def test_items_are_shuffled_unless_their_order_is_kept(start):
    assert start(keep_order=False).next().items["id"].astype(int).max() > 100


def test_earlier_labels_inform_the_agent_but_are_outside_the_budget_and_the_offer(start, items):
    table = items()
    truth = np.where(table["x"] > 0, "yes", "no")
    earlier = table[["id"]].assign(label=truth, price=["$0.01", "$0.50"] * 100)[:150]
    earlier.loc[::2, "label"] = np.random.default_rng(0).choice(["no", "yes"], 75)
    campaign = start(table, earlier=earlier, fee=0.2)
    status, batch = campaign.status(), campaign.next()
    assert (status.money.left, status.money.spent_earlier) == (10, 45.9)
    assert status.sources["worth"]["$0.01"] < 0.2 < 0.4 < status.sources["worth"]["$0.50"]
    assert (batch.payment, batch.items["id"][0]) == (0.1, "150")
    with pytest.raises(InputError, match="no import to undo"):
        campaign.undo()


def test_gold_items_in_a_batch_check_the_workers_and_keep_their_labels(start, items, answers):
    table = items().assign(y=0.0, x=lambda table: table["x"].round())
    gold = table[["id"]].assign(label=np.where(table["x"] > 0, "yes", "no"))[:6]
    campaign = start(table, gold=gold, gold_share=0.4)
    for _ in range(3):
        batch = campaign.next()
        assert (len(batch.items), batch.items["id"].isin(gold["id"]).sum()) == (14, 4)
        assert campaign.add(answers(batch, quality=0)).new == 14
    assert campaign.status().sources["high"]["$0.10"] < 0.5
    assert campaign.export()["label"][:6].tolist() == gold["label"].tolist()


def test_an_agent_can_stop_the_campaign(start, answers, run):
    campaign = start(agent="alp-mtr-fast", agent_options={"opening_batches": 0, "target_score": 0})
    for _ in range(2):
        campaign.add(answers(campaign.next()))
    assert "the agent keeps the rest" in run("next c", exit_code=3)


@pytest.mark.parametrize("wide", [False, True])
def test_stored_features_are_those_of_the_table(start, wide):
    table = pd.DataFrame(
        {
            "id": ["a", "b", "c"],
            "size": ["1.5", "", "3"],
            "day": ["2024-01-31", "", "2024-02-01 10:00"],
            "text": ["one two", "drei\nvier ü", "five six"],
            "vector": ["[1, 2]", "[3, 4]", "[5, 6]"],
        }
        | ({"vector": [str([n] + [0] * 200) for n in range(3)]} if wide else {"kind": ["u", "v", ""]})
    )
    expected = items_from_frame(table, ["id"])
    with transaction(start(table, batch_size=None).directory) as database:
        _, stored = pool.load_pool(database, 3)
    assert (stored.digest(), stored.columns, stored.is_sparse) == (expected.digest(), expected.columns, wide)
    pd.testing.assert_frame_equal(stored.frame(), expected.frame())


def test_the_default_agent_and_the_learner_for_each_kind_of_data(items):
    usual = {"classes": "no,yes", "payments": [0.1, 0.2], "budget": 5}
    numbers = Campaign.start("numbers", items(), **usual).accounts().setup
    text = Campaign.start("text", items().assign(x=lambda table: "item of " + table["id"]), **usual)
    assert (numbers.agent, numbers.learner) == ("alp-select", "forest")
    assert numbers.learner_options["min_rows"] > 1
    assert text.accounts().setup.learner == "linear"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"classes": "Yes,no,yes"}, "2 to 100 different answers"),
        ({"payments": []}, "give the payments to choose from, or the sources"),
        ({"agent": "os:getcwd"}, "neither an Agent nor"),
        (
            {"table": pd.DataFrame({"id": range(30), "photo": [f"img/{n}.JPG" for n in range(30)]})},
            "embeddings",
        ),
        ({"budget": 0.5}, r"does not cover the cheapest batch, \$1.00"),
        ({"fee": 20}, "fee must be"),
        ({"batch_size": 0}, "batch_size must be"),
        ({"agent": "nobody"}, "unknown agent"),
        ({"agent": "constant", "agent_options": {"level": 5}}, "level must be"),
        ({"learner_options": {"depth": 1}}, "no option 'depth'"),
        ({"learner_options": {"trees": print}}, "no code is stored"),
        ({"gold_share": 0.1}, "needs gold labels"),
        (
            {"table": pd.DataFrame({"id": ["a", "a "], "x": [1, 2]})},
            "row 1, column 'id': 'a' repeats the id in row 0",
        ),
        ({"table": pd.DataFrame({"id": ["a", None], "x": [1, 2]})}, "an empty cell is not an id"),
        ({"gold": pd.DataFrame({"id": ["001"] * 2, "label": ["no", "yes"]})}, "another gold label"),
        ({"earlier": pd.DataFrame({"id": ["001"], "label": ["no"], "price": [-1]})}, "the price in row 0"),
    ],
)
def test_a_refused_start_names_the_cause_and_leaves_no_campaign(start, settings, message):
    with pytest.raises(InputError, match=message):
        start(**settings)
    with pytest.raises(InputError, match="there is no campaign in c"):
        Campaign("c")
    assert start().next().number == 1


def test_help_imports_nothing_heavy_and_lists_allocate(run):
    code = "import sys, alp_agents.campaign.cli; sys.exit(bool({'pandas', 'numba'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
    assert "allocate" in run("--help")
