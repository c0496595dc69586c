"""What imgret's tasks have in common: no cache, short names, and retries over the network."""

from collections.abc import Sequence
from typing import Any, TypedDict

from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.context import TaskRunContext

from imgret.errors import ServerError
from imgret.io.remote import base_name

from .declaring import recorded

# Each request has already been retried at once. These wait for a server to come back.
RETRY_DELAYS = [2.0, 10.0]


class UnreachableError(ServerError):
    """Something on the network did not answer, and a later try may do better."""


def _was_unreachable(task: Any, task_run: Any, state: State[Any]) -> bool:
    return isinstance(state.data, UnreachableError)


class TaskSettings(TypedDict, total=False):
    cache_policy: Any
    persist_result: bool
    retries: int
    retry_delay_seconds: list[float]
    retry_condition_fn: Any


# Prefect's cache keys see a path, not the file behind it. imgret keeps its own record.
LOCAL: TaskSettings = {"cache_policy": NO_CACHE, "persist_result": False}
NETWORKED: TaskSettings = {
    **LOCAL,
    "retries": len(RETRY_DELAYS),
    "retry_delay_seconds": RETRY_DELAYS,
    "retry_condition_fn": _was_unreachable,
}


def retry_if_any(unreachable: Sequence[str]) -> None:
    """Have Prefect run this task again, if it has a try left. On the last, the task goes on."""
    context = TaskRunContext.get()
    if unreachable and context and context.task_run.run_count <= (context.task.retries or 0):
        raise UnreachableError(f"No answer from {summary_of(unreachable)}.")


def summary_of(sources: Sequence[Any]) -> str:
    """Some paths or URLs in a few words. A URL's query is left out, since it may be a signature."""
    names = list(dict.fromkeys(map(_short_name, sources)))
    if len(names) < 2:
        return "".join(names) or "nothing"
    return f"{names[0]} and {len(names) - 1:,} more"


def _short_name(source: Any) -> str:
    text = str(recorded(source))
    return base_name(text) or text
