"""Prefect flows, installed as `imgret.flows`. Each task runs a step that the commands run too."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from .proxies import tidy_proxies

if TYPE_CHECKING:
    from .bulletin import bulletin_flow
    from .demo import run_demo
    from .evaluate import evaluate_flow
    from .ingest import ingest_flow
    from .launch import run_on_schedule, run_once
    from .map import map_flow
    from .outcome import Outcome, RunFailedError
    from .pipeline import pipeline_flow
    from .query import query_flow
    from .schedule import scheduled_flow

__all__ = [
    "Outcome",
    "RunFailedError",
    "bulletin_flow",
    "evaluate_flow",
    "ingest_flow",
    "map_flow",
    "pipeline_flow",
    "query_flow",
    "run_demo",
    "run_on_schedule",
    "run_once",
    "scheduled_flow",
]

# Prefect reports usage by default, in part when it is imported, so this must come first.
_NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}
for _name, _value in _NO_TELEMETRY.items():
    os.environ.setdefault(_name, _value)
tidy_proxies()

# Each is loaded on first use. Prefect reads its settings when it is imported, and a command must
# first point those at its own server.
_HOMES = {
    "Outcome": "outcome",
    "RunFailedError": "outcome",
    "bulletin_flow": "bulletin",
    "evaluate_flow": "evaluate",
    "ingest_flow": "ingest",
    "map_flow": "map",
    "pipeline_flow": "pipeline",
    "query_flow": "query",
    "run_demo": "demo",
    "run_on_schedule": "launch",
    "run_once": "launch",
    "scheduled_flow": "schedule",
}

if not TYPE_CHECKING:  # or a type checker would let any misspelt name pass

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
