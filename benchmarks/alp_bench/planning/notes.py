"""What the leaderboard says of an agent that has learned, or was tuned, beforehand."""

import re
from typing import Any

DIGEST = re.compile(r" [0-9a-f]{32}$")
TUNED = {
    "alp-bayes": "Its constants were tuned on Spam, Mushroom and Pen Digits, on other seeds.",
    "alp-select": "It and its fusion were tuned on simulated sources, headlines and music, on other seeds.",
}


def trained_on(training: dict[str, Any]) -> str:
    """From the record that `alp-train` leaves in a policy's file."""
    if "recipe" not in training:
        return "What it was trained on is not recorded."
    recipe = training["recipe"]

    def values(keyword: str) -> str:
        found = (DIGEST.sub("", str(each[keyword])) for each in recipe["environments"] if each.get(keyword))
        names = list(dict.fromkeys(found))
        return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))

    markets = values("market") and f" in {values('market')} markets"
    drawn = " and among drawn sources" * any(
        isinstance(each.get("sources"), int) for each in recipe["environments"]
    )
    tasks = f"{values('dataset')} tasks{markets}{drawn}"
    return f"Trained on the reward {recipe['reward']} for {training['steps']:,} steps, on {tasks}."


def row_note(notes: list[str], are_policies: bool) -> str:
    seeds = f"{len(notes)} training seeds." if len(notes) > 1 else "One training seed."
    return " ".join(filter(None, [*dict.fromkeys(notes), seeds * (are_policies or len(notes) > 1)]))
