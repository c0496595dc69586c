"""A segment: the immutable files of a run of scenes."""

import bisect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from imgret.archive.stored_files import StoredFile, map_array
from imgret.errors import DamagedArchiveError
from imgret.index.annoy_index import Groups, load_index
from imgret.metric.model import SIZE, STEP

CHUNK = 4096


@dataclass(frozen=True)
class SegmentRecord:
    """`contents` names the files that came from pixels, and `vectors` those that can be derived from them."""

    first_scene: int
    last_scene: int
    tiles: int
    contents: str
    vectors: str = ""
    items: int = 0
    search_k: int = 0
    recall: float = 1.0

    @property
    def primary_files(self) -> tuple[str, str]:
        return f"{self.contents}.tiles.npy", f"{self.contents}.descriptors.npy"

    @property
    def derived_files(self) -> tuple[str, str, str]:
        return f"{self.vectors}.vectors.npy", f"{self.vectors}.groups.npy", f"{self.vectors}.ann"


class Segment:
    """Each file is checked and mapped when first needed."""

    def __init__(self, folder: Path, record: SegmentRecord, files: Mapping[str, StoredFile]) -> None:
        self.folder, self.record = folder, record
        self.files = {name: files[name] for name in record.primary_files + record.derived_files if name in files}

    def __len__(self) -> int:
        return self.record.tiles

    def _path(self, name: str) -> Path:
        return self.files[name].checked_path(self.folder)

    def _array(self, name: str, *row_shape: int) -> np.ndarray:
        array = map_array(self._path(name))
        if array.shape != (len(self), *row_shape):
            raise DamagedArchiveError(
                f"{name} in {self.folder} has shape {array.shape}, unlike its catalogue. Run: imgret check"
            )
        return array

    @cached_property
    def tiles(self) -> np.ndarray:
        return self._array(self.record.primary_files[0])

    @cached_property
    def vectors(self) -> np.ndarray:
        """(n, SIZE) in units of `STEP`."""
        return self._array(self.record.derived_files[0], SIZE)

    @cached_property
    def groups(self) -> Groups:
        return Groups.unpack(map_array(self._path(self.record.derived_files[1])))

    @cached_property
    def hot_vectors(self) -> np.ndarray:
        return self.vectors[self.groups.hot] * STEP

    @cached_property
    def index(self) -> Any:
        return load_index(self._path(self.record.derived_files[2]), self.record.items)

    @cached_property
    def _descriptor_path(self) -> Path:
        return self._path(self.record.primary_files[1])

    def descriptors(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Chunks of the records at ascending `rows`. Mapping the file afresh for each keeps memory flat."""
        for at in range(0, len(rows), CHUNK):
            yield map_array(self._descriptor_path)[rows[at : at + CHUNK]]

    def rows_of(self, serial: int) -> slice:
        # np.searchsorted would first copy the whole strided column.
        scenes = self.tiles["scene"]
        return slice(bisect.bisect_left(scenes, serial), bisect.bisect_right(scenes, serial))

    def nearest(self, look: np.ndarray, count: int) -> np.ndarray | None:
        """The rows of about the `count` nearest cold tiles, or None if Annoy gave fewer than it has."""
        count = min(count, self.record.items)
        if not count:
            return self.groups.cold
        effort = int(self.record.search_k * max(1.0, (count / 12) ** 0.7)) + (count > 12) * 8 * count
        items = self.index.get_nns_by_vector(look.tolist(), count, effort)
        return self.groups.rows(np.array(items)) if len(items) == count else None
