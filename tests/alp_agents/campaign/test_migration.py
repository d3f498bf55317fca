"""Never make the version 1 files again: they stand for the campaigns that users hold."""

import shutil
from pathlib import Path

import pandas as pd

from alp_agents.campaign import Campaign


def opened(name):
    Path("c").mkdir()
    shutil.copy(Path(__file__).with_name(name), "c/campaign.sqlite")
    return Campaign("c")


def test_a_version_1_file_opens_and_goes_on():
    campaign = opened("version_1.sqlite")
    money = campaign.status().money
    assert (money.budget, money.spent, money.reserved, money.spent_earlier) == (25, 1.2, 0.96, 0.06)
    exported = campaign.export(predict=True).set_index("id")
    assert exported["source"].value_counts().to_dict() == {"predicted": 28, "bought": 10, "gold": 2}
    assert exported.loc["007", ["majority", "price"]].tolist() == ["yes", 0.1]

    batch = campaign.next()
    assert (batch.number, batch.payment, batch.items["id"][0]) == (2, 0.1, "015")
    assert campaign.add(batch.items.assign(label="no")).charged == 0.96
    campaign.extend(items=batch.items.assign(id="new " + batch.items["id"]))
    assert campaign.next().number == 3
    campaign.undo()
    campaign.undo()
    assert campaign.accounts().money.spent == 1.08


def test_version_1s_corrections_workers_and_open_batches_are_kept():
    campaign = opened("version_1_corrected.sqlite")
    accounts = campaign.accounts()
    assert str(accounts.money) == "$0.15 spent, $0.15 reserved, $4.70 left of $5.00"
    assert accounts.waiting == "Batch 2 awaits 3 answers. Batch 3 awaits 5 answers."
    assert (accounts.setup.agent, accounts.setup.learner) == ("min-pay", "linear")
    assert campaign.export()[["id", "majority", "answers"]].to_numpy().tolist() == [
        ["000", "no", 1],
        ["001", "yes", 2],
        ["003", "yes", 2],
        ["004", "no", 1],
        ["006", "no", 1],
    ]
    assert campaign.workers()["answers"].to_dict() == {("$0.015", "w"): 2, ("$0.015", "x"): 1}

    # An older export does not bring rejected work back, and it supplies the workers that were not kept.
    older = {
        "id": "000",
        "AssignmentId": ["A", "B"],
        "WorkerId": ["u", "v"],
        "label": "no",
        "status": "Submitted",
    }
    done = campaign.add(pd.DataFrame(older))
    assert (done.repeated, done.outdated, done.charged) == (1, 1, 0)
    assert ("$0.015", "u") in campaign.workers().index
    assert campaign.add([{"id": "004", "worker": "x", "label": "no"}]).charged == 0.01875
