"""The fields of tiles and scenes that a user can test and group by."""

from collections.abc import Callable

from imgret.archive.scene_table import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError

HEAT_FIELDS = ("hot_pixels", "hot_area", "confidence", "temperature_k", "power_mw", "saturated")
# The figures of a tile, which an event and a scene have too.
TILE_FIELDS = (*HEAT_FIELDS, "lower_bound", "cloud", "valid", "lon", "lat")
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


def scene_values(snapshot: Snapshot, field: str) -> list[str | None]:
    """A built-in field or one of the user's attributes, for each of `snapshot.scenes`."""
    if field in SCENE_FIELDS:
        return [SCENE_FIELDS[field](scene) for scene in snapshot.scenes]
    if field in TILE_FIELDS:
        raise InputError(
            f"{field} belongs to tiles, and can only be tested with --where. "
            "Use a field of scenes here."
        )
    if field.removeprefix(OWN_PREFIX) in TILE_FIELDS:
        field = field.removeprefix(OWN_PREFIX)
    if field not in snapshot.attributes:
        known = ", ".join([*TILE_FIELDS, *SCENE_FIELDS, *sorted(snapshot.attributes)])
        raise InputError(
            f"There is no field {field!r}. Use one of {known}; "
            "or add it with: imgret attributes FILE.csv"
        )
    return [snapshot.attributes[field].get(scene.key) for scene in snapshot.scenes]
