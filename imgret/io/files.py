"""Writing files whole, and fingerprints."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import xxhash

from imgret.errors import InputError
from imgret.io.paths import PathLike


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary path that becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Hidden, so that no listing finds it; the suffix is kept for writers that go by it.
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
    """Like `replacing`, for a file that the user named: a failure to write is an `InputError`."""
    try:
        with replacing(Path(path)) as temporary:
            yield temporary
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"Cannot write {path}: {cause}. Choose another place.") from error


def fingerprint(*values: object) -> str:
    """Sixteen hex digits that stand for the values, the same in every process."""
    return xxhash.xxh3_64_hexdigest(repr(values).encode(errors="replace"))
