"""An archive is data. What it names outside itself acts only for a user who set or accepted it."""

import os
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from imgret.archive.stored_files import StoredFile
from imgret.options.receivers import shown

# A small file is flushed and given its name this soon after its last write, on a busy disk too.
_RENAME_NANOSECONDS = 500_000_000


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
            f"send alerts, with your paths and pictures, to {shown(receiver)}"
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

    Writing a data file leaves its times of change and of status together, and before the
    catalogue's. A copy has another time of change or a later status, which no program can set.
    """
    status = catalogue.stat()
    is_own = not hasattr(os, "getuid") or status.st_uid == os.getuid()
    if not is_own or status.st_mtime_ns > status.st_ctime_ns:
        return False

    def is_original(file: StoredFile) -> bool:
        path = file.path_in(catalogue.parent)
        if not os.path.exists(path):
            return False
        own = path.stat()
        latest = min(status.st_mtime_ns, file.modified + _RENAME_NANOSECONDS)
        return own.st_mtime_ns == file.modified and own.st_ctime_ns <= latest

    return any(map(is_original, files))
