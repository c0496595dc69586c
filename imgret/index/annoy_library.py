"""Loading Annoy, which is compiled for the machine that installed it and crashes on another."""

import subprocess
import sys
from functools import cache
from typing import Any

from imgret.errors import ArchiveError
from imgret.metric.model import LOOK_SIZE

_SELF_CHECK = f"""
import annoy
index = annoy.AnnoyIndex({LOOK_SIZE}, "euclidean")
for item in range(300):
    index.add_item(item, [(item * axis * axis + item) % 307 for axis in range({LOOK_SIZE})])
index.build(2, 1)
raise SystemExit(len(index.get_nns_by_item(0, 5, 1000)) != 5)
"""
_REINSTALL = (
    "ANNOY_COMPILER_ARGS=-O3,-std=c++14,-fpermissive,-DANNOYLIB_MULTITHREADED_BUILD "
    "pip install --force-reinstall --no-cache-dir --no-binary annoy annoy"
)


def new_annoy_index() -> Any:
    """An empty `AnnoyIndex` for looks."""
    return _annoy_class()(LOOK_SIZE, "euclidean")


@cache
def _annoy_class() -> Any:
    # A child process tries it first, and takes the crash if there is one.
    command = [sys.executable, "-P", "-c", _SELF_CHECK]
    if subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL).returncode:
        raise ArchiveError(
            "Annoy does not work on this machine, perhaps because it was compiled for another "
            f"processor. Reinstall it: {_REINSTALL}. Until then, query with --exact."
        )
    from annoy import AnnoyIndex

    return AnnoyIndex
