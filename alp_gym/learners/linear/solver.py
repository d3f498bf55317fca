"""Four multinomial logistic regressions at once, on the same rows under different weights.

The lanes hold four classes of each of the four models, so a pass over the rows costs no more for a
model and its three folds than for one. More classes take more *vectors* of lanes. No model's numbers
depend on another's.

The method is conjugate gradients (Polak and Ribière's, scaled by the Hessian's diagonal), with Newton
steps along each direction. It minimises Σ weight × cross-entropy + penalty × ‖coefficients‖² / 2.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from alp_gym.items import Floats
from alp_gym.support.jit import kernel, part, signed, unsigned
from alp_gym.support.lanes import (
    LANES,
    aligned_zeros,
    any_bit,
    less,
    load,
    spread,
    store,
    swap_halves,
    swap_quarters,
    where,
)

MODELS = 4
CLASSES_PER_VECTOR = LANES // MODELS
MAX_ITERATIONS = 1000
MAX_LINE_STEPS = 30
# Of the gradient's squared length, and of the slope along a direction, as shares of where they began.
TOLERANCE, LINE_TOLERANCE = 1e-7, 0.1
DIAGONAL_SHARE = 0.1
"""Of the first Hessian's diagonal, which shrinks as rows are fitted."""
LARGEST_VALUE = 1e4
"""In standard deviations. Only a row outside the sample that scaled the columns can go further."""
NO_CLASS = -1e30
"""The logit of a lane that is left over."""

Singles = NDArray[np.float32]


class Matrix(NamedTuple):
    """Compressed sparse rows."""

    starts: NDArray[np.int64]
    columns: NDArray[np.uint32]
    values: Singles


class ByRow(NamedTuple):
    """Each is rows × vectors × lanes, except that `weights` has one vector."""

    weights: Singles
    targets: Singles
    logits: Singles
    probabilities: Singles
    moves: Singles
    """How the logits change along the direction."""


class ByColumn(NamedTuple):
    """Each is columns × vectors × lanes, except that `scales` has one vector."""

    scales: Singles
    coefficients: Singles
    direction: Singles
    gradient: Singles
    last_gradient: Singles


