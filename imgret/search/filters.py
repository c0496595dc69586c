"""Exact conditions on tiles: area, dates, and --where."""

import datetime
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.io.dates import parse_period
from imgret.io.text import folded
from imgret.tiles.record import UNKNOWN_CLOUD

if TYPE_CHECKING:
    from imgret.io.areas import AreaLike

TILE_FIELDS = ("hot_pixels", "hot_area", "cloud", "valid", "lon", "lat")
SCENE_FIELDS: dict[str, Callable[[Any], str | None]] = {
    "scene": lambda scene: scene.name,
    "source": lambda scene: scene.source,
    "sensor": lambda scene: scene.sensor,
    "date": lambda scene: scene.date,
    "year": lambda scene: scene.date and scene.date[:4],
    "month": lambda scene: scene.date and scene.date[:7],
}
# A tile lies in an area when they share this much of the smaller of the two.
MIN_SHARE = 0.02

_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_CONDITION = re.compile(r"\s*([^<>=!~]+?)\s*(<=|>=|!=|<>|==?|<|>|~)\s*(.+?)\s*", re.DOTALL)


@dataclass(frozen=True)
class Filter:
    """All the conditions must hold. Dates are inclusive."""

    bbox: "AreaLike | None" = None
    after: str | datetime.date | None = None
    before: str | datetime.date | None = None
    where: str | Sequence[str] = ()

    def mask(self, snapshot: Snapshot) -> np.ndarray | None:
        """Which rows pass, removed scenes aside; None if there is no condition."""
        conditions = [self.where] if isinstance(self.where, str) else list(self.where or ())
        conditions += [f"date {sign} {day}" for sign, day in ((">=", self.after), ("<=", self.before)) if day]
        if self.after and self.before:
            parse_period(f"{self.after}..{self.before}")  # refuses a swapped pair
        if not conditions and self.bbox is None:
            return None
        mask = np.ones(len(snapshot), bool) if snapshot.alive is None else snapshot.alive.copy()
        for condition in conditions:
            mask &= _condition_mask(snapshot, condition)
        if self.bbox is not None:
            from imgret.io.areas import parse_area

            mask &= area_mask(snapshot, parse_area(self.bbox))
        return mask

    def rows(self, snapshot: Snapshot) -> np.ndarray:
        mask = self.mask(snapshot)
        return snapshot.live_rows() if mask is None else np.flatnonzero(mask)


def scene_values(snapshot: Snapshot, field: str) -> list[str | None]:
    """A built-in field or one of the user's attributes, for each of `snapshot.scenes`."""
    if field in SCENE_FIELDS:
        return [SCENE_FIELDS[field](scene) for scene in snapshot.scenes]
    if field in TILE_FIELDS:
        raise InputError(f"{field} belongs to tiles, and can only be tested with --where. Use a field of scenes here.")
    if field not in snapshot.attributes:
        known = ", ".join([*TILE_FIELDS, *SCENE_FIELDS, *sorted(snapshot.attributes)])
        raise InputError(f"There is no field {field!r}. Use one of {known}; or add it with: imgret attributes FILE.csv")
    return [snapshot.attributes[field].get(scene.key) for scene in snapshot.scenes]


def parse_condition(condition: str) -> tuple[str, str, list[str]]:
    """The field, the sign, and the values to compare it with."""
    match = _CONDITION.fullmatch(condition)
    if not match or re.search(r"\s(and|or)\s+\w+\s*[<>=!~]", match[3], re.IGNORECASE):
        raise InputError(f'{condition!r} is not one condition, such as "hot_pixels > 10". Give a --where for each.')
    field, sign = re.sub(r"[\s-]+", "_", match[1].casefold()), {"==": "=", "<>": "!="}.get(match[2], match[2])
    return field, sign, [choice.strip().strip("\"'") for choice in match[3].split("|")]


