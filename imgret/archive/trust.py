"""An archive is data. What it names outside itself acts only for a user who set or accepted it."""

import os
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from imgret.archive.stored_files import DATA, StoredFile
from imgret.io.remote import host_only


@dataclass(frozen=True)
class Outside:
    """The `receivers` of an archive's alerts, and the Python `code` that describes its tiles."""

    receivers: tuple[str, ...] = ()
    code: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.receivers or self.code)

    @property
    def names(self) -> tuple[str, ...]:
        return self.receivers + self.code

    def deeds(self) -> str:
        """What accepting them allows, in words."""
        deeds = [f"import and run {name}" for name in self.code]
        deeds += [
            f"send alerts, with your paths and pictures, to {host_only(receiver)}"
            for receiver in self.receivers
        ]
        return "; and ".join(deeds)

    def request(self, folder: Path) -> str:
        return (
            f"This archive asks to {self.deeds()}. You have not set that yourself, so it waits. "
            f"To allow it, run: imgret accept --archive {shlex.quote(str(folder))}"
        )


def was_written_here(catalogue: Path, files: Iterable[StoredFile]) -> bool:
    """Whether this user's imgret wrote an archive in this very place. Format 1 says no more.

    Any copy of a data file either has another time of change than the one recorded, or a status
    that changed after the catalogue last did. No program can set the time of a status.
    """
    status = catalogue.stat()
    is_own = not hasattr(os, "getuid") or status.st_uid == os.getuid()
    if not is_own or status.st_mtime_ns > status.st_ctime_ns:
        return False
    paths = ((file, catalogue.parent / DATA / file.name) for file in files)
    return any(
        own.st_mtime_ns == file.modified and own.st_ctime_ns <= status.st_mtime_ns
        for file, own in ((file, path.stat()) for file, path in paths if os.path.exists(path))
    )
