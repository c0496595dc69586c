"""Folders, zips, tars and buckets as one kind of tree.

A container (a zip or a tar) is read in place, never unpacked. A file in one, a member, has the
path that GDAL gives it: /vsizip/{/data/scenes.zip}/B04.tif.

A stamp is a short text that changes when a file does, and is had without reading the file.
"""

import logging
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
from typing import IO, cast

import xxhash

from imgret.errors import SceneError
from imgret.io import remote

logger = logging.getLogger(__name__)

CONTAINER_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz")
# A listing is held in memory, so its length is bounded.
MAX_MEMBERS = 1_000_000
# Trees are walked by recursion, which must stay well within Python's limit.
MAX_DEPTH = 64
# What a damaged or changed file raises. zipfile raises RuntimeError for an encrypted member.
READ_ERRORS = (
    OSError,
    EOFError,
    KeyError,
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    RuntimeError,
)
# Files are hashed a block at a time, so that one of any size fits in memory.
_DIGEST_BLOCK_BYTES = 1 << 20
# How much of a file is searched for a sign of its kind.
_HEAD_BYTES = 1 << 18
_MEMBER = re.compile(r"/vsi(?:zip|tar)/\{(?P<container>.+?)\}/(?P<name>.*)", re.DOTALL)

_Opener = Callable[[], IO[bytes]]


@dataclass
class Folder:
    """A folder on disk, in a container or in a bucket.

    Attributes:
        source: Its location as users see it.
        path: Its location as it is opened.
        files: The stamp of each file, by name.
        folders: Its subfolders, by name.
        problem: Why it could not be listed, if it could not.
    """

    source: str
    path: str
    files: dict[str, str] = field(default_factory=dict)
    folders: dict[str, "Folder"] = field(default_factory=dict)
    problem: str = ""

    def path_of(self, name: str) -> str:
        """The path by which one of its entries is opened."""
        return f"{self.path}/{name}"

    def source_of(self, name: str) -> str:
        """The location of one of its entries as users see it."""
        return f"{self.source}/{name}"

    def walk(self) -> Iterator[tuple[str, str]]:
        """The path and stamp of every file at or below it."""
        for name, stamp in self.files.items():
            yield self.path_of(name), stamp
        for folder in self.folders.values():
            yield from folder.walk()


def file_stamp(path: str) -> str:
    """The stamp of a file on disk: its size and the time of its last change."""
    status = os.stat(path)
    return f"{status.st_size}:{status.st_mtime_ns}"


def list_folder(path: str, parents: frozenset[str] = frozenset(), *, deep: bool = True) -> Folder:
    """List a folder on disk and, if `deep`, all that is below it.

    Hidden entries are left out, and a link back to one of the `parents` is not followed.
    """
    folder = Folder(path, path)
    real_path = os.path.realpath(path)
    if real_path in parents:
        logger.debug("Not following %s, which links back to a parent", path)
        return folder
    try:
        entries = sorted(os.scandir(path), key=lambda entry: entry.name)
    except OSError as error:
        folder.problem = f"the folder cannot be listed ({error.strerror}). Check its permissions"
        return folder
    for entry in entries:
        if _is_hidden(entry.name):
            continue
        try:
            if entry.is_file():
                folder.files[entry.name] = file_stamp(entry.path)
            elif deep and entry.is_dir() and len(parents) < MAX_DEPTH:
                folder.folders[entry.name] = list_folder(entry.path, parents | {real_path})
        except FileNotFoundError:  # a download is renamed when it finishes
            logger.debug("%s went away while its folder was listed", entry.path)
    return folder


def list_container(path: str) -> Folder:
    """List a zip or tar file. Every member has the stamp of the container."""
    try:
        stamp = file_stamp(path)
        names = _members(path, stamp)
    except READ_ERRORS as error:
        raise SceneError(
            f"it is not a whole zip or tar file ({error}). Download it again"
        ) from error
    if len(names) > MAX_MEMBERS:
        raise SceneError(f"it holds more than {MAX_MEMBERS:,} files. Split it")
    file_system = "/vsizip" if _is_zip(path) else "/vsitar"
    return tree(path, f"{file_system}/{{{path}}}", dict.fromkeys(names, stamp))


