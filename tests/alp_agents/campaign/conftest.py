import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from alp_agents.campaign import Campaign
from alp_agents.campaign.cli import app


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def items():
    """Ids are 000, 001 and so on. The true class is the sign of x."""
    rng = np.random.default_rng(0)

    def make(count=200):
        ids = [f"{number:03d}" for number in range(count)]
        return pd.DataFrame({"id": ids, "x": rng.normal(size=count), "y": rng.normal(size=count)}).round(3)

    return make


@pytest.fixture
def start(items):
    """By default, a campaign in the folder c whose batches are the next ten items at $0.10."""

    def make(table=None, **settings):
        usual = {"classes": ["no", "yes"], "payments": [0.1, 0.5], "budget": 10, "agent": "min-pay"}
        usual |= {"batch_size": 10, "keep_order": True}
        return Campaign.start("c", items() if table is None else table, **usual | settings)

    return make


@pytest.fixture
def answers():
    """True answers for a batch, each kept with the chance `quality`."""
    rng = np.random.default_rng(1)

    def make(batch, quality=1.0):
        says_yes = (batch.items["x"].astype(float) > 0) ^ (rng.random(len(batch.items)) > quality)
        return pd.DataFrame({"id": batch.items["id"], "label": np.where(says_yes, "yes", "no")})

    return make


@pytest.fixture
def run():
    def invoke(command, *arguments, exit_code=0):
        result = CliRunner().invoke(app, [*command.split(), *arguments], catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result.output

    return invoke
