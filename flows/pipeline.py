"""The whole pipeline: ingest, watches, queries, evaluation."""

from pathlib import Path

from prefect import flow

import imgret
from imgret.api.ingesting import check_watches
from imgret.archive.catalogue import NAME
from imgret.flows.config import Config
from imgret.flows.evaluate import evaluate_flow
from imgret.flows.ingest import ingest_flow
from imgret.flows.notify import send_to_block
from imgret.flows.outcome import Outcome
from imgret.flows.query import query_flow


@flow(name="imgret-pipeline", persist_result=False)
def pipeline_flow(config: Config, progress: bool = False) -> Outcome:
    return run_steps(config, progress=progress)


def run_steps(config: Config, *, progress: bool = False, recurring: bool = False) -> Outcome:
    """A `recurring` run that finds nothing new stops after the ingest."""
    outcome = Outcome()
    if config.ingest:
        watching = _keep_watches(config, backlog=False)
        outcome.ingest = result = ingest_flow(config.archive, config.ingest, progress=progress)
        if not _has_tiles(config):
            return outcome
        if config.ingest.attributes and (result.scenes or not recurring):
            with imgret.Archive.open(config.archive) as archive:
                archive.add_attributes(config.ingest.attributes)
        # A watch needs a metric, so it follows the first scenes. They are news only if the schedule saw them come.
        if not watching and _keep_watches(config, backlog=recurring):
            result.alerts, result.undelivered = check_watches(Path(config.archive), config.ingest.wait, send_to_block)
        if recurring and not result.scenes:
            return outcome
    for query in config.query:
        outcome.queries.append(query_flow(config.archive, query))
        outcome.written += query.output
    if settings := config.evaluate:
        outcome.evaluation = evaluate_flow(config.archive, settings)
        outcome.written += [*settings.output, *filter(None, [settings.report])]
        outcome.missed_gate = outcome.evaluation.missed_gate(settings.fail_under)
    return outcome


def _has_tiles(config: Config) -> bool:
    if not Path(config.archive, NAME).exists():
        return False
    with imgret.Archive.open(config.archive) as archive:
        return bool(archive.snapshot().tile_count)


def _keep_watches(config: Config, *, backlog: bool) -> bool:
    """Add or update the config's watches. False if the archive cannot hold any yet."""
    if not _has_tiles(config):
        return False
    with imgret.Archive.open(config.archive) as archive:
        saved = {watch.name: watch.declared for watch in archive.watches()}
        for watch in config.watch:
            if saved.get(watch.name) != (declared := watch.model_dump_json()):
                archive.add_watch(**watch.given(), backlog=backlog, declared=declared)
    return True