def _condition_mask(snapshot: Snapshot, condition: str) -> np.ndarray:
    field, sign, choices = parse_condition(condition)
    if field in TILE_FIELDS:
        return _tile_mask(snapshot.column(field), field, sign, choices)
    values = scene_values(snapshot, field)
    tests = [_scene_test(field, "=" if sign == "!=" else sign, choice) for choice in choices]
    passes = {value: any(test(value) for test in tests) != (sign == "!=") for value in set(values) if value is not None}
    by_serial = np.zeros(snapshot.last_scene + 1, bool)
    by_serial[[scene.serial for scene in snapshot.scenes]] = [passes.get(value or "", sign == "!=") for value in values]
    return by_serial[snapshot.column("scene")]


def _tile_mask(column: np.ndarray, field: str, sign: str, choices: list[str]) -> np.ndarray:
    numbers = [_number(choice.removesuffix("%")) for choice in choices]
    if sign == "~" or None in numbers:
        raise InputError(f'{field} is a number. Compare it as in "{field} > 0.5".')
    limits: list[Any] = numbers
    known = True
    if field in ("cloud", "valid"):
        limits = [
            limit if choice.endswith("%") else round(limit * 100, 6)
            for limit, choice in zip(limits, choices, strict=True)
        ]
        if max(limits) > 100:
            raise InputError(f'{field} is a fraction. Write "{field} {sign} 0.2", or "{field} {sign} 20%".')
        known = column != UNKNOWN_CLOUD
    return (_ORDER[sign](column, limits[0]) if sign in _ORDER else np.isin(column, limits, invert=sign == "!=")) & known


def _scene_test(field: str, sign: str, choice: str) -> Callable[[str], bool]:
    wanted = folded(choice)
    if sign == "~":
        return lambda value: wanted in folded(value)
    if field == "date" or (field == "month" and "-" in choice):
        first, last = (day.isoformat()[: 10 if field == "date" else 7] for day in parse_period(choice))
        if sign == "=":
            return lambda value: first <= value <= last
        return lambda value: _ORDER[sign](value, first if sign in ("<", ">=") else last)
    if field == "sensor" and sign == "=":  # "landsat" takes in every Landsat, and "landsat-8" takes "landsat-8/9"
        return lambda value: _letters(value).startswith(_letters(choice))
    compare, number = _ORDER.get(sign, operator.eq), _number(choice)

    def test(value: str) -> bool:
        own = _number(value[5:] if field == "month" else value)
        if number is not None and (own is not None or sign != "="):
            return own is not None and compare(own, number)
        return compare(folded(value), wanted)

    return test


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", folded(text))


def _number(text: str) -> float | None:
    return float(text.replace(",", ".")) if re.fullmatch(r"[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?", text) else None


def area_mask(snapshot: Snapshot, area: Any) -> np.ndarray:
    """Which rows lie in an area, or hold a point. Only tiles near its edge need their footprints."""
    import shapely

    from imgret.geo.areas import footprints

    lon, lat, (reach_lon, reach_lat) = snapshot.column("lon"), snapshot.column("lat"), snapshot.tile_reach
    mask = np.zeros(len(snapshot), bool)
    for part in shapely.get_parts(area):
        west, south, east, north = np.array(part.bounds, np.float32)
        across, down = np.abs(lon - (west + east) / 2), np.abs(lat - (south + north) / 2)
        across, down = np.minimum(across, 360 - across) - (east - west) / 2, down - (north - south) / 2
        near = (across <= reach_lon) & (down <= reach_lat)
        if part.area and part.area >= part.envelope.area * (1 - 1e-9):
            mask |= (across < 0) & (down < 0)
        elif part.area:
            shapely.prepare(part)
            mask[near] |= shapely.contains_xy(part, lon[near], lat[near])
        rows = np.flatnonzero(near & ~mask)
        # A time series has the same footprints again and again.
        corners = np.nan_to_num(snapshot.tiles(rows)["corners"]).reshape(-1, 8)
        distinct, which = np.unique(corners.view("V32")[:, 0], return_inverse=True)
        shapes = shapely.make_valid(footprints(distinct.view(np.float32).reshape(-1, 4, 2)))
        meets = shapely.intersects(part, shapes)
        if part.area:
            shared = shapely.area(shapely.intersection(part, shapes[meets]))
            meets[meets] = shared >= MIN_SHARE * np.minimum(part.area, shapely.area(shapes[meets]))
        mask[rows] = meets[which]
    return mask
