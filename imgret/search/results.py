"""A query's whole answer."""

import html
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, overload

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.geo.box import Box
from imgret.search.grouping import Groups, footprint
from imgret.search.hits import Hit
from imgret.search.resolved import Resolved

# Each needs its source opened, and a notebook should not wait long.
NOTEBOOK_HITS = 24
_CARD = (
    '<figure style="display:inline-block;margin:4px;width:132px;font:11px sans-serif;'
    'vertical-align:top;overflow-wrap:anywhere"><img src="{picture}" width="128">'
    "<figcaption>{rank}. {scene}<br>{distance}</figcaption></figure>"
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Results(Sequence[Hit]):
    """A sequence of hits, in rank order. A slice of it is `Results` too.

    Attributes:
        method: How they were found: "annoy" or "exact".
        metric_version: The fit that their distances belong to.
        like: The tile that stood for each example. Its `stands_for` says which, and why.
        unlike: The same for the counter-examples.
    """

    hits: tuple[Hit, ...]
    method: str
    metric_version: str | None
    like: tuple[Resolved, ...] = field(repr=False, default=())
    unlike: tuple[Resolved, ...] = field(repr=False, default=())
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
        """The row of each hit's tile in `snapshot`."""
        return np.array([group[0] for group in self.groups], int)

    def footprints(self) -> list[Any]:
        """A shapely outline in degrees for each hit; None where it has no place on the Earth."""
        return [footprint(self.snapshot.tiles(np.array(group))) for group in self.groups]

    def records(self) -> list[dict[str, Any]]:
        """A flat dictionary for each hit, with its window and its scene's attributes."""
        records = []
        for hit, tile in zip(self.hits, self.snapshot.tiles(self.rows), strict=True):
            record = vars(hit) | self._window(tile)
            del record["attributes"]
            for name, value in hit.attributes.items():
                record[f"scene_{name}" if name in record else name] = value
            records.append(record)
        return records

    def _window(self, tile: Any) -> dict[str, float]:
        """In the scene's own pixels."""
        frame = self.snapshot.frame(self.snapshot.scene(int(tile["scene"])))
        box = frame.scene_box(int(tile["row"]), int(tile["col"]))
        box = Box(*(round(edge, 2) for edge in box))
        size = {"width": round(box.width, 2), "height": round(box.height, 2)}
        return {"col": box.left, "row": box.top, **size}

    def to_dict(self) -> dict[str, Any]:
        """What `imgret query --json` prints."""

        def described(examples: Sequence[Resolved]) -> list[dict[str, str]]:
            return [{"example": one.example, "stands_for": one.stands_for} for one in examples]

        return {
            "hits": self.records(),
            "method": self.method,
            "metric_version": self.metric_version,
            "like": described(self.like),
            "unlike": described(self.unlike),
        }

    def to_geodataframe(self, *, vectors: bool = False) -> Any:
        """The records with their footprints. It needs the `geo` extra.

        Args:
            vectors: Add a column with each tile's vector.
        """
        try:
            import geopandas
        except ImportError as error:
            raise InputError(
                'This needs GeoPandas. In imgret\'s folder, run: pip install ".[geo]"'
            ) from error
        frame = geopandas.GeoDataFrame(self.records(), geometry=self.footprints(), crs=4326)
        return frame.assign(vector=list(self.snapshot.vectors(self.rows))) if vectors else frame

    def _repr_html_(self) -> str:
        from imgret.pictures.rendering import data_url
        from imgret.pictures.tiles import tile_pictures

        pictures = tile_pictures(self.snapshot, self.rows[:NOTEBOOK_HITS])
        cards = [
            _CARD.format(
                picture=data_url(picture),
                rank=hit.rank,
                scene=html.escape(hit.scene),
                distance="" if hit.distance is None else f"{hit.distance:.2f}",
            )
            for hit, picture in zip(self.hits, pictures, strict=False)
        ]
        return f"<div>{''.join(cards)}<p>{len(self)} hits</p></div>"
