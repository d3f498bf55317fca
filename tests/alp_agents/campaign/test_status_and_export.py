import csv
import pickle
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.metrics import f1_score, roc_auc_score

from alp_agents.campaign.reporting import progress
from alp_gym.support.errors import InputError

HOSTILE = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "=1+1",
    "@SUM(A1)",
    ' a,\r\n"b" ',
    "{{7*7}}",
]


def with_earlier(start, table, truth, quality_at, **settings):
    """A campaign whose first items were labeled at each price in turn, with (quality, count) for each."""
    qualities, counts = zip(*quality_at.values(), strict=True)
    size = sum(counts)
    is_wrong = np.random.default_rng(2).random(size) > np.repeat(qualities, counts)
    labels = np.where(np.asarray(truth)[:size] ^ is_wrong, "yes", "no")
    earlier = table[["id"]][:size].assign(label=labels, price=np.repeat(list(quality_at), counts))
    return start(table, earlier=earlier, **settings)


def test_a_worthless_price_counts_for_nothing_and_confidence_tells_wrong_labels(start, items):
    table = items(2500)
    truth = table["x"] > 0
    campaign = with_earlier(start, table, truth, {0.1: (0.5, 1000), 0.5: (0.9, 500)})
    status = campaign.status()
    assert status.sources["worth"]["$0.10"] < 0.03 and "'$0.10' say next to nothing" in str(status)
    # With one answer an item, a noisy source on an easy task looks like a good one on a hard task.
    assert status.auc >= status.progress.noisy_auc == pytest.approx(0.9, abs=0.04)

    exported = campaign.export(predict=True)
    exported["right"] = (exported["label"] == "yes") == truth
    assert exported["id"].tolist() == table["id"].tolist()
    assert exported["in_model"].groupby(exported["price"]).mean().round(1).tolist() == [0, 1]
    assert exported["right"].groupby(exported["source"]).mean().min() > 0.9
    used, modelled = (exported[exported["in_model"] == each] for each in (True, False))
    assert used["confidence"].mean() == pytest.approx(used["right"].mean(), abs=0.06)
    assert 0.8 < modelled["confidence"].mean() < modelled["right"].mean()
    assert roc_auc_score(exported["right"], exported["confidence"]) > 0.8


@pytest.mark.parametrize("cheap", ["always no", "right one time in five"])
def test_cheap_workers_who_mislead_do_not_take_over(start, items, answers, cheap):
    table = items(600)
    campaign = start(
        table, agent="alp-select", payments=[0.02, 0.14], batch_size=40, budget=25, learner="linear"
    )
    while batch := campaign.next():
        given = answers(batch, 0.95 if batch.payment == 0.14 else 0.2)
        campaign.add(given.assign(label="no") if (cheap, batch.payment) == ("always no", 0.02) else given)
    exported = campaign.export(predict=True)
    assert roc_auc_score(table["x"] > 0, exported["p_yes"]) > 0.97
    assert ((exported["label"] == "yes") == (table["x"] > 0)).mean() > 0.9


def test_more_agreeing_workers_give_more_confidence(start, items):
    campaign = start(items().assign(x=0, y=0), labels_per_item=3)
    campaign.next()
    campaign.add(
        pd.DataFrame(
            {
                "id": np.arange(30) // 3,
                "label": ["yes"] * 5 + ["no", *["no", "no", "no", "yes", "yes", "yes"] * 4],
            }
        )
    )
    unanimous, split = campaign.export()["confidence"][:2]
    assert unanimous > split > 0.5


def test_a_rare_class_is_found_at_a_stated_threshold(start, items, run):
    table = items(8000)
    truth = table["x"] + np.random.default_rng(3).normal(0, 0.8, 8000) > 3
    earlier = table[["id"]].assign(label=np.where(truth, "yes", "no"), source="expert")[:3000]
    sources = [{"source": "expert", "price": 0.1, "trusted": True}]
    campaign = start(table, earlier=earlier, payments=[], sources=sources, learner="linear")
    output = run("export c --predict")
    predicted = pd.read_csv("labels.csv")[3000:]
    threshold = float(re.search(r"predicts 'yes' from a probability of ([0-9.]+[0-9])", output)[1])
    assert threshold < 0.5 and (predicted["label"] == "yes").equals(predicted["p_yes"] >= threshold)
    assert f1_score(truth[3000:], predicted["label"] == "yes") > 0.3
    assert campaign.status().auc == pytest.approx(roc_auc_score(truth[3000:], predicted["p_yes"]), abs=0.05)


