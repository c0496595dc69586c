"""The spare: a copy of the catalogue as the last writer left it.

SQLite keeps no checksums, and nothing in the catalogue can be derived. So the spare's name holds
the checksum by which damage to either file shows, and each can mend the other.
"""

import logging
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from imgret.archive.stored_files import checksum
from imgret.errors import DamagedArchiveError
from imgret.io.files import replacing

log = logging.getLogger(__name__)

NAME = "catalogue.sqlite"
# It says who holds the writer's lock. While it is there the spare may be out of date, as it is
# after a writer was killed.
HOLDER = "writer.txt"
# What a catalogue is kept as when the spare takes its place.
PUT_ASIDE = "catalogue.damaged"
_SPARE_NAME = re.compile(r"catalogue\.(?P<changes>\d+)\.(?P<checksum>\w+)\.spare")
# SQLite's header counts the commits, and repeats that count: https://sqlite.org/fileformat.html
HEADER_BYTES = 100
_MAGIC = b"SQLite format 3\0"
_CHANGES = slice(24, 28)
_CHANGES_AGAIN = slice(92, 96)


@dataclass(frozen=True)
class Spare:
    """`changes` is SQLite's count of commits in it."""

    path: Path
    changes: int
    checksum: str

    @property
    def catalogue(self) -> Path:
        return self.path.with_name(NAME)

    @property
    def is_latest(self) -> bool:
        return not self.path.with_name(HOLDER).exists()

    def is_whole(self) -> bool:
        try:
            return checksum(self.path) == self.checksum
        except OSError:
            return False

    def shows_damage_in(self, header: bytes, found_checksum: str) -> bool:
        """Whether a catalogue differs from this, though it has had no later commit."""
        changes = _changes_in(header)
        is_untouched = self.is_latest if changes is None else changes <= self.changes
        return is_untouched and found_checksum != self.checksum

    def shows_damage(self) -> bool:
        """The same for the catalogue's file."""
        if not self.catalogue.exists():
            return self.is_latest
        return self.shows_damage_in(_header(self.catalogue), checksum(self.catalogue))

    def both_damaged(self) -> DamagedArchiveError:
        return DamagedArchiveError(
            f"{self.catalogue} and its spare are both damaged. Restore the archive from a backup, "
            f"or delete {self.path.name} to go on with the catalogue as it is."
        )

    def restore(self) -> None:
        """Write over the catalogue in place, so that readers who have it open see that."""
        self.catalogue.touch()
        if self.is_latest:
            shutil.copyfile(self.catalogue, self.path.with_name(PUT_ASIDE))
        with self.path.open("rb") as source, self.catalogue.open("rb+") as target:
            shutil.copyfileobj(source, target)
            target.truncate()


def spare_of(folder: Path) -> Spare | None:
    matches = (_SPARE_NAME.fullmatch(path.name) for path in folder.glob("catalogue.*.spare"))
    spares = [Spare(folder / m.string, int(m["changes"]), m["checksum"]) for m in matches if m]
    return max(spares, key=lambda spare: spare.changes, default=None)


def mend_catalogue(folder: Path) -> bool:
    """Undo any damage since the last write, before it spreads. Needs the writer's lock.

    Returns:
        Whether the catalogue is now known to be as the last writer left it.
    """
    spare = spare_of(folder)
    if not spare:
        return False
    if spare.catalogue.exists() and checksum(spare.catalogue) == spare.checksum:
        return True
    if not spare.shows_damage():
        return False
    if not spare.is_whole():
        if spare.is_latest:
            raise spare.both_damaged()
        return False
    # A killed writer can leave other bytes in unused pages, which is no damage.
    level = logging.WARNING if spare.is_latest else logging.INFO
    log.log(level, "%s was damaged or outdated, and is restored from its spare.", spare.catalogue)
    spare.restore()
    return True


def keep_spare(folder: Path) -> None:
    """Copy the catalogue, if it has changed. Needs the writer's lock."""
    catalogue = folder / NAME
    if not catalogue.exists():
        return
    changes = _changes_in(_header(catalogue))
    if changes is None:
        return
    path = folder / f"catalogue.{changes}.{checksum(catalogue)}.spare"
    if not path.exists():
        with replacing(path) as temporary:
            shutil.copyfile(catalogue, temporary)
    for older in folder.glob("*catalogue.*.spare"):
        if older != path:
            older.unlink()


def _header(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(HEADER_BYTES)


def _changes_in(header: bytes) -> int | None:
    """None if the header is damaged."""
    is_whole = len(header) == HEADER_BYTES and header.startswith(_MAGIC)
    if not is_whole or header[_CHANGES] != header[_CHANGES_AGAIN]:
        return None
    return int.from_bytes(header[_CHANGES])
