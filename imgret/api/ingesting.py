"""`ingest`: take new scenes in, then put the watches to them."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from imgret.archive.catalogue import is_archive
from imgret.ingestion.attributes import join_attributes, read_attributes
from imgret.ingestion.preview import preview
from imgret.ingestion.run import IngestResult, Steps, run_ingest
from imgret.ingestion.workers import Workers, local_workers
from imgret.monitoring.delivery import Alerted, alert
from imgret.options.ingest import IngestOptions, SourceOptions
from imgret.options.signatures import verb
from imgret.options.spelling import spelled


@verb(IngestOptions)
def ingest(options: IngestOptions) -> IngestResult:
    """Add what is new or changed to an archive, and raise the alerts of its watches.

    Returns:
        Counts of what was done. A source that fails is listed in `failed`, and the rest are kept.
    """
    with local_workers(options.workers) as workers:
        return ingest_with(options, workers, Steps(), alert)


@verb(SourceOptions)
def dry_run(options: SourceOptions) -> dict[str, Any]:
    """Show how each product would be read, and write nothing.

    Returns:
        The archive's `settings`; and for each of the `products` its sensor, date, bands and
        scaling, or why it would be refused.
    """
    with local_workers(options.workers) as workers:
        return preview(options, workers)


def ingest_with(
    options: IngestOptions, workers: Workers, steps: Steps, alert: Callable[[Path, float], Alerted]
) -> IngestResult:
    """What a command and a flow share. They differ in what runs each step."""
    folder = options.folder
    if options.attributes:  # a table that cannot be read stops the run before it has done anything
        read_attributes(options.attributes)
    result = run_ingest(folder, options, workers, steps)
    result.failed = [replace(one, reason=spelled(one.reason)) for one in result.failed]
    result.heat_unknown = result.heat_unknown and spelled(result.heat_unknown)
    if not is_archive(folder):
        return result
    alerted = alert(folder, options.wait)
    result.alerts = alerted.raised
    result.stuck = alerted.stuck
    result.undelivered = alerted.problems
    if options.attributes and result.found > len(result.failed):
        result.unmatched = join_attributes(folder, options.attributes, options.wait).unmatched
    return result
