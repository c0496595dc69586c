"""An ingest from end to end: plan, describe, commit."""

import math
import os
import time
from collections.abc import Collection, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from tqdm import tqdm

from imgret.archive.catalogue import NAME, Catalogue
from imgret.archive.upkeep import merge_segments
from imgret.archive.writer import collect_garbage, write_lock
from imgret.ingestion.committing import Pending, commit
from imgret.ingestion.defaults import check_options, new_settings
from imgret.ingestion.describing import Failure, Opened, describe_batch, open_batch
from imgret.ingestion.planning import FILES_PER_BATCH, Planned, Request, batches, plan, sift
from imgret.ingestion.workers import Workers
from imgret.io.files import PathLike
from imgret.io.remote import is_remote
from imgret.options.ingest import IngestOptions, as_list
from imgret.scenes.catalogues import Selection
from imgret.scenes.discovery import find_products
from imgret.scenes.model import Calibration, Product
from imgret.tiles.settings import Settings

# A killed run loses no more work than this.
COMMIT_SECONDS = 60.0
COMMIT_TILES = 250_000


@dataclass
class IngestResult:
    """Counts of this run. `known` sources were moved, copied or superseded; `outside` ones miss the area or dates."""

    found: int = 0
    scenes: int = 0
    tiles: int = 0
    replaced: int = 0
    skipped_tiles: int = 0
    unchanged: int = 0
    known: int = 0
    outside: int = 0
    alerts: int = 0
    undelivered: list[str] = field(default_factory=list)
    failed: list[Failure] = field(default_factory=list)
    settings: dict[str, object] | None = None

    @property
    def status(self) -> int:
        """The exit status: 0 done, 1 some sources failed, 2 nothing done."""
        return 2 if len(self.failed) == self.found else 1 if self.failed else 0


def run_ingest(
    sources: Sequence[PathLike], folder: Path, options: IngestOptions, workers: Workers, *, progress: bool
) -> IngestResult:
    selection = options.selection()
    products = _products(sources, folder, selection)
    with write_lock(folder, options.wait), ExitStack() as stack:
        catalogue = _existing(folder, options, stack)
        if catalogue:  # now too, or runs that a full disk cuts short would only fill it further
            collect_garbage(catalogue)
        given = _calibration(catalogue, options)
        request = Request.of(given, selection)
        due, resting = sift(products, catalogue, request)
        result = IngestResult(found=len(products), unchanged=len(products) - len(due) - len(resting), failed=resting)
        opened, failed, outside = _open(due, given, selection, workers, progress)
        if catalogue is None:
            if not opened:
                result.failed, result.outside = failed, len(outside)
                return result
            catalogue = stack.enter_context(closing(Catalogue.create(folder, new_settings(opened, options))))
        settings = replace(catalogue.settings, weights=options.weights or catalogue.settings.weights)
        run = _Run(
            catalogue,
            settings,
            {product.source: product.stamp for product in products},
            request,
            result,
            Pending(failed=failed, outside=outside),
        )
        while opened:
            decided = plan(opened, catalogue, settings, selection)
            run.pending.links += decided.links
            run.pending.outside += decided.outside
            run.pending.failed += decided.failed
            opened = run.describe(decided.scenes, workers, progress)
            run.commit(last=True)
        run.commit(last=True)
        _forget_vanished_failures(catalogue, run.stamps)
        merge_segments(catalogue)
        collect_garbage(catalogue)
        result.failed.sort(key=lambda failure: failure.source)
        result.settings = settings.summary()
        return result


def preview(
    sources: Sequence[PathLike], folder: Path | None, options: IngestOptions, workers: Workers
) -> dict[str, Any]:
    """What an ingest would do with each product, and where its numbers come from. Nothing is written."""
    selection = options.selection()
    with ExitStack() as stack:
        catalogue = _existing(folder, options, stack) if folder else None
        products = _products(sources, folder, selection)
        opened, failed, _ = _open(products, _calibration(catalogue, options), selection, workers, progress=False)
        settings = (
            catalogue.settings if catalogue else new_settings(opened, options, with_model=False) if opened else None
        )
        outcomes = {failure.source: {"status": "refused", "reason": failure.reason} for failure in failed}
        if settings:
            decided = plan(opened, catalogue, settings, selection)
            outcomes |= {failure.source: {"status": "refused", "reason": failure.reason} for failure in decided.failed}
            outcomes |= {item.source: {"status": "already in the archive"} for item, _ in decided.links}
            for planned in decided.scenes:
                outcomes[planned.opened.source] = {"status": "changed" if planned.replaces else "new"}
                outcomes |= {item.source: {"status": f"same as {planned.opened.source}"} for item in planned.stand_ins}
    facts = {item.source: item.scene.summary() for item in opened}
    outside = {"status": "outside the area or dates"}
    return {
        "settings": settings and settings.summary(),
        "products": [
            {"source": p.source, **outcomes.get(p.source, outside), **facts.get(p.source, {})} for p in products
        ],
    }


