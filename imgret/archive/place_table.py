"""The catalogue's places."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from imgret.archive.database import Database


@dataclass(frozen=True)
class NamedPlace:
    """A volcano, or any other place that is worth a name.

    Attributes:
        lon: With `lat`, its summit; or a point inside its `outline`.
        outline: In degrees, as well-known binary, if it was given as a polygon.
        unnamed: Whether it is only a spot where heat has recurred, called by its position.
    """

    name: str
    lon: float
    lat: float
    outline: bytes | None = field(default=None, repr=False)
    unnamed: bool = False


@dataclass(frozen=True)
class PlaceTable:
    _database: Database

    def in_use(self) -> list[NamedPlace]:
        """Those that the user has named or, if there are none, the unnamed ones."""
        return self.all(unnamed=False) or self.all(unnamed=True)

    def all(self, *, unnamed: bool) -> list[NamedPlace]:
        query = "SELECT name, lon, lat, outline FROM places WHERE unnamed = ? ORDER BY name"
        rows = self._database.rows(query, unnamed)
        return [NamedPlace(name, lon, lat, outline, unnamed) for name, lon, lat, outline in rows]

    def put(self, places: Iterable[NamedPlace]) -> None:
        for place in places:
            self._database.put("places", vars(place))

    def delete(self, places: Iterable[NamedPlace]) -> None:
        for place in places:
            self._database.rows("DELETE FROM places WHERE name = ?", place.name)
