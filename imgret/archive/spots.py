"""Unnamed places: the spots where heat has recurred. They serve until a place is named."""

import numpy as np

from imgret.archive.catalogue import Catalogue
from imgret.archive.place_table import NamedPlace
from imgret.geo.sphere import nearest, on_sphere

# Heat on two dates is at one spot if it lies this near. Scenes are placed to some tens of metres,
# and a vent's heat wanders across its crater.
SAME_SPOT_METRES = 500
MIN_DATES = 2
# The craters and flows of one volcano lie within this, and make one place.
SPACING_METRES = 5000
# Points are counted in cubes. Any two that lie close share a cube in one of four such lattices.
_SHIFTS = np.arange(4) * SAME_SPOT_METRES / 2


def update_spots(catalogue: Catalogue) -> None:
    """A spot keeps its name for as long as it has its heat. Needs the writer's lock."""
    if catalogue.places.all(unnamed=False):
        return
    held = catalogue.places.all(unnamed=True)
    rows = catalogue.objects.dated_positions()
    lon, lat = np.reshape([row[:2] for row in rows], (-1, 2)).T
    dates = np.array([row[2] for row in rows])
    points = on_sphere(lon, lat)
    is_free = np.ones(len(rows), bool)
    faded = []
    if held:
        owners, metres = nearest(points, on_sphere(*np.transpose([(p.lon, p.lat) for p in held])))
        is_free = metres > SPACING_METRES
        seen = {*zip(owners[~is_free].tolist(), dates[~is_free].tolist(), strict=True)}
        counts = np.bincount([owner for owner, _ in seen], minlength=len(held))
        faded = [place for place, count in zip(held, counts, strict=True) if count < MIN_DATES]
    free = np.flatnonzero(is_free)
    found = free[recurring(points[free], dates[free])]
    if faded or len(found):
        with catalogue.transaction():
            catalogue.places.delete(faded)
            catalogue.places.put(_spot(float(lon[index]), float(lat[index])) for index in found)


def recurring(points: np.ndarray, dates: np.ndarray) -> list[int]:
    """The indexes of points `on_sphere` that stand for a spot each, the most often hot first."""
    if len(set(dates.tolist())) < MIN_DATES:
        return []
    days = np.unique(dates, return_inverse=True)[1]
    counts = np.max([_dates_in_cube(points + shift, days) for shift in _SHIFTS], 0)
    ranked = np.argsort(-counts, kind="stable")
    ranked = ranked[counts[ranked] >= MIN_DATES]
    chosen = []
    while len(ranked):
        gaps = np.linalg.norm(points[ranked] - points[ranked[0]], axis=1)
        near = ranked[gaps <= SAME_SPOT_METRES]
        from_middle = np.linalg.norm(points[near] - np.median(points[near], 0), axis=1)
        chosen.append(int(near[from_middle.argmin()]))
        ranked = ranked[gaps > SPACING_METRES]
    return chosen


def _dates_in_cube(points: np.ndarray, days: np.ndarray) -> np.ndarray:
    """For each point, on how many days its cube holds any."""
    _, cubes = np.unique(points // (2 * SAME_SPOT_METRES), axis=0, return_inverse=True)
    pairs = np.unique(cubes * (days.max() + 1) + days)
    return np.asarray(np.bincount(pairs // (days.max() + 1))[cubes])


def _spot(lon: float, lat: float) -> NamedPlace:
    name = f"Spot {abs(lat):.2f}{'NS'[lat < 0]} {abs(lon):.2f}{'EW'[lon < 0]}"
    return NamedPlace(name, lon, lat, unnamed=True)
