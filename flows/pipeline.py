"""The whole pipeline: ingest, watches, queries, evaluation."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from imgret.api.archive import Archive
from imgret.api.watching import save_watch
from imgret.archive.catalogue import is_archive
from imgret.ingestion.attributes import join_attributes
from imgret.ingestion.run import IngestResult
from imgret.io.acceptance import accept
from imgret.monitoring.watches import declaration
from imgret.options.config import Config, load_config, parse_config
from imgret.options.ingest import IngestFlowOptions
from imgret.options.kinds import listed
from imgret.options.spelling import spelling_errors
from imgret.options.watch import check_receiver

from .alert import alert_on
from .declaring import imgret_flow
from .evaluate import evaluate_flow
from .ingest import ingest_flow
from .outcome import Outcome, RunFailedError
from .query import query_flow


@imgret_flow("imgret-pipeline")
def pipeline_flow(config: str | dict[str, Any], progress: bool = False) -> Outcome:
    """Do all that a config asks for, once.

    The run fails, with a `RunFailedError`, if every source did or mAP is below `fail_under`.

    Args:
        config: The path of a TOML config; or its tables, with paths from the working folder.
        progress: Show progress bars on standard error.

    Returns:
        What the ingest, each query and the evaluation returned.
    """
    read = (
        parse_config(config, Path.cwd()) if isinstance(config, dict) else load_config(Path(config))
    )
    outcome = run_steps(read, progress=progress)
    outcome.raise_if_failed()
    return outcome


@spelling_errors()
def run_steps(config: Config, *, progress: bool = False, recurring: bool = False) -> Outcome:
    """A `recurring` run that finds nothing new stops after the ingest."""
    outcome = Outcome()
    if config.ingest:
        options = replace(config.ingest, progress=progress or config.ingest.progress)
        outcome.ingest = _ingest_and_watch(config, options, recurring)
        if not _has_tiles(config) or (recurring and not outcome.ingest.scenes):
            return outcome
    for query in config.queries:
        outcome.queries.append(query_flow(config.archive, **query.given()))
        outcome.written += listed(query.output)
    if config.evaluate:
        try:
            outcome.evaluation = evaluate_flow(**config.evaluate.given())
        except RunFailedError as error:
            outcome.evaluation = error.outcome.evaluation
        outcome.written += map(str, config.evaluate.written)
    return outcome


def _ingest_and_watch(config: Config, options: IngestFlowOptions, recurring: bool) -> IngestResult:
    was_empty = not _has_tiles(config)
    if not was_empty:
        _keep_watches(config, backlog=False)
    try:
        result = ingest_flow(**replace(options, attributes=None).given())
    except RunFailedError as error:  # what the archive already holds can still be searched
        result = error.outcome.ingest or IngestResult()
    if options.attributes and (result.scenes or not recurring) and _has_tiles(config):
        result.unmatched = join_attributes(
            options.folder, options.attributes, options.wait
        ).unmatched
    if was_empty and config.watches and _has_tiles(config):
        # A watch needs a metric, so it follows the first scenes. Those are news only if a schedule
        # saw them come.
        _keep_watches(config, backlog=recurring)
        alerted = alert_on(options.folder, options.wait)
        result.alerts += alerted.raised
        result.undelivered = alerted.problems
    return result


def _has_tiles(config: Config) -> bool:
    if not is_archive(Path(config.archive)):
        return False
    with Archive(config.archive) as archive:
        return bool(archive.snapshot().tile_count)


def _keep_watches(config: Config, *, backlog: bool) -> None:
    """Add the config's watches, and replace those whose entries have changed."""
    with Archive(config.archive) as archive:
        saved = {watch.name: watch.declared for watch in archive.watches()}
    for watch in config.watches:
        accept(map(check_receiver, map(str, listed(watch.notify))))  # the config is the user's own
        declared = declaration(watch)
        if saved.get(watch.name) != declared:
            save_watch(archive.folder, replace(watch, backlog=backlog or watch.backlog), declared)
