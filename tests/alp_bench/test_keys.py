"""An edited or retrained agent, or a changed setting, must never get old results."""

import importlib
import os
import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from alp_bench.keys import code_digest, local_imports, object_digest, sources
from alp_bench.planning import settings
from alp_bench.planning.entries import make_entries
from alp_bench.planning.settings import make_settings

SOURCE = '''
"""A docstring."""
def act(observation):
    """Another."""
    return int(f"{1:>{2}}")  # A comment.
'''


@pytest.fixture(scope="module")
def key(table):
    (setting,) = make_settings(table, "concave", {"budget": 20})

    def of(agent):
        importlib.invalidate_caches()
        (entry,) = make_entries(agent, setting).values()
        return entry.players[0].key

    return of


def test_comments_docstrings_and_layout_leave_the_digest_of_code_alone(module):
    before = code_digest(module(SOURCE))
    assert code_digest(module("def act(\n  observation,\n):\n\n  return (int(f'{1:>{2}}'))")) == before
    assert code_digest(module(SOURCE.replace("{1:", "{0:"))) != before


def test_the_digest_of_code_is_the_same_on_every_python(module):
    # Found equal on Python 3.11 to 3.15, which parse this source to different trees.
    assert code_digest(module(SOURCE, "recorded_example")) == "174c3cf01226c6c712d7"
    assert sources._parse(b"import os\nfrom a import b")[0] == "f577a8033c1221ec6b4c"


def test_an_agents_key_covers_what_it_imports_and_no_other_agent():
    covered = set(local_imports("alp_agents.payment.mtr_fast"))
    assert {
        "alp_agents.payment.omission",
        "alp_agents.payment.uniform",
        "alp_gym.support.metrics",
        "alp_gym.buyer.requester",
    } <= covered
    assert not {"alp_agents.payment.mtr", "alp_agents.payment.bayes", "alp_gym.rendering", "numpy"} & covered


def test_options_count_but_their_spelling_does_not(key):
    assert key("alp-mtr(history=50, rule=max_ratio)") == key(
        "alp-mtr( rule='max_ratio',history=50, threads=2 )"
    )
    names = ["alp-mtr", "alp-mtr-fast", "alp-mtr(history=50)", "min-pay", "max-pay"]
    assert len(set(map(key, names))) == len(names)


def test_an_edit_to_a_helper_module_changes_the_key(module, key):
    name = module("def act(observation):\n    import my_helper\n    return my_helper.LEVEL")
    keys = []
    for level in (1, 1, 2):
        module(f"LEVEL = {level}", "my_helper")
        keys.append(key(f"{name}:act"))
    assert keys[0] == keys[1] != keys[2]


@pytest.mark.parametrize(
    "source",
    [
        "WEIGHTS = np.load('weights' + SUFFIX)\ndef agent(observation): return WEIGHTS.argmax()",
        "def agent(observation): return np.load('weights.npy').argmax()",
        "class agent(Agent):\n"
        "    def choose(self, requester):\n"
        "        self.weights = np.load('weights' + SUFFIX)\n"
        "        return self.weights.argmax()",
    ],
    ids=["at import", "at each call", "at the first choice"],
)
def test_new_weights_change_the_key_whenever_they_are_loaded(module, key, source):
    keys = []
    for weights in ([1, 0, 0], [1, 0, 0], [1, 0, 0.5]):
        name = module(f"import numpy as np\nfrom alp_agents.base import Agent\nSUFFIX = '.npy'\n{source}")
        np.save("weights.npy", weights)
        keys.append(key(f"{name}:agent"))
    assert keys[0] == keys[1] != keys[2]


def test_functions_without_a_file_differ_by_code_and_by_closure(key):
    def made(source):
        namespace = {"__name__": "__main__"}
        exec(f"def paying(level): return lambda observation: {source}", namespace)
        return namespace["paying"]

    assert key(made("level")(1)) == key(made("level")(1))
    assert len({key(made("level")(1)), key(made("level")(2)), key(made("2 - level")(2))}) == 3


def test_an_object_that_cannot_be_looked_into_is_never_taken_for_an_old_one():
    opaque = memoryview(b"weights")
    assert object_digest(opaque) != object_digest(opaque)


def test_the_digest_of_an_object_is_the_same_in_another_process(module):
    name = module(
        """
        import dataclasses, functools, logging, threading
        @dataclasses.dataclass
        class Mine:
            words: frozenset = frozenset("abcdefgh")
            lock = threading.Lock()
            log = logging.getLogger("mine")
            @functools.cache
            def method(self): return {"x", "y", "z"}
        """
    )
    code = f"from alp_bench.keys import object_digest; import {name}; print(object_digest({name}.Mine()))"
    other = subprocess.check_output([sys.executable, "-c", code], env={**os.environ, "PYTHONHASHSEED": "7"})
    assert other.decode().strip() == object_digest(importlib.import_module(name).Mine())


def test_whatever_shapes_an_episode_is_in_the_key_of_its_setting(table, monkeypatch):
    def setting_key(dataset=table, market="concave", **keywords):
        return make_settings(dataset, [market], keywords)[0].key

    keys = [
        setting_key(),
        setting_key(table.assign(a=table["a"].mask(table.index == 7, 9))),
        setting_key(positive=0),
        setting_key(market="fixed"),
        setting_key(market={0.02: 0.6, 0.25: 0.9}),
        setting_key(market=lambda payment, share: 0.7),
        setting_key(market=lambda payment, share: 0.8),
        *(setting_key(learner=LogisticRegression(C=c)) for c in (1, 2)),
        *(setting_key(**{name: 25}) for name in ("budget", "batch_size", "gold_labels", "max_holdout")),
        setting_key(learner_options={"trees": 10}),
        setting_key(errors="favour-positive"),
    ]
    assert setting_key(table.copy(), budget=150) == keys[0]
    monkeypatch.setattr(settings, "BEHAVIOUR_VERSION", 0)
    assert len({*keys, setting_key()}) == len(keys) + 1
