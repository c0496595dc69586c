"""How descriptors are laid out and stored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

VERSION = 1


@dataclass(frozen=True)
class Block:
    """Values of one kind. `coarse` ones are never negative, and take a byte each; others are float16."""

    name: str
    size: int
    weight: float
    coarse: bool = False


@dataclass(frozen=True)
class Batch:
    """Tiles of equal size, each (n, bands, rows, columns). `picture` is the true-colour part of `light`."""

    reflectance: np.ndarray
    light: np.ndarray
    picture: np.ndarray
    roles: tuple[str, ...]


@dataclass(frozen=True)
class Part:
    """A source of blocks. `describe` returns one (n, size) array for each name in `weights`."""

    weights: dict[str, float]
    describe: Callable[[Batch], Sequence[np.ndarray]]
    coarse: bool = False


def record_type(blocks: Sequence[Block]) -> np.dtype:
    fields: list[tuple[str, str, tuple[int]]] = []
    for block in blocks:
        fields.append((block.name, "u1" if block.coarse else "<f2", (block.size,)))
        if block.coarse:
            fields.append((f"{block.name} step", "<f2", (1,)))
    return np.dtype(fields)


def encode(blocks: Sequence[Block], values: Sequence[np.ndarray]) -> np.ndarray:
    records = np.empty(len(values[0]), record_type(blocks))
    for block, value in zip(blocks, values, strict=True):
        if block.coarse:
            step = records[f"{block.name} step"] = np.maximum(value.max(1, keepdims=True) / 254, 1e-4).astype(
                np.float16
            )
            records[block.name] = value / step + 0.5
        else:
            records[block.name] = value.clip(-6e4, 6e4)
    return records


def decode(blocks: Sequence[Block], records: np.ndarray) -> np.ndarray:
    """(n, total size) float32."""
    values, start = np.empty((len(records), sum(block.size for block in blocks)), np.float32), 0
    for block in blocks:
        target = values[:, start : start + block.size]
        target[:] = records[block.name]
        if block.coarse:
            target *= records[f"{block.name} step"].astype(np.float32)
        start += block.size
    return values
