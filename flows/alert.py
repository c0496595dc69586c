"""The task that raises and delivers alerts, through Prefect's notification blocks too."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from prefect import task
from prefect.blocks.core import Block

from imgret.errors import ServerError
from imgret.monitoring import delivery
from imgret.monitoring.sending import Message, as_mere_text

from .tasks import NETWORKED, retry_if_any


class Tally:
    """The alerts raised by all the tries of one task. A later try finds them already raised."""

    raised = 0


@task(name="alert", task_run_name="alert: the watches of {archive.name}", **NETWORKED)
def alert(archive: Path, wait: float, tally: Tally) -> delivery.Alerted:
    """Put the watches to the new scenes, and send every alert that is waiting."""
    alerted = delivery.alert(archive, wait, send_to_block)
    tally.raised += alerted.raised
    if alerted.undelivered:
        retry_if_any(["a receiver of alerts"])
    return replace(alerted, raised=tally.raised)


def alert_on(archive: Path, wait: float) -> delivery.Alerted:
    return alert(archive, wait, Tally())


def send_to_block(name: str, message: Message) -> None:
    try:
        block: Any = Block.load(name)
        with block.raise_on_failure():
            block.notify(as_mere_text(message.text), subject=as_mere_text(message.title))
    except Exception as error:  # each kind of block has errors of its own
        raise ServerError(
            f"{type(error).__name__}; the block must be saved on the server at PREFECT_API_URL"
        ) from error
