"""A language model behind any OpenAI-compatible API."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from alp_agents.campaign.connectors.base import Advance, Connector, Secret
from alp_agents.campaign.connectors.calls import Calls, Failure, Reply
from alp_agents.campaign.connectors.prompt import Prompt
from alp_agents.campaign.storage.accounts import UNUSABLE
from alp_agents.campaign.storage.sources import StoredSource
from alp_gym.support.commands import import_extra

REPLY_KEPT = 500
_ABOUT_THE_ITEM = r"context.{0,20}(length|size|window)|too (long|large)|content.?(filter|polic|management)"
_HEADERS = {
    "host",
    "accept",
    "accept-encoding",
    "connection",
    "content-type",
    "content-length",
    "user-agent",
    "x-stainless-raw-response",
}
_ATTEMPTS_FOR_A_MINUTE = 8
_MAY_BE_BILLED = (408, 502, 504)


class LanguageModel(Connector):
    def __init__(self, directory: Path, source: StoredSource, prompt: Prompt) -> None:
        super().__init__(directory, source)
        self._openai = openai = import_extra("openai", "llm")
        self._prompt, self._key, connection = prompt, Secret(source), source.connection
        self._client = openai.OpenAI(
            api_key=self._key.value or "none",
            base_url=connection["base_url"],
            timeout=connection["timeout"],
            max_retries=0,
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False, event_hooks={"request": [self._keep_own_headers]}
            ),
        )
        self._options: dict[str, Any] = {
            "response_format": prompt.response_format,
            "temperature": 0,
            "max_tokens": int(connection["max_tokens"]),
        }
        self._has_replied, self._excess = False, 1.0
        self._calls = Calls(directory, source, self)

    def serve(self, batch: int, advance: Advance) -> None:
        self._calls.make(batch, advance)

    def _keep_own_headers(self, request: Any) -> None:
        """The client adds what the OPENAI_ variables hold, which may be meant for another server."""
        for name in set(request.headers) - _HEADERS:
            del request.headers[name]
        if self._key.value:
            request.headers["Authorization"] = f"Bearer {self._key.value}"

    def most_nanos(self, cells: Mapping[str, str]) -> int:
        return round(self._prompt.most_nanos(cells) * self._excess)

    def call(self, cells: Mapping[str, str]) -> Reply | Failure:
        options = self._options
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self.source.connection["model"], messages=self._prompt.messages(cells), **options
            )
        except self._openai.APIStatusError as error:
            return self._refused(error.response, options)
        except self._openai.APIConnectionError as error:
            was_sent = type(error.__cause__).__name__ not in ("ConnectError", "ConnectTimeout")
            problem = (
                f"{'no reply came from' if was_sent else 'cannot reach'} {self.source.connection['base_url']}"
            )
            return Failure(self._key.error(problem), was_sent or self._has_replied, may_be_billed=was_sent)
        return self._read(response.text, cells)

    def _read(self, body: str, cells: Mapping[str, str]) -> Reply | Failure:
        try:
            reply = json.loads(body)
            choice = (reply["choices"] or [{}])[0]
            message, usage = choice.get("message") or {}, reply.get("usage") or {}
        except ValueError, KeyError, TypeError, AttributeError:
            problem = "the reply is no chat completion. Check base_url, which usually ends in /v1"
            return Failure(self._key.error(problem, body), self._has_replied, may_be_billed=self._has_replied)
        self._has_replied = True
        text = str(message.get("content") or "")
        is_refused = message.get("refusal") or choice.get("finish_reason") == "content_filter"
        label = UNUSABLE if is_refused else self._prompt.label_in(text)
        return Reply(
            self._key.hidden_in(text or str(message.get("refusal") or ""))[:REPLY_KEPT],
            label,
            self._charge(usage, cells),
        )

    def _charge(self, usage: dict[str, Any], cells: Mapping[str, str]) -> int:
        """By the usage that the server reports or, if it reports none, the most that the call can cost."""
        read, written, total = (usage.get(f"{kind}_tokens") for kind in ("prompt", "completion", "total"))
        if not (isinstance(read, int) and isinstance(written, int) and min(read, written) >= 0):
            return self.most_nanos(cells)
        # Some servers count a model's reasoning only in the total.
        nanos = self._prompt.cost_nanos(
            read, max(written, total - read) if isinstance(total, int) else written
        )
        if nanos > self.most_nanos(cells):  # The server adds to the prompt, or ignores max_tokens.
            self._excess = 2 * nanos / self._prompt.most_nanos(cells)
        return nanos

    def _refused(self, response: Any, options: dict[str, Any]) -> Reply | Failure:
        status, said = response.status_code, response.text
        if status in (401, 403):
            return Failure(self._key.error(self._key.refusal(), said), may_pass=False)
        if status in (400, 413, 422) and (status == 413 or re.search(_ABOUT_THE_ITEM, said, re.IGNORECASE)):
            return Reply(self._key.hidden_in(said)[:REPLY_KEPT], UNUSABLE, 0)
        if status in (400, 422, 500, 501) and (simpler := _simpler(options, said)) is not None:
            self._options = simpler
            return Failure(self._key.error("the server refused the request's options", said), wait=0)
        if (status in (408, 409, 429) or status >= 500) and "insufficient_quota" not in said:
            asked = response.headers.get("retry-after", "")
            wait = float(asked) if re.fullmatch(r"\d+(\.\d+)?", asked) else None
            problem = f"the server kept failing, with status {status}. Run again later"
            problem += " or, if one item is the cause, `cancel` the batch" * (status != 429)
            failure = Failure(self._key.error(problem, said), True, status in _MAY_BE_BILLED, wait)
            return failure._replace(attempts=_ATTEMPTS_FOR_A_MINUTE) if status == 429 else failure
        problem = f"the server refused the request, with status {status}"
        if status == 404 or 300 <= status < 400:
            problem += f". Check the model's name, {self.source.connection['model']!r}, and base_url"
        return Failure(self._key.error(problem, said), may_pass=False)


def _simpler(options: dict[str, Any], complaint: str) -> dict[str, Any] | None:
    """The options without the one that the server complains of, if it is one that we can do without."""
    rest = dict(options)
    if "max_completion_tokens" in complaint and "max_tokens" in rest:
        rest["max_completion_tokens"] = rest.pop("max_tokens")
    elif "temperature" in complaint and "temperature" in rest:
        del rest["temperature"]
    elif re.search("response.format|schema|structured output", complaint, re.IGNORECASE):
        rest.pop("response_format", None)
    return rest if rest != options else None