@pytest.mark.parametrize("learner", ["forest", "linear"])
def test_the_model_is_a_classifier_that_can_be_pickled(start, items, run, learner):
    table = items(400).assign(kind=["a", "b"] * 200, note=[f"word{n} and more" for n in range(400)])
    campaign = with_earlier(
        start,
        table,
        table["x"] > 0,
        {0.1: (0.95, 300)},
        learner=learner,
        exclude=["note"] * (learner == "forest"),
    )
    model, new = pickle.loads(pickle.dumps(campaign.model())), table[300:]
    assert is_classifier(model) and clone(model) is model and model.classes_.tolist() == ["no", "yes"]
    assert model.score(new, np.where(new["x"] > 0, "yes", "no")) > 0.85
    expected = campaign.export(predict=True)["p_yes"][300:].to_numpy()
    assert model.predict_proba(new[["note", "kind", "y", "x"]])[:, 1] == pytest.approx(expected, abs=1e-6)
    new.to_csv("new.csv", sep=";", decimal=",", index=False)
    run("predict c new.csv")
    assert pd.read_csv("predictions.csv")["p_yes"].to_numpy() == pytest.approx(expected, abs=1e-6)
    with pytest.raises(InputError, match="no column 'x'"):
        model.predict(new.drop(columns="x"))


@pytest.mark.parametrize(
    ("rule", "count", "quality", "advice"),
    [
        ("x > 0", 100, 0.9, "too early"),
        ("x > 0", 3000, 0.97, "have stopped helping"),
        ("sin(5 * x) * sin(5 * y) > 0", 1500, 0.97, "still help"),
        ("x > 0", 1000, 0.5, "no clear pattern"),
    ],
)
def test_the_advice_follows_the_learning_curve(start, items, rule, count, quality, advice):
    table = items(count + 10)
    status = with_earlier(start, table, table.eval(rule), {0.1: (quality, count)}).status()
    assert advice in status.advice
    assert status.next_step.command.startswith(
        "alp-campaign export" if status.should_stop else "alp-campaign next"
    )


def test_the_expected_auc_is_scikit_learns_with_each_item_in_both_classes():
    rng = np.random.default_rng(0)
    scores, chances, weights = rng.integers(10, size=50) / 10, rng.random(50), rng.random(50)
    both = np.append(weights * (1 - chances), weights * chances)
    expected = roc_auc_score(np.repeat([0, 1], 50), np.tile(scores, 2), sample_weight=both)
    found = progress.expected_auc(np.c_[1 - scores, scores], np.c_[1 - chances, chances], weights)
    assert found == pytest.approx(expected)


def test_nothing_is_shown_as_measured_that_was_not(start, run):
    campaign = start()
    assert "not tried" in run("status c") and "Wrote 0 labels" in run("export c")
    campaign.add(campaign.next().items.assign(label="not sure"))
    status = campaign.status()
    assert "no usable answer" in str(status) and status.sources[["accuracy", "low", "high"]].isna().all(
        axis=None
    )
    with pytest.raises(InputError, match="needs labels of at least two classes"):
        campaign.export(predict=True)


def test_the_page_follows_the_money_and_opens_with_the_next_step(start, answers, run):
    def page():
        return " ".join(Page(Path("c/status.html").read_text(encoding="utf-8")).text.split())

    campaign = start(fee=0.2)
    assert re.search(r"Written on \d+ \w+ \d{4} at .* Next: Get the first batch.*alp-campaign next c", page())
    assert run("status c").startswith("Next: Get the first batch")
    batch = campaign.next()
    assert "$1.20 reserved" in page() and "alp-campaign add c results.csv" in page()
    campaign.add(answers(batch))
    assert (
        "includes $0.20 of fees" in page()
        and "from before the last change" in page()
        and "From 0 answers" in page()
    )


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def test_item_text_stays_text(start, items, answers, run):
    table = items(120).assign(**{"=note": " ".join(HOSTILE[:2] + HOSTILE[-1:])})
    table.loc[: len(HOSTILE) - 1, "id"] = HOSTILE
    sources = [{"source": HOSTILE[1] + "$x^$", "price": 0.1}]
    campaign = start(
        table,
        batch_size=120,
        budget=40,
        exclude=["=note"],
        classes=["<b>no", "yes"],
        payments=[],
        sources=sources,
    )
    run("next c --out batch.csv")
    with open("batch.csv", newline="", encoding="utf-8") as file:
        assert list(csv.reader(file)) == [list(table.columns), *table.astype(str).to_numpy().tolist()]

    results = answers(campaign.next(), 0.8)
    results["worker"] = HOSTILE[0]
    campaign.add(results, means={"no": "<b>no"})
    run("status c")
    campaign.extend(money=1)
    page = Page(Path("c/status.html").read_text(encoding="utf-8"))
    assert all(text in page.text for text in (*HOSTILE[:2], HOSTILE[-1], "<b>no"))
    assert page.tags.count("img") == 3 and not {"script", "b"} & set(page.tags)

    run("export c --out labels.csv")
    assert pd.read_csv("labels.csv")["id"][2:4].tolist() == ["'=1+1", "'@SUM(A1)"]
    run("export c --out labels.csv --exact")
    assert pd.read_csv("labels.csv")["id"][2:4].tolist() == HOSTILE[2:4]
