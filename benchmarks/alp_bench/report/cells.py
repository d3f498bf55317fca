"""Figures as the text of a table's cells, and tables as Markdown and LaTeX."""

import re
from collections.abc import Iterable

import pandas as pd

PERCENT, AUC, GAIN, SCORE = ".1%", ".4f", "+.4f", "z,.0f"
NOTHING = "–"
LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "*": "{*}",
        NOTHING: "--",
    },
}


def plain(values: pd.Series, form: str) -> pd.Series:
    cells = [NOTHING if pd.isna(value) else format(value, form) for value in values]
    return pd.Series(cells, values.index, object)


def with_interval(rows: pd.DataFrame, measure: str, form: str) -> pd.Series:
    values = rows.reindex(columns=[measure, f"{measure}_low", f"{measure}_high"])
    cells = [
        value if low == NOTHING else f"{value} ({low.rstrip('%')} to {high.rstrip('%')})"
        for value, low, high in zip(*(plain(column, form) for _, column in values.items()), strict=True)
    ]
    return pd.Series(cells, rows.index, object)


def p_text(p: float) -> str:
    """Never rounded up to 0.050, which would contradict an interval that just misses zero."""
    return NOTHING if pd.isna(p) else "<0.001" if p < 0.001 else f"{min(p, 0.049) if p < 0.05 else p:.3f}"


def as_markdown(table: pd.DataFrame) -> str:
    def line(cells: Iterable[object]) -> str:
        return f"| {' | '.join(map(markdown_text, cells))} |"

    return "\n".join([line(table.columns), "|---" * table.shape[1] + "|", *map(line, table.to_numpy())])


def markdown_text(text: object) -> str:
    return re.sub(r"([\\`*\[\]<>|&]|\b_|_\b)", r"\\\1", " ".join(str(text).split()))


def as_latex(table: pd.DataFrame, labels: int) -> str:
    """A `tabular` for the package booktabs. The first `labels` columns name the rows."""

    def line(cells: Iterable[object]) -> str:
        return " & ".join(map(latex_text, cells)) + r" \\"

    columns = "l" * labels + "r" * (table.shape[1] - labels)
    head = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", line(table.columns), r"\midrule"]
    return "\n".join([*head, *map(line, table.to_numpy()), r"\bottomrule", r"\end{tabular}"])


def latex_text(text: object) -> str:
    escaped = "".join(LATEX.get(character, character) for character in " ".join(str(text).split()))
    return re.sub(r"(?<![\w-])-(?=\d)", "$-$", escaped)
