"""The flow that a schedule or a work pool starts."""

import datetime
import json
import logging
import os
from pathlib import Path
from typing import Any

from prefect import flow, get_client, get_run_logger
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import State
from prefect.runtime import deployment
from prefect.states import Cancelled, Completed, Failed

from imgret.errors import ImgretError
from imgret.ingestion.processes import exit_with
from imgret.io.logs import log_to_standard_error
from imgret.options.config import Config, load_config

from .notices import send_notices
from .pipeline import run_steps

# Holds the process of `imgret schedule`, so that a run does not outlive it.
OWNER_VARIABLE = "IMGRET_SCHEDULE_PID"
# Holds the archive and the receivers of notices, as JSON.
NOTIFY_VARIABLE = "IMGRET_SCHEDULE_NOTIFY"
# A state's message is shown on one line of Prefect's UI.
_LINES_IN_STATE = 5

log = logging.getLogger("imgret.flows.schedule")


def _crashed(*_: Any, **__: Any) -> None:
    log_to_standard_error(log.name)
    log.warning("A run was cut short. The next one takes up its work.")


@flow(name="imgret-scheduled", persist_result=False, on_crashed=[_crashed])
def scheduled_flow(config: str) -> State[Any]:
    """As `pipeline_flow`, but without queries and evaluation if the ingest finds nothing new.

    Args:
        config: The path of a TOML config, which is read anew for each run.
    """
    log_to_standard_error(log.name)
    if owner := os.environ.get(OWNER_VARIABLE):
        exit_with(int(owner))
    _cancel_missed_runs()
    try:
        outcome = run_steps(_read(Path(config)), recurring=True)
        for line in outcome.lines():
            log.info(line)
            get_run_logger().info(line)
        outcome.raise_if_failed()
    except ImgretError as error:
        log.error("Error: %s", error)
        return Failed(message=str(error))
    except Exception:
        log.exception("A run ended in a fault of imgret's own.")  # Prefect's console is silenced
        raise
    return Completed(message=" ".join(outcome.lines()[:_LINES_IN_STATE]))


def _read(path: Path) -> Config:
    """If the config has been spoilt, those are told whom it named when the schedule started."""
    try:
        return load_config(path)
    except ImgretError as error:
        if started_with := os.environ.get(NOTIFY_VARIABLE):
            archive, *receivers = json.loads(started_with)
            send_notices(archive, receivers, {"run": f"A run failed: {error}"})
        raise


def _cancel_missed_runs() -> None:
    """Prefect would replay every run that fell due while nothing listened. One does it all."""
    if not deployment.id:
        return
    overdue = FlowRunFilter.model_validate(
        {
            "deployment_id": {"any_": [deployment.id]},
            "state": {"type": {"any_": ["SCHEDULED"]}},
            "expected_start_time": {"before_": datetime.datetime.now(datetime.UTC)},
        }
    )
    with get_client(sync_client=True) as client:
        for run in client.read_flow_runs(flow_run_filter=overdue):
            cancelled: State[Any] = Cancelled(message="Folded into another run.")
            client.set_flow_run_state(run.id, cancelled, force=True)
