"""What to do next, in words and as a command."""

import shlex
from pathlib import Path
from typing import NamedTuple

from alp_agents.campaign.buying.offers import ending
from alp_agents.campaign.reporting.wording import counted
from alp_agents.campaign.storage.accounts import Accounts
from alp_gym.support.money import format_dollars, from_nanos


class Step(NamedTuple):
    words: str
    command: str

    def __str__(self) -> str:
        return f"Next: {self.words}\n  {self.command}"


def next_step(
    accounts: Accounts, directory: Path, should_stop: bool = False, agent_stops: bool = False
) -> Step:
    def command(name: str, options: str = "") -> str:
        return f"alp-campaign {name} {shlex.quote(str(directory))} {options}".strip()

    export = command("export", "--out labels.csv --predict")
    if accounts.open_batches:
        number = accounts.open_batches[-1]
        batch = accounts.batches.loc[number]
        source = accounts.sources[batch["source"]]
        if accounts.nanos_left < 0:
            short = format_dollars(from_nanos(-accounts.nanos_left))
            words = f"The budget is {short} short of covering batch {number}. Take it off the platform and "
            return Step(
                words + "cancel it, or add money with `extend`.", command("cancel", f"--batch {number}")
            )
        awaited = counted(int(batch["awaited"]), "answer")
        whom = f"at {source.name}" if source.is_payment else f"from {source.name}"
        if address := source.connection.get("label_studio"):
            where = f"{address}/projects/{source.connection['project']}"
            return Step(
                f"Batch {number} awaits {awaited} {whom}, at {where}. A run posts any tasks that are not "
                "there yet, and collects the answers.",
                command("run"),
            )
        if source.connection:
            return Step(f"Batch {number} awaits {awaited} {whom}. Go on asking.", command("run"))
        words = f"Batch {number} awaits {awaited} {whom}. When the results are in, add them."
        return Step(words, command("add", "results.csv"))
    if reason := ending(accounts) or (agent_stops and "the agent finds nothing more worth buying"):
        return Step(f"The campaign is over: {reason}. Export the labels.", export)
    if should_stop:
        return Step(
            "More labels have stopped helping. Export the labels, and keep the rest of the money.", export
        )
    if any(source.connection and source.offered for source in accounts.sources):
        return Step("Let the campaign buy answers.", command("run"))
    which = "next" if len(accounts.posted_batches) else "first"
    return Step(f"Get the {which} batch, and post it.", command("next", "--out batch.csv"))
