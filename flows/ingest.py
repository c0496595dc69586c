"""The ingest flow, with a task for each step."""

from functools import partial
from pathlib import Path

from prefect import task

from imgret.api.archive import Archive
from imgret.api.ingesting import ingest_with
from imgret.archive.catalogue import Catalogue
from imgret.archive.merging import merge_segments
from imgret.archive.writer import Change
from imgret.ingestion import committing, discovering, indexing, planning
from imgret.ingestion.destination import Destination
from imgret.ingestion.pending import Pending
from imgret.ingestion.run import IngestResult, Steps
from imgret.ingestion.workers import Workers
from imgret.io.remote import is_remote
from imgret.options.ingest import IngestFlowOptions, SourceOptions
from imgret.options.kinds import listed
from imgret.options.signatures import verb

from . import artifacts
from .alert import alert_on
from .batches import task_workers
from .declaring import imgret_flow
from .outcome import Outcome
from .tasks import LOCAL, NETWORKED, retry_if_any, summary_of


@task(name="discover", task_run_name="discover: {sources}", **NETWORKED)
def discover(options: SourceOptions, sources: str) -> discovering.Discovery:
    """List the products in the sources. No raster is opened."""
    found = discovering.discover(options)
    retry_if_any([one.source for one in found.products if one.problem and is_remote(one.source)])
    return found


@task(name="plan", task_run_name="plan: {found}", **LOCAL)
def plan(found: discovering.Discovery, archive: Destination, workers: Workers) -> planning.Plan:
    """Decide which products are new or changed, and lay out their tiles."""
    return planning.plan(found, archive, workers)


@task(name="build the Annoy index", task_run_name="build the Annoy index: {pending}", **LOCAL)
def build_index(pending: Pending, catalogue: Catalogue, last: bool) -> Change:
    """Give the new tiles their vectors, refitting the metric if that is due, and index them."""
    return indexing.build_index(pending, catalogue, last)


@task(name="commit", task_run_name="commit: {pending}", **LOCAL)
def commit(pending: Pending, change: Change, ledger: committing.Ledger) -> None:
    """Show readers the new scenes and their index, in one transaction."""
    committing.commit(pending, change, ledger)


@task(name="merge Annoy indexes", task_run_name="merge Annoy indexes", **LOCAL)
def merge(catalogue: Catalogue) -> None:
    """Join small segments, so that a query has few indexes to ask."""
    merge_segments(catalogue)


@imgret_flow("imgret-ingest")
@verb(IngestFlowOptions, plain=True)
def ingest_flow(options: IngestFlowOptions) -> IngestResult:
    """Add what is new or changed to an archive, and raise the alerts of its watches.

    The run fails, with a `RunFailedError`, if every source did.

    Returns:
        What `imgret.ingest` returns.
    """
    steps = Steps(
        discover=partial(discover, sources=summary_of(listed(options.sources))),
        plan=plan,
        build_index=build_index,
        commit=commit,
        merge=merge,
    )
    with task_workers(options) as workers:
        result = ingest_with(options, workers, steps, alert_on)
    if result.failed:
        artifacts.failed_sources(result.failed)
    if result.scenes:
        _report_recall(options.folder)
    Outcome(ingest=result).raise_if_failed()
    return result


def _report_recall(folder: Path) -> None:
    with Archive(folder) as archive:
        artifacts.index_recall([segment.record for segment in archive.snapshot().segments])
