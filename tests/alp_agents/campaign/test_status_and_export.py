import csv
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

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


def test_a_worthless_price_is_found_and_left_out_of_the_model_but_not_of_the_export(start, items):
    table = items(2500)
    truth = table["x"] > 0
    campaign = with_earlier(start, table, truth, {0.1: (0.5, 1000), 0.5: (0.9, 500)})
    prices = campaign.status().prices
    for estimate in ("so_far", "now"):
        assert prices[estimate].tolist() == pytest.approx([0.5, 0.9], abs=0.08)
    assert prices["dropped"][0.1] > 900 and prices["dropped"][0.5] == 0

    exported = campaign.export(predict=True)
    exported["right"] = (exported["label"] == "yes") == truth
    assert exported["id"].tolist() == table["id"].tolist()
    assert exported["right"][exported["source"] == "predicted"].mean() > 0.95
    by_price = exported.groupby("price")[["confidence", "right"]].mean()
    assert by_price["confidence"].tolist() == pytest.approx(by_price["right"].tolist(), abs=0.05)
    assert roc_auc_score(exported["right"][:1500], exported["confidence"][:1500]) > 0.95


def test_equally_good_prices_all_stay_in_the_model(start, items):
    table = items(900)
    assert (
        with_earlier(start, table, table["x"] > 0, {0.1: (0.8, 450), 0.5: (0.85, 450)}).status().n_dropped
        == 0
    )


def test_more_agreeing_workers_give_more_confidence(start, items):
    campaign = start(items().assign(x=0, y=0), labels_per_item=3)
    campaign.next()
    campaign.add(pd.DataFrame({"id": ["000"] * 3 + ["001"] * 3, "label": ["yes"] * 5 + ["no"]}))
    unanimous, split = campaign.export()["confidence"]
    assert unanimous > split > 0.5


@pytest.mark.parametrize(
    ("rule", "count", "quality", "advice"),
    [
        ("x > 0", 100, 0.9, "too early"),
        ("x > 0", 3000, 0.97, "have stopped helping"),
        ("sin(5 * x) * sin(5 * y) > 0", 1500, 0.97, "still help"),
        ("x > 0", 1000, 0.5, "no better than chance"),
    ],
)
def test_the_advice_follows_the_learning_curve(start, items, rule, count, quality, advice):
    table = items(count + 10)
    assert advice in with_earlier(start, table, table.eval(rule), {0.1: (quality, count)}).status().advice


def test_the_auc_reads_low_and_says_so(start, items, run):
    table = items(1500)
    status = with_earlier(start, table, table["x"] > 0, {0.1: (0.8, 1400)}).status()
    assert status.auc == pytest.approx(0.8, abs=0.04)  # What a perfect model scores on such labels.
    assert f"{status.auc:.3f}. It is measured on noisy labels, so it reads low" in run("status c")


def test_the_error_of_an_auc_is_its_spread_over_samples():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], [150, 50])
    samples = labels + rng.normal(size=(300, 200))
    errors = [progress._standard_error(labels, progress._placements(labels, scores)) for scores in samples]
    spread = np.std([roc_auc_score(labels, scores) for scores in samples])
    assert np.mean(errors) == pytest.approx(spread, rel=0.1)


@pytest.mark.parametrize("learner", ["forest", "linear"])
def test_status_and_export_work_before_any_label(start, run, learner):
    campaign = start(learner=learner)
    assert "not tried" in run("status c")
    assert "Wrote 0 labels" in run("export c")
    with pytest.raises(InputError, match="predictions need labels of both classes"):
        campaign.export(predict=True)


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
    table = items(400).assign(**{"=note": "plain"})
    table.loc[: len(HOSTILE) - 1, ["id", "=note", "x"]] = [
        [text, text, 0.5 + number / 4] for number, text in enumerate(HOSTILE)
    ]
    campaign = start(table, batch_size=400, budget=40, exclude=["=note"], classes=["<b>no", "yes"])
    run("next c --out batch.csv")
    with open("batch.csv", newline="", encoding="utf-8") as file:
        assert list(csv.reader(file)) == [list(table.columns), *table.astype(str).to_numpy().tolist()]

    results = answers(campaign.next())
    results.loc[: len(HOSTILE) - 1, "label"] = "no"
    campaign.add(results, means={"no": "<b>no"})
    run("status c")
    page = Page(Path("c/status.html").read_text(encoding="utf-8"))
    assert all(text in page.text for text in (*HOSTILE[:2], HOSTILE[-1], "<b>no"))
    assert page.tags.count("img") == 3 and not {"script", "b"} & set(page.tags)

    run("export c --out labels.csv")
    assert pd.read_csv("labels.csv")["id"][2:4].tolist() == ["'=1+1", "'@SUM(A1)"]
    run("export c --out labels.csv --exact")
    assert pd.read_csv("labels.csv")["id"][2:4].tolist() == HOSTILE[2:4]