def solve(features: Any, targets: Floats, weights: Floats, penalty: float) -> Floats:
    """Models × columns × classes of coefficients, from sparse features and up to four rows of weights."""
    (n_rows, n_classes), n_models = targets.shape, len(weights)
    # A text pool has many words that no labeled row uses.
    is_used = np.bincount(features.indices, minlength=features.shape[1]) > 0
    columns = (np.cumsum(is_used) - 1).astype(np.uint32)[features.indices]
    values = np.clip(features.data, -LARGEST_VALUE, LARGEST_VALUE).astype(np.float32)
    matrix = Matrix(features.indptr.astype(np.int64), columns, values)
    vectors, n_used = -(-n_classes // CLASSES_PER_VECTOR), int(np.count_nonzero(is_used))

    by_row = ByRow(*_zeros(n_rows, vectors))
    _by_class(by_row.weights)[:, :, :n_models] = weights.T[:, None, :]
    _by_class(by_row.targets)[:, :n_classes] = targets[:, :, None]
    _by_class(by_row.logits)[:, n_classes:] = NO_CLASS
    by_column = ByColumn(*_zeros(n_used, vectors))
    _minimise(matrix, by_row, by_column, np.float32(penalty), np.float32((n_classes - 1) / n_classes**2))
    coefficients = np.zeros((n_models, len(is_used), n_classes))
    coefficients[:, is_used] = _by_class(by_column.coefficients)[:, :n_classes, :n_models].transpose(2, 0, 1)
    return coefficients


def _zeros(length: int, vectors: int) -> list[Singles]:
    return [aligned_zeros((length, width, LANES), np.float32) for width in (1, *[vectors] * 4)]


def _by_class(array: Singles) -> Singles:
    return array.reshape(len(array), array.shape[1] * CLASSES_PER_VECTOR, MODELS)


@kernel
def _minimise(matrix: Matrix, rows: ByRow, columns: ByColumn, penalty: float, curvature: float) -> None:
    zero, penalties = spread(0.0), spread(penalty)
    _set_scales(matrix, rows.weights, columns.scales, penalties, spread(curvature))
    _evaluate(rows, zero)
    step = length = small_enough = zero
    is_active = spread(-1)
    for iteration in range(MAX_ITERATIONS):
        _move(matrix, rows, columns, step, penalties)
        last_length = length
        length, overlap = _measure_gradient(columns)
        if iteration == 0:
            small_enough = length * spread(TOLERANCE)
        is_active = is_active & less(small_enough, length)
        if not any_bit(is_active):
            return
        turns = less(zero, last_length) & less(overlap, length) & is_active
        slope, penalty_slope, penalty_bend = _turn(
            columns, where(turns, (length - overlap) / last_length, zero), penalties
        )
        bend = _follow(matrix, rows, columns.direction) + penalty_bend
        step = _search_line(rows, slope, bend, penalty_slope, penalty_bend, is_active & less(slope, zero))


@part
def _over_classes(lanes: Any) -> Any:
    """Each model's sum, in each of its lanes."""
    lanes = lanes + swap_halves(lanes)
    return lanes + swap_quarters(lanes)


@part
def _larger(left: Any, right: Any) -> Any:
    return where(less(left, right), right, left)


@part
def _decay(x: Any) -> Any:
    """exp(−x) for x ≥ 0, to five digits, with the same bits on every processor."""
    small, growth = x * spread(1 / 32), spread(1 / 120)
    for coefficient in (1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        growth = growth * small + spread(coefficient)
    for _ in range(5):
        growth = growth * growth
    # Numbers near the smallest float are very slow.
    return where(less(x, spread(40.0)), spread(1.0) / growth, spread(0.0))


@part
def _set_scales(matrix: Matrix, weights: Singles, scales: Singles, penalties: Any, curvature: Any) -> None:
    for row in range(len(weights)):
        weight = load(weights, row * LANES) * curvature
        for at in range(matrix.starts[row], matrix.starts[row + 1]):
            place, value = signed(matrix.columns[at]) * LANES, spread(matrix.values[at])
            store(scales, place, load(scales, place) + weight * value * value)
    for place in range(0, scales.size, LANES):
        store(scales, place, spread(1.0) / (penalties + spread(DIAGONAL_SHARE) * load(scales, place)))


@part
def _move(matrix: Matrix, rows: ByRow, columns: ByColumn, step: Any, penalties: Any) -> None:
    """Takes the step at which the probabilities were last evaluated, and finds the gradient there."""
    gradient, width = columns.gradient, columns.gradient.shape[1] * LANES
    for place in range(0, gradient.size, LANES):
        coefficients = load(columns.coefficients, place) + step * load(columns.direction, place)
        store(columns.coefficients, place, coefficients)
        store(gradient, place, penalties * coefficients)
    for row in range(len(rows.weights)):
        for offset in range(0, width, LANES):
            here = row * width + offset
            store(rows.logits, here, load(rows.logits, here) + step * load(rows.moves, here))
            error = load(rows.probabilities, here) - load(rows.targets, here)
            error = error * load(rows.weights, row * LANES)
            for at in range(unsigned(matrix.starts[row]), unsigned(matrix.starts[row + 1])):
                place = signed(matrix.columns[at]) * width + offset
                store(gradient, place, load(gradient, place) + spread(matrix.values[at]) * error)


@part
def _measure_gradient(columns: ByColumn) -> tuple[Any, Any]:
    """Its scaled product with itself, and with the last one."""
    width = columns.gradient.shape[1] * LANES
    length = overlap = spread(0.0)
    for column in range(len(columns.scales)):
        for place in range(column * width, (column + 1) * width, LANES):
            gradient = load(columns.gradient, place)
            scaled = gradient * load(columns.scales, column * LANES)
            length = length + scaled * gradient
            overlap = overlap + scaled * load(columns.last_gradient, place)
            store(columns.last_gradient, place, gradient)
    return _over_classes(length), _over_classes(overlap)


@part
def _turn(columns: ByColumn, kept_share: Any, penalties: Any) -> tuple[Any, Any, Any]:
    """Sets the next direction. Returns the slope along it, and the penalty's slope and second derivative."""
    width = columns.gradient.shape[1] * LANES
    slope = penalty_slope = penalty_bend = spread(0.0)
    for column in range(len(columns.scales)):
        for place in range(column * width, (column + 1) * width, LANES):
            gradient = load(columns.gradient, place)
            kept = kept_share * load(columns.direction, place)
            direction = kept - gradient * load(columns.scales, column * LANES)
            store(columns.direction, place, direction)
            slope = slope + direction * gradient
            penalty_slope = penalty_slope + direction * load(columns.coefficients, place)
            penalty_bend = penalty_bend + direction * direction
    return (
        _over_classes(slope),
        penalties * _over_classes(penalty_slope),
        penalties * _over_classes(penalty_bend),
    )


@part
def _follow(matrix: Matrix, rows: ByRow, direction: Singles) -> Any:
    """Sets how the logits move. Returns the loss's second derivative along the direction."""
    width, bend = direction.shape[1] * LANES, spread(0.0)
    for row in range(len(rows.weights)):
        for offset in range(0, width, LANES):
            move = spread(0.0)
            for at in range(unsigned(matrix.starts[row]), unsigned(matrix.starts[row + 1])):
                move = move + spread(matrix.values[at]) * load(
                    direction, signed(matrix.columns[at]) * width + offset
                )
            store(rows.moves, row * width + offset, move)
        bend = bend + _derivatives(rows, row)[1]
    return _over_classes(bend)


@part
def _derivatives(rows: ByRow, row: int) -> tuple[Any, Any]:
    """One row's first and second derivative along the direction, yet to be summed over classes."""
    width = rows.moves.shape[1] * LANES
    mean = slope = bend = spread(0.0)
    for here in range(row * width, (row + 1) * width, LANES):
        mean = mean + load(rows.probabilities, here) * load(rows.moves, here)
    mean = _over_classes(mean)
    for here in range(row * width, (row + 1) * width, LANES):
        probability, move = load(rows.probabilities, here), load(rows.moves, here) - mean
        slope = slope - load(rows.targets, here) * move
        bend = bend + probability * move * move
    weight = load(rows.weights, row * LANES)
    return weight * slope, weight * bend


@part
def _evaluate(rows: ByRow, step: Any) -> tuple[Any, Any]:
    """Sets the probabilities at `step` along the direction. Returns the loss's two derivatives there."""
    width = rows.logits.shape[1] * LANES
    slope = bend = spread(0.0)
    for row in range(len(rows.weights)):
        highest, total = spread(NO_CLASS), spread(0.0)
        for here in range(row * width, (row + 1) * width, LANES):
            logits = load(rows.logits, here) + step * load(rows.moves, here)
            store(rows.probabilities, here, logits)
            highest = _larger(highest, logits)
        highest = _larger(highest, swap_halves(highest))
        highest = _larger(highest, swap_quarters(highest))
        for here in range(row * width, (row + 1) * width, LANES):
            odds = _decay(highest - load(rows.probabilities, here))
            store(rows.probabilities, here, odds)
            total = total + odds
        share = spread(1.0) / _over_classes(total)
        for here in range(row * width, (row + 1) * width, LANES):
            store(rows.probabilities, here, load(rows.probabilities, here) * share)
        row_slope, row_bend = _derivatives(rows, row)
        slope, bend = slope + row_slope, bend + row_bend
    return _over_classes(slope), _over_classes(bend)


@part
def _search_line(
    rows: ByRow, slope: Any, bend: Any, penalty_slope: Any, penalty_bend: Any, is_searching: Any
) -> Any:
    """A step at which the slope is nearly flat. Where Newton's would leave the bracket, it is halved."""
    step = too_short = zero = spread(0.0)
    too_long, flat = spread(np.inf), slope * spread(-LINE_TOLERANCE)
    for _ in range(MAX_LINE_STEPS):
        newton = step - slope / bend
        is_inside = less(too_short, newton) & less(newton, too_long)
        step = where(is_searching, where(is_inside, newton, spread(0.5) * (too_short + too_long)), step)
        slope, bend = _evaluate(rows, step)
        slope, bend = slope + penalty_slope + step * penalty_bend, bend + penalty_bend
        is_searching = is_searching & less(flat, _larger(slope, zero - slope))
        if not any_bit(is_searching):
            break
        too_short = where(less(slope, zero), step, too_short)
        too_long = where(less(slope, zero), too_long, step)
    return step