@dataclass
class _Run:
    catalogue: Catalogue
    settings: Settings
    stamps: dict[str, str]
    request: Request
    result: IngestResult
    pending: Pending

    def describe(self, scenes: Sequence[Planned], workers: Workers, progress: bool) -> list[Opened]:
        """Describe the scenes, committing as it goes. Returns the stand-ins of those that failed."""
        outcomes = workers.map(describe_batch, self.settings, batches(scenes, workers.count))
        stand_ins, committed_at = [], time.monotonic()
        with _bar("Describing", sum(len(scene.origins) for scene in scenes), "tile", progress) as bar:
            for scene in scenes:
                if self.pending.tiles >= COMMIT_TILES or time.monotonic() - committed_at > COMMIT_SECONDS:
                    self.commit(last=False)
                    committed_at = time.monotonic()
                parts = []
                for job in scene.jobs():
                    parts.append(next(outcomes))
                    bar.update(len(job.origins))
                failure = next((part for part in parts if isinstance(part, Failure)), None)
                count = 0 if failure else sum(len(part.tiles) for part in parts)
                if count:
                    self.pending.scenes.append((scene, parts))
                    self.pending.tiles += count
                    self.result.skipped_tiles += len(scene.origins) - count
                elif scene.area and not failure:
                    self.pending.outside += [item.source for item in (scene.opened, *scene.stand_ins)]
                else:
                    self.pending.failed.append(
                        failure or Failure(scene.opened.source, "it holds no valid pixel. Leave it out")
                    )
                    stand_ins += scene.stand_ins
        return stand_ins

    def commit(self, *, last: bool) -> None:
        pending, self.pending = self.pending, Pending()
        commit(self.catalogue, pending, self.stamps, self.request, last=last)
        self.result.scenes += len(pending.scenes)
        self.result.tiles += pending.tiles
        self.result.replaced += sum(bool(scene.replaces) for scene, _ in pending.scenes)
        self.result.known += len(pending.links) + sum(len(scene.stand_ins) for scene, _ in pending.scenes)
        self.result.outside += len(pending.outside)
        self.result.failed += pending.failed


def _products(sources: Sequence[PathLike], folder: Path | None, selection: Selection) -> list[Product]:
    inside = f"{os.path.abspath(folder)}{os.sep}" if folder else "\0"
    return [product for product in find_products(sources, selection) if not product.source.startswith(inside)]


def _existing(folder: Path, options: IngestOptions, stack: ExitStack) -> Catalogue | None:
    """An archive that never held a scene has nothing to keep its settings for."""
    if not (folder / NAME).exists():
        return None
    with closing(Catalogue(folder)) as catalogue:
        if not catalogue.value("SELECT seq FROM sqlite_sequence WHERE name = 'scenes'"):
            return None
        check_options(catalogue.settings, options)
    return stack.enter_context(closing(Catalogue(folder)))


def _calibration(catalogue: Catalogue | None, options: IngestOptions) -> Calibration:
    remembered = catalogue.settings.calibration if catalogue else Calibration(overrides=False, wanted=options.roles)
    return remembered.overridden(as_list(options.bands), options.scale, options.offset)


def _open(
    products: Sequence[Product], given: Calibration, selection: Selection, workers: Workers, progress: bool
) -> tuple[list[Opened], list[Failure], list[str]]:
    """The scenes within the dates, the failures, and the sources outside the dates."""
    size, queue = min(FILES_PER_BATCH, math.ceil(len(products) / workers.count)), iter(products)
    outcomes = workers.map(open_batch, given, iter(lambda: list(islice(queue, size)), []))
    results = list(_bar("Opening", len(products), "file", progress, outcomes))
    failed = [result for result in results if isinstance(result, Failure)]
    opened = [result for result in results if isinstance(result, Opened)]
    outside = [item.source for item in opened if not selection.takes_date(item.scene.date)]
    return [item for item in opened if selection.takes_date(item.scene.date)], failed, outside


def _bar(title: str, total: int, unit: str, shown: bool, items: Any = None) -> Any:
    return tqdm(
        items, title, total, unit=unit, delay=1, leave=False, disable=not shown, mininterval=0.2 if os.isatty(2) else 10
    )


def _forget_vanished_failures(catalogue: Catalogue, seen: Collection[str]) -> None:
    for (source,) in catalogue.rows("SELECT source FROM sources WHERE reason IS NOT NULL AND key IS NULL"):
        if source not in seen and not is_remote(source) and not os.path.exists(source):
            catalogue.rows("DELETE FROM sources WHERE source = ?", source)
