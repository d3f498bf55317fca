"""The sentences that open a report: who is best, by how much, and whether that is significant."""

import pandas as pd

from alp_bench.analysis.comparing import pair
from alp_bench.analysis.run import Run
from alp_bench.analysis.statistics import SIGNIFICANCE
from alp_bench.planning.players import SLOW, UNIFORM
from alp_bench.planning.suites import FAST
from alp_bench.report.cells import p_text
from alp_gym.support.money import format_dollars, from_nanos
from alp_gym.support.seeding import FIRST_TEST_SEED


def verdict(run: Run) -> str:
    ranked = run.leaderboard.dropna(subset="rank")
    if len(ranked) < 2 and len(run.pairs) == 0:
        return f"{run.baseline} has no other agent to be compared with."
    best, *rest = ranked["agent"]
    published = [
        name for name in (SLOW, FAST) if name in run.repetitions and run.settings[0].terms.whole_batches
    ]
    chosen = [run.baseline] * (run.baseline != UNIFORM or not published)
    others = [name for name in dict.fromkeys([*published[:1], *chosen, *rest[:1]]) if name != best]
    first = ranked.iloc[0]
    figure = f"a score of {first['score']:z.0f}" if run.has_scores else f"an area of {first['area']:.4f}"
    leads = [_lead(run, best, other) for other in others]
    opening = f"{best} is {'joint ' * (list(ranked['rank']).count(1) > 1)}best, with {figure}"
    return " ".join(
        [f"{opening}: it {leads[0]}." if leads else f"{opening}.", *(f"It {each}." for each in leads[1:])]
    )


def _lead(run: Run, name: str, other: str) -> str:
    row = pair(run, name, other)
    measure, form, unit = (
        ("score", ".1f", "points")
        if run.has_scores and pd.notna(row["score_gain"])
        else ("area", ".4f", "in area")
    )
    gain, p, count = row[f"{measure}_gain"], row[f"p_{measure}"], row["repetitions"]
    lead = f"is {abs(gain):{form}} {unit} {'behind' if gain < 0 else 'ahead of'} {other}"
    if other not in run.full:
        lead += f" on the {_counted(count, 'repetition')} that both have"
    if pd.isna(p):
        return f"{lead}, and one repetition cannot tell whether that is significant"
    shown = "p < 0.001" if p < 0.001 else f"p = {p_text(p)}"
    return f"{lead}, which is {'significant' if p < SIGNIFICANCE else 'not significant'} ({shown})"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count > 1)}"


def about(run: Run) -> str:
    first, count = run.settings[0], len(run.settings)
    budgets = dict.fromkeys(format_dollars(from_nanos(each.terms.budget_nanos)) for each in run.settings)
    payments = ", ".join(source.name for source in first.terms.sources)
    repetitions = run.repetitions[run.baseline]
    return (
        f"{_counted(count, 'setting')} and {_counted(repetitions, 'repetition')}, on "
        f"{'test' if first.first_seed >= FIRST_TEST_SEED else 'tuning'} seeds from {first.first_seed:,}, "
        f"with a budget of {' or '.join(budgets)}{payments and f' and payments of {payments}'}. "
        f"The baseline is {run.baseline}. Brackets hold 95% intervals."
    )
