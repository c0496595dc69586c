"""What this user has let archives do: the receivers to send alerts to, and the code to import.

It is kept among the user's own settings, since an archive may have come from anyone. Each is an
empty file that is named by a digest, so that no webhook's secret is copied.
"""

import hashlib
import logging
import os
from collections.abc import Iterable
from pathlib import Path

log = logging.getLogger(__name__)

# What could not be saved holds until this process ends.
_unsaved: set[str] = set()


def is_accepted(name: str) -> bool:
    return name in _unsaved or os.path.exists(_mark(name))


def accept(names: Iterable[str]) -> None:
    for name in names:
        mark = _mark(name)
        try:
            mark.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            mark.touch()
        except OSError as error:
            _unsaved.add(name)
            log.warning(
                "What you have accepted cannot be saved in %s (%s), so later commands will ask "
                "again. Set XDG_CONFIG_HOME to a folder that can be written.",
                mark.parent,
                error.strerror,
            )


def _mark(name: str) -> Path:
    from platformdirs import user_config_path

    digest = hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()
    return user_config_path("imgret") / "accepted" / digest
