"""A run's report: one self-contained page, with its tables and figures as files beside it."""

import base64
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from alp_bench.analysis.run import Run
from alp_bench.report.cells import as_latex, as_markdown, latex_text, markdown_text
from alp_bench.report.figures import save_chart
from alp_bench.report.panels import charts
from alp_bench.report.tables import LEARNED, Section, sections
from alp_bench.report.verdict import about, verdict
from alp_gym.tables.writing import write_csv

MOST_COLUMNS = 10
"""Of a table on the page. A wider one is cut into several, so that each fits a sheet of paper."""


def write_report(run: Run, folder: Path, pdf: bool = False, spends: Any = None) -> None:
    for name in ("leaderboard", "summary", "episodes", "pairs"):
        write_csv(getattr(run, name).round(8), folder / f"{name}.csv", for_people=True)
    write_csv(run.auc_at(spends).round(8), folder / "auc_at_spends.csv", for_people=True)
    # As text, these two would take 50 MB for one suite.
    for name in ("curves", "actions"):
        getattr(run, name).to_parquet(folder / f"{name}.parquet")

    tables, opening = sections(run, spends), verdict(run)
    markdown = [
        f"## {each.title}\n\n{markdown_text(each.note)}\n\n{as_markdown(each.table)}" for each in tables
    ]
    (folder / "tables.md").write_text(
        "\n\n".join([markdown_text(opening), *markdown]) + "\n", encoding="utf-8"
    )
    latex = [
        f"% {each.title}. {latex_text(each.note)}\n{as_latex(each.table, each.labels)}" for each in tables
    ]
    (folder / "tables.tex").write_text(
        "\n\n".join([r"% Needs \usepackage{booktabs}", *latex]) + "\n", encoding="utf-8"
    )

    figures = []
    for name, chart in charts(run).items():
        # A PDF of an earlier run would pass for this one's.
        panels = save_chart(
            chart, run.settings, folder / f"{name}.png", pdf or (folder / f"{name}.pdf").exists()
        )
        figures.append((chart, [base64.b64encode(panel).decode() for panel in panels]))

    pages = jinja2.Environment(loader=jinja2.PackageLoader(__name__, "."), autoescape=True, trim_blocks=True)
    page = pages.get_template("page.html").render(
        run=run,
        verdict=opening,
        about=about(run),
        sections=tables,
        figures=figures,
        parts=_parts,
        n_leading=1 + (tables[1].title == LEARNED),
    )
    (folder / "report.html").write_text(page, encoding="utf-8")


def _parts(section: Section) -> list[pd.DataFrame]:
    labels, others = list(range(section.labels)), range(section.labels, section.table.shape[1])
    count = max(1, -(-len(others) // (MOST_COLUMNS - section.labels)))
    size = max(1, -(-len(others) // count))
    return [
        section.table.iloc[:, [*labels, *others[part * size : (part + 1) * size]]] for part in range(count)
    ]
