"""What each figure draws, with the legend and the caption that belong to it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex

from alp_bench.analysis.run import Run
from alp_bench.analysis.statistics import mean_margin
from alp_bench.analysis.tidy import true_quality
from alp_bench.planning.players import HINDSIGHT
from alp_bench.planning.setting import Setting
from alp_bench.report.styles import Style, agent_styles, shown
from alp_bench.storage.episodes import AUC_UNITS, StoredEpisode, grid
from alp_gym.items import Floats
from alp_gym.support.money import from_nanos

DOLLAR = from_nanos(1)
GUIDE = {"color": "#777777", "linewidth": 0.6}
STRIP = 0.07
MOST_NAMED_BELOW = 4


class Chart(NamedTuple):
    """`draw` fills one panel. There is one for each setting, unless the chart is of the whole run."""

    title: str
    caption: str
    draw: Callable[[Axes, Setting], None]
    legend: dict[str, Style]
    height: float = 2.2
    is_by_setting: bool = True


def charts(run: Run) -> dict[str, Chart]:
    """By the name of their files."""
    return {
        "score": ranking(run),
        "curves": curves(run),
        "payments": payments(run),
        "label_quality": label_quality(run),
        "label_count": label_count(run),
    }


def ranking(run: Run) -> Chart:
    board, styles = run.leaderboard.dropna(subset="rank"), _styles(run)
    measure, label = ("score", "Score") if run.has_scores else ("area_gain", "Gain in area")
    middle, low, high = (board[measure + end].to_numpy() for end in ("", "_low", "_high"))
    # One hopeless agent would squeeze all the others into a corner.
    left = -100 if run.has_scores and middle.min() < -100 else -np.inf

    def draw(axes: Axes, _: Setting) -> None:
        for place, name in enumerate(board["agent"]):
            colour = styles[name]["color"]
            if middle[place] < left:
                axes.text(left, place, f" ← {middle[place]:,.0f}", color=colour, va="center")
            else:
                axes.plot([low[place], high[place]], [place, place], color=colour, linewidth=1.5)
                axes.plot(middle[place], place, "o", color=colour, markersize=3.5)
        axes.axvline(0, color=GUIDE["color"], linewidth=GUIDE["linewidth"])
        if run.has_scores:
            axes.axvline(100, **styles[HINDSIGHT])
            axes.set_xlim(left=left if np.isfinite(left) else None)
        axes.set_yticks(range(len(board)), list(map(_short, board["agent"])))
        axes.set(ylim=(len(board) - 0.4, -0.6), xlabel=label)

    caption = f"{label}, averaged over the settings{_bands(run, 'intervals')}. "
    caption += (
        "Uniform is at 0, and the dashed line at 100 is hindsight."
        if run.has_scores
        else f"{run.baseline} is at 0."
    )
    caption += " An arrow points to a score below −100." if np.isfinite(left) else ""
    return Chart("Ranking", caption, draw, {}, 0.6 + 0.17 * len(board), is_by_setting=False)


def curves(run: Run) -> Chart:
    styles = _styles(run)
    jumps = {setting: setting.jumps(0) if len(setting.phases) == 1 else [] for setting in run.settings}

    def draw(axes: Axes, setting: Setting) -> None:
        spend = grid(setting.terms) * DOLLAR
        aucs = {name: run.aucs(setting, name).mean(axis=0) / AUC_UNITS for name in styles}
        means = {name: each.mean(axis=0) for name, each in aucs.items()}
        # The scale shows the baseline and the better half of the agents.
        lows = {name: mean[len(spend) // 10 :].min() for name, mean in means.items()}
        low = min(lows[run.baseline], np.median(list(lows.values())))
        high = max(mean.max() for mean in means.values())
        room = max(high - low, 0.001)
        axes.set(ylim=(low - 0.5 * room, high + 0.1 * room), ylabel="Holdout AUC")
        below = []
        for name, style in styles.items():
            mean, margin = means[name], mean_margin(aucs[name])
            axes.plot(spend, mean, **style)
            if mean[-1] < low - 0.5 * room:
                below.append(f"↓ {_short(name)} ends at {mean[-1]:.3f}")
            elif name != HINDSIGHT:
                axes.fill_between(spend, mean - margin, mean + margin, color=style["color"], alpha=0.1, lw=0)
        if len(below) > MOST_NAMED_BELOW:
            below = [f"↓ {len(below)} agents end lower"]
        axes.text(0.98, 0.03, "\n".join(below), transform=axes.transAxes, ha="right", size=6)
        axes.axhline(means[run.baseline].max(), linestyle=":", **GUIDE)  # type: ignore[arg-type]
        for jump in jumps[setting]:
            axes.axvline(jump * spend[-1], **GUIDE)  # type: ignore[arg-type]

    caption = f"{_means(run)}{_bands(run, 'bands')}. The dotted line is the best AUC of {run.baseline}."
    caption += " A vertical line is a change in the market." if any(jumps.values()) else ""
    return Chart("AUC against spend", caption, draw, _legend(styles))


def payments(run: Run) -> Chart:
    names, terms = list(_styles(run)), run.settings[0].terms

    def draw(axes: Axes, setting: Setting) -> None:
        spend = grid(setting.terms) * DOLLAR
        episodes = [run.stored(setting, name)[0][0] for name in names]
        offers = setting.offers(0, episodes[0])
        quality, colours = offers.quality_at(spend / spend[-1]), _shades(offers.prices)
        # Ever thinner, so that levels of equal quality all show.
        for line, colour, width in zip(quality.T, colours, np.linspace(2.4, 0.7, len(colours)), strict=True):
            axes.plot(spend, line, color=colour, linewidth=width)
        floor = min(0.5, quality.min())
        step = STRIP * (1 - floor) / 0.5
        middles = floor - step * (1.5 + np.arange(len(names)))
        for episode, middle in zip(episodes, middles, strict=True):
            if len(episode.levels):
                edges = episode.spent * DOLLAR, middle + step * np.array([-0.4, 0.4])
                axes.pcolormesh(*edges, colours[episode.levels][None], rasterized=True)
        ticks = [tick for tick in (0, 0.25, 0.5, 0.75, 1) if tick >= floor]
        axes.set_yticks(
            [*ticks, *middles], [*(f"quality {tick:g}" for tick in ticks), *map(_short, names)], size=6
        )
        axes.set_ylim(middles[-1] - step, 1.03)
        axes.grid(False)

    prices = {source.name: source.price for source in terms.sources} or {
        "The cheapest source": 0,
        "The dearest": 1,
    }
    legend = {
        name: {"color": to_hex(shade)}
        for name, shade in zip(prices, _shades(list(prices.values())), strict=True)
    }
    what = "payment" if terms.whole_batches else "source"
    caption = (
        f"The first repetition. The lines are each {what}'s true quality, which no agent sees. "
        f"The strips show each agent's choices, and end where it stopped or the pool ran out."
    )
    return Chart(
        f"{what.capitalize()}s against their true quality", caption, draw, legend, 1.5 + 0.115 * len(names)
    )


def label_count(run: Run) -> Chart:
    def count(setting: Setting, _: int, episode: StoredEpisode, spends: Any) -> Any:
        return episode.totals["labels"][episode.purchases_by(spends)]

    return _mean_chart(run, "Label count", "the number of items that have a label", count)


def label_quality(run: Run) -> Chart:
    def quality(setting: Setting, repetition: int, episode: StoredEpisode, spends: Any) -> Any:
        purchases = episode.purchases_by(spends)
        if episode.right_labels is None:
            right, labels = (
                np.append(0, np.cumsum(true_quality(setting, repetition, episode)))[purchases],
                purchases,
            )
        else:
            right, labels = episode.right_labels, episode.totals["labels"][purchases]
        return right / np.where(labels, labels, np.nan)

    is_market = run.settings[0].terms.whole_batches
    what = (
        "the market's true quality over the labels so far"
        if is_market
        else "the share of the labels that are right"
    )
    return _mean_chart(run, "Label quality", what, quality)


def _mean_chart(
    run: Run, label: str, what: str, of: Callable[[Setting, int, StoredEpisode, Any], Any]
) -> Chart:
    styles = _styles(run)

    def draw(axes: Axes, setting: Setting) -> None:
        spends = grid(setting.terms)
        for name, style in styles.items():
            values = [
                of(setting, *each, spends)
                for player in run.stored(setting, name)
                for each in enumerate(player)
            ]
            # Rounding keeps a constant from being magnified into its floating-point noise.
            axes.plot(spends * DOLLAR, np.mean(values, axis=0).round(6), **style)
        axes.set_ylabel(label)

    return Chart(f"{label} against spend", f"{_means(run)}: {what}.", draw, _legend(styles), 1.9)


def _styles(run: Run) -> dict[str, Style]:
    """In the leaderboard's order."""
    styles = agent_styles([*run.repetitions, *run.failures, *run.unfinished])
    return {name: styles[name] for name in run.leaderboard["agent"] if name in run.full}


def _legend(styles: dict[str, Style]) -> dict[str, Style]:
    return {shown(name): style for name, style in styles.items()}


def _short(name: str) -> str:
    return name if len(name) <= 26 else f"{name[:12]}…{name[-13:]}"


def _shades(prices: Sequence[float]) -> Floats:
    return colormaps["viridis"](0.85 * np.argsort(np.argsort(prices)) / max(len(prices) - 1, 1))


def _means(run: Run) -> str:
    count = run.repetitions[run.baseline]
    return f"Means of {count} repetitions" if count > 1 else "One repetition"


def _bands(run: Run, word: str) -> str:
    return f", with 95% {word}" if run.repetitions[run.baseline] > 1 else ""
