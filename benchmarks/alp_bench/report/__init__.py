"""A run's report: one self-contained page, with its tables and figures as files beside it."""

from __future__ import annotations

import base64
from pathlib import Path

import jinja2

from alp_bench.analysis.run import Run
from alp_bench.report import tables
from alp_bench.report.figures import FIGURES
from alp_gym.tables.writing import write_csv

DOTS_PER_INCH = 110


def write_report(results: Run, folder: Path, pdf: bool = False) -> None:
    for name in ("leaderboard", "summary", "episodes"):
        write_csv(getattr(results, name).round(8), folder / f"{name}.csv", for_people=True)
    sections = tables.sections(results)
    markdown = [f"## {each.title}\n\n{each.note}\n\n{tables.as_markdown(each.table)}\n" for each in sections]
    (folder / "tables.md").write_text("\n".join(markdown), encoding="utf-8")

    pictures = {}
    for name, draw in FIGURES.items():
        figure, path = draw(results), folder / f"{name}.png"
        figure.savefig(path, dpi=DOTS_PER_INCH)
        pictures[name] = base64.b64encode(path.read_bytes()).decode()
        # A PDF of an earlier run would pass for this one's.
        if pdf or path.with_suffix(".pdf").exists():
            figure.savefig(path.with_suffix(".pdf"))

    pages = jinja2.Environment(loader=jinja2.PackageLoader(__name__, "."), autoescape=True, trim_blocks=True)
    page = pages.get_template("page.html").render(
        results=results, about=tables.about(results), sections=sections, pictures=pictures
    )
    (folder / "report.html").write_text(page, encoding="utf-8")
