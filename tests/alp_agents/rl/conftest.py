import gymnasium
import pytest
import torch

import alp_gym

torch.set_num_threads(1)


@pytest.fixture(scope="session")
def small():
    """Keywords for episodes of a few dozen quick steps."""
    return {"budget": 30, "learner_options": {"trees": 10}, "max_holdout": 200}


@pytest.fixture(scope="session")
def make_env(small):
    return lambda **keywords: gymnasium.make(alp_gym.ENV_ID, **small | keywords)


@pytest.fixture(scope="session")
def scramble():
    """Gives a model large random weights, so that its choices vary with the observation."""

    def scramble(model, sd=0.6, seed=3):
        generator = torch.Generator().manual_seed(seed)
        with torch.no_grad():
            for weights in model.policy.parameters():
                weights.normal_(0, sd, generator=generator)
                if weights.ndim == 2:
                    weights -= weights.mean(dim=1, keepdim=True)
                else:
                    weights *= 0.1
        return model

    return scramble
