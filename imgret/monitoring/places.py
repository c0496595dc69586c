"""Adding and removing an archive's places."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from imgret.archive.catalogue import Catalogue
from imgret.archive.gazetteer import Gazetteer, name_key
from imgret.archive.place_table import NamedPlace
from imgret.archive.spots import update_spots
from imgret.errors import InputError
from imgret.io.paths import PathLike
from imgret.io.tables import Row, column_name, read_rows
from imgret.options.places import AddPlacesOptions

# The Smithsonian lists about 2,700 volcanoes, of the Holocene and the Pleistocene.
MAX_PLACES = 100_000
MAX_NAME = 120
# The first of these that a file has holds the names.
_NAME_COLUMNS = (
    *("name", "volcano_name", "volcanoname", "volcano", "place", "place_name", "site"),
    *("site_name", "title", "location", "label"),
)
# These tell namesakes apart.
_QUALIFIERS = ("country", "volcano_number", "volcanonumber", "id")
_UNITS = ("", "_dd", "_deg", "_(dd)", "_(deg)", "_(degrees)", "_(°)", "_[deg]")
_ALIASES = {
    name + unit: column
    for column, names, towards in (
        ("lon", ("lon", "longitude", "lng", "long", "x"), "e"),
        ("lat", ("lat", "latitude", "y"), "n"),
    )
    for name in names
    for unit in (*_UNITS, f"_(°{towards})", f"_({towards})")
}
# As in 71.93 W and 14°59'30"E. Any sign that is no digit or letter may end a part.
_WITH_HEMISPHERE = re.compile(r"((?:\d++(?:[.,]\d++)?+[^\w.,-]*+){1,3})([NSEW])")


@dataclass(frozen=True)
class AddedPlaces:
    """How many places are `added` anew, and the names of those that have `moved`."""

    added: int
    moved: tuple[str, ...]
    unchanged: int


class _Entry(NamedTuple):
    place: NamedPlace
    qualifiers: Mapping[str, Any]


def read_places(options: AddPlacesOptions) -> list[NamedPlace]:
    source = options.source
    if options.at is not None:
        lon, lat = map(float, options.at)
        return [_checked(str(source), lon, lat, "--at")]
    from imgret.io.vector_files import VECTOR_SUFFIXES

    if not Path(source).exists():
        raise InputError(f"There is no file {source}. To add one place by name, give --at LON,LAT.")
    is_vector = Path(source).suffix.lower() in VECTOR_SUFFIXES
    entries = _from_features(source) if is_vector else _from_table(source)
    if not 0 < len(entries) <= MAX_PLACES:
        raise InputError(f"{source} has {len(entries):,} places. Give from 1 to {MAX_PLACES:,}.")
    return _told_apart(entries)


def add_places(catalogue: Catalogue, places: Sequence[NamedPlace]) -> AddedPlaces:
    """A name that the archive has gets its new position. Needs the writer's lock."""
    held = {name_key(place.name): place for place in catalogue.places.all(unnamed=False)}
    pairs = [(place, held.get(name_key(place.name))) for place in places]
    # Watches know a place by the spelling that it was first given.
    changed = [replace(new, name=old.name) if old else new for new, old in pairs]
    changed = [place for place in changed if place != held.get(name_key(place.name))]
    with catalogue.transaction():
        catalogue.places.put(changed)
    moved = tuple(place.name for place in changed if name_key(place.name) in held)
    return AddedPlaces(len(changed) - len(moved), moved, len(places) - len(changed))


def remove_places(catalogue: Catalogue, names: Iterable[str]) -> list[str]:
    """All or none. Needs the writer's lock."""
    gazetteer = Gazetteer(catalogue.places.in_use())
    places = [gazetteer.named(name) for name in names]
    for place in places:
        if place.unnamed:
            raise InputError(
                f"{place.name} is only where heat recurs, and would come back. "
                "Unnamed places go when you add a named one."
            )
        for watch in catalogue.watches.all():
            if place.name in watch.definition.get("places", ()):
                raise InputError(
                    f"The watch {watch.name!r} is on {place.name}, so nothing was removed. "
                    "Remove that first, with: imgret watch remove"
                )
    with catalogue.transaction():
        catalogue.places.delete(places)
    update_spots(catalogue)
    return [place.name for place in places]


