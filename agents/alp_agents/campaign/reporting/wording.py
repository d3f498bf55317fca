"""What the commands say."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from alp_agents.campaign.buying.batches import Batch
from alp_agents.campaign.intake.imports import Import
from alp_agents.campaign.storage.accounts import Accounts
from alp_gym.support.money import format_dollars, from_nanos


def standing(accounts: Accounts) -> dict[str, str]:
    """The lines of the status that need no model."""
    money, batches, n_gold = accounts.money, accounts.posted_batches, len(accounts.gold)
    line = f"{money}."
    if fees := from_nanos(int(batches["returned"] @ batches["fee_nanos"])):
        line += f" The spend includes {format_dollars(fees)} of fees."
    if money.spent_earlier:
        line += f" Another {format_dollars(money.spent_earlier)} was spent before the campaign."
    labeled = f"{accounts.is_labeled.sum() - n_gold:,} labeled, " + f"{n_gold:,} gold, " * bool(n_gold)
    answers = counted(int(batches["returned"].sum()), "answer")
    return {
        "Money": line,
        "Items": f"{labeled}{accounts.items_left:,} still to post, of {accounts.n_items:,}.",
        "Batches": f"{len(batches):,} opened, with {answers}. {accounts.waiting}".strip(),
    }


def describe_batch(batch: Batch, out: Path) -> str:
    workers = f" from each of {batch.labels_per_item} workers" if batch.labels_per_item > 1 else ""
    price, items = format_dollars(batch.payment), f"the {counted(len(batch.items), 'item')} in {out}"
    offer = f"offer {price} an answer{workers} for {items}"
    if batch.source != price:
        offer = f"ask {batch.source} about {items}, at {price} an answer{workers}"
    lines = [
        f"Batch {batch.number}: {offer}. That reserves {format_dollars(batch.reserved)}.",
        f"Why: {batch.reason}",
    ]
    if batch.second_opinions:
        lines.append(
            f"For {batch.second_opinions:,} of the items this is a second opinion, so ask someone new."
        )
    if batch.withheld:
        lines.append(
            f"The money no longer covers {batch.withheld:,} more of this batch's items. If you posted them, "
            "take them off the platform, or add money with `extend`."
        )
    if not batch.is_new:
        lines.append(
            "This batch was open already, so do not post it twice. Add its results, cancel it, "
            "or open one beside it with --another."
        )
    return "\n".join(lines)


def describe_import(done: Import) -> str:
    if not (done.new or done.revised or done.withdrawn):
        headline = "Nothing new, so nothing changed."
    elif done.charged < 0:
        headline = (
            f"Added {counted(done.new, 'answer')}, and took {format_dollars(-done.charged)} off the spend."
        )
    else:
        headline = f"Added {counted(done.new, 'answer')} for {format_dollars(done.charged)}."
    details = {
        "Unusable, and charged": done.unusable,
        "More than were ordered": done.extra,
        "Added before": done.repeated,
        "Revised": done.revised,
        "Older than what is stored, and ignored": done.outdated,
        "Left out, and not charged": done.left_out,
        "Of those, charged before": done.withdrawn,
        "Rows without an answer": done.empty,
        "Control tasks and others that were not posted": done.foreign,
        "Past the budget": done.over_budget and format_dollars(done.over_budget),
    }
    shown = {
        name: f"{value:,}" if isinstance(value, int) else value for name, value in details.items() if value
    }
    return " ".join([headline, *(f"{name}: {value}." for name, value in shown.items())])


def describe_thresholds(thresholds: Mapping[str, float]) -> str:
    names, moved = list(thresholds), {name: value for name, value in thresholds.items() if value != 0.5}
    if len(names) == 2:
        name = next(iter(moved), names[1])
        return f"The model predicts {name!r} from a probability of {thresholds[name]:g}."
    rare = ", ".join(f"{name!r} from {value:g}" for name, value in moved.items())
    return "The model predicts the likeliest class" + (
        f", and these rare ones sooner: {rare}." if moved else "."
    )


def as_text(table: pd.DataFrame) -> str:
    """Users' names may hold characters that would steer a terminal."""
    cells = table.replace(r"[\x00-\x1f\x7f-\x9f]", " ", regex=True)
    widths = [max(len(name), *map(len, cells[name])) + 2 for name in table.columns]
    return "\n".join(
        line[2:].rstrip() for line in cells.to_string(index=False, col_space=widths).splitlines()
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
