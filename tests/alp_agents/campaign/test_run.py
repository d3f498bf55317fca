"""`run`, with functions as the sources."""

import numpy as np
import pandas as pd
import pytest

from alp_agents.campaign import Campaign
from alp_gym.support.errors import InputError

MODEL, EXPERT = {"source": "model", "price": 0.01}, {"source": "expert", "price": 0.5, "trusted": True}


def truth(items):
    return np.where(items["x"].astype(float) > 0, "yes", "no")


def test_a_run_stops_for_a_person_and_goes_on_until_the_money_is_spent(items):
    campaign = Campaign.start(
        "c", items(60), classes="no,yes", budget=8, sources=[MODEL, EXPERT], learner="linear"
    )
    functions = {"model": lambda items: [None, *truth(items)[1:]]}
    done = campaign.run(functions)
    assert (done.reason, done.batch.source, done.next_step.command) == (
        "person",
        "expert",
        "alp-campaign add c results.csv",
    )
    assert done.spent == pytest.approx(done.answers * 0.01) and done.answers
    with pytest.raises(InputError, match="no import to undo"):
        campaign.undo()
    done = campaign.run(
        functions | {"expert": lambda items: pd.DataFrame({"label": truth(items), "worker": "me"})}
    )
    assert (done.reason, done.batch) == ("over", None) and 7.5 < campaign.accounts().money.spent <= 8
    assert campaign.workers().index.tolist() == [("expert", "me")]


def test_a_run_follows_the_advice_to_stop_unless_told_to_keep_going(start, items):
    campaign = start(items(900), payments=[], sources=[MODEL], batch_size=300, learner="linear")
    assert campaign.run({"model": truth}).reason == "advice" and campaign.accounts().items_left
    assert campaign.run({"model": truth}, keep_going=True).reason == "over"
    assert campaign.accounts().money.spent == 9


def test_what_a_function_answered_before_it_failed_is_kept(start, items):
    campaign, asked = start(items(150), payments=[], sources=[MODEL], batch_size=150), []

    def failing_once(items):
        asked.append(len(items))
        if len(asked) == 2:
            raise ConnectionError
        with pytest.raises(InputError, match="another `run`"):
            campaign.run({"model": truth})
        return truth(items)

    with pytest.raises(ConnectionError):
        campaign.run({"model": failing_once})
    assert campaign.run({"model": failing_once}).answers == 50
    assert (asked, campaign.accounts().money.spent) == ([100, 50, 50], 1.5)


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        ({}, "no source can be asked automatically"),
        ({"modle": truth}, "there is no source 'modle'"),
        ({"model": lambda items: "yes"}, "a label or None for each row"),
        ({"model": lambda items: ["yes"]}, "must give 10 labels"),
        ({"model": lambda items: [1] * len(items)}, "gave '1', and the classes are 'no', 'yes'"),
    ],
)
def test_a_wrong_function_is_named_and_charges_nothing(start, functions, message):
    campaign = start(payments=[], sources=[MODEL])
    with pytest.raises(InputError, match=message):
        campaign.run(functions)
    assert campaign.accounts().money.spent == 0
