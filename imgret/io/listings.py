"""Folders, zips, tars and buckets as one kind of tree. Containers are read in place, never unpacked."""

import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import islice
from typing import IO, Any

import xxhash

from imgret.errors import SceneError
from imgret.io import remote

CONTAINER_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz")
MAX_MEMBERS = 1_000_000
MAX_DEPTH = 64
READ_ERRORS = (OSError, EOFError, KeyError, zipfile.BadZipFile, tarfile.TarError, zlib.error, RuntimeError)
_MEMBER = re.compile(r"/vsi(zip|tar)/\{(.+?)\}/(.*)", re.DOTALL)


@dataclass
class Folder:
    """`files` maps each name to its stamp. `source` is what users see, `path` what gets opened."""

    source: str
    path: str
    files: dict[str, str] = field(default_factory=dict)
    folders: dict[str, "Folder"] = field(default_factory=dict)
    problem: str = ""

    def walk(self) -> Iterator[tuple[str, str]]:
        """The path and stamp of every file below."""
        yield from ((f"{self.path}/{name}", stamp) for name, stamp in self.files.items())
        for folder in self.folders.values():
            yield from folder.walk()


def file_stamp(path: str) -> str:
    status = os.stat(path)
    return f"{status.st_size}:{status.st_mtime_ns}"


def list_folder(path: str, parents: frozenset[str] = frozenset(), *, deep: bool = True) -> Folder:
    """Hidden entries are left out, and a link back to a parent is not followed."""
    folder, real = Folder(path, path), os.path.realpath(path)
    try:
        entries = sorted(os.scandir(path), key=lambda entry: entry.name) if real not in parents else []
    except OSError as error:
        folder.problem = f"the folder cannot be listed ({error.strerror}). Check its permissions"
        return folder
    for entry in entries:
        if _hidden(entry.name):
            continue
        try:
            if entry.is_file():
                folder.files[entry.name] = file_stamp(entry.path)
            elif deep and entry.is_dir() and len(parents) < MAX_DEPTH:
                folder.folders[entry.name] = list_folder(entry.path, parents | {real})
        except FileNotFoundError:  # a download renamed under our eyes
            continue
    return folder


def list_container(path: str) -> Folder:
    try:
        stamp = file_stamp(path)
        names = _members(path, stamp)
    except READ_ERRORS as error:
        raise SceneError(f"it is not a whole zip or tar file ({error}). Download it again") from error
    if len(names) > MAX_MEMBERS:
        raise SceneError(f"it holds more than {MAX_MEMBERS:,} files. Split it")
    return tree(
        path, f"/vsi{'zip' if path.lower().endswith('.zip') else 'tar'}/{{{path}}}", dict.fromkeys(names, stamp)
    )


@lru_cache(maxsize=1)
def _members(path: str, stamp: str) -> dict[str, Callable[[], Any]]:
    """An opener for each file. Cached by stamp, since listing a container anew for each member is quadratic."""
    if path.lower().endswith(".zip"):
        archive = zipfile.ZipFile(path)
        return {m.filename.removeprefix("./"): partial(archive.open, m) for m in archive.infolist() if not m.is_dir()}
    tar = tarfile.open(path)  # noqa: SIM115
    return {m.name.removeprefix("./"): partial(tar.extractfile, m) for m in islice(tar, MAX_MEMBERS + 1) if m.isfile()}


def tree(source: str, path: str, stamps: Mapping[str, str]) -> Folder:
    """Arrange relative paths as folders."""
    root = Folder(source, path)
    for relative in sorted(stamps):
        *parents, name = parts = relative.split("/")
        if len(parts) > MAX_DEPTH or any(not part or _hidden(part) for part in parts):
            continue
        folder = root
        for part in parents:
            folder = folder.folders.setdefault(part, Folder(f"{folder.source}/{part}", f"{folder.path}/{part}"))
        folder.files[name] = stamps[relative]
    return root


def _hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def container_of(path: str) -> str:
    """The file on disk that holds `path`: itself, or its zip or tar."""
    return match[2] if (match := _MEMBER.fullmatch(path)) else path


@contextmanager
def _opened(path: str) -> Iterator[IO[bytes]]:
    try:
        match = _MEMBER.fullmatch(path)
        with _members(match[2], file_stamp(match[2]))[match[3]]() if match else open(path, "rb") as stream:
            yield stream
    except READ_ERRORS as error:
        raise SceneError(f"{os.path.basename(path)} cannot be read ({error}). Download it again") from error


def read_bytes(path: str) -> bytes:
    """A metadata file, cut off at a size far above any real one."""
    if remote.is_remote(path):
        return remote.fetch(path)
    with _opened(path) as stream:
        return stream.read(remote.MAX_METADATA_BYTES)


def content_digest(path: str) -> str:
    digest = xxhash.xxh3_128()
    with _opened(path) as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def read_head(path: str) -> bytes:
    """Enough of a file to tell what it is; nothing if it cannot be read."""
    try:
        if remote.is_remote(path):
            return remote.fetch(path)
        with _opened(path) as stream:
            return stream.read(1 << 18)
    except SceneError:
        return b""
