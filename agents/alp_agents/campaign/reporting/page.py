"""The status as one HTML file that needs no network and runs no script."""

from __future__ import annotations

import base64
import io
from collections.abc import Callable
from importlib.resources import files

import jinja2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from alp_agents.campaign.reporting.status import Status
from alp_gym.support.money import format_dollars


def render_page(status: Status, title: str) -> str:
    plots: dict[str, Callable[[Axes, Status], None]] = {}
    if status.n_bought:
        plots["Quality now, with 90% intervals"] = _draw_quality
    if status.batches["returned"].any():
        plots["What each batch cost"] = _draw_batches
    if status.progress:
        plots["AUC on noisy labels"] = _draw_progress
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["dollars"] = format_dollars
    template = environment.from_string(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    images = {caption: _as_image(draw, status) for caption, draw in plots.items()}
    return template.render(title=title, status=status, images=images)


def _as_image(draw: Callable[[Axes, Status], None], status: Status) -> str:
    figure = Figure(figsize=(3.7, 2.7), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    draw(axes, status)
    image = io.BytesIO()
    figure.savefig(image, format="svg")
    return base64.b64encode(image.getvalue()).decode()


def _draw_quality(axes: Axes, status: Status) -> None:
    for level, price in enumerate(status.prices.itertuples()):
        if price.spent:
            axes.plot([price.low, price.high], [level, level], color=f"C{level}", linewidth=2)
            axes.plot(price.now, level, "o", color=f"C{level}")
    axes.set_yticks(range(len(status.prices)), map(format_dollars, status.prices.index))
    axes.set(xlim=(0.49, 1), ylim=(-0.6, len(status.prices) - 0.4), xlabel="chance that a label is right")


def _draw_batches(axes: Axes, status: Status) -> None:
    for level, price in enumerate(status.prices.index):
        if len(batches := status.batches[status.batches["price"] == price]):
            axes.bar(batches.index, batches["spent"], color=f"C{level}", label=format_dollars(price))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel="batch", ylabel="dollars")
    axes.legend(
        frameon=False, handlelength=1, ncols=3, columnspacing=1, loc="lower left", bbox_to_anchor=(0, 1)
    )


def _draw_progress(axes: Axes, status: Status) -> None:
    assert status.progress
    axes.plot(status.progress.n_labels, status.progress.aucs, "o-", color="black", markersize=4)
    axes.set(xlabel="labels in the model", ylabel="AUC", xlim=(0, None))
    axes.set_ylim(np.append(status.progress.aucs, 0.5).min() - 0.01, 1.01)
