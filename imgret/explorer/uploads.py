"""The files that have been dropped on the page."""

import re
import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path

from imgret.errors import InputError

# The oldest are deleted, which bounds the disk that a long session uses.
MAX_UPLOADS = 20
SUFFIXES = (".tif", ".tiff", ".jp2", ".png", ".jpg", ".jpeg", ".webp")
# Well inside what any file system allows.
_MAX_NAME = 120


@dataclass(frozen=True)
class Uploads:
    """Each upload has a folder of its own, so that one can never be another's sidecar."""

    scratch: Path

    def save(self, name: str, content: bytes) -> str:
        """Returns the token that stands for the file."""
        if not name.lower().endswith(SUFFIXES):
            raise InputError(
                f"{name} cannot be an example. Drop a file ending in {', '.join(SUFFIXES)}."
            )
        by_age = sorted(self.scratch.glob("upload-*"), key=lambda folder: folder.stat().st_mtime)
        for old in by_age[: 1 - MAX_UPLOADS]:
            shutil.rmtree(old, ignore_errors=True)
        token = f"upload-{uuid.uuid4().hex}"
        safe_name = re.sub(r"[^A-Za-z0-9.()-]", "_", name)[-_MAX_NAME:].lstrip(".")
        (self.scratch / token).mkdir()
        (self.scratch / token / safe_name).write_bytes(content)
        return token

    def path_of(self, token: str) -> Path:
        if re.fullmatch(r"upload-[0-9a-f]{32}", token):
            for path in (self.scratch / token).glob("*"):
                return path
        raise InputError("That file is no longer here. Drop it again.")
