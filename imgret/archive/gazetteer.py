"""An archive's places, found by name or by what lies near them."""

import difflib
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from imgret.archive.place_table import NamedPlace
from imgret.errors import InputError
from imgret.geo.sphere import compass_point, nearest, offsets_from, on_sphere

# A place's own ground: what is ingested for it, and counts in its history. Few flows go further.
RADIUS_METRES = 10_000.0
# What lies further than this from every place is at none, but still has its distance.
MAX_NAMED_KM = 30
# An outline is stood in for by points so many degrees apart, and by about this many at most.
_OUTLINE_STEP = 0.001
_MAX_OUTLINE_POINTS = 500
# Nearer than this to a summit, a direction would only be noise.
_AT_THE_PLACE_KM = 0.1


@dataclass(frozen=True)
class Whereabouts:
    """For each of some points, its place's `index` (or -1), and the `km` to the nearest one."""

    index: np.ndarray
    km: np.ndarray


class Gazetteer:
    def __init__(self, places: Sequence[NamedPlace]) -> None:
        self.places = places

    def __bool__(self) -> bool:
        return bool(self.places)

    def named(self, name: str) -> NamedPlace:
        """Letter case, accents and the order of words do not matter, as in Lengai, Ol Doinyo."""
        wanted = name_key(name)
        found = [place for place in self.places if place.name == name] or [
            place for place in self.places if name_key(place.name) == wanted
        ]
        found = found or [
            one for one in self.places if name_key(one.name.partition(" (")[0]) == wanted
        ]
        if len(found) == 1:
            return found[0]
        if found:
            names = " or ".join(place.name for place in found)
            raise InputError(f"{name!r} could be {names}. Give one of those.")
        by_key = {name_key(place.name): place.name for place in self.places}
        if close := difflib.get_close_matches(wanted, by_key, 1):
            raise InputError(f"The archive has no place {name!r}. Did you mean {by_key[close[0]]}?")
        raise InputError(f"The archive has no place {name!r}. Add it with: imgret places add")

    def locate(self, lon: np.ndarray, lat: np.ndarray) -> Whereabouts:
        """Of two outlines that hold a point, the smaller has it."""
        index = np.full(len(lon), -1)
        km = np.full(len(lon), np.nan)
        known = np.flatnonzero(np.isfinite(lon + lat))
        if not (self.places and len(known)):
            return Whereabouts(index, km)
        points, owners = self._points
        found, metres = nearest(on_sphere(lon[known], lat[known]), points)
        index[known] = owners[found]
        km[known] = (metres / 1000).round(2)
        for number, outline in sorted(self._outlines.items(), key=lambda item: -item[1].area):
            import shapely

            inside = shapely.contains_xy(outline, lon, lat)
            index[inside] = number
            km[inside] = 0
        index[km > MAX_NAMED_KM] = -1
        return Whereabouts(index, km)

    def near(self, lon: np.ndarray, lat: np.ndarray) -> list[NamedPlace]:
        """All that could have any of some points on their ground."""
        known = np.isfinite(lon + lat)
        if not (self.places and known.any()):
            return []
        points, owners = self._points
        _, metres = nearest(points, on_sphere(lon[known], lat[known]))
        indexes = {*owners[metres <= MAX_NAMED_KM * 1000].tolist()}
        for number, outline in self._outlines.items():
            import shapely

            if shapely.contains_xy(outline, lon, lat).any():
                indexes.add(number)
        return [self.places[index] for index in sorted(indexes)]

    def names(self, indexes: np.ndarray) -> list[str | None]:
        return [self.places[index].name if index >= 0 else None for index in indexes.tolist()]

    def words(self, index: int, km: float, lon: float, lat: float) -> str | None:
        """As in "Etna, 1.2 km SE"."""
        if index < 0:
            return None
        place = self.places[index]
        if km < _AT_THE_PLACE_KM:
            return place.name
        direction = compass_point(*offsets_from(place.lon, place.lat, lon, lat))
        return f"{place.name}, {km:.1f} km {direction}"

    @cached_property
    def _outlines(self) -> dict[int, Any]:
        return {n: ground_of(place) for n, place in enumerate(self.places) if place.outline}

    @cached_property
    def _points(self) -> tuple[np.ndarray, np.ndarray]:
        """Summits and points along outlines, with the index of the place of each."""
        degrees = [np.array([(place.lon, place.lat) for place in self.places])]
        owners = [np.arange(len(self.places))]
        for number, outline in self._outlines.items():
            import shapely

            step = max(_OUTLINE_STEP, outline.length / _MAX_OUTLINE_POINTS)
            edge = shapely.segmentize(outline.simplify(step / 4), step)
            degrees.append(shapely.get_coordinates(edge))
            owners.append(np.full(len(degrees[-1]), number))
        return on_sphere(*np.concatenate(degrees).T), np.concatenate(owners)


def ground_of(place: NamedPlace, metres: float | None = None) -> Any:
    """Its outline, or else the circle round it; in degrees."""
    import shapely

    from imgret.geo.areas import circle

    if place.outline:
        return shapely.from_wkb(place.outline)
    return circle(place.lon, place.lat, RADIUS_METRES if metres is None else metres)


def name_key(name: str) -> str:
    """What the spellings of a name share."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    bare = "".join(letter for letter in letters if not unicodedata.combining(letter))
    words = re.findall(r"[^\W_]+", re.sub("['\u02bb\u2018\u2019]", "", bare))
    return " ".join(sorted(words))
