"""Each item's group: its value in a column, such as site, of the annotations or the archive."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from imgret.archive.fields import PLACE_NAMES, SCENE_FIELDS, scene_values
from imgret.archive.snapshot import Snapshot
from imgret.evaluation.items import Items
from imgret.evaluation.matching import Marking
from imgret.io.text import folded
from imgret.search.places import gazetteer_for


def groups_in_column(items: Items, column: str, markings: Sequence[Marking]) -> list[str] | None:
    """Each item's value: its own annotation's, else its scene's, else "".

    None if neither the annotations nor the archive fill that column in.
    """
    is_stated = column in items.snapshot.attributes or _annotated_values(markings, column)
    if column in PLACE_NAMES and not is_stated:
        return _places(items, column)
    by_scene = _archive_values(items.snapshot, column)
    # A scene's own name and date are the archive's to give, however a table spells them.
    archive_decides = column in SCENE_FIELDS and all(by_scene.values())
    by_marking = {} if archive_decides else _annotated_values(markings, column)
    if not by_marking and not any(by_scene.values()):
        return None

    by_scene |= _unanimous_by_scene(by_marking)
    groups = [by_scene.get(serial) or "" for serial in items.serials.tolist()]
    for marking, value in by_marking.items():
        for item in items.marked_by(marking):
            groups[item] = value
    return groups


def _places(items: Items, column: str) -> list[str]:
    """An item that spans several places is at that of its hottest tile, or else of its nearest."""
    places = gazetteer_for(column, items.snapshot)
    found = places.locate(items.tiles["lon"], items.tiles["lat"])
    owners = np.repeat(np.arange(len(items.starts) - 1), np.diff(items.starts))
    order = np.lexsort((found.km, -items.tiles["hot_area"], found.index < 0, owners))
    return [name or "" for name in places.names(found.index[order[items.starts[:-1]]])]


def _archive_values(snapshot: Snapshot, column: str) -> dict[int, str | None]:
    """Each scene's value, by its serial."""
    if column not in SCENE_FIELDS and column not in snapshot.attributes:
        return {}
    serials = [scene.serial for scene in snapshot.scenes]
    return dict(zip(serials, scene_values(snapshot, column), strict=True))


def _annotated_values(markings: Sequence[Marking], column: str) -> dict[Marking, str]:
    """Each marking's value. "Etna" and "ETNA" are one value, spelt as it first stands."""
    first_spelling: dict[str, str] = {}
    values = {}
    for marking in markings:
        value = marking.annotation.attributes.get(column)
        if value is not None:
            values[marking] = first_spelling.setdefault(folded(value), value)
    return values


def _unanimous_by_scene(by_marking: dict[Marking, str]) -> dict[int, str]:
    """The value of each scene whose markings all give the same one."""
    in_scene = defaultdict(set)
    for marking, value in by_marking.items():
        in_scene[marking.serial].add(value)
    return {serial: values.pop() for serial, values in in_scene.items() if len(values) == 1}
