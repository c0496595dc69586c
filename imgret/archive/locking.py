"""The one writer's lock."""

import logging
import os
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from imgret.archive.catalogue import Catalogue, is_archive, require_archive
from imgret.archive.spare import HOLDER, NAME, keep_spare, mend_catalogue
from imgret.errors import ArchiveError, ArchiveLockedError
from imgret.io.files import replacing

log = logging.getLogger(__name__)

LOCK = "writer.lock"


@contextmanager
def write_lock(folder: Path, wait: float) -> Iterator[None]:
    """An OS lock, which a killed writer loses at once. The disk's errors become `ArchiveError`."""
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
            mend_catalogue(folder)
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
