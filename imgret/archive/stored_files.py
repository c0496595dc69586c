"""Immutable files, each recorded with its size and checksum."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xxhash

from imgret.errors import DamagedArchiveError
from imgret.io.files import replacing

DATA = "data"
# Summing a larger file would delay every query, so it is summed on opening only if its time of
# change is not the one recorded.
ALWAYS_SUMMED = 64 << 20
_READ_BYTES = 1 << 20


def new_stem() -> str:
    return uuid.uuid4().hex[:12]


def checksum(path: Path) -> str:
    digest = xxhash.xxh3_64()
    with path.open("rb") as stream:
        while block := stream.read(_READ_BYTES):
            digest.update(block)
    return digest.hexdigest()


@dataclass(frozen=True)
class StoredFile:
    """`modified` is its time of change, in nanoseconds."""

    name: str
    size: int
    checksum: str
    modified: int

    @classmethod
    def of(cls, path: Path) -> "StoredFile":
        status = path.stat()
        return cls(path.name, status.st_size, checksum(path), status.st_mtime_ns)

    def problem(self, folder: Path, *, thorough: bool) -> str | None:
        path = folder / DATA / self.name
        try:
            status = path.stat()
            if status.st_size != self.size:
                return f"has {status.st_size:,} bytes instead of {self.size:,}"
            if not thorough and self.size > ALWAYS_SUMMED and status.st_mtime_ns == self.modified:
                return None
            return None if checksum(path) == self.checksum else "does not match its checksum"
        except OSError as error:
            return f"cannot be read ({error.strerror})"

    def checked_path(self, folder: Path) -> Path:
        """Nothing is loaded unchecked: on a damaged file Annoy crashes, or is silently wrong."""
        path = folder / DATA / self.name
        if problem := self.problem(folder, thorough=False):
            raise DamagedArchiveError(f"{path} {problem}. Run: imgret check --archive {folder}")
        return path


@contextmanager
def storing(folder: Path, name: str, written: list[StoredFile]) -> Iterator[Path]:
    """Write a file under a temporary name, and add its record to `written`."""
    with replacing(folder / DATA / name) as temporary:
        yield temporary
    written.append(StoredFile.of(folder / DATA / name))


def write_array(
    path: Path, chunks: Iterable[np.ndarray], dtype: np.dtype, shape: tuple[int, ...]
) -> None:
    """A .npy file from chunks. Plain writes report a full disk; a mapped file would crash."""
    with path.open("wb") as stream:
        header = {
            "descr": np.lib.format.dtype_to_descr(dtype),
            "fortran_order": False,
            "shape": shape,
        }
        np.lib.format.write_array_header_1_0(stream, header)
        for chunk in chunks:
            stream.write(np.ascontiguousarray(chunk, dtype).view(np.uint8).data)


def map_array(path: Path, *, private: bool = False) -> np.ndarray:
    """A `private` array can be changed, which leaves its file as it is."""
    return np.asarray(np.load(path, mmap_mode="c" if private else "r"))


def flush_folder(folder: Path) -> None:
    """Make renames durable before the catalogue names their files."""
    if os.name == "posix" and (folder / DATA).is_dir():
        descriptor = os.open(folder / DATA, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
