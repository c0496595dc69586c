"""The figures that a line shows, which are also those that a filter tests.

They are columns by name, with a value for each line: rounded as shown, and NaN where unknown.
"""

from collections.abc import Callable, Sequence

import numpy as np

from imgret.archive.fields import TILE_FIELDS
from imgret.heat.figures import FIGURES, combine, table_of
from imgret.search.events import Event
from imgret.tiles.record import AS_OBJECTS, NOT_SOUGHT, UNKNOWN_CLOUD, own_figures

Columns = dict[str, np.ndarray]

# Decimals of a degree: about a metre.
DEGREE_DIGITS = 5
_AMOUNTS = ("hot_pixels", "hot_area")
_DIGITS = {
    "hot_pixels": 0,
    "hot_area": 0,
    "confidence": 3,
    "temperature_k": 0,
    "power_mw": 3,
    "saturated": 3,
    "lower_bound": 0,
    "cloud": 2,
    "valid": 2,
    "lon": DEGREE_DIGITS,
    "lat": DEGREE_DIGITS,
}


def tile_figure(name: str, column: Callable[[str], np.ndarray]) -> np.ndarray:
    """One figure of some tiles. `column` gives a field of their records."""
    values = column(name).astype(float)
    if name == "confidence":
        values[column("sought") != AS_OBJECTS] = np.nan
    elif name in _AMOUNTS:
        values[column("sought") == NOT_SOUGHT] = np.nan
    elif name == "cloud":
        values[values == UNKNOWN_CLOUD] = np.nan
    elif name == "lower_bound":
        values[np.isnan(column("power_mw"))] = np.nan
    if name in ("cloud", "valid"):
        values /= 100
    return values.round(_DIGITS[name])


def of_tiles(tiles: np.ndarray) -> Columns:
    return {name: tile_figure(name, tiles.__getitem__) for name in TILE_FIELDS}


def of_groups(tiles: np.ndarray, owners: np.ndarray, count: int) -> Columns:
    """The figures of groups of tiles, but for their positions. `owners` has each tile's group."""

    def total(values: np.ndarray | None) -> np.ndarray:
        return np.bincount(owners, values, count)

    # Most tiles have no candidate, and add nothing to a group's heat.
    warm = np.flatnonzero(tiles["confidence"])
    heat = combine(own_figures(tiles[warm]), owners[warm], count)
    heat["confidence"] = np.where(
        total(tiles["sought"] == AS_OBJECTS) > 0, np.fmax(heat["confidence"], 0), np.nan
    )
    # What overlapping tiles share belongs to the later, which a group need not have.
    for name in _AMOUNTS:
        np.fmax.at(heat[name], owners[warm], tiles[name][warm])

    cloud = tile_figure("cloud", tiles.__getitem__)
    seen = np.where(np.isnan(cloud), 0, tiles["valid"])
    cloudy = total(np.nan_to_num(cloud) * seen)
    columns = _heat_columns(heat)
    for name in _AMOUNTS:
        columns[name][total(tiles["sought"] != NOT_SOUGHT) == 0] = np.nan
    columns["cloud"] = cloudy / np.where(total(seen) > 0, total(seen), np.nan)
    columns["valid"] = total(tiles["valid"]) / total(None).clip(1) / 100
    return _rounded(columns)


def of_events(events: Sequence[Event]) -> Columns:
    """Their heat and their positions."""
    columns = heat_columns(table_of(event.figures for event in events))
    columns["lon"], columns["lat"] = np.reshape([event.middle for event in events], (-1, 2)).T
    return _rounded(columns)


def heat_columns(heat: np.ndarray) -> Columns:
    """From a table of `FIGURES`."""
    return _rounded(_heat_columns(heat))


def _heat_columns(heat: np.ndarray) -> Columns:
    columns = {name: heat[name].astype(float) for name in FIGURES.names or ()}
    columns["lower_bound"][np.isnan(heat["power_mw"])] = np.nan
    return columns


def _rounded(columns: Columns) -> Columns:
    return {name: values.round(_DIGITS[name]) for name, values in columns.items()}
