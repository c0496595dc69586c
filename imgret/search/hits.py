"""What a query returns."""

import base64
import html
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, overload

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.search.examples import Resolved
from imgret.search.grouping import Groups, footprint, hot_area
from imgret.search.rankers import Ranker, heat_and_look
from imgret.tiles.record import UNKNOWN_CLOUD, tile_id

NOTEBOOK_HITS = 24
_SHOWN = ["scene", "row", "col", "hot_pixels", "hot_area", "lon", "lat", "cloud", "valid"]


@dataclass(frozen=True)
class Hit:
    """A tile; or the nearest tile of a scene or an event, when `tiles` counts the event's and the heat is its whole.

    `hot_area` is in square metres, and `cloud` and `valid` are fractions. An exact match has no distances.
    """

    rank: int
    tile: str
    scene: str
    source: str
    date: str | None
    sensor: str | None
    distance: float | None
    heat_distance: float | None
    look_distance: float | None
    hot_pixels: int
    hot_area: float
    lon: float | None
    lat: float | None
    cloud: float | None
    valid: float
    tiles: int = 1
    attributes: Mapping[str, str] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, eq=False)
class Results(Sequence[Hit]):
    """Hits in rank order. Their distances belong to `metric_version`; `method` is "annoy" or "exact"."""

    hits: tuple[Hit, ...]
    method: str
    metric_version: str | None
    like: tuple[Resolved, ...] = field(repr=False)
    unlike: tuple[Resolved, ...] = field(repr=False)
    snapshot: Snapshot = field(repr=False)
    groups: Groups = field(repr=False)

    def __len__(self) -> int:
        return len(self.hits)

    @overload
    def __getitem__(self, index: int) -> Hit: ...
    @overload
    def __getitem__(self, index: slice) -> "Results": ...
    def __getitem__(self, index: int | slice) -> "Hit | Results":
        if isinstance(index, slice):
            return replace(self, hits=self.hits[index], groups=self.groups[index])
        return self.hits[index]

    @property
    def rows(self) -> np.ndarray:
        return np.array([group[0] for group in self.groups], int)

    def footprints(self) -> list[Any]:
        """A shapely outline in degrees for each hit; None where it has no place on the Earth."""
        return [footprint(self.snapshot.tiles(np.array(group))) for group in self.groups]

    def records(self) -> list[dict[str, Any]]:
        """A flat dictionary for each hit, with its window in the scene's own pixels and the scene's attributes."""
        records = []
        for hit, tile in zip(self.hits, self.snapshot.tiles(self.rows), strict=True):
            frame = self.snapshot.frame(self.snapshot.scene(int(tile["scene"])))
            left, top, right, bottom = (round(edge, 2) for edge in frame.scene_box(int(tile["row"]), int(tile["col"])))
            own = vars(hit) | {
                "col": left,
                "row": top,
                "width": round(right - left, 2),
                "height": round(bottom - top, 2),
            }
            del own["attributes"]
            records.append(
                own | {f"scene_{name}" if name in own else name: value for name, value in hit.attributes.items()}
            )
        return records

    def to_dict(self) -> dict[str, Any]:
        examples = {
            kind: [{"example": item.example, "stands_for": item.stands_for} for item in getattr(self, kind)]
            for kind in ("like", "unlike")
        }
        return {"hits": self.records(), "method": self.method, "metric_version": self.metric_version, **examples}

    def to_geodataframe(self, *, vectors: bool = False) -> Any:
        try:
            import geopandas
        except ImportError as error:
            raise InputError('This needs GeoPandas. In imgret\'s folder, run: pip install ".[geo]"') from error
        frame = geopandas.GeoDataFrame(self.records(), geometry=self.footprints(), crs=4326)
        return frame.assign(vector=list(self.snapshot.vectors(self.rows))) if vectors else frame

    def _repr_html_(self) -> str:
        from imgret.pictures.tiles import png, tile_pictures

        cards = [
            '<figure style="display:inline-block;margin:4px;width:132px;font:11px '
            'sans-serif;vertical-align:top;overflow-wrap:anywhere">'
            f'<img src="data:image/png;base64,{base64.b64encode(png(picture)).decode()}" width="128">'
            f"<figcaption>{hit.rank}. "
            f"{html.escape(hit.scene)}<br>{'' if hit.distance is None else f'{hit.distance:.2f}'}</figcaption></figure>"
            for hit, picture in zip(self.hits, tile_pictures(self.snapshot, self.rows[:NOTEBOOK_HITS]), strict=False)
        ]
        return f"<div>{''.join(cards)}<p>{len(self)} hits</p></div>"


def make_hits(snapshot: Snapshot, groups: Groups, probe: Ranker | None) -> tuple[Hit, ...]:
    rows = np.array([group[0] for group in groups], int)
    tiles = snapshot.tiles(rows)
    distances: list[Any] = [[None] * 3] * len(rows)
    if probe and len(rows):
        vectors = snapshot.vectors(rows)
        total = probe.distances(vectors, precise=True)
        distances = np.array([total, *heat_and_look(probe, vectors, total)], float).T.tolist()
    scenes, attributes = snapshot.scenes_of(tiles["scene"].tolist()), snapshot.attributes
    hits = []
    for index, (_, row, col, pixels, area, lon, lat, cloud, valid) in enumerate(tiles[_SHOWN].tolist()):
        scene, members = scenes[index], groups[index]
        if len(members) > 1 and pixels:
            whole = hot_area(snapshot.tiles(np.array(members)))
            pixels, area = round(pixels * whole / area), whole
        lon, lat = (None, None) if math.isnan(lon) else (round(lon, 5), round(lat, 5))
        distance, heat, look = distances[index]
        hits.append(
            Hit(
                index + 1, tile_id(scene.key, row, col), scene.name, scene.source, scene.date, scene.sensor,
                distance, heat, look, pixels, round(area), lon, lat,
                None if cloud == UNKNOWN_CLOUD else cloud / 100, valid / 100,
                len(members), {name: values[scene.key] for name, values in attributes.items() if scene.key in values},
            )
        )  # fmt: skip
    return tuple(hits)
