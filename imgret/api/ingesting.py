"""`ingest`: take new scenes in, then put the watches to them."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from imgret.archive.catalogue import NAME
from imgret.archive.writer import writing
from imgret.errors import ArchiveLockedError
from imgret.ingestion.run import IngestResult, preview, run_ingest
from imgret.ingestion.workers import Workers, local_workers
from imgret.io.files import PathLike
from imgret.monitoring.delivery import BlockSender, deliver
from imgret.monitoring.watches import raise_alerts
from imgret.options.ingest import IngestOptions

Sources = PathLike | Sequence[PathLike]


def ingest(sources: Sources, archive: PathLike, *, progress: bool = False, **options: Any) -> IngestResult:
    """Add what is new or changed to an archive, making it if need be. `options` are those of `IngestOptions`.

    A source that fails is listed in the result's `failed`, and the rest are kept.
    """
    settings = IngestOptions(**options)
    with local_workers(settings.workers) as workers:
        return ingest_with(workers, sources, archive, settings, progress=progress)


def ingest_with(
    workers: Workers, sources: Sources, archive: PathLike, options: IngestOptions, *,
    progress: bool = False, send_to_block: BlockSender | None = None,
) -> IngestResult:  # fmt: skip
    folder = _folder(archive)
    result = run_ingest(_listed(sources), folder, options, workers, progress=progress)
    if (folder / NAME).exists():
        result.alerts, result.undelivered = check_watches(folder, options.wait, send_to_block)
    return result


def check_watches(folder: Path, wait: float, send_to_block: BlockSender | None) -> tuple[int, list[str]]:
    """How many alerts were raised, and why any receiver took none."""
    with suppress(ArchiveLockedError), writing(folder, wait) as catalogue:
        return raise_alerts(catalogue), deliver(catalogue, send_to_block)
    return 0, []  # another writer has slipped in, and the watches are now its job


def dry_run(sources: Sources, archive: PathLike | None = None, **options: Any) -> dict[str, Any]:
    """Each product's sensor, date, bands and scaling, or why it would be refused. Nothing is written."""
    settings = IngestOptions(**options)
    with local_workers(settings.workers) as workers:
        return preview(_listed(sources), _folder(archive) if archive else None, settings, workers)


def _folder(archive: PathLike) -> Path:
    return Path(os.path.abspath(os.path.expanduser(archive)))


def _listed(sources: Sources) -> list[PathLike]:
    return [sources] if isinstance(sources, str | os.PathLike) else list(sources)
