"""The status as one HTML file that needs no network and runs no script.

Every command that changes the money writes it anew. Only `status` fits models, so the others carry over the
part with the estimates, which says how old it is.
"""

import warnings
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from alp_agents.campaign.reporting.steps import next_step
from alp_agents.campaign.reporting.wording import standing
from alp_agents.campaign.storage.accounts import Accounts
from alp_gym.support.atomic import replacing
from alp_gym.support.money import format_dollars

if TYPE_CHECKING:
    from alp_agents.campaign.reporting.status import Status

PAGE_NAME = "status.html"
WORKERS_SHOWN = 20
_MARK = "<!-- estimates -->"


def write_page(
    directory: Path, accounts: Accounts, status: Status | None = None, estimates: str = ""
) -> None:
    """A page that cannot be written stays as it was, and does not undo the command."""
    path = directory / PAGE_NAME
    try:
        if not estimates and path.exists():
            estimates = "".join(path.read_text(encoding="utf-8", errors="replace").split(_MARK)[1:2])
        page = _render(
            "page.html",
            title=directory.resolve().name,
            step=status.next_step if status else next_step(accounts, directory),
            standing=standing(accounts),
            batches=accounts.batch_table(),
            estimates=_MARK + estimates + _MARK,
            has_estimates=bool(estimates),
            is_renewed=status is not None,
        )
        with replacing(path) as file:
            file.write(page.encode())
    except OSError as error:
        warnings.warn(f"{path} could not be brought up to date: {error.strerror}", stacklevel=2)


def render_estimates(status: Status) -> str:
    from alp_agents.campaign.reporting.plots import draw_plots
    from alp_agents.campaign.reporting.quality import sources_for_people, workers_for_people

    return _render(
        "estimates.html",
        status=status,
        plots=draw_plots(status),
        sources=sources_for_people(status.sources),
        workers=workers_for_people(status.workers[:WORKERS_SHOWN]),
    )


def _render(name: str, **values: Any) -> str:
    return _templates().get_template(name).render(now=datetime.now().astimezone(), **values)


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.filters |= {
        "dollars": format_dollars,
        "count": "{:,}".format,
        "time": "{:%d %B %Y at %H:%M %Z}".format,
    }
    return environment