def _from_table(path: PathLike) -> list[_Entry]:
    rows = read_rows(path, ("lon", "lat"), _ALIASES)
    column = _name_column({name for row in rows for name in row.cells}, path) if rows else ""
    return [_Entry(_from_row(row, column), row.cells) for row in rows]


def _from_row(row: Row, column: str) -> NamedPlace:
    lon, lat = _degrees(row, "lon", "EW"), _degrees(row, "lat", "NS")
    if lon is None or lat is None:
        raise row.error("it has no longitude or no latitude. Fill them in, or delete the row.")
    return _checked(row.cells.get(column, ""), lon, lat, row.where)


def _degrees(row: Row, column: str, hemispheres: str) -> float | None:
    match = _WITH_HEMISPHERE.fullmatch(row.cells.get(column, "").upper())
    if not (match and match[2] in hemispheres):
        return row.number(column)
    parts = re.findall(r"[\d.]+", match[1].replace(",", "."))
    degrees = sum(float(part) / 60**power for power, part in enumerate(parts))
    return float(degrees if match[2] == hemispheres[0] else -degrees)


def _from_features(path: PathLike) -> list[_Entry]:
    from imgret.geo.areas import wrapped
    from imgret.io.vector_files import read_features

    features = read_features(path)
    tables = [{column_name(k): v for k, v in one.attributes.items() if v} for one in features]
    column = _name_column({name for table in tables for name in table}, path)
    entries = []
    for number, (feature, table) in enumerate(zip(features, tables, strict=True), 1):
        shape = wrapped(feature.geometry)
        point = shape.representative_point()
        place = _checked(str(table.get(column, "")), point.x, point.y, f"{path}, feature {number}")
        entries.append(_Entry(replace(place, outline=shape.wkb if shape.area else None), table))
    return entries


def _name_column(columns: set[str], path: PathLike) -> str:
    for column in _NAME_COLUMNS:
        if column in columns:
            return column
    raise InputError(f"{path} has no column that names its places. Call one of them name.")


def _checked(name: str, lon: float, lat: float, where: str) -> NamedPlace:
    name = " ".join(unicodedata.normalize("NFC", name).replace("\0", "").split())
    has_controls = any(unicodedata.category(letter) == "Cc" for letter in name)
    if has_controls or not any(map(str.isalpha, name)) or len(name) > MAX_NAME:
        raise InputError(f"{where}: {name[:MAX_NAME]!r} is no name. Give up to {MAX_NAME} letters.")
    if not (-180 <= lon <= 360 and abs(lat) <= 90):
        raise InputError(
            f"{where}: {lon:g},{lat:g} is not a longitude and a latitude in degrees. "
            "Check that longitude comes first."
        )
    return NamedPlace(name, lon - 360 if lon > 180 else lon, lat)


def _told_apart(entries: Sequence[_Entry]) -> list[NamedPlace]:
    """A list of eruptions repeats each volcano. Two of one name each gain their country."""
    distinct = {(name_key(e.place.name), e.place.lon, e.place.lat): e for e in reversed(entries)}
    entries = [*distinct.values()][::-1]
    names = [entry.place.name for entry in entries]
    labels = [[entry.qualifiers.get(column) for entry in entries] for column in _QUALIFIERS]
    labels.append([f"{entry.place.lon:g}, {entry.place.lat:g}" for entry in entries])
    counts = Counter(map(name_key, names))
    unsettled = {index for index, name in enumerate(names) if counts[name_key(name)] > 1}
    for column in labels:
        tried = {
            i: f"{names[i]} ({str(column[i]).removesuffix('.0')})" for i in unsettled if column[i]
        }
        taken = Counter(tried.values())
        for index, name in tried.items():
            if taken[name] == 1:
                names[index] = name
                unsettled.remove(index)
    return [replace(entry.place, name=name) for entry, name in zip(entries, names, strict=True)]
