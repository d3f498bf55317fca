"""SB3 policies whose one network scores every level, so that they fit any number of levels."""

from __future__ import annotations

from typing import Any

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork
from torch import Tensor, nn
from torch.nn.functional import silu

from alp_agents.rl.playing.networks import INPUT_GAIN
from alp_gym.observation import GLOBAL_FEATURES, LEVEL_FEATURES

WIDTH = 64
UNAFFORDABLE_SCORE = -100.0


class LevelNetwork(nn.Module):
    """Encodes each level beside the average level, then scores it against the best of all encodings."""

    def __init__(self) -> None:
        super().__init__()
        self.encode = nn.Linear(len(GLOBAL_FEATURES) + 2 * len(LEVEL_FEATURES), WIDTH)
        self.compare = nn.Linear(2 * WIDTH, WIDTH)
        self.score = nn.Linear(WIDTH, 1)
        # A new network likes all levels alike.
        with torch.no_grad():
            self.score.weight *= 0.01

    def forward(self, observations: Tensor) -> Tensor:
        affordable = _levels(observations)[..., LEVEL_FEATURES.index("affordable")] > 0
        return torch.where(affordable, self.unmasked(observations), UNAFFORDABLE_SCORE)

    def unmasked(self, observations: Tensor) -> Tensor:
        spread = INPUT_GAIN * (observations - 0.5)
        whole, levels = spread[:, : len(GLOBAL_FEATURES)], _levels(spread)
        encoded = silu(self.encode(_beside(levels, whole, levels.mean(dim=1))))
        compared = silu(self.compare(_beside(encoded, encoded.amax(dim=1))))
        return self.score(compared)[..., 0]


class ActorAndCritic(nn.Module):
    """Stands in for SB3's `MlpExtractor`, but gives the logits and the value themselves."""

    def __init__(self, n_levels: int) -> None:
        super().__init__()
        self.actor, self.critic = LevelNetwork(), LevelNetwork()
        self.latent_dim_pi, self.latent_dim_vf = n_levels, 1

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        return self.forward_actor(observations), self.forward_critic(observations)

    def forward_actor(self, observations: Tensor) -> Tensor:
        return self.actor(observations)

    def forward_critic(self, observations: Tensor) -> Tensor:
        return self.critic.unmasked(observations).sum(dim=1, keepdim=True)


class _SharedActorCritic:
    mlp_extractor: Any
    action_net: Any
    value_net: Any

    def _build(self: Any, lr_schedule: Any) -> None:
        self.mlp_extractor = ActorAndCritic(int(self.action_space.n))
        self.action_net = self.value_net = nn.Identity()
        self.optimizer = self.optimizer_class(self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs)


class SharedPolicy(_SharedActorCritic, ActorCriticPolicy):
    """For PPO and A2C."""


class SharedMaskablePolicy(_SharedActorCritic, MaskableActorCriticPolicy):
    """For MaskablePPO."""


class SharedQPolicy(DQNPolicy):
    """For DQN."""

    def make_q_net(self) -> QNetwork:
        network: Any = super().make_q_net()
        network.q_net = LevelNetwork().to(self.device)
        return network


def _levels(observations: Tensor) -> Tensor:
    return observations[:, len(GLOBAL_FEATURES) :].unflatten(1, (-1, len(LEVEL_FEATURES)))


def _beside(rows: Tensor, *common: Tensor) -> Tensor:
    return torch.cat([rows, torch.cat(common, dim=1)[:, None].expand(-1, rows.shape[1], -1)], dim=2)
