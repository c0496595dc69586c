"""Reading the records of a file that may be damaged anywhere, and telling which of them are."""

import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np

from imgret.archive.format_2 import FORMAT_1_TILE
from imgret.archive.stored_files import StoredFile, array_header
from imgret.tiles.record import TILE


def tile_type(file: StoredFile, count: int) -> np.dtype:
    """By the file's recorded size, since its header may be what is damaged."""
    is_current = file.size == len(array_header(TILE, (count,))) + count * TILE.itemsize
    return TILE if is_current else FORMAT_1_TILE


def salvaged(folder: Path, file: StoredFile, dtype: np.dtype, count: int) -> np.ndarray:
    """The records where they should lie, and zeros where the file ends early.

    Changing them leaves the file as it is.
    """
    path = file.path_in(folder)
    start = file.size - count * dtype.itemsize
    if path.exists() and path.stat().st_size >= file.size:
        return np.asarray(np.memmap(path, dtype, "c", start, (count,)))
    records = np.zeros(count, dtype)
    with suppress(FileNotFoundError), path.open("rb") as stream:
        stream.seek(start)
        stream.readinto(records.view(np.uint8).data)
    return records


def record_sums(records: np.ndarray) -> np.ndarray:
    """A checksum of each."""
    rows = records.view(np.uint8).reshape(len(records), -1)
    return np.fromiter((zlib.crc32(row.data) for row in rows), "<u4", len(rows))
