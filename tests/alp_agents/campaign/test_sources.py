"""Named sources, many classes, second opinions, workers, and users' own agents and classifiers."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from alp_agents.base import Agent
from alp_agents.campaign import Campaign
from alp_gym.support.errors import InputError

SOURCES = [
    {"source": "model", "price": 0.000004},
    {"source": "crowd", "price": 0.05, "max_answers": 5},
    {"source": "expert", "price": 0.5, "trusted": True},
]
CLASSES = np.array(["down", "none", "up"])


def truth_of(table):
    return np.where(table["x"].astype(float) > 0, "yes", "no")


def test_the_agent_buys_second_opinions_on_three_classes_within_the_budget_and_40_rounds(items):
    table, rng = items(400), np.random.default_rng(0)
    truth = np.digitize(table["x"], [-0.5, 0.5])
    campaign = Campaign.start("c", table, classes=CLASSES, budget=12, sources=SOURCES, learner="linear")
    batches = []
    while batch := campaign.next():
        rows = batch.items["id"].to_numpy(int)
        is_wrong = rng.random(len(rows)) > {"model": 0.7, "crowd": 0.85, "expert": 1}[batch.source]
        labels = (truth[rows] + is_wrong * rng.integers(1, 3, len(rows))) % 3
        assert campaign.add(pd.DataFrame({"id": rows, "label": CLASSES[labels]})).new == len(rows)
        batches.append(batch)
    assert len(batches) <= 40 and any(batch.second_opinions for batch in batches)
    assert [len(batch.items) for batch in batches if batch.source == "model"] == [400]
    assert 11.5 < campaign.accounts().money.spent <= 12
    exported = campaign.export()
    assert (exported["label"] == CLASSES[truth]).mean() > 0.85
    assert exported[["p_down", "p_none", "p_up"]].sum(axis=1).to_numpy() == pytest.approx(1, abs=1e-5)


def test_labels_that_one_has_can_be_checked_where_they_are_most_doubtful(start, items, run):
    table = items(300)
    truth, is_wrong = truth_of(table), np.arange(300) % 10 == 0
    had = np.where(is_wrong, np.where(truth == "yes", "no", "yes"), truth)
    campaign = start(
        table,
        payments=[],
        sources=SOURCES[2:],
        earlier=table[["id"]].assign(label=had),
        agent="alp-select",
        batch_size=None,
    )
    assert "ask expert about the 15 items" in run("ask c --source Expert --doubtful 15")
    asked = pd.read_csv("batch.csv")["id"]
    assert is_wrong[asked].mean() > 0.6
    with pytest.raises(InputError, match="expert is being asked about"):
        campaign.ask("expert", asked[:1])
    campaign.add(pd.DataFrame({"id": asked, "label": truth[asked]}))
    corrected = campaign.export().loc[asked]
    assert corrected["label"].tolist() == truth[asked].tolist() and set(corrected["answered_by"]) == {
        "expert; earlier"
    }
    for ids, message in ((asked[:1], "expert has no more answers for"), (["nobody"], "no item has the id")):
        with pytest.raises(InputError, match=message):
            campaign.ask("expert", ids)
    Path("ids.csv").write_text("ID\n1\n2\n")
    assert "Batch 2" in run("ask c --source expert --ids ids.csv")


def test_a_spammer_is_found_and_set_aside_without_changing_what_was_paid(start, items, run):
    table, rng = items(120), np.random.default_rng(0)
    guesses = rng.choice(["no", "yes"], 120)
    campaign = start(table, labels_per_item=3, batch_size=120, budget=40)
    campaign.next()
    said = {"ann": truth_of(table), "bob": truth_of(table), "Spam": guesses}
    rows = pd.concat(
        [
            table[["id"]].assign(WorkerId=name, AssignmentId=name, label=labels)
            for name, labels in said.items()
        ]
    )
    campaign.add(rows)
    workers = campaign.workers().droplevel("source")
    assert workers["likely_spammer"].to_dict() == {"Spam": True, "ann": False, "bob": False}
    assert workers["accuracy"]["Spam"] == pytest.approx(np.mean(guesses == truth_of(table)), abs=0.05)
    assert "likely a spammer" in run("workers c")

    before = campaign.accounts().money
    assert "Answers set aside: 120" in run("set-aside c spam")
    assert (campaign.accounts().money, set(campaign.export()["answers"])) == (before, {2})
    campaign.set_aside("Spam", restore=True)
    assert set(campaign.export()["answers"]) == {3}
    with pytest.raises(InputError, match="no answer is from 'carl'"):
        campaign.set_aside("carl")


def test_earlier_answers_keep_their_sources_and_workers(start):
    earlier = pd.DataFrame(
        [
            row.split()
            for row in (
                "000 crowd a yes",
                "000 crowd b no",
                "000 crowd b yes",
                "000 intern x no",
                "001 expert e no",
            )
        ],
        columns=["id", "source", "worker", "label"],
    )
    status = start(payments=[], sources=SOURCES, earlier=earlier).status()
    assert status.sources["answers"].to_dict() == {"model": 0, "crowd": 2, "expert": 1, "intern": 1}
    assert (status.money.spent, status.money.spent_earlier, status.sources["offered"]["intern"]) == (
        0,
        0.6,
        False,
    )
    assert len(status.workers) == 4


def test_a_source_can_be_retired_and_come_back_at_another_price(start, answers, run):
    campaign = start(payments=[], sources=SOURCES[1:])
    first = campaign.next()
    run("retire c crowd")
    assert campaign.next(another=True).source == "expert"
    run("extend c --source", "Crowd(price=0.07, max_answers=5)")
    assert campaign.next(another=True).payment == 0.07
    assert campaign.add(answers(first)).charged == 0.5


class Level(Agent):
    def __init__(self, seed=0, level=0):
        super().__init__(seed)
        self.level = level

    def choose(self, requester):
        return self.level


def test_an_agent_and_a_classifier_of_ones_own_are_stored_by_name(start, answers, run, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("my_agents.py").write_text(
        "from alp_agents.base import Agent\nclass Last(Agent):\n    choose = lambda self, requester: 1\n"
    )
    start(agent="my_agents.py:Last", learner=make_pipeline(StandardScaler(), LogisticRegression(alpha=3)))
    campaign = Campaign("c")
    batch = campaign.next()
    assert batch.payment == 0.5
    campaign.add(answers(batch))
    assert "190 predicted" in run("export c --predict")
    assert campaign.accounts().setup.learner["class"] == "sklearn.pipeline:Pipeline"


def test_objects_that_cannot_be_stored_are_passed_again(start, answers):
    objects = {
        "agent": Level(level=1),
        "learner": make_pipeline(FunctionTransformer(lambda x: x), LogisticRegression()),
    }
    campaign = start(**objects)
    Campaign("c").add(answers(campaign.next()))
    with pytest.raises(InputError, match=r"could not be stored.*Campaign\(folder"):
        Campaign("c").next()
    assert Campaign("c", **objects).next().payment == 0.5
