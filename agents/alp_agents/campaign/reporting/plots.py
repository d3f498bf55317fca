"""The plots of the status page."""

import base64
import io
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from alp_gym.support.commands import silenced

if TYPE_CHECKING:
    import pandas as pd

    from alp_agents.campaign.reporting.status import Status

_NAME_LENGTH = 22


def draw_plots(status: Status) -> dict[str, str]:
    """By caption, each as SVG in base 64."""
    plots: dict[str, Callable[[Axes, Status], None]] = {}
    if len(_judged(status)):
        plots["Accuracy now, with 90% intervals"] = _draw_accuracy
    if status.batches["returned"].any():
        plots["What each batch cost"] = _draw_batches
    if status.progress:
        plots["Estimated AUC, and the forecast"] = _draw_progress
    return {caption: _as_image(draw, status) for caption, draw in plots.items()}


def _as_image(draw: Callable[[Axes, Status], None], status: Status) -> str:
    # Sources' names are no formulas, and the browser has fonts for every script.
    with rc_context({"text.parse_math": False, "svg.fonttype": "none"}), silenced():
        figure = Figure(figsize=(3.7, 2.7), layout="constrained")
        axes = figure.subplots()
        axes.spines[["top", "right"]].set_visible(False)
        draw(axes, status)
        image = io.BytesIO()
        figure.savefig(image, format="svg")
    return base64.b64encode(image.getvalue()).decode()


def _judged(status: Status) -> pd.DataFrame:
    return status.sources[(status.sources["used"] > 0) & ~status.sources["trusted"]]


def _colours(status: Status) -> dict[str, str]:
    """The six sources that took most money have one each."""
    dearest = status.sources["spent"].nlargest(6).index
    return {
        name: f"C{place}"
        for place, name in enumerate(status.sources.index[status.sources.index.isin(dearest)])
    }


def _draw_accuracy(axes: Axes, status: Status) -> None:
    sources, colours = _judged(status), _colours(status)
    cast(Figure, axes.figure).set_figheight(max(2.7, 0.7 + 0.19 * len(sources)))
    for place, source in enumerate(sources.itertuples()):
        colour = colours.get(source.Index, "grey")
        axes.plot(
            [source.low, source.high],
            [place, place],
            ":" if np.isnan(source.accuracy) else "-",
            color=colour,
            linewidth=2,
        )
        axes.plot(source.accuracy, place, "o", color=colour)
    axes.set_yticks(range(len(sources)), sources.index.str[:_NAME_LENGTH])
    axes.set(
        xlim=(min(sources["low"].min(), 0.5) - 0.02, 1),
        ylim=(len(sources) - 0.4, -0.6),
        xlabel="share of right answers",
    )


def _draw_batches(axes: Axes, status: Status) -> None:
    colours, bars, names = _colours(status), [], []
    for colour, batches in status.batches.groupby(status.batches["source"].map(colours).fillna("grey")):
        bars.append(axes.bar(batches.index, batches["spent"], color=colour))
        names.append("others" if colour == "grey" else batches["source"].iloc[0][:_NAME_LENGTH])
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    axes.set(xlabel="batch", ylabel="dollars")
    columns = 3 if max(map(len, names)) < 9 else 2
    place: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (-0.1, 1)}
    axes.legend(
        bars, names, frameon=False, fontsize=8, handlelength=1, ncols=columns, columnspacing=1, **place
    )


def _draw_progress(axes: Axes, status: Status) -> None:
    progress = status.progress
    assert progress
    axes.plot(progress.spends, progress.aucs, "o-", color="black", markersize=4)
    if (whole := status.forecast()) and whole.money:
        more = np.linspace(0, whole.money, 30)
        _, middle, low, high = np.array([progress.forecast(money) for money in more]).T
        axes.plot(progress.invested + more, progress.aucs[-1] + middle, "--", color="black", linewidth=1)
        axes.fill_between(
            progress.invested + more, *np.minimum(progress.aucs[-1] + np.array([low, high]), 1), color="0.85"
        )
    # Zoomed in any further, a flat curve would look like a change.
    top = min(axes.get_ylim()[1] + 0.005, 1.001)
    axes.set(xlabel="dollars", ylabel="AUC", xlim=(0, None), ylim=(min(axes.get_ylim()[0], top - 0.03), top))
