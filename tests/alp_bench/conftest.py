import sys
import textwrap
import uuid

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def table():
    """A small task, on which an episode takes milliseconds."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(500, 4)).round(3), columns=["a", "b", "c", "d"])
    return frame.assign(label=(frame["a"] + frame["b"] + rng.normal(size=500) / 2 > 0).astype(int))


@pytest.fixture(scope="session")
def small(table):
    """Keywords of `alp_bench.run` for a quick run in this process."""
    return {"datasets": table, "markets": "concave", "budget": 20, "repetitions": 2, "workers": 0}


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Writes a user's module into the working folder, as if for a new process, and returns its name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    default, names = f"mine_{uuid.uuid4().hex[:8]}", set()

    def write(source, name=default):
        (tmp_path / f"{name}.py").write_text(textwrap.dedent(source))
        names.add(name)
        for each in names:
            sys.modules.pop(each, None)
        return name

    yield write
    for name in names:
        sys.modules.pop(name, None)
