"""Immutable files, each recorded with its size and checksum."""

import io
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xxhash

from imgret.errors import ArchiveError, DamagedArchiveError
from imgret.io.files import replacing

DATA = "data"
MISSING = "missing"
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
class Fault:
    """What is wrong with a file.

    Attributes:
        words: They follow its name.
        as_found: Its checksum now, or `MISSING`. None if it cannot be read, and so may be whole.
    """

    words: str
    as_found: str | None

    @classmethod
    def of(cls, error: OSError) -> "Fault":
        if isinstance(error, FileNotFoundError):
            return cls("is missing", MISSING)
        return cls(f"cannot be read ({error.strerror})", None)


@dataclass(frozen=True)
class StoredFile:
    """An immutable file as catalogued.

    Attributes:
        modified: Its time of change, in nanoseconds.
        as_found: That of its `Fault`, once a check has confined the damage to some scenes.
    """

    name: str
    size: int
    checksum: str
    modified: int
    as_found: str | None = None

    @classmethod
    def of(cls, path: Path) -> "StoredFile":
        status = path.stat()
        return cls(path.name, status.st_size, checksum(path), status.st_mtime_ns)

    def path_in(self, folder: Path) -> Path:
        return folder / DATA / self.name

    def fault(self, folder: Path, *, thorough: bool) -> Fault | None:
        path = self.path_in(folder)
        try:
            status = path.stat()
            seems_the_same = (status.st_size, status.st_mtime_ns) == (self.size, self.modified)
            if not thorough and self.size > ALWAYS_SUMMED and seems_the_same:
                return None
            found = checksum(path)
        except OSError as error:
            return Fault.of(error)
        if status.st_size != self.size:
            return Fault(f"has {status.st_size:,} bytes instead of {self.size:,}", found)
        return None if found == self.checksum else Fault("does not match its checksum", found)

    def checked_path(self, folder: Path) -> Path:
        """Nothing is loaded unchecked: on a damaged file Annoy crashes, or is silently wrong."""
        path = self.path_in(folder)
        fault = self.fault(folder, thorough=False)
        if fault and fault.as_found is None:
            raise ArchiveError(f"{path} {fault.words}. Check its permissions and its disk.")
        if fault and fault.as_found != self.as_found:
            raise DamagedArchiveError(f"{path} {fault.words}. Run: imgret check --archive {folder}")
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
        stream.write(array_header(dtype, shape))
        for chunk in chunks:
            stream.write(np.ascontiguousarray(chunk, dtype).view(np.uint8).data)


def array_header(dtype: np.dtype, shape: tuple[int, ...]) -> bytes:
    header = io.BytesIO()
    fields = {"descr": np.lib.format.dtype_to_descr(dtype), "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, fields)
    return header.getvalue()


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
