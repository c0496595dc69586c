"""What a user can point at."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Protocol, TypeAlias

from imgret.io.paths import PathLike
from imgret.options.declaration import Option
from imgret.options.kinds import FileOrText, Many, Names, as_names, listed
from imgret.options.shared import AreaLike, DayLike, Scaling

# The regression over several examples takes time as the cube of their count.
MAX_EXAMPLES = 1000

_NUMBER = r"\s*([-+]?\d+\.?\d*)\s*"
_VECTOR_FILE = (".geojson", ".gpkg", ".shp")


@dataclass(frozen=True, eq=False)
class Example:
    """An example in full. A text, a path, a hit or an array may stand wherever one of these can.

    Attributes:
        source: A raster or product, a tile id, a scene's name, or (bands, rows, columns) values:
            reflectance, or bytes for a picture. Without it, the archive's own scenes at `place`
            or `area` on `date`.
        window: Column, row, width and height in the source's pixels.
        area: A box or polygon, as for `bbox`. What lies inside it is described.
        place: Longitude and latitude.
        date: A day, month or year, for `place` or `area`.
        bands: The bands of an array, or of a file that does not name them; by default the
            archive's.
        scale: Reflectance = scale * value + offset.
        offset: See `scale`.
        name: What results call it.
        outline: A shapely polygon within `window`, in the same pixels, if only that is meant.
    """

    source: Any = None
    window: Sequence[float] | None = None
    area: AreaLike | None = None
    place: tuple[float, float] | None = None
    date: DayLike | None = None
    bands: Sequence[str] = ()
    scale: float | None = None
    offset: float | None = None
    name: str = ""
    outline: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "bands", as_names(self.bands))

    def __str__(self) -> str:
        source = "an array" if hasattr(self.source, "shape") else self.source
        parts = (source, self.window, self.area, self.place, self.date)
        return self.name or " ".join(str(part) for part in parts if part is not None)


class HasTile(Protocol):
    """A hit, which stands for its tile or, if it is a match, for its box."""

    @property
    def tile(self) -> str: ...


class Pixels(Protocol):
    """A NumPy array."""

    @property
    def ndim(self) -> int: ...


ExampleLike: TypeAlias = Example | PathLike | HasTile | Pixels
Examples: TypeAlias = ExampleLike | Iterable[ExampleLike]


def parse_example(example: ExampleLike) -> Example:
    """Any form of example as an `Example`, named by the text that gave it."""
    if isinstance(example, Example):
        return example
    if isinstance(example, str | os.PathLike):
        text = os.fspath(example)
        return replace(_from_text(text), name=text)
    if match := getattr(example, "match", None):
        return parse_example(match)
    return Example(getattr(example, "tile", example))


def _from_text(text: str) -> Example:
    """PATH, PATH@COL,ROW,WIDTH,HEIGHT, PATH@POLYGONS, LON,LAT@DATE, POLYGONS@DATE or a tile id."""
    head, at, tail = text.rpartition("@")
    if not at or os.path.exists(text):
        head = text
        tail = ""
    if place := re.fullmatch(f"{_NUMBER},{_NUMBER}", head):
        return Example(place=(float(place[1]), float(place[2])), date=tail or None)
    if head.lower().endswith(_VECTOR_FILE):
        return Example(area=head, date=tail or None)
    if window := re.fullmatch(",".join([_NUMBER] * 4), tail):
        return Example(head, window=[float(number) for number in window.groups()])
    if tail.lower().endswith((*_VECTOR_FILE, ".json")):
        return Example(head, area=tail)
    return Example(text)


class AnExample(FileOrText):
    metavar = "EXAMPLE"

    def checked(self, value: Any) -> Any:
        is_example = isinstance(value, Example | str | os.PathLike | list)
        if not (is_example or hasattr(value, "tile") or hasattr(value, "ndim")):
            raise ValueError("Give a raster, a tile id, a hit, an array or an Example")
        return value


EXAMPLES = Many(AnExample(), most=MAX_EXAMPLES)
Like = Annotated[
    Examples,
    Option(EXAMPLES, "An example: a raster or a part of one, a place on a date, or a tile."),
]
Unlike = Annotated[Examples, Option(EXAMPLES, "A counter-example.")]


@dataclass(frozen=True, eq=False, kw_only=True)
class ExampleFiles(Scaling):
    """How to read examples that do not say what they hold."""

    bands: Annotated[
        Sequence[str], Option(Names(), "Names for the bands of example files, as for an ingest.")
    ] = ()

    def examples(self, given: Examples) -> list[Example]:
        """Examples in full. What one says of itself comes before these options."""
        return [self._completed(parse_example(example)) for example in listed(given)]

    def _completed(self, example: Example) -> Example:
        if not self.bands and self.scale is None and self.offset is None:
            return example
        return replace(
            example,
            bands=example.bands or self.bands,
            scale=self.scale if example.scale is None else example.scale,
            offset=self.offset if example.offset is None else example.offset,
        )
