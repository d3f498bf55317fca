"""Each answer is charged once and the latest word stands, checked against a plain model of the money."""

import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from alp_agents.campaign.intake.mixups import ResultsWarning
from alp_gym.support.errors import InputError

PRICES = {"crowd": 3, "expert": 50}
SOURCES = [
    {"source": "crowd", "price": 0.02, "fee": 0.2, "min_fee": 0.01, "max_answers": 9},
    {"source": "expert", "price": 0.5, "max_answers": 9},
]
LEAVE_OUT = {"status": "Rejected"}
pytestmark = pytest.mark.filterwarnings("ignore:no row has")


def cents(campaign):
    return round(100 * campaign.accounts().money.spent)


def standing(campaign):
    answers = campaign.accounts().answers
    return sorted(zip(answers["item"], answers["label"], strict=True))


def respelt(frame, rng):
    """As a spreadsheet, pandas or another download may leave it."""
    frame = pd.concat([frame] * rng.integers(1, 3)).sample(frac=1, random_state=rng)
    frame["id"] = frame["id"].astype(rng.choice([str, int, float]))
    frame["label"] = frame["label"].map(rng.choice([str.upper, str.title]))
    for name in {"worker", "AssignmentId"} & set(frame):
        frame[name] = frame[name].astype(rng.choice([int, float]))
    return frame.rename(
        columns={
            "worker": rng.choice(["WorkerId", "annotator", "Worker ID", "ASSIGNMENT:worker_id", "rater"])
        }
    )


@pytest.mark.parametrize("seed", range(6))
def test_exports_in_any_order_and_spelling_end_at_the_platforms_last_word(start, seed):
    rng, keys = (
        np.random.default_rng(seed),
        [["worker"], ["AssignmentId"], ["worker", "AssignmentId"]][seed % 3],
    )
    by_file_times = seed < 3
    campaign = start(payments=[], sources=SOURCES, labels_per_item=2, budget=100)
    campaign.ask("crowd", range(4))
    campaign.ask("expert", range(4, 7))
    rows = [{"id": f"{n // 2:03d}", "worker": n % 3, "AssignmentId": n} for n in range(14)]
    platform = pd.DataFrame(rows).assign(label="yes", status="Submitted", updated_at="2030-01-01T00:00:00Z")

    for day in range(1, 6):
        changes = rng.random(14) < 0.4
        platform.loc[changes, "label"] = rng.choice(["no", "yes"], changes.sum())
        platform.loc[changes, "status"] = rng.choice(["Approved", "Rejected"], changes.sum())
        platform.loc[changes, "updated_at"] = f"2030-01-0{day + 1}T00:00:00Z"
        export = platform[["id", "label", "status", *keys] + ["updated_at"] * (not by_file_times)]
        respelt(export[: 14 - 2 * (5 - day)], rng).to_csv(f"{day}.csv", index=False)
        os.utime(f"{day}.csv", (0, 1e9 + (day if by_file_times else -day)))
    for day in [*rng.permutation(5) + 1, rng.integers(1, 5)]:
        with warnings.catch_warnings(action="ignore", category=ResultsWarning):
            campaign.add(f"{day}.csv", leave_out=LEAVE_OUT)

    kept = platform[platform["status"] != "Rejected"]
    assert cents(campaign) == sum(PRICES["crowd" if id_ < "004" else "expert"] for id_ in kept["id"])
    assert standing(campaign) == sorted(zip(kept["id"].astype(int), kept["label"] == "yes", strict=True))


@pytest.mark.parametrize("seed", range(6))
def test_items_that_are_posted_again_are_charged_again_and_nothing_twice(start, seed):
    """Most answers are equal, so only the file as a whole shows which batch a row is about."""
    rng, keys = np.random.default_rng(seed), [[], ["worker"], ["AssignmentId"]][seed % 3]
    holds_everything = seed < 3
    campaign, rows, bill = start(payments=[], sources=SOURCES, budget=100), [], 0
    for _ in range(6):
        source, first = rng.choice(list(PRICES)), len(rows)
        for id_ in campaign.ask(source, rng.choice(6, rng.integers(1, 6), replace=False)).items["id"]:
            label = rng.choice(["no", "yes"], p=[0.1, 0.9])
            rows.append({"id": id_, "label": label, "worker": 1, "AssignmentId": len(rows)})
            bill += PRICES[source]
        export = pd.DataFrame(rows[0 if holds_everything else first :])[["id", "label", *keys]]
        assert campaign.add(export).new == len(rows) - first
        assert campaign.add(export[::-1]).new == 0
    assert cents(campaign) == bill
    assert standing(campaign) == sorted((int(row["id"]), row["label"] == "yes") for row in rows)


def test_work_that_awaited_review_does_not_override_its_rejection(start):
    campaign = start()
    campaign.next()
    for status, charged in (("Rejected", 0), ("Submitted", 0), ("Approved", 0.1)):
        row = {"id": "000", "label": "yes", "AssignmentId": "A", "status": status}
        assert campaign.add([row], leave_out=LEAVE_OUT).charged == charged


def test_an_answer_that_is_changed_back_is_as_it_was(start):
    campaign = start()
    campaign.next()
    for moment, label in enumerate(["yes", "no", "yes"]):
        Path("results.csv").write_text(f"id,worker,label\n000,a,{label}\n")
        os.utime("results.csv", (0, 1e9 + moment))
        campaign.add("results.csv")
        assert standing(campaign) == [(0, label == "yes")]


def test_an_id_that_a_spreadsheet_rounded_is_no_second_answer(start):
    campaign = start(labels_per_item=2)
    campaign.next()
    for ids in (["123456789012345671", "123456789012345672"], ["1.23457E+17"] * 2):
        campaign.add(pd.DataFrame({"id": "000", "label": "yes", "worker": ["a", "b"], "annotation_id": ids}))
    assert cents(campaign) == 20


def test_the_least_fee_counts_where_the_share_is_less(start, answers):
    campaign = start(payments=[0.02, 0.1], fee=0.2, min_fee=0.01)
    assert campaign.add(answers(campaign.next())).charged == 0.3
    assert campaign.ask("$0.10", ["150"]).reserved == 0.12


def test_nothing_is_handed_out_that_late_answers_have_left_no_money_for(start, answers, run):
    campaign = start(budget=1)
    late = answers(campaign.next())
    campaign.cancel()
    second = campaign.next()
    campaign.add(late[:7])
    again = campaign.next()
    assert (len(again.items), again.withheld, again.reserved) == (3, 7, 0.3)
    campaign.add(late)
    assert "cancel c --batch 2" in run("next c", exit_code=3)
    with pytest.raises(InputError, match=r"costs \$0.10, and \$0.00 is left"):
        campaign.ask(0.1, ["150"])
    with pytest.warns(ResultsWarning, match=r"\$0.20 past the budget"):
        assert campaign.add(answers(second)[:2]).over_budget == 0.2
