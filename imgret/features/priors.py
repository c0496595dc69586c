"""What is known of the built-in networks before any archive: how turning a picture moves them.

tools/fit_priors.py measures it, without labels.
"""

from collections.abc import Sequence
from functools import cache
from importlib import resources

import numpy as np

from imgret.features.descriptors import Block

FILE = "priors.npz"


@cache
def cell_projection(network: str) -> tuple[np.ndarray, np.ndarray]:
    """A cell's bytes are its features times the second array, less the first."""
    priors = _read(f"{network} cell ")
    return priors["centre"], priors["axes"]


def turn_noise(blocks: Sequence[Block]) -> tuple[np.ndarray, np.ndarray]:
    """How a descriptor differs between views of the same ground; zeros where that is not known.

    Returns:
        The main directions as rows, each as long as its standard deviation; and each value's own
        standard deviation beside those.
    """
    priors = _read("turn ")
    rows = len(next(iter(priors.values())))
    noise = np.hstack(
        [priors.get(block.name, np.zeros((rows, block.size), np.float32)) for block in blocks]
    )
    return noise[:-1], noise[-1]


def _read(prefix: str) -> dict[str, np.ndarray]:
    with resources.files(__package__).joinpath(FILE).open("rb") as stream, np.load(stream) as file:
        names = [name for name in file if name.startswith(prefix)]
        return {name.removeprefix(prefix): file[name].astype(np.float32) for name in names}
