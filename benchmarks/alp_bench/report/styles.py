"""One look for each agent, in every figure of every run."""

import itertools
import zlib
from collections.abc import Iterable
from typing import Any

from alp_bench.planning.players import HINDSIGHT, UNIFORM

Style = dict[str, Any]

# Okabe and Ito's colours go to the agents that are most often drawn together.
COLOURS = {
    UNIFORM: "#555555",
    HINDSIGHT: "#999999",
    "alp-bayes": "#0072B2",
    "alp-mtr": "#D55E00",
    "alp-mtr-fast": "#E69F00",
    "ucb": "#009E73",
    "ppo": "#CC79A7",
    "ppo-gain": "#6A3D9A",
    "ppo-hard": "#882255",
    "dqn": "#56B4E9",
    "mid-pay": "#8C564B",
    "min-pay": "#999933",
    "max-pay": "#332288",
    "crowdbudget": "#44AA99",
    "alp-select": "#B2182B",
    "ppo-select": "#9970AB",
    "activelab": "#FF7F00",
    "single-source": "#A6761D",
    "uncertainty": "#17BECF",
    "ceal": "#66A61E",
    "gao-adaptive": "#F781BF",
    "iethresh": "#7A93C9",
}
OTHER_COLOURS = ("#000000", "#E6007E", "#00C000", "#1F3BFF", "#FF2A00", "#004D40", "#B400FF", "#C9B400")
DASHES = ("-", "-.", ":")


def agent_styles(names: Iterable[str]) -> dict[str, Style]:
    """Any other agent's colour follows from its name, unless another in the run has taken it."""
    styles: dict[str, Style] = {}
    others: list[tuple[str, str]] = []
    for name in sorted(names):
        first = zlib.crc32(name.encode()) % len(OTHER_COLOURS)
        looks = list(itertools.product(DASHES, OTHER_COLOURS[first:] + OTHER_COLOURS[:first]))
        dash, colour = (
            ("-", COLOURS[name])
            if name in COLOURS
            else next((each for each in looks if each not in others), looks[0])
        )
        others.append((dash, colour))
        styles[name] = {"color": colour, "linestyle": dash, "linewidth": 1.1}
    if HINDSIGHT in styles:
        styles[HINDSIGHT] |= {"linestyle": "--", "linewidth": 0.8, "zorder": 1}
    return styles


def shown(name: str) -> str:
    return f"{name} (reference)" if name == HINDSIGHT else name
