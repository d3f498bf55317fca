"""The tables of docs/source-results.md."""

from collections.abc import Callable
from functools import partial

import pandas as pd
from shipped import Shipped

from alp_bench.analysis.comparing import pair
from alp_bench.planning.reference import ACTIVELAB, PARTS_OFF, PEERS, SELECT, SINGLE_SOURCES, with_our_fusion
from alp_bench.report.cells import AUC, GAIN, NOTHING, p_text, plain, with_interval


def ranking(name: str, shipped: Shipped) -> pd.DataFrame:
    """Each row is set against ours on its own repetitions. One with fewer than the others has no rank."""
    run = shipped.run(name).view(SELECT)
    board = run.leaderboard
    ours = pd.DataFrame(
        run.view(agent, only=[SELECT]).leaderboard.set_index("agent").loc[SELECT] for agent in board["agent"]
    ).reset_index(drop=True)
    compared = {
        f"{SELECT}'s lead in area": with_interval(ours, "area_gain", GAIN),
        "p": ours["p_area"].map(p_text),
        "Its saving": with_interval(ours, "saving", ".0%"),
        "It is behind in": ours["settings_behind"].map(f"{{:.0f}} of {len(run.settings)}".format),
    }
    fewer = board["repetitions"].map(", n = {}".format).where(board["rank"].isna(), "")
    return pd.DataFrame(
        {
            "Rank": plain(board["rank"], ".0f"),
            "Agent": board["agent"] + fewer,
            "Area": plain(board["area"], AUC),
            "Final AUC": plain(board["final_auc"], AUC),
            **{heading: cells.mask(board["agent"] == SELECT, NOTHING) for heading, cells in compared.items()},
        }
    )


def by_setting(name: str, shipped: Shipped) -> pd.DataFrame:
    """Against whichever peer comes nearest to ours in each setting, or passes it by most."""
    run = shipped.run(name)
    peers = [agent for agent in run.repetitions if agent in (*PEERS, ACTIVELAB)]
    views = [run.view(peer, only=[SELECT]).summary.assign(peer=peer) for peer in peers]
    ours = pd.concat(views, ignore_index=True).query("agent == @SELECT")
    rows = ours.loc[ours.groupby(["dataset", "market"], sort=False)["area_gain"].idxmin()]
    return pd.DataFrame(
        {
            "Data": rows["dataset"],
            "Best peer": rows["peer"],
            "Repetitions": rows["repetitions"],
            f"{SELECT}'s area": plain(rows["area"], AUC),
            "Its lead": with_interval(rows, "area_gain", GAIN),
            "Its saving": _saving(rows),
        }
    )


def against(name: str, baseline: str, shipped: Shipped) -> pd.DataFrame:
    rows = shipped.run(name).view(baseline, only=[SELECT]).summary.query("agent == @SELECT")
    return pd.DataFrame(
        {
            "Setting": rows["dataset"] + ", " + rows["market"],
            f"Lead in area over {baseline}": with_interval(rows, "area_gain", GAIN),
            "Lead in final AUC": plain(rows["final_auc_gain"], GAIN),
            "Saving": _saving(rows),
        }
    )


def _saving(rows: pd.DataFrame) -> pd.Series:
    return plain(rows["saving"], ".0%").where(rows["reached"] == "in time", rows["reached"])


def biased(shipped: Shipped) -> pd.DataFrame:
    summary = shipped.full("biased").summary
    summary["Setting"] = summary["dataset"] + ", " + summary["market"]
    finals = summary.pivot_table("final_auc", "Setting", "agent", sort=False)
    table = finals[[SELECT, "ppo-select", "alp-bayes", "uniform"]].copy()
    table.insert(1, "Best single source", finals[["single-source", *SINGLE_SOURCES]].max(axis=1))
    return table.apply(plain, form=".3f").reset_index()


def parts(shipped: Shipped) -> pd.DataFrame:
    columns = {}
    for name in ("random", "drawn", "recorded"):
        run = shipped.run(f"parts-{name}")
        peers = [each for peer in (*PEERS, ACTIVELAB) for each in (peer, with_our_fusion(peer))]
        agents = [*PARTS_OFF, *peers]
        rows = pd.DataFrame((pair(run, agent, SELECT) for agent in agents), agents)
        columns[name] = plain(rows["area_gain"], GAIN) + (rows["p_area"] < 0.05).map({True: " ✓", False: ""})
    return pd.DataFrame(columns).reset_index(names=f"Area, less {SELECT}'s")


TABLES: dict[str, Callable[[Shipped], pd.DataFrame]] = {
    **{
        f"ranking-{name}": partial(ranking, name)
        for name in ("sources-markets", "drawn", "biased", "recorded")
    },
    **{f"settings-{name}": partial(by_setting, name) for name in ("drawn", "recorded")},
    "over-bayes": partial(against, "sources-markets", "alp-bayes"),
    "biased": biased,
    "parts": parts,
}
