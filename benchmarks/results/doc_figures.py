"""The images of the results pages, and the README's picture."""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from shipped import Shipped

from alp_bench.analysis.run import Run
from alp_bench.planning.players import HINDSIGHT, SLOW, UNIFORM
from alp_bench.planning.reference import ADAPTIVE
from alp_bench.planning.suites import DATASETS
from alp_bench.report import panels
from alp_bench.report.figures import save_chart
from alp_bench.report.styles import COLOURS
from alp_bench.storage.episodes import AUC_UNITS, grid

PICTURED = {"alp-bayes": "alp-bayes", SLOW: "The published method", UNIFORM: "Paying at random"}


def save_figures(shipped: Shipped, folder: Path) -> None:
    drawn = {
        "paper-curves": (panels.curves, "paper", (SLOW, "alp-bayes", "ppo", "ucb", "mid-pay", HINDSIGHT)),
        "shocks-payments": (panels.payments, "shocks", (*ADAPTIVE, HINDSIGHT)),
        "linear-quality": (panels.label_quality, "linear", None),
        "linear-count": (panels.label_count, "linear", None),
    }
    for name, (chart, suite, only) in drawn.items():
        run = shipped.run(suite).view(only=only)
        save_chart(chart(run), run.settings, folder / f"results-{name}.png")
    learning_curves(shipped.run("label-quality")).savefig(folder / "results-label-quality.png", dpi=80)
    same_model_for_less(shipped.run("paper")).savefig(folder / "saving.png", dpi=130)


def same_model_for_less(run: Run) -> Figure:
    """For someone who knows nothing of the project: one data set, three lines, and no legend."""
    settings = [setting for setting in run.settings if setting.dataset == "spam"]
    curves = {
        name: np.mean([run.aucs(setting, name) for setting in settings], axis=(0, 1, 2)) / AUC_UNITS
        for name in PICTURED
    }
    spends, target = grid(settings[0].terms) * panels.DOLLAR, curves[UNIFORM].max()
    figure = Figure((7.5, 3.9), layout="constrained")
    axes = figure.add_subplot()
    axes.axhline(target, color="#777777", linestyle=":", linewidth=1)
    for name, curve in curves.items():
        colour, needed = COLOURS[name], spends[np.argmax(curve >= target)]
        axes.plot(spends, curve, color=colour, linewidth=2.2)
        axes.annotate(
            PICTURED[name],
            (spends[-1], curve[-1]),
            (6, 0),
            textcoords="offset points",
            color=colour,
            va="center",
        )
        axes.plot(
            needed, target, "o", color=colour, markersize=8, markeredgecolor="white", clip_on=False, zorder=3
        )
        axes.annotate(
            f"${needed:.0f}",
            (needed, target),
            (-4, 6),
            textcoords="offset points",
            color=colour,
            ha="right",
            size=13,
            weight="bold",
        )
    figure.suptitle(
        "What the labels for an equally good spam filter cost",
        x=0.01,
        ha="left",
        weight="bold",
    )
    axes.set_title(
        f"A simulated crowd. Means of {run.repetitions[UNIFORM]} runs in each of three markets.",
        loc="left",
        size=9,
        color="#555555",
    )
    axes.set(
        xlabel="Money spent on labels",
        ylabel="Quality of the filter (AUC)",
        xlim=(0, spends[-1]),
        ylim=(0.9, 0.975),
    )
    axes.xaxis.set_major_formatter("${x:.0f}")
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def learning_curves(run: Run) -> Figure:
    figure = Figure((12, 3.2), layout="constrained")
    for dataset, axes in zip(DATASETS, figure.subplots(1, len(DATASETS), sharey=True), strict=True):
        settings = [setting for setting in run.settings if setting.dataset == dataset]
        for setting, shade in zip(settings, np.linspace(0, 0.85, len(settings)), strict=True):
            first = run.stored(setting, "min-pay")[0][0]
            labels = first.totals["labels"][first.purchases_by(grid(setting.terms))]
            aucs = run.aucs(setting, "min-pay").mean(axis=(0, 1)) / AUC_UNITS
            axes.plot(labels, aucs, color=colormaps["viridis"](shade), label=setting.market)
        axes.set(title=dataset, xlabel="Labels", xlim=(0, labels[-1]), ylim=(0.5, 1.01))
        axes.grid(alpha=0.2)
    figure.axes[0].set_ylabel("Holdout AUC")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False, reverse=True)
    return figure
