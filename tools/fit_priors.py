"""Write what turning a picture does to the built-in networks: imgret/features/priors.npz.

It needs `ucmerced` and `eurosat` in the folder that IMGRET_DATA names, and reads no label. Changing
the cells' projection changes what is stored, so it calls for a new descriptor version.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import linalg

from imgret.features.cells import AXES
from imgret.features.describer import Batch, Describer
from imgret.features.networks import TAPS, resnet
from imgret.features.priors import FILE

TARGET = Path(__file__).parents[1] / "imgret/features" / FILE
DATA = Path(os.environ["IMGRET_DATA"])

VIEWS = 4
# Aerial chips are also shrunk, and each gives several pieces of ground.
AERIAL_ZOOMS = (1, 0.7, 0.5)
# Of each of EuroSAT's classes, the chips that no benchmark of rare kinds stores or asks with.
SATELLITE_CHIPS = slice(300, 400)
# A few pictures have their bands shuffled, to stand for infrared colours.
SHUFFLED_SHARE = 0.1
# Views differ by these standard deviations: of log zoom, log contrast, brightness and tint.
ZOOM, CONTRAST, BRIGHTNESS, TINT = 0.15, 0.2, 0.05, 0.015

# A cell is measured as the middle three by three of a picture of eight by eight.
CELL_PICTURE = 128
MIDDLE = np.s_[3:6, 3:6]
STD_FLOOR = 0.02
# Added to the views' variance in every direction, as a multiple of its mean.
RIDGE = 3
# Each axis is stored with this standard deviation, in bytes. Single cells vary about twice as much.
BYTES_PER_STD = 14

TILE = 64
# More directions ranked rare kinds no better.
TURN_DIRECTIONS = 32


def grounds(random: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
    """Pictures, each with a point in it and a zoom."""
    for path in sorted(DATA.glob("ucmerced/*/*")):
        picture = np.asarray(Image.open(path).convert("RGB"))
        for zoom in AERIAL_ZOOMS:
            yield picture, random.uniform(0.2, 0.8, 2) * len(picture), zoom
    for folder in sorted(DATA.glob("eurosat/*/")):
        for path in sorted(folder.iterdir())[SATELLITE_CHIPS]:
            picture = np.asarray(Image.open(path).convert("RGB"))
            yield picture, np.full(2, len(picture) / 2), 1


def view_of(
    image: Image.Image, point: np.ndarray, zoom: float, side: int, random: np.random.Generator
) -> np.ndarray:
    """(3, side, side) brightness: turned, perhaps mirrored, and half the time in other light."""
    jitter = random.integers(2)
    angle = random.uniform(0, 2 * np.pi)
    cos, sin = np.cos(angle), np.sin(angle)
    matrix = np.array([[cos, -sin], [sin, cos]]) * [random.choice([-1, 1]), 1]
    matrix /= zoom * np.exp(jitter * random.normal(0, ZOOM))
    transform = np.c_[matrix, point - matrix @ [side / 2, side / 2]].ravel()
    view = image.transform(
        (side, side), Image.Transform.AFFINE, transform, Image.Resampling.BICUBIC
    )
    light = np.asarray(view) / 255
    mean = light.mean()
    light = mean + (light - mean) * np.exp(jitter * random.normal(0, CONTRAST))
    light += jitter * (random.normal(0, BRIGHTNESS) + random.normal(0, TINT, 3))
    return light.transpose(2, 0, 1).astype(np.float32)


def batches(side: int) -> Iterator[Batch]:
    """The views of each piece of ground. They are the same on every run."""
    random = np.random.default_rng(0)
    for picture, point, zoom in grounds(random):
        if random.random() < SHUFFLED_SHARE:
            picture = picture[..., random.permutation(3)]
        image = Image.fromarray(np.pad(picture, [(side, side), (side, side), (0, 0)], "symmetric"))
        views = np.array([view_of(image, point + side, zoom, side, random) for _ in range(VIEWS)])
        yield Batch(views, views, views, ())


def between_views(values: np.ndarray) -> np.ndarray:
    """The covariance among the views of each ground, of (grounds, views, values)."""
    differences = (values - values.mean(1, keepdims=True)).reshape(-1, values.shape[-1])
    return differences.T @ differences / len(differences)


def cell_projection(network: Describer) -> dict[str, np.ndarray]:
    """The directions in which grounds differ most, for how much the views of one ground do."""
    features = np.array(
        [
            [network.mapper.features(early)[MIDDLE].mean((0, 1)) for early in outputs[-1]]
            for outputs in map(network.describe, batches(CELL_PICTURE))
        ]
    )
    gain = 1 / (features.std((0, 1)) + STD_FLOOR)
    noise = between_views(features * gain)
    noise += RIDGE * noise.diagonal().mean() * np.eye(len(gain))
    total = np.cov((features * gain).reshape(-1, len(gain)).T)
    strengths, directions = linalg.eigh(total, noise)  # weakest first
    axes = (BYTES_PER_STD * gain[:, None] * directions / np.sqrt(strengths.clip(1e-9)))[:, ::-1]
    axes = axes[:, :AXES].astype(np.float16)
    return {"centre": features.mean((0, 1)) @ axes, "axes": axes}


def turn_noise(network: Describer) -> dict[str, np.ndarray]:
    """For each block, the main directions as rows, and then each value's remaining deviation."""
    outputs = [network.describe(batch)[:-1] for batch in batches(TILE)]
    values = np.array([np.hstack(blocks) for blocks in outputs])
    std = values.std((0, 1)) + STD_FLOOR
    variances, directions = np.linalg.eigh(between_views(values / std))  # weakest first
    factors = (directions * np.sqrt(variances.clip(0))).T * std
    rest = np.linalg.norm(factors[:-TURN_DIRECTIONS], axis=0)
    noise = np.vstack([factors[-TURN_DIRECTIONS:], rest]).astype(np.float16)
    ends = np.cumsum([block.shape[1] for block in outputs[0]])
    return dict(zip(network.block_weights, np.hsplit(noise, ends[:-1]), strict=True))


def main() -> None:
    priors = {}
    for name in TAPS:
        network = resnet(name, None)
        priors |= {f"{name} cell {key}": value for key, value in cell_projection(network).items()}
        priors |= {f"turn {block}": value for block, value in turn_noise(network).items()}
    np.savez_compressed(TARGET, **priors)


if __name__ == "__main__":
    main()
