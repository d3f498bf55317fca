"""The images of docs/results.md."""

from pathlib import Path

import numpy as np
from doc_tables import Stored
from matplotlib import colormaps
from matplotlib.figure import Figure

from alp_bench.analysis.run import Run
from alp_bench.planning.players import SLOW
from alp_bench.planning.reference import ADAPTIVE
from alp_bench.planning.suites import DATASETS, FAST
from alp_bench.report import figures
from alp_bench.storage.episodes import AUC_UNITS, grid


def save_figures(stored: Stored, folder: Path) -> None:
    shown = (SLOW, FAST, "alp-bayes", "ppo", "hindsight")
    drawn = {
        "paper-curves": figures.curves_figure(stored.results("paper", shown)),
        "shocks-payments": figures.payments_figure(stored.results("shocks", (*ADAPTIVE, "hindsight"))),
        "linear-quality": figures.label_quality_figure(stored.results("linear")),
        "linear-count": figures.label_count_figure(stored.results("linear")),
        "label-quality": learning_curves(stored.results("label-quality")),
    }
    for name, figure in drawn.items():
        figure.savefig(folder / f"results-{name}.png", dpi=80)


def learning_curves(results: Run) -> Figure:
    figure = Figure((12, 3.2), layout="constrained")
    for dataset, axes in zip(DATASETS, figure.subplots(1, len(DATASETS), sharey=True), strict=True):
        settings = [setting for setting in results.settings if setting.dataset == dataset]
        for setting, shade in zip(settings, np.linspace(0, 0.85, len(settings)), strict=True):
            (first,) = results.stored(setting, "min-pay", 0)
            labels = first.totals["labels"][first.purchases_by(grid(setting.terms))]
            aucs = (
                results.curves(setting, "min-pay", results.repetitions["min-pay"]).mean(axis=(0, 1))
                / AUC_UNITS
            )
            axes.plot(labels, aucs, color=colormaps["viridis"](shade), label=setting.market)
        axes.set(title=dataset, xlabel="Labels", xlim=(0, labels[-1]), ylim=(0.5, 1.01))
        axes.grid(alpha=0.2)
    figure.axes[0].set_ylabel("Holdout AUC")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False, reverse=True)
    return figure
