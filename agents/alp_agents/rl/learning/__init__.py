"""The parts of a training run: its defaults, environments, models, evaluation and checkpoints."""
