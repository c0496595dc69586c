"""The fields of tiles and scenes that a user can test and group by."""

from collections.abc import Callable

from imgret.archive.scene_table import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError

HEAT_FIELDS = ("hot_pixels", "hot_area", "confidence", "temperature_k", "power_mw", "saturated")
# The figures of a tile, which an event and a scene have too.
TILE_FIELDS = (*HEAT_FIELDS, "lower_bound", "cloud", "valid", "lon", "lat")
# These follow from where a line lies. `nearest_place` is for when `place` is a user's attribute.
PLACE_NAMES = ("place", "nearest_place")
PLACE_FIELDS = (*PLACE_NAMES, "place_km")
# And these from what was seen there before. Only a hot event has them.
PAST_FIELDS = ("earlier_hot", "earlier_clear")
_LINE_FIELDS = (*TILE_FIELDS, *PLACE_FIELDS, *PAST_FIELDS)
# Goes before a user's attribute whose name is also a figure's, as in scene_confidence.
OWN_PREFIX = "scene_"
SCENE_FIELDS: dict[str, Callable[[SceneRecord], str | None]] = {
    "scene": lambda scene: scene.name,
    "source": lambda scene: scene.source,
    "sensor": lambda scene: scene.sensor,
    "date": lambda scene: scene.date,
    "year": lambda scene: scene.date and scene.date[: len("2017")],
    "month": lambda scene: scene.date and scene.date[: len("2017-03")],
}


def is_of_lines(field: str, snapshot: Snapshot) -> bool:
    """Whether a field belongs to a tile or an event, and not to a scene as a whole."""
    return field in _LINE_FIELDS and not (field == "place" and field in snapshot.attributes)


def scene_values(snapshot: Snapshot, field: str) -> list[str | None]:
    """A built-in field or one of the user's attributes, for each of `snapshot.scenes`."""
    if field in SCENE_FIELDS:
        return [SCENE_FIELDS[field](scene) for scene in snapshot.scenes]
    if is_of_lines(field, snapshot):
        raise InputError(
            f"{field} belongs to tiles, and can only be tested with --where. "
            "Use a field of scenes here."
        )
    if field.removeprefix(OWN_PREFIX) in _LINE_FIELDS:
        field = field.removeprefix(OWN_PREFIX)
    if field not in snapshot.attributes:
        known = ", ".join([*_LINE_FIELDS, *SCENE_FIELDS, *sorted(snapshot.attributes)])
        raise InputError(
            f"There is no field {field!r}. Use one of {known}; "
            "or add it with: imgret attributes FILE.csv"
        )
    return [snapshot.attributes[field].get(scene.key) for scene in snapshot.scenes]
