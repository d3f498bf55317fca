"""Agents that choose what to pay for the next items: the baselines, the paper's and ours."""
