"""On how many earlier dates an event's spot was hot. A vent recurs, and a wildfire does not."""

import math
from collections.abc import Sequence

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.search.events import Event
from imgret.search.figures import Columns
from imgret.search.sight import CLOUDY, sight_of

# Beyond an event's own size, heat this near is at its spot.
_MARGIN_METRES = 200


def past_of(snapshot: Snapshot, events: Sequence[Event | None]) -> Columns:
    """`earlier_clear` counts the dates when a spot was seen, of which `earlier_hot` had heat."""
    counts = np.reshape([_counts(snapshot, event) for event in events], (-1, 2))
    return {"earlier_hot": counts[:, 0], "earlier_clear": counts[:, 1]}


def _counts(snapshot: Snapshot, event: Event | None) -> tuple[float, float]:
    date = event.members[0].scene.date if event else None
    if not (event and date) or math.isnan(event.middle.lon):
        return math.nan, math.nan
    lon, lat = event.middle
    metres = _MARGIN_METRES + math.sqrt(event.figures.hot_area)
    rows = snapshot.rows_near(lon, lat, metres)
    rows = rows[snapshot.days[snapshot.column("scene")[rows]] < np.datetime64(date)]
    if not len(rows):
        return 0, 0
    tiles = snapshot.tiles(rows)
    _, owners = np.unique(snapshot.days[tiles["scene"]], return_inverse=True)
    sight = sight_of(tiles, owners, (lon, lat), metres)
    is_hot = np.bincount(owners, sight.reaches & (tiles["hot_pixels"] > 0)) > 0
    is_clear = sight.is_seen & ~(sight.cloud >= CLOUDY)
    return int(is_hot.sum()), int((is_hot | is_clear).sum())
