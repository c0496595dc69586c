"""Verifying an archive's files, and mending what can be derived."""

from collections.abc import Set
from dataclasses import dataclass

from imgret.archive.locking import writing
from imgret.archive.refitting import refit, reproject
from imgret.archive.snapshot import Snapshot
from imgret.archive.state_table import Fit
from imgret.archive.writer import Change


@dataclass(frozen=True)
class CheckResult:
    """What a check found.

    Attributes:
        files: How many were verified.
        problems: What is wrong with each damaged file.
        repaired: Whether the archive was mended.
        lost: The sources whose descriptors were damaged. The next ingest reads them again.
    """

    files: int
    problems: tuple[str, ...]
    repaired: bool = False
    lost: tuple[str, ...] = ()


def check_archive(snapshot: Snapshot, *, repair: bool, wait: float) -> CheckResult:
    snapshot.catalogue.database.check_integrity()
    damaged = {
        name: problem
        for name, file in snapshot.files.items()
        if (problem := file.problem(snapshot.folder, thorough=True))
    }
    problems = tuple(f"{name} {problem}" for name, problem in damaged.items())
    if not (damaged and repair):
        return CheckResult(len(snapshot.files), problems)
    with writing(snapshot.folder, wait) as catalogue:
        lost = _repair(Snapshot(catalogue), damaged.keys())
    return CheckResult(len(snapshot.files), problems, repaired=True, lost=tuple(lost))


def _repair(snapshot: Snapshot, damaged: Set[str]) -> list[str]:
    """Rebuild what can be derived, forget the scenes that cannot, and return their sources."""
    catalogue = snapshot.catalogue
    change = Change(snapshot)
    ruined = [record for record in change.records if not damaged.isdisjoint(record.primary_files)]
    lost = []
    for record in ruined:
        change.records.remove(record)
        lost += catalogue.scenes.live_between(record.first_scene, record.last_scene)
        change.purged += filter(record.holds, snapshot.removed)
    change.purged += [scene.serial for scene in lost]
    _rebuild(change, damaged)

    def forget() -> None:
        for scene in lost:
            catalogue.sources.forget_scene(scene.key)
        for name in damaged:
            catalogue.watches.replace_metric(name, change.fit.metric or "")

    change.commit(forget)
    return [scene.source for scene in lost]


def _rebuild(change: Change, damaged: Set[str]) -> None:
    if not change.records:
        change.fit = Fit()
    elif change.fit.metric in damaged:
        refit(change)
    else:
        stale = [r for r in change.records if not damaged.isdisjoint(r.derived_files)]
        reproject(change, change.snapshot.metric, stale)
