"""A segment: the immutable files of a run of scenes."""

import bisect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate
from pathlib import Path

import numpy as np

from imgret.archive.salvage import record_sums, salvaged, tile_type
from imgret.archive.scene_table import SceneRecord
from imgret.archive.stored_files import StoredFile, map_array
from imgret.errors import DamagedArchiveError
from imgret.heat.block import heat_block
from imgret.index.forest import Forest, ForestStats, Groups
from imgret.metric.model import HEAT, SIZE, STEP
from imgret.tiles.record import TILE, as_current
from imgret.tiles.settings import CELLS, Settings

# Descriptors are read this many at a time: a few megabytes.
CHUNK = 4096


@dataclass(frozen=True)
class SegmentRecord:
    """A segment as catalogued.

    Attributes:
        contents: The stem of the files that came from pixels.
        vectors: The stem of the files that can be derived from those.
        items: As in `ForestStats`, with `search_k` and `recall`.
    """

    first_scene: int
    last_scene: int
    tiles: int
    contents: str
    vectors: str = ""
    items: int = 0
    search_k: int = 0
    recall: float = 1.0

    def holds(self, serial: int) -> bool:
        return self.first_scene <= serial <= self.last_scene

    @property
    def tiles_file(self) -> str:
        return f"{self.contents}.tiles.npy"

    @property
    def descriptors_file(self) -> str:
        return f"{self.contents}.descriptors.npy"

    @property
    def sums_file(self) -> str:
        """A checksum of each record of the `primary_files`. Format 1 has no such file."""
        return f"{self.contents}.sums.npy"

    @property
    def vectors_file(self) -> str:
        return f"{self.vectors}.vectors.npy"

    @property
    def groups_file(self) -> str:
        return f"{self.vectors}.groups.npy"

    @property
    def annoy_file(self) -> str:
        return f"{self.vectors}.ann"

    @property
    def primary_files(self) -> tuple[str, ...]:
        return self.tiles_file, self.descriptors_file

    @property
    def derived_files(self) -> tuple[str, ...]:
        return self.vectors_file, self.groups_file, self.annoy_file

    @property
    def files(self) -> tuple[str, ...]:
        return (*self.primary_files, self.sums_file, *self.derived_files)


class Segment:
    """Each file is checked and mapped when it is first needed.

    Args:
        scenes: All that it holds, in order, if a check has found damage in it.
    """

    def __init__(
        self,
        folder: Path,
        record: SegmentRecord,
        files: Mapping[str, StoredFile],
        settings: Settings,
        scenes: Sequence[SceneRecord] = (),
    ) -> None:
        self.folder = folder
        self.record = record
        self.scenes = scenes
        self._settings = settings
        self._files = {name: files[name] for name in record.files if name in files}

    def __len__(self) -> int:
        return self.record.tiles

    @cached_property
    def tiles(self) -> np.ndarray:
        return as_current(self._stored_tiles, not self._settings.why_no_heat())

    @cached_property
    def _stored_tiles(self) -> np.ndarray:
        if not self.scenes:
            return self._array(self.record.tiles_file)
        self._path(self.record.tiles_file)
        tiles = self.salvaged(self.record.tiles_file)
        for scene, rows in self.spans():
            if scene.damage == "tiles":
                tiles[rows] = np.zeros((), tiles.dtype)
                tiles["scene"][rows] = scene.serial
        return tiles

    def spans(self) -> Iterator[tuple[SceneRecord, slice]]:
        """Each of its `scenes` with its rows, by the catalogue alone."""
        ends = accumulate(scene.tiles for scene in self.scenes)
        return ((s, slice(end - s.tiles, end)) for s, end in zip(self.scenes, ends, strict=True))

    def salvaged(self, name: str) -> np.ndarray:
        """The records of one of its primary files, unchecked."""
        file = self._files[name]
        is_tiles = name == self.record.tiles_file
        dtype = tile_type(file, len(self)) if is_tiles else self._settings.record_type
        return salvaged(self.folder, file, dtype, len(self))

    def sums(self) -> np.ndarray:
        """(2, n): those of the records of its primary files as they are now."""
        return np.stack([record_sums(self.salvaged(name)) for name in self.record.primary_files])

    @cached_property
    def vectors(self) -> np.ndarray:
        """(n, SIZE), as whole numbers of `STEP`."""
        if self._stored_tiles.dtype == TILE:
            return self._array(self.record.vectors_file, SIZE)
        # An older format placed heat elsewhere. Only the pages that change are copied to memory.
        vectors = self._array(self.record.vectors_file, SIZE, private=True)
        hot = np.flatnonzero(self.tiles["hot_pixels"])
        vectors[hot, HEAT] = np.rint(heat_block(self.tiles[hot]) / STEP)
        return vectors

    @cached_property
    def forest(self) -> Forest:
        record = self.record
        groups = Groups.unpack(map_array(self._path(record.groups_file)))
        stats = ForestStats(record.items, record.search_k, record.recall)
        # Not a method of this segment: that cycle would keep its files mapped after its last use.
        checked_path = partial(self._files[record.annoy_file].checked_path, self.folder)
        return Forest(groups, stats, checked_path)

    def descriptors(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Chunks of the records at ascending `rows`."""
        for start in range(0, len(rows), CHUNK):
            # Mapping the file afresh for each chunk keeps memory flat.
            stored = self._sound_descriptors if self.scenes else map_array(self._descriptor_path)
            yield stored[rows[start : start + CHUNK]]

    @cached_property
    def cells(self) -> np.ndarray:
        """(n, side, side, AXES) bytes, if the archive has cells."""
        stored = self._sound_descriptors if self.scenes else map_array(self._descriptor_path)
        return stored[CELLS]

    @cached_property
    def _sound_descriptors(self) -> np.ndarray:
        """Those of damaged scenes are zeros."""
        self._path(self.record.descriptors_file)
        descriptors = self.salvaged(self.record.descriptors_file)
        for scene, rows in self.spans():
            if scene.damage:
                descriptors[rows] = np.zeros((), descriptors.dtype)
        return descriptors

    def rows_of(self, serial: int) -> slice:
        # np.searchsorted would first copy the whole strided column.
        scenes = self.tiles["scene"]
        return slice(bisect.bisect_left(scenes, serial), bisect.bisect_right(scenes, serial))

    @cached_property
    def _descriptor_path(self) -> Path:
        return self._path(self.record.descriptors_file)

    def _path(self, name: str) -> Path:
        return self._files[name].checked_path(self.folder)

    def _array(self, name: str, *row_shape: int, private: bool = False) -> np.ndarray:
        array = map_array(self._path(name), private=private)
        if array.shape != (len(self), *row_shape):
            raise DamagedArchiveError(
                f"{name} in {self.folder} has shape {array.shape}, unlike its catalogue. "
                "Run: imgret check"
            )
        return array
