"""One whole state of an archive. Readers take no lock, and keep a snapshot for as long as a query lasts."""

import bisect
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from imgret.archive.catalogue import SCENE_QUERY, Catalogue, SceneRecord
from imgret.archive.segment import Segment, SegmentRecord
from imgret.archive.stored_files import StoredFile
from imgret.errors import ArchiveError
from imgret.features.descriptors import record_type
from imgret.geo.box import Box
from imgret.geo.tiling import Frame
from imgret.metric.model import SIZE, STEP, Metric
from imgret.tiles.record import TILE, tile_id


class Snapshot:
    """Tiles are numbered by `row`, across all segments, in the order of their scenes' serials."""

    def __init__(self, catalogue: Catalogue, previous: "Snapshot | None" = None, *, after: int = 0) -> None:
        """With `after`, it holds only the segments that have scenes of a later serial."""
        self.catalogue, self.folder, self.settings = catalogue, catalogue.folder, catalogue.settings
        with catalogue.transaction(write=False):
            self.change = catalogue.value("PRAGMA data_version")
            self.metric_file, self.fitted_tiles, self.novel_tiles = catalogue.rows(
                "SELECT metric, fitted_tiles, novel_tiles FROM state"
            )[0]
            stored = catalogue.rows("SELECT name, size, checksum, modified FROM files WHERE retired IS NULL")
            records = [
                SegmentRecord(*row)
                for row in catalogue.rows("SELECT * FROM segments WHERE last_scene > ? ORDER BY first_scene", after)
            ]
            self.removed: dict[int, int] = dict(
                catalogue.rows("SELECT serial, tiles FROM scenes WHERE removed IS NOT NULL AND tiles > 0")
            )
        self.files = {row[0]: StoredFile(*row) for row in stored}
        loaded = {segment.record: segment for segment in previous.segments} if previous else {}
        self.segments: list[Segment] = [
            loaded.get(record) or Segment(self.folder, record, self.files) for record in records
        ]
        self.offsets: list[int] = np.cumsum([0, *map(len, self.segments)]).tolist()
        self.last_scene = records[-1].last_scene if records else 0
        self._scenes: dict[int, SceneRecord] = {}
        self._columns: dict[str, np.ndarray] = {}

    @classmethod
    def open(cls, folder: Path) -> "Snapshot":
        return cls(Catalogue(folder))

    def current(self) -> "Snapshot":
        """This snapshot, or a new one if another connection has committed since."""
        return self if self.catalogue.value("PRAGMA data_version") == self.change else Snapshot(self.catalogue, self)

    def __len__(self) -> int:
        return self.offsets[-1]

    @property
    def tile_count(self) -> int:
        return len(self) - sum(self.removed.values())

    @cached_property
    def scene_count(self) -> int:
        return self.catalogue.value(
            "SELECT COUNT(*) FROM scenes WHERE serial <= ? AND tiles > 0", self.last_scene
        ) - len(self.removed)

    def require_tiles(self) -> None:
        if not self.tile_count:
            raise ArchiveError(
                f"{self.folder} holds no tiles. Add some with: imgret ingest SOURCE --archive {self.folder}"
            )

    @property
    def metric_version(self) -> str | None:
        return self.files[self.metric_file].checksum[:8] if self.metric_file else None

    @cached_property
    def metric(self) -> Metric:
        return self.load_metric(self.metric_file)

    def load_metric(self, name: str) -> Metric:
        return Metric.load(self.files[name].checked_path(self.folder))

    def spans(self) -> Iterator[tuple[int, Segment]]:
        return zip(self.offsets, self.segments, strict=False)

    @cached_property
    def alive(self) -> np.ndarray | None:
        """Which rows belong to scenes that are still there; None if all do."""
        if not self.removed:
            return None
        alive = np.ones(len(self), bool)
        for serial in self.removed:
            alive[self.rows_of(serial)] = False
        return alive

    def live_rows(self) -> np.ndarray:
        return np.arange(len(self)) if self.alive is None else np.flatnonzero(self.alive)

    def rows_of(self, serial: int) -> np.ndarray:
        at = bisect.bisect_right(self.segments, serial, key=lambda segment: segment.record.first_scene) - 1
        if at < 0:
            return np.arange(0)
        span = self.segments[at].rows_of(serial)
        return np.arange(span.start, span.stop) + self.offsets[at]

    def column(self, name: str) -> np.ndarray:
        """One field of every row, kept contiguous for filters."""
        if name not in self._columns:
            self._columns[name] = np.concatenate(
                [np.empty(0, TILE)[name], *(segment.tiles[name] for segment in self.segments)]
            )
        return self._columns[name]

    @cached_property
    def tile_reach(self) -> tuple[np.ndarray, np.ndarray]:
        """How far each tile extends from its centre, in degrees of longitude and of latitude."""
        across, down = np.zeros((2, len(self)), np.float32)
        for offset, segment in self.spans():
            span = slice(offset, offset + len(segment))
            for lon, lat in segment.tiles["corners"].transpose(1, 2, 0):
                gap = np.abs(lon - self.column("lon")[span])
                np.fmax(across[span], np.minimum(gap, 360 - gap), out=across[span])
                np.fmax(down[span], np.abs(lat - self.column("lat")[span]), out=down[span])
        return across + 1e-4, down + 1e-4

    def tiles(self, rows: np.ndarray) -> np.ndarray:
        return self._gather("tiles", rows, np.empty(len(rows), TILE))

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        return self._gather("vectors", rows, np.empty((len(rows), SIZE), np.int16)) * STEP

    def _gather(self, array: str, rows: np.ndarray, result: np.ndarray) -> np.ndarray:
        if len(self.segments) == 1:
            return getattr(self.segments[0], array).take(rows, 0)
        owners = np.searchsorted(self.offsets, rows, "right") - 1
        for owner in np.flatnonzero(np.bincount(owners)):
            mine = owners == owner
            result[mine] = getattr(self.segments[owner], array).take(rows[mine] - self.offsets[owner], 0)
        return result

    def descriptors(self, rows: np.ndarray) -> np.ndarray:
        order = np.argsort(rows)
        ascending = rows[order]
        result = np.empty(len(rows), record_type(self.settings.blocks))
        chunks = [
            chunk
            for offset, segment in self.spans()
            for chunk in segment.descriptors(
                ascending[(ascending >= offset) & (ascending < offset + len(segment))] - offset
            )
        ]
        result[order] = np.concatenate([result[:0], *chunks])
        return result

    def scene(self, serial: int) -> SceneRecord:
        return self.scenes_of([serial])[0]

    def scenes_of(self, serials: list[int]) -> list[SceneRecord]:
        if missing := list({serial for serial in serials if serial not in self._scenes}):
            rows = self.catalogue.rows(f"{SCENE_QUERY} WHERE serial IN (SELECT value FROM json_each(?))", str(missing))
            self._scenes.update({row[0]: SceneRecord(*row) for row in rows})
        return [self._scenes[serial] for serial in serials]

    def find_scenes(self, condition: str = "1", *parameters: object) -> list[SceneRecord]:
        """The scenes of this snapshot that meet an SQL condition, whatever has been committed since."""
        query = f"{SCENE_QUERY} WHERE serial <= ? AND tiles > 0 AND {condition} ORDER BY serial"
        return [
            SceneRecord(*row)
            for row in self.catalogue.rows(query, self.last_scene, *parameters)
            if row[0] not in self.removed
        ]

    def scene_from(self, source: str | None) -> SceneRecord | None:
        """The scene that a path or URL holds, be it the scene's own or a copy."""
        return next(iter(self.find_scenes("key IN (SELECT key FROM sources WHERE source = ?)", source)), None)

    @cached_property
    def scenes(self) -> list[SceneRecord]:
        scenes = self.find_scenes()
        self._scenes.update({scene.serial: scene for scene in scenes})
        return scenes

    @cached_property
    def attributes(self) -> dict[str, dict[str, str]]:
        """The user's own values, by attribute name and then by scene key."""
        table: dict[str, dict[str, str]] = {}
        for key, name, value in self.catalogue.rows("SELECT key, name, value FROM attributes"):
            table.setdefault(name, {})[key] = value
        return table

    def frame(self, scene: SceneRecord) -> Frame:
        grid = scene.scene.grid
        return Frame(
            Box.of_size(grid.width, grid.height), scene.width, scene.height, self.settings.tile_size
        )

    def tile_ids(self, rows: np.ndarray) -> list[str]:
        tiles = self.tiles(rows)
        scenes = self.scenes_of(tiles["scene"].tolist())
        return [
            tile_id(s.key, row, col)
            for s, row, col in zip(scenes, tiles["row"].tolist(), tiles["col"].tolist(), strict=True)
        ]

    def find_tile(self, text: str) -> int | None:
        """The row of a tile id."""
        key, *window = text.strip().lower().split("-")
        if len(window) != 2 or not all(part.isdecimal() and len(part) < 10 for part in window):
            return None
        for scene in self.find_scenes("key = ?", key):
            rows = self.rows_of(scene.serial)
            at = bisect.bisect_right(self.offsets, rows[0]) - 1
            tiles = self.segments[at].tiles[rows[0] - self.offsets[at] :][: len(rows)]
            for row in rows[(tiles["row"] == int(window[0])) & (tiles["col"] == int(window[1]))]:
                return int(row)
        return None
