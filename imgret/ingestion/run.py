"""An ingest from end to end. A command and a flow differ only in the `Steps` and the `Workers`."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from imgret.archive.catalogue import Catalogue
from imgret.archive.locking import write_lock
from imgret.archive.merging import merge_segments, next_merge
from imgret.archive.snapshot import Snapshot
from imgret.archive.spots import update_spots
from imgret.archive.writer import Change, add_missing_sums, collect_garbage
from imgret.ingestion.batching import batches, jobs_of
from imgret.ingestion.committing import Ledger, commit
from imgret.ingestion.deciding import Decisions, Link, Planned, decide
from imgret.ingestion.describing import Described, Failure, Opened, describe_batch
from imgret.ingestion.destination import Destination
from imgret.ingestion.discovering import Discovery, discover
from imgret.ingestion.indexing import build_index
from imgret.ingestion.pending import Finished, Pending
from imgret.ingestion.planning import Plan, plan
from imgret.ingestion.progress import progress_bar
from imgret.ingestion.renewing import plan_renewals
from imgret.ingestion.workers import Workers
from imgret.options.ingest import SourceOptions
from imgret.scenes.inferences import Inference, merged
from imgret.scenes.model import NO_VALID_PIXEL
from imgret.tiles.settings import Settings

# A killed run loses no more work than this.
COMMIT_SECONDS = 60.0
# And no more descriptors than these, about 300 MB, wait in memory.
COMMIT_TILES = 250_000


@dataclass(frozen=True)
class Steps:
    """The steps of an ingest, but for describing, which the `Workers` do."""

    discover: Callable[[SourceOptions], Discovery] = discover
    plan: Callable[[Discovery, Destination, Workers], Plan] = plan
    build_index: Callable[[Pending, Catalogue, bool], Change] = build_index
    commit: Callable[[Pending, Change, Ledger], None] = commit
    merge: Callable[[Catalogue], None] = merge_segments


@dataclass
class IngestResult:
    """What one ingest did.

    Attributes:
        found: Products in the sources.
        scenes: Scenes added, with their `tiles`. `replaced` of them took an older version's place.
        renewed: How many of those were described again, being of format 1 or damaged.
        skipped_tiles: Tiles that held no data.
        unchanged: Sources that were not opened again.
        known: Sources that were moved, copied or superseded.
        outside: Sources that miss the area or the dates.
        alerts: Alerts raised. `undelivered` says why any receiver took none, or a watch failed.
        stuck: How many alerts have yet to reach a receiver, and watches could not be tested.
        failed: Each source that could not be read, with the reason.
        unmatched: The names in a table of attributes that match no scene.
        inferred: How each group of the added scenes that declared no scale was read.
        heat_unknown: Why the archive's heat cannot be measured, if it cannot.
        settings: What the archive has fixed.
    """

    found: int = 0
    scenes: int = 0
    tiles: int = 0
    replaced: int = 0
    renewed: int = 0
    skipped_tiles: int = 0
    unchanged: int = 0
    known: int = 0
    outside: int = 0
    alerts: int = 0
    stuck: int = 0
    undelivered: list[str] = field(default_factory=list)
    failed: list[Failure] = field(default_factory=list)
    unmatched: Sequence[str] = ()
    inferred: list[Inference] = field(default_factory=list)
    heat_unknown: str | None = None
    settings: dict[str, Any] | None = None

    @property
    def status(self) -> int:
        """The exit status: 0 done, 1 some sources failed or alerts are stuck, 2 nothing done."""
        if len(self.failed) >= self.found and not self.scenes:
            return 2
        return 1 if self.failed or self.stuck else 0

    def count(self, committed: Pending) -> None:
        plans = [scene.planned for scene in committed.scenes]
        self.scenes += len(plans)
        self.tiles += committed.tiles
        self.replaced += sum(bool(planned.replaces) for planned in plans)
        self.renewed += sum(planned.renews for planned in plans)
        self.skipped_tiles += sum(len(planned.origins) for planned in plans) - committed.tiles
        self.known += len(committed.links) + sum(len(planned.stand_ins) for planned in plans)
        self.outside += len(committed.outside)
        self.failed += committed.failed
        inferences = (Inference.of_scene(planned.opened.scene) for planned in plans)
        self.inferred = merged([*self.inferred, *inferences])


def run_ingest(
    folder: Path, options: SourceOptions, workers: Workers, steps: Steps
) -> IngestResult:
    found = steps.discover(options)
    with write_lock(folder, options.wait), closing(Destination(folder, options)) as destination:
        if destination.catalogue:
            destination.catalogue.upgrade()
            # Now too, or runs that a full disk cuts short would only fill it further.
            collect_garbage(destination.catalogue)
        planned = steps.plan(found, destination, workers)
        result = IngestResult(
            found=len(planned.products), unchanged=planned.unchanged, failed=[*planned.resting]
        )
        catalogue = destination.catalogue
        settings = destination.settings
        if not (catalogue and settings):  # nothing could be opened, so no archive was made
            result.failed += planned.decisions.failed
            result.outside += len(planned.decisions.outside)
            return result

        stamps = {product.source: product.stamp for product in planned.products}
        ledger = Ledger(catalogue, stamps, planned.request)
        run = _Run(steps, workers, ledger, result, options.progress)
        stand_ins = run.carry_out(planned.decisions, settings)
        while stand_ins:
            decisions = decide(stand_ins, catalogue, settings, found.selection)
            stand_ins = run.carry_out(decisions, settings)
        if renewals := plan_renewals(planned.products, catalogue):
            run.carry_out(Decisions(scenes=renewals), settings)

        ledger.forget_past_failures(planned.split)
        add_missing_sums(catalogue)
        if result.scenes:
            update_spots(catalogue)
        if next_merge(Snapshot(catalogue)):
            steps.merge(catalogue)
        collect_garbage(catalogue)
        result.failed.sort(key=lambda failure: failure.source)
        result.settings = settings.summary()
        result.heat_unknown = settings.why_no_heat()
        return result


class _Run:
    """Describes scenes, and commits them as it goes."""

    def __init__(
        self, steps: Steps, workers: Workers, ledger: Ledger, result: IngestResult, progress: bool
    ) -> None:
        self._steps = steps
        self._workers = workers
        self._ledger = ledger
        self._result = result
        self._progress = progress
        self._pending = Pending()
        self._committed_at = time.monotonic()

    def carry_out(self, decisions: Decisions, settings: Settings) -> list[Opened]:
        """Returns the stand-ins of the scenes that failed."""
        self._pending.add_undescribed(decisions)
        scenes = decisions.scenes
        outcomes = self._workers.map(describe_batch, settings, batches(scenes, self._workers.count))
        tiles = sum(len(scene.origins) for scene in scenes)
        stand_ins = []
        with progress_bar("Describing", tiles, "tile", self._progress) as bar:
            for scene in scenes:
                if self._commit_is_due():
                    self._commit(last=False)
                parts = []
                for job in jobs_of(scene):
                    parts.append(next(outcomes))
                    bar.update(len(job.origins))
                if failure := self._finish(scene, parts, settings):
                    self._pending.failed.append(failure)
                    stand_ins += scene.stand_ins
        self._commit(last=True)
        return stand_ins

    def _finish(
        self, scene: Planned, parts: Sequence[Described | Failure], settings: Settings
    ) -> Failure | None:
        described = []
        for part in parts:
            if isinstance(part, Failure):
                return part
            described.append(part)
        finished = Finished.of(scene, described, settings)
        if scene.may_repeat and finished.repeats(scene.may_repeat, self._ledger.catalogue):
            key = scene.may_repeat.key
            self._pending.links.append(Link(replace(scene.opened, key=key), key))
        elif finished.count:
            self._pending.add(finished)
        elif scene.area:  # all of it that was asked for is fill
            self._pending.outside += [item.source for item in (scene.opened, *scene.stand_ins)]
        else:
            return Failure(scene.opened.source, NO_VALID_PIXEL)
        return None

    def _commit_is_due(self) -> bool:
        waited = time.monotonic() - self._committed_at
        return self._pending.tiles >= COMMIT_TILES or waited > COMMIT_SECONDS

    def _commit(self, *, last: bool) -> None:
        pending = self._pending
        catalogue = self._ledger.catalogue
        if pending.scenes:
            self._steps.commit(
                pending, self._steps.build_index(pending, catalogue, last), self._ledger
            )
        elif pending:
            self._steps.commit(pending, Change(Snapshot(catalogue)), self._ledger)
        self._result.count(pending)
        self._pending = Pending()
        self._committed_at = time.monotonic()
