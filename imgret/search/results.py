"""A query's whole answer."""

import html
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, overload

import numpy as np

from imgret.archive.fields import OWN_PREFIX
from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.geo.box import Box
from imgret.pictures.views import View
from imgret.search.hits import OCCASIONAL, Hit
from imgret.search.lines import Lines
from imgret.search.resolved import Resolved
from imgret.search.views import views_of, window_of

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
        method: How they were found: "annoy", "exact" or, for matches, "screened".
        metric_version: The fit that their distances belong to.
        like: The tile that stood for each example. Its `stands_for` says which, and why.
        unlike: The same for the counter-examples.
        note: Why they are not the matches that were asked for, if they are not.
    """

    hits: tuple[Hit, ...]
    method: str
    metric_version: str | None
    note: str | None = None
    like: tuple[Resolved, ...] = field(repr=False, default=())
    unlike: tuple[Resolved, ...] = field(repr=False, default=())
    snapshot: Snapshot = field(repr=False)
    lines: Lines = field(repr=False)

    def __len__(self) -> int:
        return len(self.hits)

    @overload
    def __getitem__(self, index: int) -> Hit: ...
    @overload
    def __getitem__(self, index: slice) -> "Results": ...
    def __getitem__(self, index: int | slice) -> "Hit | Results":
        if isinstance(index, slice):
            return replace(self, hits=self.hits[index], lines=self.lines[index])
        return self.hits[index]

    @property
    def rows(self) -> np.ndarray:
        """The row of each hit's tile in `snapshot`."""
        return self.lines.rows

    def footprints(self) -> list[Any]:
        """A shapely outline in degrees for each hit: of a match, a hot event's heat, or tiles.

        It is None where a hit has no place on the Earth.
        """
        if self.lines.outlines is not None:
            from imgret.search.matches.lines import footprints_of_matches

            return list(footprints_of_matches(self.snapshot, self.lines))
        return [
            event.footprint() if event else _footprint(self.snapshot.tiles(np.array(rows)))
            for rows, event in zip(self.lines.tiles, self.lines.events, strict=True)
        ]

    def views(self, *, tight: bool = False) -> list[View]:
        """What the picture of each hit shows. Unless `tight`, a match has room round it."""
        return views_of(self.snapshot, self.lines, tight=tight)

    def records(self) -> list[dict[str, Any]]:
        """A flat dictionary for each hit, with its window and its scene's attributes."""
        records = []
        tiles = self.snapshot.tiles(self.rows)
        for hit, tile, event in zip(self.hits, tiles, self.lines.events, strict=True):
            record = vars(hit) | (
                {} if hit.match else _window(window_of(self.snapshot, tile, event))
            )
            for name in ("attributes", *(name for name in OCCASIONAL if record[name] is None)):
                del record[name]
            for name, value in hit.attributes.items():
                is_taken = name in record and name != "place"
                record[OWN_PREFIX + name if is_taken else name] = value
            records.append(record)
        return records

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
        } | ({"note": self.note} if self.note else {})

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
        from imgret.pictures.tiles import pictures_of

        pictures = pictures_of(self.snapshot, self[:NOTEBOOK_HITS].views())
        cards = [
            _CARD.format(
                picture=data_url(picture),
                rank=hit.rank,
                scene=html.escape(hit.whereabouts or hit.scene),
                distance="" if hit.distance is None else f"{hit.distance:.2f}",
            )
            for hit, picture in zip(self.hits, pictures, strict=False)
        ]
        return f"<div>{''.join(cards)}<p>{len(self)} hits</p></div>"


def _window(box: Box) -> dict[str, float]:
    box = Box(*(round(edge, 2) for edge in box))
    size = {"width": round(box.width, 2), "height": round(box.height, 2)}
    return {"col": box.left, "row": box.top, **size}


def _footprint(tiles: np.ndarray) -> Any:
    import shapely

    from imgret.geo.areas import footprints

    corners = tiles["corners"][np.isfinite(tiles["corners"]).all((1, 2))]
    return shapely.union_all(shapely.make_valid(footprints(corners))) if len(corners) else None
