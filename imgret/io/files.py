"""Writing files whole, and fingerprints."""

import os
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import xxhash

from imgret.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary path that becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def output_file(path: PathLike) -> Iterator[Path]:
    """`replacing`, for a file that the user named."""
    try:
        with replacing(Path(path)) as temporary:
            yield temporary
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Choose another place.") from error


def fingerprint(*values: object) -> str:
    """Sixteen hex digits that stand for the values, the same in every process."""
    return xxhash.xxh3_64_hexdigest(repr(values).encode(errors="replace"))


def check_outputs(outputs: Iterable[PathLike], suffixes: Collection[str], inputs: Iterable[object] = ()) -> None:
    """Refuse, before any work, a file that has none of the `suffixes` (if there are any) or is also an input."""
    read = {os.path.realpath(part) for given in inputs if given for part in (str(given), *str(given).split("@"))}
    for path in outputs:
        if suffixes and Path(path).suffix.lower() not in suffixes:
            raise InputError(f"Cannot tell what to write to {path}. End its name in {', '.join(suffixes)}.")
        if os.path.realpath(path) in read:
            raise InputError(f"{path} is also an input, and would be overwritten. Choose another name.")
