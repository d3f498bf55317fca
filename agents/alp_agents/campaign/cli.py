"""`alp-campaign`."""

import atexit
import gc

from alp_agents.app import new_app
from alp_agents.campaign.commands import reports, rounds, setting_up
from alp_agents.crowdbudget.command import allocate
from alp_gym.support.commands import run_command

app = new_app("Spend a real labeling budget on crowds, experts and language models.")
app.command()(setting_up.start)
app.command("next")(rounds.next_batch)
for command in (
    *(rounds.add, rounds.run, rounds.ask, rounds.cancel, rounds.undo),
    *(reports.status, reports.workers, reports.export, reports.predict),
    *(setting_up.extend, setting_up.retire, setting_up.set_aside, allocate),
):
    app.command()(command)


def main() -> None:
    # A command is brief, and looking for cycles among its imports, then again at exit, is a fifth of it.
    gc.disable()
    atexit.register(gc.freeze)
    run_command(app)
