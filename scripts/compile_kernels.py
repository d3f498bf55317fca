"""Takes a step of each kind, which leaves the compiled kernels in their cache."""

import gymnasium

from alp_gym import ENV_ID, SOURCES_ENV_ID

for name in (ENV_ID, SOURCES_ENV_ID):
    for dataset in ("spam", "pendigits10"):
        for learner in ("forest", "linear"):
            env = gymnasium.make(name, dataset=dataset, learner=learner, warm_start=3, market="concave")
            env.reset(seed=0)
            env.step(0)
