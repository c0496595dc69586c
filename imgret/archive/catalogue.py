"""The catalogue: an archive's tables, each behind named operations."""

from contextlib import AbstractContextManager, closing
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path

from imgret.archive.attribute_table import AttributeTable
from imgret.archive.database import Database, create_database, decoding
from imgret.archive.object_table import ObjectTable
from imgret.archive.place_table import PlaceTable
from imgret.archive.scene_table import SceneRecord, SceneTable
from imgret.archive.source_table import SourceTable
from imgret.archive.spare import NAME, spare_of
from imgret.archive.state_table import StateTable
from imgret.archive.trust import Outside, was_written_here
from imgret.archive.watch_table import AlertTable, WatchTable
from imgret.errors import ArchiveError
from imgret.io.acceptance import accept, is_accepted
from imgret.tiles.settings import Settings


def is_archive(folder: Path) -> bool:
    return (folder / NAME).is_file() or spare_of(folder) is not None


def require_archive(folder: Path) -> None:
    if not is_archive(folder):
        raise ArchiveError(
            f"{folder} is not an imgret archive. "
            f"Make one with: imgret ingest SOURCE --archive {folder}"
        )


class Catalogue:
    """Safe to share between threads. To change it, open it with `locking.writing`."""

    def __init__(self, folder: Path) -> None:
        require_archive(folder)
        self.folder = folder
        self.database = Database(folder / NAME)
        self.state = StateTable(self.database)
        self.scenes = SceneTable(self.database)
        self.objects = ObjectTable(self.database)
        self.sources = SourceTable(self.database)
        self.attributes = AttributeTable(self.database)
        self.places = PlaceTable(self.database)
        self.alerts = AlertTable(self.database)
        self.read_settings()

    def read_settings(self) -> None:
        """They change once, when an archive that was made empty gets its first scene."""
        with decoding():
            self.settings = Settings.from_json(self.state.settings())
        self.watches = WatchTable(self.database, self.settings.blocks)
        if self.settings.code and (waiting := self.unaccepted()).code:
            self.settings = replace(self.settings, refusal=waiting.request(self.folder))

    def outside(self) -> Outside:
        """All that it names outside itself."""
        receivers = [name for watch in self.watches.all() for name in watch.definition["notify"]]
        receivers += self.alerts.awaited()
        return Outside(tuple(dict.fromkeys(receivers)), self.settings.code)

    def unaccepted(self) -> Outside:
        if self._is_own_format_1():
            return Outside()
        outside = self.outside()
        return Outside(
            receivers=tuple(filterfalse(is_accepted, outside.receivers)),
            code=tuple(filterfalse(is_accepted, outside.code)),
        )

    def upgrade(self) -> None:
        """Bring it to the present format. Needs the writer's lock."""
        if self._is_own_format_1():
            accept(self.outside().names)
        self.database.upgrade()

    def _is_own_format_1(self) -> bool:
        """Its maker set its receivers and code before there was a record of that."""
        database = self.database
        return database.stored_format == 1 and was_written_here(
            database.path, self.state.files_in_use().values()
        )

    @classmethod
    def create(cls, folder: Path, settings: Settings) -> "Catalogue":
        """An archive that has held no scene yet keeps its places and watches."""
        if is_archive(folder):
            with closing(cls(folder)) as empty:
                empty.upgrade()
                empty.state.set_settings(settings.to_json())
        else:
            create_database(folder / NAME, settings.to_json())
        return cls(folder)

    def remove_scene(self, scene: SceneRecord) -> None:
        """At the user's wish. If it is ingested again, it is no news to a watch."""
        self.scenes.remove(scene.serial)
        self.scenes.remember_arrival(scene)
        self.sources.forget_scene(scene.key)

    def close(self) -> None:
        self.database.close()

    def transaction(self, *, write: bool = True) -> AbstractContextManager[None]:
        return self.database.transaction(write=write)
