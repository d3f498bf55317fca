"""A campaign driven through the commands is the episode that the environment plays."""

import re
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from alp_agents import make_agent
from alp_agents.campaign import Campaign
from alp_agents.campaign.buying import schedule
from alp_agents.episode import play
from alp_gym.buyer.ledger import Request
from alp_gym.support.seeding import stream
from alp_gym.world.holdout import split

SEED = 3
PAYMENTS = [0.02, 0.14, 0.25]


def whole_pool(env):
    """More than the budget reaches, unlike the requester's."""
    task = env.unwrapped.scenario.task
    rows, _ = split(task, 20, stream(SEED, "split"))
    return task.items.take(rows[:1500]).frame().rename_axis("id").reset_index()


def crowd_answers(simulation, rows, level, spent):
    then = SimpleNamespace(terms=simulation.requester.terms, share_spent=spent / simulation.requester.budget)
    answers = simulation.crowd.answer(Request(level, rows), then)
    return pd.DataFrame({"id": answers.items, "label": answers.labels})


def texts():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=600)
    words = [" ".join(f"w{word}" for word in rng.integers(30, size=6) + 12 * label) for label in labels]
    return pd.DataFrame({"text": words, "label": labels})


@pytest.mark.parametrize(
    ("agent", "options", "keywords"),
    [
        ("alp-bayes", {}, {"dataset": "pendigits", "market": "concave-to-asymptotic", "budget": 7}),
        ("alp-bayes", {}, {"dataset": "mushroom", "budget": 10, "labels_per_item": 2, "gold_labels": 20}),
        ("alp-mtr-fast", {"opening_batches": 4}, {"dataset": texts(), "budget": 7, "learner": "linear"}),
    ],
    ids=["numbers", "categories, ties and gold", "text"],
)
def test_the_commands_make_the_same_choices_as_the_environment(run, agent, options, keywords):
    env = gym.make("LabelMarket-v0", warm_start=0, **keywords)
    episode = play(env, make_agent(agent, **options), SEED)
    simulation = env.unwrapped.simulation
    requester = simulation.requester

    whole_pool(env).to_csv("items.csv", index=False)
    gold = pd.DataFrame({"label": requester.labels[: requester.n_gold]})
    gold.to_csv("gold.csv", index_label="id")
    run(
        f"start c --items items.csv --classes 0,1 --payments 0.02,0.14,0.25 --budget {requester.budget} "
        f"--agent {agent} --learner {keywords.get('learner', 'forest')} --seed {SEED} --keep-order "
        f"--batch-size 10 --labels-per-item {requester.terms.labels_per_item} --gold gold.csv",
        *(f"--agent-option={name}={value}" for name, value in options.items()),
    )
    for expected, spent in zip(episode.levels, episode.spent, strict=False):
        offer = re.search(r"offer \$([0-9.]+)", run("next c --out batch.csv"))
        assert PAYMENTS.index(float(offer[1])) == expected
        rows = pd.read_csv("batch.csv")["id"].to_numpy()
        crowd_answers(simulation, rows, expected, spent).to_csv("results.csv", index=False)
        run("add c results.csv")
    run("next c --out batch.csv", exit_code=3)
    run("export c --out labels.csv")

    assert len(set(episode.levels)) > 1
    voted = pd.read_csv("labels.csv")["majority"][requester.n_gold :]
    assert voted[voted.notna()].tolist() == requester.labels[requester.n_gold :][voted.notna()].tolist()
    assert Campaign("c").accounts().money.spent == episode.spent[-1]


def test_a_growing_batch_is_one_action_repeated_in_the_environment():
    env = gym.make("LabelMarket-v0", dataset="pendigits", market="fixed", budget=30, warm_start=0)
    env.reset(seed=SEED)
    simulation, agent = env.unwrapped.simulation, make_agent("alp-bayes", SEED)
    requester = simulation.requester
    settings = {"payments": PAYMENTS, "budget": 30, "learner": "forest", "seed": SEED, "keep_order": True}
    campaign = Campaign.start("c", whole_pool(env), classes=[0, 1], agent="alp-bayes", **settings)
    for _ in range(schedule.ROUNDS - 6):
        batch, level = campaign.next(), agent.choose(requester)
        assert (batch.payment, batch.reason) == (PAYMENTS[level], agent.explain(requester))
        campaign.add(crowd_answers(simulation, batch.items["id"].to_numpy(int), level, requester.spent))
        for _ in range(len(batch.items) // 10):
            env.step(level)
    assert requester.n_labels > 10 * (schedule.ROUNDS - 6)
