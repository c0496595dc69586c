"""A simulated volcano, and its passes."""

import numpy as np
from builders import UTM, at, ground, ingest, scene, with_lava
from pyproj import Transformer

import imgret

CLOUD = np.array([0.7, 0.7, 0.7, 0.7, 0.55, 0.45])[:, None, None]


def position(row=64, col=64, east=0):
    """The longitude and latitude of a pixel in a scene placed by `at`."""
    to_degrees = Transformer.from_crs(UTM, 4326, always_xy=True)
    return to_degrees.transform(*(at(east=east) * (col, row)))


def clouded(values, top=0, bottom=None):
    values = values.copy()
    values[:, top:bottom, top:bottom] = CLOUD + values[:, top:bottom, top:bottom] / 20
    return values


def passes(folder, sides, east=0):
    """A scene for each date, with a square of lava of that side in pixels, or "cloud"."""
    paths = []
    for date, side in sides.items():
        values = ground(int(date.replace("-", "")) + east)
        values = clouded(values) if side == "cloud" else with_lava(values, 60, 60, side, side)
        paths.append(scene(folder / f"{east}_{date}.tif", values, transform=at(east=east)))
    return paths


def watched(folder, **watch):
    """An archive that has the place Alder, a watch on it if one is given, and no scene yet."""
    archive = imgret.Archive.create(folder / "archive")
    archive.add_places("Alder", at=position())
    if watch:
        archive.add_watch("alder", **{"place": "Alder"} | watch)
    return archive


def arrive(archive, sides, east=0):
    return ingest(passes(archive.folder.parent / "in", sides, east), archive.folder)
