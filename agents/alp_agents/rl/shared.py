"""SB3 policies whose one network scores every level or source, so that they fit any number of them."""

from typing import Any

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork
from torch import Tensor, nn
from torch.nn.functional import silu

from alp_agents.rl.playing.layouts import Layout, layout_of
from alp_agents.rl.playing.networks import INPUT_GAIN, MASKED_SCORE
from alp_gym.support.errors import InputError

WIDTH = 64


class LevelNetwork(nn.Module):
    """Encodes each level beside the average level, then scores it against the best of all encodings."""

    def __init__(self, layout: Layout, outputs: int) -> None:
        super().__init__()
        self.layout = layout
        self.encode = nn.Linear(len(layout.whole) + 2 * len(layout.block), WIDTH)
        self.compare = nn.Linear(2 * WIDTH, WIDTH)
        self.score = nn.Linear(WIDTH, outputs)
        # A new network likes all levels alike.
        with torch.no_grad():
            self.score.weight *= 0.01

    def forward(self, observations: Tensor) -> Tensor:
        """A score for each action."""
        is_open = self.layout.split(observations)[1][..., -self.layout.n_rules :] > 0
        return torch.where(is_open, self.unmasked(observations), MASKED_SCORE).transpose(1, 2).flatten(1)

    def unmasked(self, observations: Tensor) -> Tensor:
        """Observations × levels × outputs."""
        whole, levels = self.layout.split(INPUT_GAIN * (observations - 0.5))
        encoded = silu(self.encode(_beside(levels, whole, levels.mean(dim=1))))
        return self.score(silu(self.compare(_beside(encoded, encoded.amax(dim=1)))))


class ActorAndCritic(nn.Module):
    """Stands in for SB3's `MlpExtractor`, but gives the logits and the value themselves."""

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.actor, self.critic = LevelNetwork(layout, layout.n_rules), LevelNetwork(layout, 1)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        return self.forward_actor(observations), self.forward_critic(observations)

    def forward_actor(self, observations: Tensor) -> Tensor:
        return self.actor(observations)

    def forward_critic(self, observations: Tensor) -> Tensor:
        return self.critic.unmasked(observations).sum(dim=1)


class _SharedActorCritic:
    mlp_extractor: Any
    action_net: Any
    value_net: Any

    def _build(self: Any, lr_schedule: Any) -> None:
        self.mlp_extractor = ActorAndCritic(_layout(self))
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
        layout = _layout(self)
        network.q_net = LevelNetwork(layout, layout.n_rules).to(self.device)
        return network


def _layout(policy: Any) -> Layout:
    shape = policy.observation_space.shape
    if (layout := layout_of(getattr(policy.action_space, "n", 0), shape)) is None:
        raise InputError(
            f"the shared network reads the environment's own observation and actions, not the shape {shape} "
            f"with {policy.action_space}; use MlpPolicy"
        )
    return layout


def _beside(rows: Tensor, *common: Tensor) -> Tensor:
    return torch.cat([rows, torch.cat(common, dim=1)[:, None].expand(-1, rows.shape[1], -1)], dim=2)
