"""From a chart to pictures. A panel is as wide as a paper's column, which also suits a phone."""

import io
import math
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.image import imsave
from matplotlib.lines import Line2D

from alp_bench.planning.setting import Setting
from alp_bench.report.panels import Chart
from alp_gym.support.money import from_nanos

COLUMN_INCHES = 3.25
PANELS_ACROSS = 3
LEGEND_CHARACTERS_PER_INCH = 19
LEGEND_LINE_INCHES = 0.15
LOOK: Any = {
    "font.size": 7,
    "axes.titlesize": 8,
    "axes.linewidth": 0.6,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "grid.linewidth": 0.5,
    "axes.formatter.useoffset": False,
    # A user's names stay text, and publishers refuse Type 3 fonts.
    "text.parse_math": False,
    "text.usetex": False,
    "pdf.fonttype": 42,
}


def save_chart(chart: Chart, settings: list[Setting], path: Path, pdf: bool = False) -> list[bytes]:
    """Write all the panels as one PNG and, with `pdf`, as a page each. Returns each panel's own PNG."""
    settings = settings if chart.is_by_setting else settings[:1]
    across = min(len(settings), PANELS_ACROSS)
    dpi = 280 if across == 1 else 160
    with matplotlib.rc_context(LOOK):
        panels = [_panel(chart, setting, dpi) for setting in settings]
        pixels = list(map(_pixels, panels))
        blanks = [np.full_like(pixels[0], 255)] * (-len(pixels) % across)
        rows = [
            np.hstack((pixels + blanks)[first : first + across]) for first in range(0, len(pixels), across)
        ]
        if chart.legend:
            legend = Figure((across * COLUMN_INCHES, 0.05), dpi)
            rows.insert(0, _pixels(_with_legend(legend, chart, "center")))
        imsave(path, np.vstack(rows), dpi=dpi)
        if pdf:
            with PdfPages(path.with_suffix(".pdf")) as pages:
                for panel in panels:
                    pages.savefig(
                        _with_legend(panel, chart, "outside lower center") if chart.legend else panel, dpi=300
                    )
    return list(map(_png, pixels))


def _panel(chart: Chart, setting: Setting, dpi: int) -> Figure:
    figure = Figure((COLUMN_INCHES, chart.height), dpi, layout="constrained")
    axes = figure.add_subplot()
    if chart.is_by_setting:
        axes.set(title=str(setting), xlabel="Spend ($)", xlim=(0, from_nanos(setting.terms.budget_nanos)))
    chart.draw(axes, setting)
    return figure


def _with_legend(figure: Figure, chart: Chart, where: Any) -> Figure:
    width, height = figure.get_size_inches()
    across = max(1, int(LEGEND_CHARACTERS_PER_INCH * width) // (8 + max(map(len, chart.legend))))
    figure.set_size_inches(width, height + 0.05 + LEGEND_LINE_INCHES * math.ceil(len(chart.legend) / across))
    handles = [
        Line2D([], [], lw=1.8, ls=style.get("linestyle", "-"), color=style["color"])
        for style in chart.legend.values()
    ]
    figure.legend(handles, list(chart.legend), loc=where, ncols=across, frameon=False, columnspacing=1)
    return figure


def _pixels(figure: Figure) -> np.ndarray:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())


def _png(pixels: np.ndarray) -> bytes:
    imsave(file := io.BytesIO(), pixels, format="png")
    return file.getvalue()
