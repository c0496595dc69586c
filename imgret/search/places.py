"""Testing and leaving out tiles and events by their places."""

from collections.abc import Iterable

import numpy as np

from imgret.archive.fields import is_of_lines, scene_values
from imgret.archive.gazetteer import RADIUS_METRES, Gazetteer, name_key
from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.search.conditions import Condition
from imgret.search.resolved import Resolved


def gazetteer_for(field: str, snapshot: Snapshot) -> Gazetteer:
    """With no place at all, every answer would be empty for no reason that shows."""
    if not snapshot.places:
        raise InputError(
            f"The archive has no places, so {field} is unknown. Add some with: imgret places add"
        )
    return snapshot.places


def passes_place(
    condition: Condition, snapshot: Snapshot, lon: np.ndarray, lat: np.ndarray
) -> np.ndarray:
    places = gazetteer_for(condition.field, snapshot)
    found = places.locate(lon, lat)
    if condition.field == "place_km":
        return condition.test_numbers(found.km)
    if condition.sign in ("=", "!="):  # a misspelt name is an error, and not an empty answer
        wanted = {places.named(choice).name for choice in condition.choices}
        passes = [(place.name in wanted) == (condition.sign == "=") for place in places.places]
    else:
        passes = condition.test_texts([place.name for place in places.places])
    at_no_place = condition.sign == "!="
    return np.array([*passes, at_no_place])[found.index]


def indexes_of_rows(snapshot: Snapshot, rows: np.ndarray, field: str) -> np.ndarray:
    """That of each row's place, or -1."""
    places = gazetteer_for(field, snapshot)
    return places.locate(snapshot.column("lon")[rows], snapshot.column("lat")[rows]).index


def at_own_places(snapshot: Snapshot, examples: Iterable[Resolved]) -> np.ndarray:
    """Which rows lie at an example's place, or near an example that is at none."""
    mask = np.zeros(len(snapshot), bool)
    own_places = []
    for example in examples:
        if not is_of_lines("place", snapshot) and (own := _with_same_attribute(snapshot, example)):
            mask |= np.isin(snapshot.column("scene"), own)
            continue
        tile = example.tiles[:1]
        if np.isnan(tile["lon"]).all():
            raise InputError(
                f"The example {example.example} has no place on the Earth. Drop --other-places."
            )
        (index,) = snapshot.places.locate(tile["lon"], tile["lat"]).index
        if index < 0:
            mask[
                snapshot.rows_near(float(tile["lon"][0]), float(tile["lat"][0]), RADIUS_METRES)
            ] = True
        else:
            own_places.append(index)
    if own_places:
        everywhere = snapshot.places.locate(snapshot.column("lon"), snapshot.column("lat"))
        mask |= np.isin(everywhere.index, own_places)
    return mask


def _with_same_attribute(snapshot: Snapshot, example: Resolved) -> list[int]:
    """The serials of the scenes that the user has given the place of an example's scene."""
    if example.row is None:
        scene = snapshot.scene_from(example.source)
    else:
        scene = snapshot.scene(int(example.tiles["scene"][0]))
    own = scene and snapshot.attributes["place"].get(scene.key)
    values = zip(snapshot.scenes, scene_values(snapshot, "place"), strict=True)
    return [
        one.serial for one, value in values if own and value and name_key(value) == name_key(own)
    ]
