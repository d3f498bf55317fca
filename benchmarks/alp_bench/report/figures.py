"""The report's figures, each with a panel per setting."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from alp_bench.analysis.run import Run
from alp_bench.analysis.statistics import mean_margin
from alp_bench.planning.players import HINDSIGHT
from alp_bench.planning.setting import Setting
from alp_bench.storage.episodes import AUC_UNITS, StoredEpisode, grid
from alp_gym.items import Floats
from alp_gym.support.money import from_nanos

# Okabe and Ito's colours, and three more.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#8C564B", "#6A3D9A", "#999933")
DOLLAR = from_nanos(1)
PANELS_ACROSS = 3
LEGEND_CHARACTERS_PER_INCH = 11


def curves_figure(results: Run) -> Figure:
    """Mean AUC against spend, with 95% bands, scaled to the part where the better agents differ."""
    styles = _styles(results)
    figure, panels = _panels(results.settings, "Holdout AUC", _handles(styles))
    for setting, axes in panels:
        spend = grid(setting.terms) * DOLLAR
        curves = {
            name: results.curves(setting, name, results.repetitions[name]).mean(axis=0) / AUC_UNITS
            for name in styles
        }
        means = {name: each.mean(axis=0) for name, each in curves.items()}
        low = min(means[results.baseline][len(spend) // 10 :])
        high = max(mean.max() for mean in means.values())
        room = max(high - low, 0.001)
        axes.set_ylim(low - 0.5 * room, high + 0.1 * room)
        below = []
        for name, style in styles.items():
            mean, margin = means[name], mean_margin(curves[name])
            axes.plot(spend, mean, **style)
            if mean[-1] < axes.get_ylim()[0]:
                below.append(f"↓ {name} ends at {mean[-1]:.3f}")
            else:
                axes.fill_between(spend, mean - margin, mean + margin, color=style["color"], alpha=0.12, lw=0)
        axes.text(
            0.98, 0.03, "\n".join(below), transform=axes.transAxes, ha="right", size=8, parse_math=False
        )
        axes.axhline(means[results.baseline].max(), color="#777777", linewidth=0.7, linestyle=":")
        for jump in setting.jumps(0) if len(setting.phases) == 1 else ():
            axes.axvline(jump * spend[-1], color="#777777", linewidth=0.7)
    return figure


def payments_figure(results: Run) -> Figure:
    """The first repetition: each level's true quality, and below it a strip per agent of what it paid."""
    terms = results.settings[0].terms
    handles = _handles(
        {
            source.name: {"color": shade}
            for source, shade in zip(terms.sources, _shades(terms.payments), strict=True)
        }
    )
    names = [name for name, repetitions in results.repetitions.items() if 0 in repetitions]
    strip = 0.06
    figure, panels = _panels(results.settings, "", handles, height=1.9 + 0.17 * len(names))
    for setting, axes in panels:
        spend = grid(setting.terms) * DOLLAR
        offers = setting.offers(0, results.stored(setting, names[0], 0)[0])
        quality, colours = offers.quality_at(spend / spend[-1]), _shades(offers.prices)
        for level, colour in enumerate(colours):
            # Ever thinner, so that levels of equal quality all show.
            axes.plot(
                spend, quality[:, level], color=colour, linewidth=4 - 3 * level / max(len(colours) - 1, 1)
            )
        floor = min(0.5, quality.min())
        middles = floor - strip * (1.2 + np.arange(len(names)))
        for name, middle in zip(names, middles, strict=True):
            episode = results.stored(setting, name, 0)[0]
            levels, edges = episode.levels, episode.spent * DOLLAR
            if len(levels):
                axes.pcolormesh(
                    edges, middle + strip * np.array([-0.4, 0.4]), colours[levels][None], rasterized=True
                )
        axes.set_yticks([0.5, 0.75, 1, *middles], ["0.5", "quality 0.75", "1", *names], parse_math=False)
        axes.set_ylim(floor - strip * (len(names) + 1), 1.03)
        axes.tick_params(labelleft=axes in figure.axes[::PANELS_ACROSS])
        axes.grid(False)
    return figure


