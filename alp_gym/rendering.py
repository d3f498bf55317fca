"""An episode so far, as a picture or as text: AUC against spend, payments chosen, true quality."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from alp_gym.items import Floats
from alp_gym.support.money import NANOS_PER_DOLLAR, format_dollars
from alp_gym.world.simulation import Simulation

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TEXT_WIDTH = 60
MOST_DRAWN = 6
LONGEST_NAME = 14
BARS = "▁▂▃▄▅▆▇█"


def as_figure(simulation: Simulation) -> Figure:
    from matplotlib.figure import Figure

    requester = simulation.requester
    figure = Figure(figsize=(7.2, 5.6), dpi=100)
    auc_axes, payment_axes, quality_axes = figure.subplots(3, sharex=True, height_ratios=(3, 1.4, 3))
    auc_axes.step(simulation.spends, simulation.aucs, where="post", color="black")
    auc_axes.set(title=_headline(simulation).replace("$", r"\$"), ylabel="holdout AUC", ylim=(0.5, 1.01))

    spends, quality = _quality_so_far(simulation, 200)
    edges = np.append(0, requester.ledger.spent_after) / NANOS_PER_DOLLAR
    shown = _shown(simulation)
    names = [requester.sources[source].name[:LONGEST_NAME] for source in shown]
    for level in range(len(shown)):
        batches = np.flatnonzero(requester.ledger.purchase_sources == shown[level])
        bars = list(zip(edges[batches], np.diff(edges)[batches], strict=True))
        payment_axes.broken_barh(bars, (level - 0.35, 0.7), color=f"C{level}", linewidth=0.4)
        quality_axes.plot(spends, quality[:, shown[level]], color=f"C{level}")
    payment_axes.set_yticks(range(len(names)), names, parse_math=False)
    payment_axes.set(ylabel="paid", ylim=(-0.6, len(names) - 0.4))
    quality_axes.set(ylabel="true quality", xlabel="dollars spent", xlim=(0, requester.budget))
    quality_axes.set_ylim(min(0.47, quality.min() - 0.03), 1.01)
    legend = quality_axes.legend(
        quality_axes.lines, names, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, handlelength=1
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    margin = 0.012 * max(0, max(map(len, names)) - 6)
    figure.subplots_adjust(left=0.11 + margin, right=0.87 - margin, top=0.93, bottom=0.09, hspace=0.15)
    return figure


def as_pixels(simulation: Simulation) -> NDArray[np.uint8]:
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    canvas = FigureCanvasAgg(as_figure(simulation))
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3].copy()


def as_text(simulation: Simulation) -> str:
    """One column per sixtieth of the budget. Bars run from 0.5 to 1."""
    requester = simulation.requester
    spends, quality = _quality_so_far(simulation, int(TEXT_WIDTH * requester.share_spent) + 1)
    aucs = np.append(0.5, simulation.aucs)[np.searchsorted(simulation.spends, spends, side="right")]
    batches = np.searchsorted(requester.ledger.spent_after[:-1] / NANOS_PER_DOLLAR, spends, side="right")
    paid = requester.ledger.purchase_sources[batches[batches < requester.ledger.n_purchases]]
    names = [source.name for source in requester.sources]
    width = max(16, 9 + max(map(len, names)))
    lines = [_headline(simulation), f"{'AUC':<{width}}{_bars(aucs)}"]
    for level, name in enumerate(names):
        lines.append(
            f"{'paid ' + name:<{width}}" + "".join("#" if chosen == level else "." for chosen in paid)
        )
    for level, name in enumerate(names):
        lines.append(f"{'quality ' + name:<{width}}{_bars(quality[:, level])} {quality[-1, level]:.2f}")
    return "\n".join(lines) + "\n"


def _shown(simulation: Simulation) -> list[int]:
    """The sources that a picture has room for: those that were paid most."""
    ledger = simulation.requester.ledger
    paid = ledger.spent_by_source(simulation.requester.n_levels)
    return sorted(np.argsort(-paid, kind="stable")[:MOST_DRAWN].tolist())


def _headline(simulation: Simulation) -> str:
    requester = simulation.requester
    money = f"{format_dollars(requester.spent)} of {format_dollars(requester.budget)}"
    return f"AUC {simulation.auc:.4f} from {requester.n_labels:,} labels, {money}"


def _quality_so_far(simulation: Simulation, points: int) -> tuple[Floats, Floats]:
    shares = np.linspace(0, simulation.requester.share_spent, points)
    spends = np.linspace(0, simulation.requester.spent, points)
    return spends, np.array([simulation.crowd.quality(share) for share in shares])


def _bars(values: Floats) -> str:
    heights = np.clip((values - 0.5) * 2 * len(BARS), 0, len(BARS) - 1).astype(int)
    return "".join(BARS[height] for height in heights)
