"""What every connector is: something that gets a batch answered, and stores the answers as they come."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path

from alp_agents.campaign.storage.sources import StoredSource
from alp_gym.support.errors import InputError

Advance = Callable[[int], object]
"""Is told of each number of answers that were stored."""


class Connector(ABC):
    needs_person = False

    def __init__(self, directory: Path, source: StoredSource) -> None:
        self.directory, self.source = directory, source

    @abstractmethod
    def serve(self, batch: int, advance: Advance) -> None:
        """Leaves the batch open only where people have yet to answer."""

    def catch_up(self) -> None:
        """Take in what has changed since the last run."""
        return


class Secret:
    """The key in the environment variable that a source names. Without a name there is no key."""

    def __init__(self, source: StoredSource) -> None:
        self._source, self.variable = source.name, source.connection.get("api_key_env")
        self.value = os.environ.get(self.variable, "").strip() if self.variable else ""
        if self.variable and not (self.value and self.value.isascii() and self.value.isprintable()):
            raise InputError(
                f"{source.name} needs its key, on one line, in the environment variable {self.variable}"
            )

    def hidden_in(self, text: str) -> str:
        return text.replace(self.value, "***") if self.value else text

    def error(self, problem: str, reply: object = "") -> InputError:
        """A server's reply may quote the key, and may hold anything."""
        said = "".join(filter(str.isprintable, self.hidden_in(str(reply))))[:300]
        return InputError(f"{self._source}: {problem}" + f". It said: {said}" * bool(said))

    def refusal(self) -> str:
        return (
            f"the server refused the key in {self.variable}"
            if self.variable
            else ("the server wants a key. Name its environment variable as the source's api_key_env")
        )
