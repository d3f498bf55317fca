"""What labeling platforms call their columns, and the few that need rearranging."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from alp_gym.support.errors import InputError
from alp_gym.tables import find_column, normalise_answers
from alp_gym.tables.answers import LABEL_NAMES
from alp_gym.tables.classes import Classes
from alp_gym.tables.names import listing, loose_key, usual_column

LABEL_STUDIO_CHOICES = "annotations.result.value.choices"
_LABEL_STUDIO_QUESTION = "annotations.result.from_name"

# Patterns for a whole name in `loose_key`'s spelling. Of several, the first that fits counts.
_PREFIX = r"(.*[.:])?"
ANSWER_IDS = (rf"{_PREFIX}(assignment|annotation)id", r"annotations\.id")
WORKERS = (
    *(
        rf"{_PREFIX}(worker|annotator|rater|label?ler|coder|contributor|performer|participant){ending}"
        for ending in ("(id)?", "(name|email)")
    ),
    rf"{_PREFIX}completedby(\.id)?",
    "prolificpid",
    "sessionid",
)
STATUSES = (r"(assignment:?)?status",)
_CHANGE_TIMES = rf"{_PREFIX}updatedat|approvaltime|rejectiontime|assignment:(accepted|rejected)|timestamp"
_CONTROL_FLAGS = r"golden(:.*)?"
_LABELS = (re.escape(LABEL_STUDIO_CHOICES), r".*metadata\.classname", "output:.*", r"answer\..*")
_POSTED = r"(input[.:]|data\.|meta\.)"


def usual(frame: pd.DataFrame, patterns: Sequence[str], item_columns: Sequence[str] = ()) -> str | None:
    """A column of the platform's, which is none that it echoes from the items."""
    echoed = {name for item_column in item_columns for name in echoes(frame, item_column)}
    names = [name for name in frame.columns if name not in echoed]
    return next((name for pattern in patterns for name in _matching(names, pattern)), None)


def echoes(frame: pd.DataFrame, item_column: str) -> list[str]:
    """The columns that may repeat one of the items'. A prefix such as `Input.` makes that surer."""
    key = re.escape(loose_key(item_column))
    bare = sorted(_matching(frame.columns, key), key=lambda name: name != item_column)
    return _matching(frame.columns, _POSTED + key) + bare


def label_column(frame: pd.DataFrame, name: str | None) -> str:
    if name is not None:
        return str(find_column(frame, name))
    if found := usual_column(frame, LABEL_NAMES):
        return str(found)
    if len(candidates := next(filter(None, (_matching(frame.columns, each) for each in _LABELS)), [])) == 1:
        return candidates[0]
    raise InputError(f"name the answers' column with --label-column: {listing(candidates or frame.columns)}")


def is_control(frame: pd.DataFrame) -> pd.Series:
    """For each row, whether the platform marks it as a task of its own, which checks the worker."""
    found = pd.Series(False, index=frame.index)
    for name in _matching(frame.columns, _CONTROL_FLAGS):
        found |= ~normalise_answers(frame[name]).isin([""] if ":" in name else ["", "false", "0"])
    return found


def change_times(frame: pd.DataFrame, item_columns: Sequence[str]) -> pd.Series:
    """When each row last changed, in seconds, or NaN. A date that may be day or month first is unknown."""
    seconds = pd.DataFrame(index=frame.index)
    for name in _matching(frame.columns, _CHANGE_TIMES):
        if not any(name in echoes(frame, item_column) for item_column in item_columns):
            cells = frame[name].str.strip().str.removesuffix(" UTC")
            times = pd.to_datetime(
                cells.where(cells.str.match(r"\d{4}-")), format="ISO8601", utc=True, errors="coerce"
            )
            counted = pd.to_numeric(cells.where(cells.str.fullmatch(r"\d{10}(\.\d*)?")))
            seconds[name] = (times - pd.Timestamp(0, tz="UTC")).dt.total_seconds().fillna(counted)
    return seconds.max(axis=1)


def with_plain_labels(
    frame: pd.DataFrame, name: str | None, classes: Classes
) -> tuple[pd.DataFrame, str | None]:
    """Label Studio's JSON and Prodigy's spread an answer over several columns. This gathers it in one."""
    if _LABEL_STUDIO_QUESTION in frame and LABEL_STUDIO_CHOICES in frame:
        questions = frame[_LABEL_STUDIO_QUESTION]
        asked = questions[frame[LABEL_STUDIO_CHOICES] != ""].unique().tolist()
        if name in asked:
            return frame[questions.isin([name, ""])], LABEL_STUDIO_CHOICES
        if name in (None, LABEL_STUDIO_CHOICES) and len(asked) > 1:
            raise InputError(
                f"there are answers to several questions. Name one with --label-column: {listing(asked)}"
            )
        return frame, name or LABEL_STUDIO_CHOICES
    verdicts = frame["answer"] if "answer" in frame else pd.Series()
    if (
        name in (None, "label", "accept")
        and len(verdicts)
        and verdicts.isin(["accept", "reject", "ignore"]).all()
    ):
        if "accept" in frame:
            return frame.assign(accept=frame["accept"].where(verdicts == "accept", "ignore")), "accept"
        if "label" in frame and len(classes.names) == 2:
            suggested = classes.read(frame["label"]).astype(int)
            chosen = pd.Series(classes.names).to_numpy()[suggested ^ (verdicts == "reject").to_numpy()]
            return frame.assign(label=verdicts.where(verdicts == "ignore", chosen)), "label"
        if "label" in frame:
            return frame.assign(label=frame["label"].where(verdicts == "accept", "ignore")), "label"
    return frame, name


def one_item_a_row(frame: pd.DataFrame, id_pattern: str, label_pattern: str | None) -> pd.DataFrame:
    """For rows of several items, in columns such as `id_*` and `label_*`. The patterns become columns."""
    if id_pattern.count("*") != 1 or (label_pattern or "").count("*") != 1:
        raise InputError("for several items in a row, --id-column and --label-column each need one *")
    assert label_pattern is not None
    wanted = re.compile("(.+)".join(map(re.escape, id_pattern.split("*"))), re.IGNORECASE)
    parts = []
    for name in frame.columns:
        if match := wanted.fullmatch(name):
            labels = frame[find_column(frame, label_pattern.replace("*", match[1]))]
            parts.append(frame.assign(**{id_pattern: frame[name], label_pattern: labels}))
    if not parts:
        raise InputError(f"no column is like {id_pattern!r}. The columns are: {listing(frame.columns)}")
    rows = pd.concat(parts).sort_index(kind="stable")
    return rows[rows[id_pattern].str.strip() != ""]


def _matching(names: Any, pattern: str) -> list[str]:
    return [name for name in names if re.fullmatch(pattern, loose_key(name))]
