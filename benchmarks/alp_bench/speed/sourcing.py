"""`alp-select` against ActiveLab. Each docstring is a printed title."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from alp_agents import make_agent
from alp_agents.episode import Decisions, reset_options
from alp_agents.sourcing.base import dearest
from alp_bench.speed.learners import generated_texts
from alp_bench.speed.timing import Workload, cpu_seconds, line, step_seconds
from alp_gym import SOURCES_ENV_ID
from alp_gym.buyer.fusion.libraries import answers_by_annotator
from alp_gym.datasets import RECORDED
from alp_gym.support.commands import import_extra, silenced

SOURCES = [
    {"source": "model", "price": 0.0005, "kind": "model", "accuracy": 0.8},
    {"source": "crowd", "price": 0.05, "kind": "crowd", "accuracy": 0.85, "max_answers": 5},
    {"source": "expert", "price": 0.5, "trusted": True},
]


def select(workload: Workload) -> Iterator[str]:
    """A step of alp-select with its decision, against a round of ActiveLab on scikit-learn"""
    for name, task in (workload.tasks | {"text": generated_texts()}).items():
        env = gymnasium.make(SOURCES_ENV_ID, dataset=task, sources=SOURCES)
        yield line(
            name, step_seconds(env, "alp-select", 1)[0], {"ActiveLab": _round_seconds(env, name == "text")}
        )


def recorded(workload: Workload) -> Iterator[str]:
    """The same on the recorded sets, which are downloaded once, and a whole episode"""
    for name in RECORDED:
        env = gymnasium.make(SOURCES_ENV_ID, dataset=name)
        step, sizes = step_seconds(env, "alp-select", 1)
        compared = line(name, step, {"ActiveLab": _round_seconds(env, name != "music")})
        yield f"{compared}   an episode {step * len(sizes):.1f} s"


def _round_seconds(env: Any, is_text: bool) -> float:
    """Halfway through its own episode. The forest's held-out scores are out of bag, which is the quickest."""
    cleanlab, agent = import_extra("cleanlab.multiannotator", "crowd"), make_agent("activelab", rounds=4)
    simulation = env.unwrapped.simulate(0, reset_options(env, agent))
    requester = simulation.requester
    for request in Decisions(agent, requester):
        simulation.buy(request)
        if requester.share_spent > 0.5 and requester.ledger.purchase_sources[-1] == dearest(requester):
            break
    items = requester.items
    features = TfidfVectorizer().fit_transform(items.texts()) if is_text else np.nan_to_num(items.dense())
    labeled, labels = features[requester.rows], requester.labels

    def play_round(answers: Any) -> None:
        if is_text:
            model = LogisticRegression(solver="newton-cg")
            held_out = cross_val_predict(model, labeled, labels, cv=3, method="predict_proba")
            model.fit(labeled, labels)
        else:
            model = RandomForestClassifier(100, oob_score=True).fit(labeled, labels)
            held_out = model.oob_decision_function_
        rest = model.predict_proba(features[requester.is_unlabeled()]) if requester.pool_left else None
        with silenced():
            cleanlab.get_active_learning_scores(answers, held_out, rest)

    return cpu_seconds(partial(play_round, answers_by_annotator(requester.ledger)))
