"""Verifying an archive. Reading changes nothing; `mending` is what repairs."""

from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from imgret.archive.catalogue import Catalogue
from imgret.archive.locking import write_lock, writing
from imgret.archive.mending import drop_damaged, mend
from imgret.archive.snapshot import Snapshot
from imgret.archive.spare import HOLDER, Spare, spare_of
from imgret.archive.stored_files import MISSING, Fault, checksum
from imgret.archive.validation import validate
from imgret.errors import ArchiveError


@dataclass(frozen=True)
class CheckResult:
    """What a check found.

    Attributes:
        files: How many data files were verified.
        problems: What is wrong with each file that is damaged or cannot be read.
        repaired: Whether there were problems, and none is left.
        restored: Whether the catalogue or its spare was damaged, and has been made whole.
        unreadable: The files that cannot be read. They may be whole, so nothing was changed.
        impaired: The sources of scenes whose descriptors are damaged. They are still searched.
        set_aside: Those of scenes that are too damaged to be searched.
        lost: Those of the scenes that were dropped, on request.
    """

    files: int
    problems: tuple[str, ...]
    repaired: bool = False
    restored: bool = False
    unreadable: tuple[str, ...] = ()
    impaired: tuple[str, ...] = ()
    set_aside: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()


def check_archive(folder: Path, *, repair: bool, drop: bool, wait: float) -> CheckResult:
    faults = _catalogue_faults(folder)
    restores = bool(repair and faults and all(fault.as_found for fault in faults.values()))
    if restores:
        _mend_catalogue(folder, wait)
    elif repair and (folder / HOLDER).exists():
        with suppress(ArchiveError):  # unless that writer is alive, bring the spare up to date
            _mend_catalogue(folder, wait=0)
    with closing(Catalogue(folder)) as catalogue:
        snapshot = Snapshot(catalogue)
        data_faults = _data_faults(snapshot)
    faults |= data_faults
    result = CheckResult(
        files=len(snapshot.files),
        restored=restores,
        problems=tuple(f"{name} {fault.words}" for name, fault in faults.items()),
        unreadable=tuple(name for name, fault in faults.items() if not fault.as_found),
    )
    was_damaged = any(file.as_found for file in snapshot.files.values())
    if not repair or result.unreadable:
        return _with_damaged_scenes(result, snapshot)
    if not (data_faults or was_damaged):
        return replace(result, repaired=bool(faults))
    with writing(folder, wait) as catalogue:
        snapshot = Snapshot(catalogue)
        mend(snapshot, _data_faults(snapshot))  # again, since a writer may have come between
        lost = drop_damaged(catalogue) if drop else []
        snapshot = Snapshot(catalogue)
        result = replace(result, repaired=not snapshot.damaged, lost=tuple(lost))
        return _with_damaged_scenes(result, snapshot)


def _with_damaged_scenes(result: CheckResult, snapshot: Snapshot) -> CheckResult:
    def sources(part: str) -> tuple[str, ...]:
        return tuple(scene.source for scene in snapshot.damaged if scene.damage == part)

    return replace(result, impaired=sources("descriptors"), set_aside=sources("tiles"))


def _data_faults(snapshot: Snapshot) -> dict[str, Fault]:
    files = snapshot.files.values()
    found = {file.name: file.fault(snapshot.folder, thorough=True) for file in files}
    faults = {name: fault for name, fault in found.items() if fault}
    if [fault.as_found for fault in faults.values()].count(MISSING) == len(files):
        # That is a copy that is not finished, or a disk that is not mounted.
        return {name: Fault("is missing, as are all the others", None) for name in faults}
    return faults


def _catalogue_faults(folder: Path) -> dict[str, Fault]:
    """If it is damaged and there is no spare to go by, that is an error."""
    spare = spare_of(folder)
    if not (spare and spare.is_latest):
        validate(folder)
        return {}
    found = {path.name: _fault_against(spare, path) for path in (spare.catalogue, spare.path)}
    if spare_of(folder) != spare or not spare.is_latest:  # a writer has come meanwhile
        return {}
    return {name: fault for name, fault in found.items() if fault}


def _fault_against(spare: Spare, path: Path) -> Fault | None:
    try:
        found = checksum(path)
    except OSError as error:
        return Fault.of(error)
    if found == spare.checksum:
        return None
    if path == spare.path:
        return Fault("does not match its checksum", found)
    if spare.shows_damage():
        return Fault("does not match its checksum, or is older than its spare", found)
    try:  # another program has written to it
        validate(path.parent)
    except ArchiveError:
        return Fault("has been changed by another program, and no longer makes sense", found)
    return None


def _mend_catalogue(folder: Path, wait: float) -> None:
    """Taking the lock restores a catalogue from its spare, and leaving it makes a new spare."""
    with write_lock(folder, wait, or_restore=True):
        spare = spare_of(folder)
        if spare and not spare.is_whole():
            spare.path.unlink()
