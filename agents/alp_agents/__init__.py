"""Agents for both environments and for live campaigns."""

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from alp_agents.base import Agent

# By name, so that a command's `--help` imports none of them.
PAYMENT_AGENTS = {
    "uniform": "alp_agents.payment.uniform:Uniform",
    "min-pay": "alp_agents.payment.constant:MinPay",
    "mid-pay": "alp_agents.payment.constant:MidPay",
    "max-pay": "alp_agents.payment.constant:MaxPay",
    "constant": "alp_agents.payment.constant:Constant",
    "crowdbudget": "alp_agents.crowdbudget.agent:CrowdBudgetAgent",
    "ucb": "alp_agents.payment.ucb:Ucb",
    "alp-mtr": "alp_agents.payment.mtr:AlpMtr",
    "alp-mtr-fast": "alp_agents.payment.mtr_fast:AlpMtrFast",
    "alp-bayes": "alp_agents.payment.bayes:AlpBayes",
    "ppo": "alp_agents.rl.policy:shipped_ppo",
    "dqn": "alp_agents.rl.policy:shipped_dqn",
    "ppo-gain": "alp_agents.rl.policy:shipped_ppo_gain",
    "ppo-hard": "alp_agents.rl.policy:shipped_ppo_hard",
}
SOURCING_AGENTS = {
    "alp-select": "alp_agents.sourcing.select:AlpSelect",
    "single-source": "alp_agents.sourcing.simple:SingleSource",
    "uncertainty": "alp_agents.sourcing.simple:Uncertainty",
    "activelab": "alp_agents.sourcing.activelab:ActiveLab",
    "ceal": "alp_agents.sourcing.gold_based:Ceal",
    "gao-adaptive": "alp_agents.sourcing.gold_based:GaoAdaptive",
    "iethresh": "alp_agents.sourcing.iethresh:IeThresh",
    "ppo-select": "alp_agents.rl.policy:shipped_ppo_select",
}
"""These choose the items too, and so cannot play `LabelMarket-v0`."""
AGENTS = PAYMENT_AGENTS | SOURCING_AGENTS
SAVED_POLICY = "alp_agents.rl.policy:load_policy"


def make_agent(name: str | os.PathLike[str], seed: int = 0, **options: Any) -> Agent:
    """An agent by name, or from the path of a saved policy. Options are keywords."""
    from alp_gym.buyer.fusion import FUSIONS
    from alp_gym.support.checks import one_of, parameters_of
    from alp_gym.support.errors import InputError

    if name in AGENTS:
        reference, arguments = AGENTS[str(name)], []
    elif os.path.exists(name):
        reference, arguments = SAVED_POLICY, [name]
    else:
        raise InputError(f"unknown agent {name!r}; choose from {', '.join(AGENTS)}, or a saved policy's path")
    module, _, attribute = reference.partition(":")
    factory = getattr(importlib.import_module(module), attribute)
    allowed = list(parameters_of(factory))[len(arguments) :]
    for option in options:
        one_of(option, f"option of {name}", [*allowed, "fusion"])
    fusion = options.pop("fusion", None)
    agent: Agent = factory(*arguments, seed=seed, **options)
    if fusion is not None:
        agent.fusion = one_of(fusion, "fusion", FUSIONS)
    return agent
