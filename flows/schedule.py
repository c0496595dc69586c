"""The flow that a schedule or a work pool starts."""

import datetime
import os
import sys
import traceback
from pathlib import Path
from typing import Any

from prefect import flow, get_client, get_run_logger
from prefect.client.schemas.filters import FlowRunFilter
from prefect.runtime import deployment
from prefect.states import Cancelled, Completed, Failed

from imgret.errors import ImgretError
from imgret.flows.config import load_config
from imgret.flows.pipeline import run_steps
from imgret.ingestion.workers import exit_with

OWNER_VARIABLE = "IMGRET_SCHEDULE_PID"


def _report(text: str) -> None:
    print(f"{datetime.datetime.now():%Y-%m-%d %H:%M:%S} {text}", file=sys.stderr, flush=True)


def _crashed(*_: Any, **__: Any) -> None:
    _report("A run was cut short. The next one takes up its work.")


@flow(name="imgret-scheduled", persist_result=False, on_crashed=[_crashed])
def scheduled_flow(config: str) -> Any:
    """The config is read anew for each run."""
    if owner := os.environ.get(OWNER_VARIABLE):
        exit_with(int(owner))
    _cancel_missed_runs()
    try:
        outcome = run_steps(load_config(Path(config)), recurring=True)
    except ImgretError as error:
        _report(f"Error: {error}")
        return Failed(message=str(error))
    except Exception:
        _report(traceback.format_exc())  # Prefect's own console is silenced
        raise
    for line in outcome.lines():
        _report(line)
        get_run_logger().info(line)
    nothing_worked = outcome.status == 2 and outcome.ingest and outcome.ingest.failed
    return (Failed if outcome.missed_gate or nothing_worked else Completed)(message=" ".join(outcome.lines()[:5]))


def _cancel_missed_runs() -> None:
    """Prefect would replay every run that fell due while nothing was listening. This one does the work of all."""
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
            client.set_flow_run_state(run.id, Cancelled(message="Folded into another run."), force=True)