def _shades(prices: Sequence[float]) -> Floats:
    return colormaps["viridis"](0.85 * np.argsort(np.argsort(prices)) / max(len(prices) - 1, 1))


def label_count_figure(results: Run) -> Figure:
    def count(setting: Setting, episode: StoredEpisode, _: int) -> Floats:
        return episode.totals["labels"][episode.purchases_by(grid(setting.terms))].astype(np.float64)

    return _mean_figure(results, "Labels bought", count)


def label_quality_figure(results: Run) -> Figure:
    """The mean of the market's true quality over the labels bought so far."""

    def quality(setting: Setting, episode: StoredEpisode, repetition: int) -> Floats:
        if episode.right_labels is not None:
            labels = episode.totals["labels"][episode.purchases_by(grid(setting.terms))]
            return episode.right_labels / np.where(labels, labels, np.nan)
        levels, shares = episode.levels, episode.spent[:-1] / setting.terms.budget_nanos
        bought = setting.offers(repetition, episode).quality_at(shares)[np.arange(len(levels)), levels]
        so_far = np.append(np.nan, np.cumsum(bought) / np.arange(1, len(levels) + 1))
        return so_far[episode.purchases_by(grid(setting.terms))]

    return _mean_figure(results, "Mean label quality", quality)


FIGURES: dict[str, Callable[[Run], Figure]] = {
    "curves": curves_figure,
    "payments": payments_figure,
    "label_quality": label_quality_figure,
    "label_count": label_count_figure,
}


def _mean_figure(results: Run, label: str, of: Callable[[Setting, StoredEpisode, int], Floats]) -> Figure:
    styles = _styles(results)
    figure, panels = _panels(results.settings, label, _handles(styles), height=2.3)
    for setting, axes in panels:
        for name, style in styles.items():
            values = [
                of(setting, each, r)
                for r in results.repetitions[name]
                for each in results.stored(setting, name, r)
            ]
            # Rounding keeps a constant from being magnified into its floating-point noise.
            axes.plot(grid(setting.terms) * DOLLAR, np.mean(values, axis=0).round(6), **style)
    return figure


def _styles(results: Run) -> dict[str, dict[str, Any]]:
    fixed = {
        results.baseline: {"color": "#666666", "linewidth": 2},
        HINDSIGHT: {"color": "black", "linestyle": "--", "linewidth": 1},
    }
    looks = itertools.cycle(itertools.product(("-", "-.", ":"), COLOURS))
    return {
        name: fixed.get(name) or dict(zip(("linestyle", "color"), next(looks), strict=True), linewidth=1.4)
        for name in results.repetitions
    }


def _handles(styles: dict[str, dict[str, Any]]) -> dict[str, Line2D]:
    return {name: Line2D([], [], **{**style, "linewidth": 2.5}) for name, style in styles.items()}


def _panels(
    settings: Sequence[Setting], label: str, legend: dict[str, Line2D], height: float = 2.8
) -> tuple[Figure, Iterator[tuple[Setting, Axes]]]:
    across, down = min(len(settings), PANELS_ACROSS), math.ceil(len(settings) / PANELS_ACROSS)
    width, height = (7, 1.4 * height) if across == 1 else (4 * across, height)
    legend_across = max(1, int(LEGEND_CHARACTERS_PER_INCH * width) // (6 + max(map(len, legend), default=0)))
    figure = Figure(
        (width, down * height + 0.3 * math.ceil(len(legend) / legend_across)), layout="constrained"
    )
    for index, setting in enumerate(settings):
        axes = figure.add_subplot(down, across, index + 1)
        axes.set_title(str(setting), fontsize=11, parse_math=False)
        axes.set_xlim(0, from_nanos(setting.terms.budget_nanos))
        axes.set_xlabel("Spend ($)" if index + across >= len(settings) else "")
        axes.set_ylabel("" if index % across else label)
        axes.ticklabel_format(useOffset=False)
        axes.grid(alpha=0.2)
    drawn = figure.legend(
        list(legend.values()), list(legend), loc="outside upper center", ncols=legend_across, frameon=False
    )
    for text in drawn.get_texts():
        text.set_parse_math(False)
    return figure, zip(settings, figure.axes, strict=True)
