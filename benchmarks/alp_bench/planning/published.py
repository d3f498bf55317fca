"""alp-mtr's savings over uniform, in percent, from Geva, Saar-Tsechansky and Lustiger (2019), CC BY 4.0."""

from collections.abc import Mapping
from typing import Any

from alp_bench.planning.suites import DATASETS, SUITES

# By learner or study, and market, for Spam, Mushroom and Pen Digits.
SAVINGS = {
    "forest": {  # Tables 3 and 5
        "asymptotic": (39.7, 39.9, 34.3),
        "concave": (60.7, 50.6, 38.2),
        "fixed": (15.6, 18.4, 23.0),
        "concave-to-asymptotic": (58.9, 38.5, 29.4),
        "concave-to-fixed": (48.1, 24.3, 9.2),
        "asymptotic-to-concave": (57.3, 46.3, 38.0),
        "asymptotic-to-fixed": (25.8, 29.1, 6.2),
        "fixed-to-asymptotic": (34.6, 26.0, 31.0),
        "fixed-to-concave": (10.4, 29.9, 38.8),
    },
    "svm": {  # Table 7
        "asymptotic": (43.8, 11.9, 15.0),
        "concave": (73.8, 17.1, 29.8),
        "fixed": (27.1, 15.4, 22.1),
    },
    "bagging": {  # Table 8
        "asymptotic": (37.3, 55.6, 51.4),
        "concave": (51.4, 58.9, 32.0),
        "fixed": (14.3, 33.8, 21.9),
    },
    "repeated-labeling": {  # Table 10
        "asymptotic": (37.7, 31.0, 27.8),
        "concave": (36.6, 33.9, 19.0),
        "fixed": (10.8, 6.9, 6.4),
    },
}


def published_saving(dataset: Any, market: Any, keywords: Mapping[str, Any]) -> float | None:
    """As a share, if the paper reports this very setting."""
    learner = keywords.get("learner", "forest")
    if not all(isinstance(name, str) for name in (dataset, market, learner)):
        return None
    if keywords == SUITES["repeated-labeling"].keywords:
        savings = SAVINGS["repeated-labeling"].get(market)
    else:
        savings = None if set(keywords) - {"learner"} else SAVINGS.get(learner, {}).get(market)
    return round(savings[DATASETS.index(dataset)] / 100, 3) if savings and dataset in DATASETS else None
