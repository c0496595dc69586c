"""How well the usual recipe ranks, under the same protocols as imgret."""

import csv

import numpy as np
import rasterio
import recipe
from common import DATA, average_precision

from imgret.geo.tiling import origins
from imgret.heat.candidates import seeds
from imgret.scenes.infrared import Infrared


def chip_vectors(name: str, network: str) -> np.ndarray:
    """In the order of the files' names."""
    return recipe.embed_cached(
        [recipe.read_image(path) for path in sorted((DATA / name).glob("*/*.*"))], network
    )


def eruptions(network: str) -> float:
    """The better of two ways to use the recipe: on tiles, or on whole frames."""
    return max(_eruptions(network, tile) for tile in (64, 512))


def _eruptions(network: str, tile: int) -> float:
    """Frames are cut into tiles of their three infrared bands.

    The recipe cannot choose a frame's query tile, so it gets the hottest, as a user would crop.
    """
    with (DATA / "volcanoes/labels.csv").open() as stream:
        labels = list(csv.DictReader(stream))
    distinct: dict[bytes, tuple[int, np.ndarray]] = {}
    members, queries = [], []
    for label in labels:
        with rasterio.open(DATA / "volcanoes/scenes" / label["scene"]) as dataset:
            numbers = dataset.read()
            hot = seeds(Infrared.unflagged(*numbers[::-1] * dataset.scales[0]))
        picture = np.rint(255 * np.sqrt(numbers / 255)).astype(np.uint8).transpose(1, 2, 0)
        windows = [
            np.s_[row : row + tile, col : col + tile]
            for row in origins(hot.shape[0], tile, 0)
            for col in origins(hot.shape[1], tile, 0)
        ]
        members.append(
            [
                distinct.setdefault(picture[w].tobytes(), (len(distinct), picture[w].copy()))[0]
                for w in windows
            ]
        )
        queries.append(members[-1][int(np.argmax([hot[window].sum() for window in windows]))])
    vectors = recipe.embed_cached([picture for _, picture in distinct.values()], network)
    active, sites = (
        np.array([label["label"] == "active" for label in labels]),
        np.array([label["site"] for label in labels]),
    )
    scores = []
    for frame in np.flatnonzero(active):
        likeness, others = vectors @ vectors[queries[frame]], np.flatnonzero(sites != sites[frame])
        scores.append(
            average_precision(
                active[others][np.argsort([-likeness[members[other]].max() for other in others])]
            )
        )
    return float(np.mean(scores))
