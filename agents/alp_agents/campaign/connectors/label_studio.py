"""A Label Studio project, through its HTTP API."""

import uuid
import warnings
from collections import defaultdict
from datetime import datetime
from pathlib import Path
from typing import Any

from alp_agents.campaign.buying.batches import covered_postings
from alp_agents.campaign.connectors.base import Advance, Connector, Secret
from alp_agents.campaign.intake.delivery import Delivery, Line, Meanings
from alp_agents.campaign.intake.imports import add_delivery
from alp_agents.campaign.storage.accounts import UNUSABLE, Accounts
from alp_agents.campaign.storage.database import Database, read_fact, transaction
from alp_agents.campaign.storage.pool import load_cells
from alp_agents.campaign.storage.sources import StoredSource
from alp_gym.support.commands import import_extra
from alp_gym.tables import normalise_answer
from alp_gym.tables.classes import Classes
from alp_gym.tables.names import listing

MARK = "alp_task"
"""The field by which a task is known again: the campaign, the batch and the item."""
TASKS_AT_ONCE = 1000
SECONDS_TO_WAIT = 300
FIRST_WAIT = 0.5


class LabelStudio(Connector):
    needs_person = True

    def __init__(self, directory: Path, source: StoredSource, classes: list[str]) -> None:
        super().__init__(directory, source)
        self._requests = requests = import_extra("requests", "label-studio")
        self._key, self._classes = Secret(source), Classes.named(classes)
        self._path = f"projects/{source.connection['project']}"
        self._session = requests.Session()
        # Only reading is tried again: an import that failed may have made its tasks.
        retry = requests.adapters.Retry(
            4,
            connect=0,
            backoff_factor=FIRST_WAIT,
            status_forcelist=(429, 500, 502, 503, 504),
            raise_on_status=False,
        )
        self._session.mount(
            source.connection["label_studio"], requests.adapters.HTTPAdapter(max_retries=retry)
        )
        self._project = self._request("GET", self._path)
        self._question = self._find_question()
        self._posted: set[tuple[int, int]] = set()

    def catch_up(self) -> None:
        tasks = self._request("GET", f"{self._path}/export?exportType=JSON&download_all_tasks=true")
        people = {
            user["id"]: user.get("email") for user in self._request("GET", "users", is_optional=True) or ()
        }
        with transaction(self.directory, write=True) as database:
            prefix = f"{_campaign_id(database)}/"
            lines: dict[int, list[Line]] = defaultdict(list)
            self._posted = set()
            for task in tasks:
                if (mark := str(task["data"].get(MARK))).startswith(prefix):
                    batch, item = map(int, mark.removeprefix(prefix).split("/"))
                    self._posted.add((batch, item))
                    lines[batch] += [
                        self._line(task["id"], item, each, people) for each in task.get("annotations", ())
                    ]
            self._store(database, lines)

    def serve(self, batch: int, advance: Advance) -> None:
        with transaction(self.directory, write=True) as database:
            accounts, campaign = Accounts(database), _campaign_id(database)
            items = [
                item
                for item in covered_postings(accounts, batch)["item"].tolist()
                if (batch, item) not in self._posted
            ]
            rows = zip(items, load_cells(database, items).to_dict("records"), strict=True)
        if (needed := accounts.batches["answers_per_item"][batch]) > self._project.get(
            "maximum_annotations", needed
        ):
            raise self._key.error(
                f"the project takes fewer than {needed} annotations for a task. Raise its maximum_annotations"
            )
        tasks = [{"data": cells | {MARK: f"{campaign}/{batch}/{item}"}} for item, cells in rows]
        for start in range(0, len(tasks), TASKS_AT_ONCE):
            self._request("POST", f"{self._path}/import", tasks[start : start + TASKS_AT_ONCE])
        self._posted.update((batch, item) for item in items)

    def _store(self, database: Database, lines: dict[int, list[Line]]) -> None:
        """A batch is closed once all that it awaits was skipped. Answers that still come are taken in."""
        query = f"""SELECT batch, answer_id, coalesce(label, {UNUSABLE}), left_out
            FROM standing_answers WHERE length(answer_id)"""
        stored, accounts = set(database.execute(query)), Accounts(database)
        known = set(accounts.postings[["batch", "item"]].itertuples(index=False, name=None))
        for batch, all_lines in sorted(lines.items()):
            new = [
                line
                for line in all_lines
                if (batch, line.answer_id, line.label, line.left_out) not in stored
                and (batch, line.item) in known
            ]
            if new:
                add_delivery(database, accounts, Delivery(new, False, 0, 0), self.source.name, None, batch)
                accounts = Accounts(database)
        for batch in set(accounts.open_batches) & set(lines):
            awaited = accounts.postings.query("batch == @batch and awaited > 0")["item"]
            if set(awaited) <= {line.item for line in lines[batch] if line.left_out}:
                database.execute("UPDATE batches SET cancelled = 1 WHERE batch = ?", [batch])

    def _line(self, task: int, item: int, annotation: dict[str, Any], people: dict[Any, str]) -> Line:
        results = [
            result for result in annotation.get("result") or () if result.get("from_name") == self._question
        ]
        text = ", ".join(choice for result in results for choice in result["value"].get("choices", ()))
        is_skipped = bool(annotation.get("was_cancelled")) or not text
        label = UNUSABLE if is_skipped else self._classes.label_of(text)
        if (
            label < 0
            and not is_skipped
            and normalise_answer(text) not in Meanings(self._classes).of_answers()
        ):
            warnings.warn(
                f"{self.source.name} answered {text[:60]!r}, which is no class. It is charged and not used",
                stacklevel=2,
            )
        person = annotation.get("completed_by")
        person = person["id"] if isinstance(person, dict) else person
        changed = datetime.fromisoformat(annotation["updated_at"]).timestamp()
        worker = str(people.get(person) or person or "")
        return Line(
            f"of task {task}",
            str(item),
            item,
            text,
            label,
            str(annotation["id"]),
            worker,
            is_skipped,
            changed=changed,
        )

    def _find_question(self) -> str:
        """The name of the project's choices that offer every class."""
        for name, control in (self._project.get("parsed_label_config") or {}).items():
            offered = {self._classes.label_of(label) for label in control.get("labels", ())}
            if control.get("type") == "Choices" and offered >= set(range(len(self._classes.names))):
                return str(name)
        raise self._key.error(
            f"the project's labeling interface needs <Choices> with each of {listing(self._classes.names)}"
        )

    def _request(self, method: str, path: str, body: Any = None, is_optional: bool = False) -> Any:
        if self._key.value.count(".") != 2:
            return self._send(method, path, body, f"Token {self._key.value}", is_optional)
        # A personal access token buys one that lasts a few minutes.
        access = self._send("POST", "token/refresh/", {"refresh": self._key.value})["access"]
        return self._send(method, path, body, f"Bearer {access}", is_optional)

    def _send(
        self, method: str, path: str, body: Any, authorization: str = "", is_optional: bool = False
    ) -> Any:
        def authorize(request: Any) -> Any:
            """As a header alone, it would lose to ~/.netrc."""
            request.headers.update({"Authorization": authorization} if authorization else {})
            return request

        address = self.source.connection["label_studio"]
        try:
            response = self._session.request(
                method,
                f"{address}/api/{path}",
                json=body,
                auth=authorize,
                timeout=SECONDS_TO_WAIT,
                allow_redirects=False,
            )
            if 200 <= response.status_code < 300:
                return response.json()
        except self._requests.RequestException as error:
            raise self._key.error(f"no usable reply came from {address} ({type(error).__name__})") from None
        if is_optional:
            return None
        problems = {
            401: self._key.refusal(),
            403: self._key.refusal(),
            404: f"{address} has no project {self.source.connection['project']}",
        }
        raise self._key.error(
            problems.get(response.status_code, f"the request failed, with status {response.status_code}"),
            response.text,
        )


def _campaign_id(database: Database) -> str:
    """Made when it is first needed. It keeps campaigns apart that share a project."""
    database.execute("INSERT OR IGNORE INTO facts VALUES ('id', json_quote(?))", [uuid.uuid4().hex[:12]])
    return str(read_fact(database, "id"))
