"""The one writer's lock."""

import logging
import os
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from imgret.archive.catalogue import Catalogue, is_archive, require_archive
from imgret.archive.spare import HOLDER, NAME, keep_spare, mend_catalogue, spare_of
from imgret.archive.validation import validate
from imgret.errors import ArchiveError, ArchiveLockedError, DamagedArchiveError
from imgret.io.files import replacing
from imgret.tiles.settings import UNSETTLED

log = logging.getLogger(__name__)

LOCK = "writer.lock"


@contextmanager
def write_lock(folder: Path, wait: float, *, or_restore: bool = False) -> Iterator[None]:
    """An OS lock, which a killed writer loses at once. The disk's errors become `ArchiveError`.

    A writer deletes the files that the catalogue does not name, so that must first be sound. If
    another program has spoilt it, `or_restore` puts the spare in its place.
    """
    from filelock import FileLock, Timeout

    try:
        _refuse_other_files(folder)
        folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(folder / LOCK, timeout=wait))
            except Timeout:
                raise ArchiveLockedError(
                    f"{folder} is being written by {_holder(folder)}. "
                    "Try again when that has ended."
                ) from None
            if not mend_catalogue(folder) and is_archive(folder):
                _require_sound(folder, or_restore)
            holder = f"process {os.getpid()} on {socket.gethostname()}, since {time.ctime()}"
            with replacing(folder / HOLDER) as temporary:
                temporary.write_text(holder)
            stack.callback(_sign_off, folder)
            yield
    except OSError as error:
        raise ArchiveError(
            f"Cannot write the archive {folder}: {error.strerror or error}. What was committed is "
            "safe. Check the disk's free space and permissions, then run again."
        ) from error


@contextmanager
def writing(folder: Path, wait: float) -> Iterator[Catalogue]:
    """The catalogue of an existing archive, under the lock and in the present format."""
    require_archive(folder)
    with write_lock(folder, wait), closing(Catalogue(folder)) as catalogue:
        catalogue.upgrade()
        yield catalogue


@contextmanager
def preparing(folder: Path, wait: float) -> Iterator[Catalogue]:
    """As `writing`, but an archive is made if there is none. Its first ingest sets it up."""
    with write_lock(folder, wait):
        catalogue = Catalogue(folder) if is_archive(folder) else Catalogue.create(folder, UNSETTLED)
        with closing(catalogue):
            catalogue.upgrade()
            yield catalogue


def _require_sound(folder: Path, or_restore: bool) -> None:
    try:
        validate(folder)
    except DamagedArchiveError:
        spare = spare_of(folder)
        if not (or_restore and spare and spare.is_latest and spare.is_whole()):
            raise
        spare.restore()


def _sign_off(folder: Path) -> None:
    """Without room for a new spare, the holder's note stays to say that it is out of date."""
    try:
        keep_spare(folder)
    except OSError as error:
        log.warning("No spare of %s could be written: %s.", folder / NAME, error.strerror)
    else:
        (folder / HOLDER).unlink(missing_ok=True)


def _refuse_other_files(folder: Path) -> None:
    if not folder.is_dir() or is_archive(folder):
        return
    visible = {name for name in os.listdir(folder) if not name.startswith(".")}
    if visible - {LOCK, HOLDER}:
        raise ArchiveError(
            f"{folder} holds other files and no {NAME}. Name a new or empty folder as the archive."
        )


def _holder(folder: Path) -> str:
    try:
        return (folder / HOLDER).read_text()
    except FileNotFoundError:
        return "another process"
