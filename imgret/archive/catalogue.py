"""The catalogue: an archive's tables, each behind named operations."""

from contextlib import AbstractContextManager
from pathlib import Path

from imgret.archive.attribute_table import AttributeTable
from imgret.archive.database import Database, create_database
from imgret.archive.object_table import ObjectTable
from imgret.archive.scene_table import SceneTable
from imgret.archive.source_table import SourceTable
from imgret.archive.state_table import StateTable
from imgret.archive.watch_table import AlertTable, WatchTable
from imgret.errors import ArchiveError
from imgret.tiles.settings import Settings

NAME = "catalogue.sqlite"


def is_archive(folder: Path) -> bool:
    return (folder / NAME).is_file()


class Catalogue:
    """Safe to share between threads. To change it, open it with `locking.writing`."""

    def __init__(self, folder: Path) -> None:
        if not is_archive(folder):
            raise ArchiveError(
                f"{folder} is not an imgret archive. "
                f"Make one with: imgret ingest SOURCE --archive {folder}"
            )
        self.folder = folder
        self.database = Database(folder / NAME)
        self.state = StateTable(self.database)
        self.scenes = SceneTable(self.database)
        self.objects = ObjectTable(self.database)
        self.sources = SourceTable(self.database)
        self.attributes = AttributeTable(self.database)
        self.alerts = AlertTable(self.database)
        self.settings = Settings.from_json(self.state.settings())
        self.watches = WatchTable(self.database, self.settings.blocks)

    @classmethod
    def create(cls, folder: Path, settings: Settings) -> "Catalogue":
        create_database(folder / NAME, settings.to_json())
        return cls(folder)

    def close(self) -> None:
        self.database.close()

    def transaction(self, *, write: bool = True) -> AbstractContextManager[None]:
        return self.database.transaction(write=write)
