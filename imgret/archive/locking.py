"""The one writer's lock."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from imgret.archive.catalogue import NAME, Catalogue, is_archive
from imgret.errors import ArchiveError, ArchiveLockedError

LOCK = "writer.lock"
HOLDER = "writer.txt"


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
            stack.callback((folder / HOLDER).unlink, missing_ok=True)
            holder = f"process {os.getpid()} on {socket.gethostname()}, since {time.ctime()}"
            (folder / HOLDER).write_text(holder)
            yield
    except OSError as error:
        raise ArchiveError(
            f"Cannot write the archive {folder}: {error.strerror or error}. What was committed is "
            "safe. Check the disk's free space and permissions, then run again."
        ) from error


@contextmanager
def writing(folder: Path, wait: float) -> Iterator[Catalogue]:
    """The catalogue of an existing archive, under the lock and in the present format."""
    with closing(Catalogue(folder)) as catalogue, write_lock(folder, wait):
        catalogue.database.upgrade()
        yield catalogue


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
