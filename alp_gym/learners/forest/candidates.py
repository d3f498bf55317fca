"""The yes-or-no tests that a node can choose from, fitted on the pool without labels.

A cell becomes a code from 0 to 63: its bin or its category, or MISSING. A test is the set of codes
that go left. Each column has VARIANTS groups of 16 tests, so that one group fills the lanes; a tree
uses one variant throughout. Group `variant * columns + column` holds tests `group * 16 + lane`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from alp_gym.items import Items
from alp_gym.learners.forest.hashing import derive
from alp_gym.support.jit import kernel, part, signed
from alp_gym.support.lanes import LANES, lane_sum, less, load, spread

VARIANTS = 4
CODES = 64
MISSING = CODES - 1
OTHER_CATEGORY = CODES - 2
MAX_EDGES = CODES - 2
SAMPLE_ITEMS = 1024


class Candidates(NamedTuple):
    edges: NDArray[np.float32]
    """Columns × CODES, rising and padded with infinity: cuts between bins, or the commonest categories."""
    categorical: NDArray[np.bool_]
    lanes_left: NDArray[np.uint16]
    """Groups × CODES: a bit for each of the group's tests that sends the code left."""


def fit_candidates(pool: Items, key: int) -> Candidates:
    sample = np.array(pool.dense(slice(SAMPLE_ITEMS)).T, order="C")
    sample.sort(axis=1)
    columns = len(sample)
    candidates = Candidates(
        np.full((columns, CODES), np.inf, np.float32),
        np.array(pool.categorical, bool),
        np.zeros((VARIANTS * columns, CODES), np.uint16),
    )
    _fit(sample, key, candidates, np.empty(SAMPLE_ITEMS + 1, np.int64))
    return candidates


@part
def encode(candidates: Candidates, column: int, value: float) -> int:
    edges_below = spread(0)
    for first in range(0, CODES, LANES):
        edges_below = edges_below - less(load(candidates.edges, column * CODES + first), spread(value))
    code = lane_sum(edges_below)
    if candidates.categorical[column] and candidates.edges[column, code] != value:
        code = OTHER_CATEGORY
    return MISSING if np.isnan(value) else code


@kernel
def _fit(sample: NDArray[np.float32], key: int, candidates: Candidates, counts: NDArray[np.int64]) -> None:
    columns = len(sample)
    for column in range(columns):
        values, edges = sample[column], candidates.edges[column]
        has_missing = np.isnan(values[-1])
        distinct = _gather_distinct(values, counts)
        if candidates.categorical[column]:
            n_edges = _commonest(values, counts, distinct, edges)
        else:
            n_edges = _cuts(values, distinct, edges)
        for variant in range(VARIANTS):
            group = variant * columns + column
            for lane in range(LANES):
                if candidates.categorical[column]:
                    test_key = derive(key, group * LANES + lane)
                    codes = _category_test(variant, lane, n_edges, has_missing, test_key)
                else:
                    codes = _threshold_test(variant, lane, n_edges, has_missing)
                for code in range(CODES):
                    candidates.lanes_left[group, code] |= (codes >> code & 1) << lane


@part
def _gather_distinct(values: NDArray[np.float32], counts: NDArray[np.int64]) -> int:
    """Moves a sorted column's distinct values to its front, and counts each."""
    distinct = 0
    for value in values:
        if np.isnan(value):
            break
        if distinct == 0 or value != values[distinct - 1]:
            values[distinct], counts[distinct] = value, 0
            distinct += 1
        counts[distinct - 1] += 1
    return distinct


@part
def _cuts(values: NDArray[np.float32], distinct: int, edges: NDArray[np.float32]) -> int:
    """Evenly spaced over distinct values, so that a column of mostly zeros keeps its detail."""
    n_cuts = max(0, min(distinct - 1, MAX_EDGES))
    for cut in range(n_cuts):
        above = (cut + 1) * distinct // (n_cuts + 1)
        middle = np.float32(0.5 * values[above - 1] + 0.5 * values[above])
        edges[cut] = middle if middle < values[above] else values[above - 1]
    return n_cuts


@part
def _commonest(
    values: NDArray[np.float32], counts: NDArray[np.int64], distinct: int, edges: NDArray[np.float32]
) -> int:
    least_count = 0
    kept = MAX_EDGES + 1
    while kept > MAX_EDGES:
        least_count += 1
        kept = 0
        for index in range(distinct):
            kept += counts[index] >= least_count
    kept = 0
    for index in range(distinct):
        if counts[index] >= least_count:
            edges[kept] = values[index]
            kept += 1
    return kept


@part
def _threshold_test(variant: int, lane: int, n_cuts: int, has_missing: bool) -> int:
    """The variants' thresholds interleave. One past the last cut sets the missing values apart."""
    highest_code = (2 * (lane * VARIANTS + variant) + 1) * (n_cuts + has_missing) // (2 * LANES * VARIANTS)
    missing_goes_left = (lane + variant) % 2 == 1 and highest_code < n_cuts
    return ((2 << highest_code) - 1) | (signed(missing_goes_left) << MISSING)


@part
def _category_test(variant: int, lane: int, n_categories: int, has_missing: bool, key: int) -> int:
    """Half the lanes set one category apart, and the rest are random subsets."""
    single = variant * (LANES // 2) + lane
    if lane >= min(LANES // 2, n_categories + has_missing):
        return signed(key)
    code = single % (n_categories + has_missing)
    return signed(1) << (code if code < n_categories else MISSING)