def _is_zip(path: str) -> bool:
    return path.lower().endswith(".zip")


@lru_cache(maxsize=1)
def _members(path: str, stamp: str) -> dict[str, _Opener]:
    """An opener for each member.

    Listing a container anew for each member would take quadratic time, so the last one stays open.
    `stamp` is only part of the cache's key.
    """
    if _is_zip(path):
        zipped = zipfile.ZipFile(path)
        return {
            member.filename.removeprefix("./"): partial(zipped.open, member)
            for member in zipped.infolist()
            if not member.is_dir()
        }
    tar = tarfile.open(path)  # noqa: SIM115
    return {
        # extractfile returns None only for what is not a file.
        member.name.removeprefix("./"): cast(_Opener, partial(tar.extractfile, member))
        for member in islice(tar, MAX_MEMBERS + 1)
        if member.isfile()
    }


def tree(source: str, path: str, stamps: Mapping[str, str]) -> Folder:
    """Arrange relative paths, each with its stamp, as folders. Hidden ones are left out."""
    root = Folder(source, path)
    for relative in sorted(stamps):
        parts = relative.split("/")
        if len(parts) > MAX_DEPTH or any(not part or _is_hidden(part) for part in parts):
            continue
        *parents, name = parts
        folder = root
        for parent in parents:
            if parent not in folder.folders:
                folder.folders[parent] = Folder(folder.source_of(parent), folder.path_of(parent))
            folder = folder.folders[parent]
        folder.files[name] = stamps[relative]
    return root


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def folder_names(path: str) -> list[str]:
    """Those of the two folders above a file, the nearest first, which often name its product.

    A zip or tar counts as a folder.
    """
    *folders, _ = path.partition("?")[0].split("/") if remote.is_remote(path) else path.split("/")
    return [name.rstrip("}") for name in reversed(folders[-2:])]


def container_of(path: str) -> str:
    """The file on disk that holds `path`: itself, or its zip or tar."""
    member = _MEMBER.fullmatch(path)
    return member["container"] if member else path


def _open(path: str) -> IO[bytes]:
    member = _MEMBER.fullmatch(path)
    if not member:
        return open(path, "rb")
    container = member["container"]
    openers = _members(container, file_stamp(container))
    return openers[member["name"]]()


@contextmanager
def _reading(path: str) -> Iterator[IO[bytes]]:
    """Open a file or a member. A failure to open or to read it is a `SceneError`."""
    try:
        with _open(path) as stream:
            yield stream
    except READ_ERRORS as error:
        name = os.path.basename(path)
        raise SceneError(f"{name} cannot be read ({error}). Download it again") from error


def read_bytes(path: str) -> bytes:
    """Read a metadata file from disk, a container or a URL, up to `remote.MAX_METADATA_BYTES`."""
    if remote.is_remote(path):
        return remote.fetch(path)
    with _reading(path) as stream:
        return stream.read(remote.MAX_METADATA_BYTES)


def content_digest(path: str) -> str:
    """A hash of all the bytes of a file or a member."""
    digest = xxhash.xxh3_128()
    with _reading(path) as stream:
        while block := stream.read(_DIGEST_BLOCK_BYTES):
            digest.update(block)
    return digest.hexdigest()


def read_head(path: str) -> bytes:
    """Read enough of a file to tell what it is, or nothing if it cannot be read."""
    try:
        if remote.is_remote(path):
            return remote.fetch(path)
        with _reading(path) as stream:
            return stream.read(_HEAD_BYTES)
    except SceneError:
        logger.debug("Passing over %s, which cannot be read", remote.base_name(path))
        return b""
