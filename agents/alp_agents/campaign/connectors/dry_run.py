"""What `run` would send, and what that should cost."""

from alp_agents.campaign.connectors.prompt import Prompt
from alp_agents.campaign.storage.accounts import Accounts
from alp_agents.campaign.storage.database import Database, read_fact
from alp_agents.campaign.storage.pool import load_cells
from alp_gym.support.money import format_dollars, from_nanos
from alp_gym.tables.names import listing


def describe_run(database: Database) -> str:
    accounts, layout, parts = Accounts(database), read_fact(database, "items"), []
    (item,) = database.execute("SELECT item FROM pool ORDER BY place").fetchone()
    (cells,) = load_cells(database, [item]).to_dict("records")
    for source in accounts.sources:
        connection, price = source.connection, format_dollars(from_nanos(source.cost_nanos))
        if not source.offered:
            continue
        key = (
            f"with the key in {connection['api_key_env']}" if connection.get("api_key_env") else "with no key"
        )
        if "label_studio" in connection:
            where = f"project {connection['project']} at {connection['label_studio']}"
            parts.append(
                f"{source.name}: posts the columns {listing(cells)} to {where}, {key}. An answer costs "
                f"{price}."
            )
        elif connection:
            prompt = Prompt(connection, accounts.setup.classes, layout)
            whole, most = (
                format_dollars(from_nanos(nanos))
                for nanos in (source.cost_nanos * accounts.n_items, prompt.most_nanos(cells))
            )
            lines = [
                f"{source.name}: asks {connection['model']} at {connection['base_url']}, {key}. For the "
                "first item:"
            ]
            for message in prompt.messages(cells):
                lines += [
                    f"  [{message['role']}]",
                    *(f"  {line}".rstrip() for line in message["content"].splitlines()),
                ]
            lines.append(
                f"An answer should cost about {price}, and all {accounts.n_items:,} items {whole}. This "
                f"call would reserve {most}."
            )
            parts.append("\n".join(lines))
        else:
            parts.append(
                f"{source.name}: the run stops when it needs this source's answers, at {price} each."
            )
    left = format_dollars(max(accounts.money.left + accounts.money.reserved, 0))
    return "\n\n".join([*parts, f"The run would spend at most {left}. Nothing was sent."])
