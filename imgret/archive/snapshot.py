"""One whole state of an archive. Readers take no lock, and keep a snapshot while a query lasts."""

import bisect
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate
from pathlib import Path

import numpy as np

from imgret.archive.catalogue import Catalogue
from imgret.archive.database import decoding
from imgret.archive.gazetteer import Gazetteer
from imgret.archive.scene_table import SceneRecord
from imgret.archive.segment import Segment, SegmentRecord
from imgret.errors import ArchiveError, DamagedArchiveError
from imgret.features.descriptors import record_type
from imgret.geo.sphere import METRES_PER_DEGREE, offsets_from
from imgret.geo.tiling import Frame
from imgret.metric.model import SIZE, STEP, Metric
from imgret.tiles.cells import without_cells
from imgret.tiles.record import TILE, parse_tile_id, tile_id

# About ten metres: more than is lost by storing degrees in 32 bits.
_DEGREE_MARGIN = 1e-4
# In sides of a tile: a little more than half its diagonal.
_ROOM_ROUND_A_TILE = 0.8
# Bands of about 300 m, whose numbers fit sixteen bits.
_BANDS_PER_DEGREE = 360


class Snapshot:
    """Tiles are numbered by `row`, across all segments, in the order of their scenes' serials."""

    def __init__(
        self, catalogue: Catalogue, previous: "Snapshot | None" = None, *, after: int = 0
    ) -> None:
        """With `after`, it holds only the segments that have scenes of a later serial."""
        self.catalogue = catalogue
        self.folder = catalogue.folder
        self._commits = catalogue.database.commits()
        with catalogue.transaction(write=False):
            if not catalogue.settings.blocks:
                catalogue.read_settings()
            self.settings = catalogue.settings
            self.fit = catalogue.state.fit()
            self.files = catalogue.state.files_in_use()
            self.removed = catalogue.scenes.tombstones()
            self.damaged = catalogue.scenes.damaged()
            records = catalogue.state.segments(after)
            unsound = {record: self._scenes_if_damaged(record) for record in records}
        sound = [one for one in previous.segments if not one.scenes] if previous else []
        loaded = {one.record: one for one in sound if not unsound.get(one.record)}
        self.segments: list[Segment] = [
            loaded.get(record) or Segment(self.folder, record, self.files, self.settings, scenes)
            for record, scenes in unsound.items()
        ]
        self.offsets = [0, *accumulate(map(len, self.segments))]
        self.last_scene = records[-1].last_scene if records else 0
        self._scenes: dict[int, SceneRecord] = {}
        self._columns: dict[str, np.ndarray] = {}

    def _scenes_if_damaged(self, record: SegmentRecord) -> list[SceneRecord]:
        with decoding():
            is_damaged = any(self.files[name].as_found for name in record.primary_files)
        if not is_damaged:
            return []
        return self.catalogue.scenes.stored_between(record.first_scene, record.last_scene)

    @classmethod
    def open(cls, folder: Path) -> "Snapshot":
        return cls(Catalogue(folder))

    def current(self) -> "Snapshot":
        """This snapshot, or a new one if another connection has committed since."""
        if self.catalogue.database.commits() == self._commits:
            return self
        return Snapshot(self.catalogue, self)

    def __len__(self) -> int:
        """The number of rows, those of removed scenes included."""
        return self.offsets[-1]

    @property
    def tile_count(self) -> int:
        return len(self) - sum(self.removed.values())

    @cached_property
    def scene_count(self) -> int:
        return self.catalogue.scenes.count_stored(self.last_scene) - len(self.removed)

    def require_tiles(self) -> None:
        if not self.tile_count and self.damaged:
            raise DamagedArchiveError(
                f"All the scenes of {self.folder} are set aside as damaged. Restore its files "
                f"and run imgret check, or ingest their sources again."
            )
        if not self.tile_count:
            raise ArchiveError(
                f"{self.folder} holds no tiles. "
                f"Add some with: imgret ingest SOURCE --archive {self.folder}"
            )

    # The metric.

    @property
    def metric_file(self) -> str:
        """Empty until there are tiles."""
        return self.fit.metric or ""

    @property
    def metric_version(self) -> str | None:
        return self.files[self.metric_file].checksum[:8] if self.metric_file else None

    @cached_property
    def metric(self) -> Metric:
        return self.load_metric(self.metric_file)

    def load_metric(self, name: str) -> Metric:
        return Metric.load(self.files[name].checked_path(self.folder))

    # Rows.

    def spans(self) -> Iterator[tuple[int, Segment]]:
        """Each segment, with the number of its first row."""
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

    def live_mask(self) -> np.ndarray:
        """As `alive`, but always an array, and the caller's own."""
        return np.ones(len(self), bool) if self.alive is None else self.alive.copy()

    def live_rows(self) -> np.ndarray:
        return np.arange(len(self)) if self.alive is None else np.flatnonzero(self.alive)

    def rows_of(self, serial: int) -> np.ndarray:
        owner = self._segment_of(serial)
        if owner < 0:
            return np.arange(0)
        span = self.segments[owner].rows_of(serial)
        return np.arange(span.start, span.stop) + self.offsets[owner]

    def first_row_of(self, serial: int) -> int:
        owner = self._segment_of(serial)
        return int(self.offsets[owner] + self.segments[owner].rows_of(serial).start)

    def _segment_of(self, serial: int) -> int:
        return bisect.bisect_right(self.segments, serial, key=lambda s: s.record.first_scene) - 1

    def column(self, name: str) -> np.ndarray:
        """One field of every row, kept contiguous for filters."""
        if name not in self._columns:
            parts = [segment.tiles[name] for segment in self.segments]
            self._columns[name] = np.concatenate([np.empty(0, TILE)[name], *parts])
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
        return across + _DEGREE_MARGIN, down + _DEGREE_MARGIN

    def tiles(self, rows: np.ndarray) -> np.ndarray:
        return self._gather("tiles", rows, np.empty(len(rows), TILE))

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        return self._gather("vectors", rows, np.empty((len(rows), SIZE), np.int16)) * STEP

    def _gather(self, array: str, rows: np.ndarray, result: np.ndarray) -> np.ndarray:
        if len(self.segments) == 1:
            return getattr(self.segments[0], array).take(rows, 0)
        owners = np.searchsorted(self.offsets, rows, "right") - 1
        for owner in np.flatnonzero(np.bincount(owners)):
            owned = owners == owner
            stored = getattr(self.segments[owner], array)
            result[owned] = stored.take(rows[owned] - self.offsets[owner], 0)
        return result

    def descriptors(self, rows: np.ndarray) -> np.ndarray:
        """Without their cells."""
        if self.damaged:
            self._refuse_damaged(rows)
        order = np.argsort(rows)
        ascending = rows[order]
        result = np.empty(len(rows), record_type(self.settings.blocks))
        chunks = [result[:0]]
        for offset, segment in self.spans():
            first, last = np.searchsorted(ascending, [offset, offset + len(segment)])
            chunks += segment.descriptors(ascending[first:last] - offset)
        result[order] = np.concatenate([without_cells(chunk) for chunk in chunks])
        return result

    def _refuse_damaged(self, rows: np.ndarray) -> None:
        serials = set(self.tiles(rows)["scene"].tolist())
        for scene in self.damaged:
            if scene.serial in serials:
                raise DamagedArchiveError(
                    f"The descriptors of {scene.source} are damaged. Ingest it again."
                )

    def tile_ids(self, rows: np.ndarray) -> list[str]:
        tiles = self.tiles(rows)
        scenes = self.scenes_of(tiles["scene"].tolist())
        origins = tiles[["row", "col"]].tolist()
        return [tile_id(scene.key, *origin) for scene, origin in zip(scenes, origins, strict=True)]

    def find_tile(self, text: str) -> int | None:
        """The row of a tile id."""
        if not (parsed := parse_tile_id(text)):
            return None
        key, row, col = parsed
        if not (scene := self.scene_with_key(key)):
            return None
        owner = self._segment_of(scene.serial)
        span = self.segments[owner].rows_of(scene.serial)
        tiles = self.segments[owner].tiles[span]
        found = np.flatnonzero((tiles["row"] == row) & (tiles["col"] == col))
        return self.offsets[owner] + span.start + int(found[0]) if len(found) else None

    # Scenes: those of this snapshot, whatever has been committed since.

    def scene(self, serial: int) -> SceneRecord:
        return self.scenes_of([serial])[0]

    def scenes_of(self, serials: list[int]) -> list[SceneRecord]:
        if missing := {serial for serial in serials if serial not in self._scenes}:
            self._remember(self.catalogue.scenes.with_serials(missing))
        return [self._scenes[serial] for serial in serials]

    def scene_with_key(self, key: str | None) -> SceneRecord | None:
        return next(iter(self._own(self.catalogue.scenes.stored_with_key(key))), None)

    def scene_from(self, source: str | None) -> SceneRecord | None:
        """The scene that a path or URL holds, be it the scene's own or a copy."""
        return self.scene_with_key(self.catalogue.sources.key_of(source))

    def scenes_after(self, serial: int) -> list[SceneRecord]:
        return self._own(self.catalogue.scenes.stored_between(serial + 1, self.last_scene))

    def scenes_on(self, dates: Iterable[str]) -> list[SceneRecord]:
        first = self.segments[0].record.first_scene if self.segments else 0
        return self._own(s for s in self.catalogue.scenes.stored_on(dates) if s.serial >= first)

    @cached_property
    def scenes(self) -> list[SceneRecord]:
        return self.scenes_after(0)

    def _own(self, scenes: Iterable[SceneRecord]) -> list[SceneRecord]:
        own = [s for s in scenes if s.serial <= self.last_scene and s.serial not in self.removed]
        self._remember(own)
        return own

    def _remember(self, scenes: Iterable[SceneRecord]) -> None:
        self._scenes.update({scene.serial: scene for scene in scenes})

    @cached_property
    def attributes(self) -> dict[str, dict[str, str]]:
        """The user's own values, by attribute name and then by scene key."""
        return self.catalogue.attributes.by_name()

    @cached_property
    def places(self) -> Gazetteer:
        return Gazetteer(self.catalogue.places.in_use())

    @cached_property
    def days(self) -> np.ndarray:
        """Each scene's date by its serial, or NaT."""
        days = np.full(self.last_scene + 1, "NaT", "datetime64[D]")
        dated = [row for row in self.catalogue.scenes.dates() if row[0] <= self.last_scene]
        days[[serial for serial, _ in dated]] = [date for _, date in dated]
        return days

    @cached_property
    def _by_latitude(self) -> tuple[np.ndarray, np.ndarray]:
        """The live rows in order of their bands of latitude, and the band of each."""
        rows = np.flatnonzero(np.isfinite(self.column("lat")) & self.live_mask())
        bands = _band_of(self.column("lat")[rows])
        order = np.argsort(bands, kind="stable")  # a radix sort, for so small a type
        return rows[order], bands[order]

    @cached_property
    def tile_radius(self) -> float:
        """Metres from a tile's centre that take in all of it."""
        settings = self.settings
        if settings.resolution:
            return _ROOM_ROUND_A_TILE * settings.resolution * settings.tile_size
        return float(np.nanmax(np.hypot(*self.tile_reach), initial=0)) * METRES_PER_DEGREE

    def rows_near(self, lon: float, lat: float, metres: float) -> np.ndarray:
        """The live rows whose tiles come so near to a point, and a few beside them; in order."""
        rows, bands = self._by_latitude
        reach = metres + self.tile_radius
        south, north = _band_of(lat + np.array([-reach, reach]) / METRES_PER_DEGREE)
        rows = rows[np.searchsorted(bands, south) : np.searchsorted(bands, north, "right")]
        offsets = offsets_from(lon, lat, self.column("lon")[rows], self.column("lat")[rows])
        return np.sort(rows[np.hypot(*offsets.T) <= reach])

    def frame(self, scene: SceneRecord) -> Frame:
        return Frame(scene.scene.grid.box, scene.width, scene.height, self.settings.tile_size)


def _band_of(lat: np.ndarray) -> np.ndarray:
    return ((lat.clip(-90, 90) + 90) * _BANDS_PER_DEGREE).astype(np.uint16)
