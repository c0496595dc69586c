"""When a schedule last sent what, so that it neither repeats itself nor forgets."""

import json
import logging
import time
from contextlib import suppress
from pathlib import Path

from imgret.io.files import fingerprint, replacing

log = logging.getLogger(__name__)

# Hidden, so that a folder that holds nothing else can still become an archive.
NAME = ".sent.json"
# Runs start a little late or early. Without this share of slack, a weekly bulletin would drift.
_SLACK = 0.002


class Diary:
    """It lies in the archive's folder. If it is lost, the worst is a message too many."""

    def __init__(self, archive: str) -> None:
        self._path = Path(archive, NAME)
        self._times: dict[str, float] = {}
        with suppress(OSError, ValueError, TypeError, AttributeError):
            self._times = {key: float(at) for key, at in json.loads(self._path.read_text()).items()}

    def has(self, *what: object) -> bool:
        return fingerprint(*what) in self._times

    def is_due(self, interval: float, *what: object) -> bool:
        return time.time() - self._times.get(fingerprint(*what), 0) >= interval * (1 - _SLACK)

    def note(self, *what: object) -> None:
        self._times[fingerprint(*what)] = time.time()
        self._save()

    def forget(self, *what: object) -> None:
        if self._times.pop(fingerprint(*what), None):
            self._save()

    def _save(self) -> None:
        try:
            with replacing(self._path) as temporary:
                temporary.write_text(json.dumps(self._times))
        except OSError as error:
            log.warning("%s cannot be written: %s.", self._path, error.strerror)
