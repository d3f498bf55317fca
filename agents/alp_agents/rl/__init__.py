"""Learned agents: training them with Stable-Baselines3, saving them, and running them as agents."""
