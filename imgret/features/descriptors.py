"""How descriptors are laid out and stored.

A descriptor is the numbers that a tile's pixels are reduced to, before any fit. It is a row of
blocks, such as the band statistics or the means of one layer of a network.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# Archives record this. Raise it whenever the same pixels would give other descriptors.
VERSION = 1

# The byte that a coarse block's greatest value becomes. It is one short of 255, because rounding
# the step to float16 can make the step smaller.
_TOP_LEVEL = 254
# Keeps the step of an all-zero block above zero, and among float16's normal numbers.
_MIN_STEP = 1e-4
# Just inside float16's range, which ends at 65,504.
_MAX_VALUE = 6e4


@dataclass(frozen=True)
class Block:
    """A descriptor's values of one kind. Archives store these fields in their settings.

    Attributes:
        name: The block's field in a stored record.
        size: How many values it holds.
        weight: How much it counts in the fit, against the other blocks.
        coarse: Whether each value is stored as a byte, which counts steps of a size that is stored
            for each tile. Such values must not be negative. Other blocks are stored as float16.
    """

    name: str
    size: int
    weight: float
    coarse: bool = False


def record_type(blocks: Sequence[Block]) -> np.dtype:
    """Return the structured type of one tile's descriptor."""
    fields: list[tuple[str, str, tuple[int]]] = []
    for block in blocks:
        if block.coarse:
            fields.append((block.name, "u1", (block.size,)))
            fields.append((_step_field(block), "<f2", (1,)))
        else:
            fields.append((block.name, "<f2", (block.size,)))
    return np.dtype(fields)


def encode(blocks: Sequence[Block], values: Sequence[np.ndarray]) -> np.ndarray:
    """Pack one (tiles, block size) array for each block into one record for each tile."""
    records = np.empty(len(values[0]), record_type(blocks))
    for block, value in zip(blocks, values, strict=True):
        if block.coarse:
            greatest = value.max(axis=1, keepdims=True)
            step = np.maximum(greatest / _TOP_LEVEL, _MIN_STEP).astype(np.float16)
            records[_step_field(block)] = step
            records[block.name] = value / step + 0.5  # the cast truncates, so this rounds
        else:
            records[block.name] = value.clip(-_MAX_VALUE, _MAX_VALUE)
    return records


def decode(blocks: Sequence[Block], records: np.ndarray) -> np.ndarray:
    """Unpack records into one float32 row for each tile, with the blocks side by side."""
    total_size = sum(block.size for block in blocks)
    values = np.empty((len(records), total_size), np.float32)
    start = 0
    for block in blocks:
        columns = values[:, start : start + block.size]
        columns[:] = records[block.name]
        if block.coarse:
            columns *= records[_step_field(block)].astype(np.float32)
        start += block.size
    return values


def _step_field(block: Block) -> str:
    return f"{block.name} step"
