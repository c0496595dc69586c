"""The whole pipeline: places, ingest, watches, queries, maps, evaluation, bulletin."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from imgret.api.archive import Archive
from imgret.api.watching import save_places, save_watch
from imgret.archive.catalogue import is_archive
from imgret.errors import ImgretError
from imgret.ingestion.attributes import join_attributes
from imgret.ingestion.run import IngestResult
from imgret.io.acceptance import accept
from imgret.monitoring.bulletin import Bulletin
from imgret.monitoring.watches import declaration, list_watches
from imgret.options.bulletin import ScheduledBulletinOptions
from imgret.options.config import Config, load_config, parse_config
from imgret.options.ingest import IngestFlowOptions
from imgret.options.kinds import listed
from imgret.options.receivers import check_receiver
from imgret.options.spelling import spelled, spelling_errors

from .alert import alert_on
from .bulletin import bulletin_flow
from .declaring import imgret_flow
from .diary import Diary
from .evaluate import evaluate_flow
from .ingest import ingest_flow
from .map import map_flow
from .notices import notify_of_trouble
from .outcome import Outcome, RunFailedError
from .query import query_flow


@imgret_flow("imgret-pipeline")
def pipeline_flow(config: str | dict[str, Any], progress: bool = False) -> Outcome:
    """Do all that a config asks for, once.

    The run fails, with a `RunFailedError`, if every source or any step did, or mAP is below
    `fail_under`. No step that fails keeps another from running.

    Args:
        config: The path of a TOML config; or its tables, with paths from the working folder.
        progress: Show progress bars on standard error.

    Returns:
        What each step returned.
    """
    read = (
        parse_config(config, Path.cwd()) if isinstance(config, dict) else load_config(Path(config))
    )
    outcome = run_steps(read, progress=progress)
    outcome.raise_if_failed()
    return outcome


@spelling_errors()
def run_steps(config: Config, *, progress: bool = False, recurring: bool = False) -> Outcome:
    """A `recurring` run that finds nothing new leaves out the queries, maps and evaluation."""
    outcome = Outcome()
    try:
        _run_steps(config, outcome, progress, recurring)
    except Exception as error:
        cause = spelled(str(error)) if isinstance(error, ImgretError) else type(error).__name__
        notify_of_trouble(config, cause)
        raise
    outcome.problems += notify_of_trouble(config, outcome.failure)
    return outcome


def _run_steps(config: Config, outcome: Outcome, progress: bool, recurring: bool) -> None:
    for places in config.places:
        with _apart(outcome, "places"):
            save_places(Path(config.archive), places)
    if config.ingest:
        options = replace(config.ingest, progress=progress or config.ingest.progress)
        _ingest_and_watch(config, options, outcome, recurring)
        if not _has_tiles(config):
            return
    if not (recurring and outcome.ingest) or outcome.ingest.scenes:
        _query_and_evaluate(config, outcome)
    if config.bulletin:
        with _apart(outcome, "bulletin"):
            _bulletin(config.archive, config.bulletin, outcome, recurring)


@contextmanager
def _apart(outcome: Outcome, step: str) -> Iterator[None]:
    """A step whose failure is noted, and stops no other."""
    try:
        yield
    except ImgretError as error:
        outcome.problems.append(f"{step}: {spelled(str(error))}")


def _query_and_evaluate(config: Config, outcome: Outcome) -> None:
    for query in config.queries:
        with _apart(outcome, "query"):
            outcome.queries.append(query_flow(config.archive, **query.given()))
            outcome.written += listed(query.output)
    for wanted in config.maps:
        with _apart(outcome, "map"):
            outcome.maps.append(map_flow(config.archive, **wanted.given()))
            outcome.written += map(str, wanted.written)
    if config.evaluate:
        with _apart(outcome, "evaluate"):
            try:
                outcome.evaluation = evaluate_flow(**config.evaluate.given())
            except RunFailedError as error:
                outcome.evaluation = error.outcome.evaluation
            outcome.written += map(str, config.evaluate.written)


def _bulletin(
    archive: str, options: ScheduledBulletinOptions, outcome: Outcome, recurring: bool
) -> None:
    """A receiver gets one when it is due. The page is written then, and by any single run."""
    diary = Diary(archive)
    receivers = [str(one) for one in listed(options.notify)]
    due = [one for one in receivers if diary.is_due(options.interval, "bulletin", one)]
    page_is_due = not recurring or diary.is_due(options.interval, "bulletin")
    if not (due or (options.output and page_is_due)):
        return
    given = replace(options, every=None, notify=due).given()
    bulletin: Bulletin = bulletin_flow(archive, **given)
    outcome.bulletin = bulletin
    outcome.written += filter(None, [bulletin.path])
    outcome.problems += bulletin.undelivered
    if bulletin.path and diary.is_due(options.interval, "bulletin"):
        diary.note("bulletin")
    for receiver in set(due) - set(bulletin.missed):
        diary.note("bulletin", receiver)


def _ingest_and_watch(
    config: Config, options: IngestFlowOptions, outcome: Outcome, recurring: bool
) -> None:
    was_empty = not _has_tiles(config)
    if not was_empty:
        _keep_watches(config, outcome, backlog=False)
    try:
        result = ingest_flow(**replace(options, attributes=None).given())
    except RunFailedError as error:  # what the archive already holds can still be searched
        result = error.outcome.ingest or IngestResult()
    outcome.ingest = result
    if options.attributes and (result.scenes or not recurring) and _has_tiles(config):
        with _apart(outcome, "attributes"):
            joined = join_attributes(options.folder, options.attributes, options.wait)
            result.unmatched = joined.unmatched
    if was_empty and config.watches and _has_tiles(config):
        # A watch follows the first scenes. Those are news only if a schedule saw them come.
        _keep_watches(config, outcome, backlog=recurring)
        alerted = alert_on(options.folder, options.wait)
        result.alerts += alerted.raised
        result.stuck = alerted.stuck
        result.undelivered = alerted.problems


def _has_tiles(config: Config) -> bool:
    if not is_archive(Path(config.archive)):
        return False
    with Archive(config.archive) as archive:
        return bool(archive.snapshot().tile_count)


def _keep_watches(config: Config, outcome: Outcome, *, backlog: bool) -> None:
    """Add the config's watches, and replace those whose entries have changed."""

    def as_typed(declared: str) -> str:
        """An example becomes a whole path only while its file is there."""
        return declared.replace(f"{config.folder}{os.sep}", "")

    with Archive(config.archive) as archive:
        saved = {one.name: one.declared for one in list_watches(archive.snapshot().catalogue)}
    for watch in config.watches:
        accept(map(check_receiver, map(str, listed(watch.notify))))  # the config is the user's own
        declared = declaration(watch)
        if as_typed(saved.get(watch.name, "")) != as_typed(declared):
            with _apart(outcome, f"watch {watch.name}"):
                options = replace(watch, backlog=backlog or watch.backlog)
                save_watch(Path(config.archive), options, declared)
