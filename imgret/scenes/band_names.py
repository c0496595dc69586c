"""The roles of a scene's bands: by the user's word, else their labels, else their colours."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from imgret.errors import SceneError
from imgret.scenes.clouds import MASKS
from imgret.scenes.given import RENAMED_TO, Calibration
from imgret.scenes.labels import (
    band_number,
    band_numbers,
    may_be_landsat_infrared,
    mentions,
    role_of,
    sensor_of,
)
from imgret.scenes.sensors import (
    DEFAULT_ROLES,
    OLI,
    RGB,
    SKIPPED,
    STAND_INS,
    TM,
    Sensor,
    is_unnamed,
    unnamed_role,
)

# ArcGIS, GDAL and Earth Engine call bands by their place in the file when they know no better.
_PLACE = re.compile(r"(?:[Bb]and[_ ]?|BAND[_ ]?|b)0*(\d+)")


@dataclass(frozen=True)
class Naming:
    """The role of each band, None for one that has none.

    Attributes:
        given: The user's names, if they were used, in the form that an archive can remember.
    """

    roles: list[str | None]
    sensor: Sensor | None
    given: tuple[str, ...] = ()


def images_in(descriptions: Sequence[str]) -> dict[str, dict[int, str]]:
    """The labels of each image in a file, by their positions. Most files hold one, called "".

    Earth Engine's toBands() puts several in one, with each image's id before its labels.
    """
    places = [match and int(match[1]) for match in map(_PLACE.fullmatch, descriptions)]
    if places == list(range(1, len(descriptions) + 1)):
        return {"": dict.fromkeys(range(len(descriptions)), "")}
    by_id: dict[str, dict[int, str]] = defaultdict(dict)
    for position, description in enumerate(descriptions):
        if last := [*mentions(description)][-1:]:
            is_plain = band_number(description) or role_of(description)
            image_id = "" if is_plain else last[0].before
            by_id[image_id][position] = description if is_plain else last[0].label
    images = {image_id: labels for image_id, labels in by_id.items() if len(labels) > 1}
    with_ids = {
        image_id: labels for image_id, labels in images.items() if re.search(r"\d", image_id)
    }
    if len(with_ids) > 1:
        return with_ids
    # Beside plain labels, SNAP has such as view_zenith_B4.
    image_id = "" if "" in images else max(images, key=lambda one: len(images[one]), default="")
    return {image_id: dict(enumerate(descriptions)) | images.get(image_id, {})}


def name_bands(labels: Sequence[str], names: Sequence[str], given: Calibration) -> Naming:
    """Name the bands of one file, or a set of one-band files in the order of their numbers.

    Args:
        labels: What each is called; empty if nothing.
        names: The texts that may tell the sensor, the most telling first.
        given: What the user says.
    """
    sensor = sensor_of(names, labels)
    given = given.for_sensor(sensor)
    own = _own_roles(labels, sensor, given)
    renamed = _renamed_by_pairs(labels, own, sensor, given)
    if renamed := renamed or _renamed_in_order(labels, own, sensor, given):
        roles, remembered = renamed
        return Naming(roles, sensor or sensor_of([], given.names), remembered)
    is_raw_archive = any(map(is_unnamed, given.kept(sensor)))
    if may_be_landsat_infrared(labels) and not (sensor and sensor.roles) and not is_raw_archive:
        raise SceneError(
            "its bands are numbered, but nothing tells by which sensor. Put that in the name of "
            f"the file or its folder, or give --bands {_pairs(labels, OLI)} for Landsat 8 or 9, "
            f"or --bands {_pairs(labels, TM)} for Landsat 4 to 7"
        )
    _refuse_repeats(labels, own)
    return Naming(own, sensor)


def by_colour(colours: Sequence[str]) -> list[str | None]:
    """The roles of bands that have no labels."""
    if tuple(colours) == (*RGB, "undefined"):  # aerial four-band imagery, such as NAIP
        return [*RGB, "nir"]
    return [colour if colour in RGB else None for colour in colours]


def _own_roles(
    labels: Sequence[str], sensor: Sensor | None, given: Calibration
) -> list[str | None]:
    """A label that imgret does not know is its own role, if the user asks for it."""
    asked_for = {*given.wanted, *(name.lower() for name in given.names if not band_number(name))}
    return [
        role_of(label, sensor) or (label.lower() if label.lower() in asked_for else None)
        for label in labels
    ]


_Renamed = tuple[list[str | None], tuple[str, ...]]


def _renamed_by_pairs(
    labels: Sequence[str], own: Sequence[str | None], sensor: Sensor | None, given: Calibration
) -> _Renamed | None:
    if not any(RENAMED_TO in name for name in given.bands):
        return None
    new_roles: Mapping[str, str] = {
        name.rpartition(RENAMED_TO)[0].strip().lower(): role
        for name, role in zip(given.bands, given.roles(sensor), strict=True)
        if RENAMED_TO in name
    }
    renamed = [
        new_roles.get(label.lower()) or new_roles.get(unnamed_role(number))
        for number, label in enumerate(labels, 1)
    ]
    # Remembered pairs were for files of just those labels.
    if not any(renamed) or (not given.renames and len(set(renamed) - {None}) < len(new_roles)):
        return None
    kept = [None if role in renamed else role for role in own]
    return [new or old for new, old in zip(renamed, kept, strict=True)], given.bands


def _renamed_in_order(
    labels: Sequence[str], own: Sequence[str | None], sensor: Sensor | None, given: Calibration
) -> _Renamed | None:
    """A name for each band, masks aside. Names that the file has itself only choose among them."""
    places = list(range(len(labels)))
    if len(given.bands) != len(places):
        places = [place for place in places if own[place] not in MASKS]
    if len(given.bands) != len(places) or any(RENAMED_TO in name for name in given.bands):
        return None
    if not given.renames and (any(own) or band_numbers(labels)):
        return None
    roles = given.roles(sensor)
    if all(role in own or STAND_INS.get(role, role) in own for role in roles):
        return None
    renamed = list(own)
    for place, role in zip(places, roles, strict=True):
        renamed[place] = role
    if not all(labels) or len(set(labels)) < len(labels):
        return renamed, given.bands
    pairs = (f"{labels[place]}{RENAMED_TO}{renamed[place]}" for place in places)
    return renamed, tuple(pairs)


def _refuse_repeats(labels: Sequence[str], roles: Sequence[str | None]) -> None:
    """Of B4 and B4_1, or of B4_min and B4_max, either may be the one with the eruption."""
    for role in DEFAULT_ROLES:
        rivals = [label for label, own in zip(labels, roles, strict=True) if own == role]
        if len(rivals) > 1:
            raise SceneError(
                f"{rivals[0]} and {rivals[1]} could both be its {role} band. Name all "
                f"{len(labels)} in order with --bands, with {SKIPPED[0]} for those to leave out"
            )


def _pairs(labels: Sequence[str], sensor: Sensor) -> str:
    roles = ((label, role_of(label, sensor)) for label in labels)
    usual = (*DEFAULT_ROLES, "nir")
    return ",".join(f"{label}{RENAMED_TO}{role}" for label, role in roles if role in usual)
