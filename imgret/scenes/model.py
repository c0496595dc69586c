"""The values that describe a scene before any of its pixels are read."""

import datetime
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from imgret.errors import SceneError
from imgret.geo.grid import Grid
from imgret.io.remote import base_name
from imgret.scenes.sensors import COMMON_FILL, STAND_INS

# "picture" is 8-bit display colour; "raw" is anything else that is not known to be reflectance.
Unit = Literal["reflectance", "picture", "raw"]

# Degrees. With a lower sun it is night: all light is emitted, and reflectance is not divided by
# the sun's height.
NIGHT_ELEVATION = 3

NO_VALID_PIXEL = "it holds no valid pixel. Leave it out"

# The origin of a band's scale and offset while nothing has set them.
_NO_ORIGIN = "none declared"
# The same until the scene's guess is settled.
_AWAITED = "to be settled"
# The first word of an origin that neither the file nor the user has given.
INFERRED = "inferred"
# Sentinel-2's products have had an offset since this day.
OFFSET_START = datetime.date(2022, 1, 25)
# Stands for the source's path in a layout. No path can hold this character.
_SOURCE_MARK = "\0"
_BAND_FIELDS_IN_SUMMARY = ("role", "path", "unit", "scale", "offset", "origin")


@dataclass(frozen=True)
class Product:
    """The files of one scene, found without opening a raster.

    Attributes:
        source: Its path or URL as users see it.
        kind: The module of `imgret.scenes.products` that opens it.
        files: The paths by which its files are opened.
        stamp: A text that changes when its files do.
        metadata: The path of its metadata file or, for a STAC item, the item's JSON.
        problem: Why it cannot be opened, if that is already known.
        image: Which one it is, of a file that holds several.
    """

    source: str
    kind: str
    files: tuple[str, ...] = ()
    stamp: str = ""
    metadata: str = ""
    problem: str = ""
    image: str = ""


class SeveralScenesError(SceneError):
    """A file holds several images, which are `products` of their own."""

    def __init__(self, products: Sequence[Product]) -> None:
        super().__init__(
            f"it holds {len(products)} scenes. Ingest it, and name one of them, "
            f"such as {base_name(products[0].files[0])}#{products[0].image}"
        )
        self.products = products


@dataclass(frozen=True)
class Band:
    """One band of one file. Its fields, in this order, are stored in a scene's layout.

    Attributes:
        role: Its common name, such as red.
        path: The path by which its file is opened.
        index: Its number in the file, from 1.
        shape: Its rows and columns.
        unit: What its values are, once scaled.
        scale: The factor in value = scale * number + offset.
        offset: The offset in the same.
        origin: Where the scale and offset came from, in words for the user.
        fill: The stored number that means no data.
        masked: Whether GDAL has a mask for the whole file.
        alpha: The number of an alpha band that GDAL's mask does not cover.
        palette: Whether its numbers index a colour table, of which `role` names one channel.
    """

    role: str
    path: str
    index: int
    shape: tuple[int, int]
    unit: Unit = "raw"
    scale: float = 1.0
    offset: float = 0.0
    origin: str = _NO_ORIGIN
    fill: float | None = None
    masked: bool = False
    alpha: int | None = None
    palette: bool = False

    @property
    def is_scaled(self) -> bool:
        """Whether its scale or offset changes the stored numbers."""
        return (self.scale, self.offset) != (1, 0)

    @property
    def has_origin(self) -> bool:
        """Whether anything has set its scale and offset, even to 1 and 0."""
        return self.origin != _NO_ORIGIN

    def unscaled(self) -> "Band":
        return replace(self, scale=1.0, offset=0.0, origin=_NO_ORIGIN)

    def awaiting_scale(self) -> "Band":
        return replace(self, origin=_AWAITED)


@dataclass(frozen=True)
class Scaling:
    """value = scale * number + offset. Where that came from does not count in a comparison."""

    scale: float
    offset: float
    origin: str = field(compare=False)

    def value(self, number: float) -> float:
        return self.scale * number + self.offset

    @property
    def is_inferred(self) -> bool:
        return self.origin.startswith(INFERRED)

    def applied_to(self, band: Band) -> Band:
        """The band with this scale, offset and origin."""
        return replace(band, scale=self.scale, offset=self.offset, origin=self.origin)


@dataclass(frozen=True)
class Guess:
    """What a scene alone says of a scaling that it does not declare.

    Attributes:
        possible: Those that its numbers do not rule out. The next five are among them.
        certain: The one that needs no other evidence.
        named: The one that its names or tags speak of.
        remembered: The one that the user gave when the archive was made.
        shown: The one whose mark its darkest pixels bear.
        hinted: The same by a looser test, which is enough to doubt any other.
        rare: One that its numbers allow too, but that counts only if its lot needs it.
    """

    possible: tuple[Scaling, ...]
    certain: Scaling | None = None
    named: Scaling | None = None
    remembered: Scaling | None = None
    shown: Scaling | None = None
    hinted: Scaling | None = None
    rare: Scaling | None = None


@dataclass(frozen=True)
class Scene:
    """One acquisition. Its bands cover the extent of `grid`, each at its own pixel size.

    Attributes:
        source: Its path or URL as users see it.
        name: Its product's or file's name.
        grid: Its size and place.
        bands: Its bands, without the cloud mask.
        date: The day on which it was taken.
        sensor: The name of the sensor or satellite.
        cloud: The product's own cloud mask.
        saturation: Landsat's QA_RADSAT, which flags the saturated pixels of each band.
        sun_elevation: In degrees, where its metadata tells.
        acquisition: What all versions of the observation share, where a product tells.
        processing: A text by which those versions sort, oldest first.
        date_origin: Where the date came from, in words for the user.
        given_names: The user's names for its bands, if they were used.
        image: Which one it is, of a file that holds several.
        guess: Until `scaled` settles it, the bands that declare no scale have none.
        assumed: What that was settled as.
        lot: What it shares with the files whose evidence counts for it too.
    """

    source: str
    name: str
    grid: Grid
    bands: tuple[Band, ...]
    date: datetime.date | None = None
    sensor: str | None = None
    cloud: Band | None = None
    saturation: Band | None = None
    sun_elevation: float | None = None
    acquisition: str = ""
    processing: str = ""
    date_origin: str = ""
    given_names: tuple[str, ...] = ()
    image: str = ""
    guess: Guess | None = None
    assumed: Scaling | None = None
    lot: str = ""

    def scaled(self, scaling: Scaling) -> "Scene":
        """The scene with its guess settled."""

        def settled(band: Band) -> Band:
            if band.origin != _AWAITED:
                return band
            # An offset is there to keep 0 free for fill.
            if scaling.offset < 0 and scaling.scale < 1 and band.fill in (None, COMMON_FILL):
                band = replace(band, fill=0)
            return scaling.applied_to(band)

        return replace(self, bands=tuple(map(settled, self.bands)), guess=None, assumed=scaling)

    def band(self, role: str) -> Band | None:
        """The first band with this role or, failing that, with the role that stands in for it."""
        for wanted in (role, STAND_INS.get(role)):
            for band in self.bands:
                if band.role == wanted:
                    return band
        return None

    def only(self, roles: Sequence[str]) -> "Scene":
        """The same scene with just these bands, in this order."""
        found = {role: band for role in roles if (band := self.band(role))}
        missing = [role for role in roles if role not in found]
        if missing:
            present = ", ".join(band.role for band in self.bands)
            raise SceneError(
                f"it lacks the archive's bands {', '.join(missing)} (it has {present}). "
                f"{self._how_to_get(roles)}"
            )
        bands = tuple(
            band if band.role == role else replace(band, role=role) for role, band in found.items()
        )
        return replace(self, bands=bands)

    def _how_to_get(self, roles: Sequence[str]) -> str:
        if len({band.path for band in self.bands}) > 1 or self.acquisition:
            return "Put the files of those bands with the rest, or use an archive of its own"
        if len(self.bands) < len(roles):
            return "Save it with those too, or use an archive of its own"
        return "Name all its bands in order with --bands, or use an archive of its own"

    def layout(self) -> str:
        """The grid and bands as JSON, without the source's path, so that like files share it."""
        return json.dumps(
            {
                "grid": vars(self.grid),
                "bands": [_band_to_json(band, self.source) for band in self.bands],
                "cloud": _band_to_json(self.cloud, self.source) if self.cloud else None,
                "saturation": self.saturation and _band_to_json(self.saturation, self.source),
                "assumed": self.assumed and vars(self.assumed),
                "image": self.image,
            }
        )

    @classmethod
    def from_layout(
        cls, layout: str, source: str, name: str, day: datetime.date | None, sensor: str | None
    ) -> "Scene":
        """Rebuild a scene from its `layout`, and what the archive stores beside that."""
        stored = json.loads(layout)
        saturation = stored.get("saturation")  # format 1 has none of these
        assumed = stored.get("assumed")
        return cls(
            source=source,
            name=name,
            grid=_grid_from_json(stored["grid"]),
            bands=tuple(_band_from_json(band, source) for band in stored["bands"]),
            date=day,
            sensor=sensor,
            cloud=_band_from_json(stored["cloud"], source) if stored["cloud"] else None,
            saturation=_band_from_json(saturation, source) if saturation else None,
            assumed=Scaling(**assumed) if assumed else None,
            image=stored.get("image", ""),
        )

    def summary(self) -> dict[str, object]:
        """What `ingest --dry-run` shows."""
        return {
            "scene": self.name,
            "sensor": self.sensor,
            "date": self.date.isoformat() if self.date else None,
            "date_origin": self.date_origin or None,
            "width": self.grid.width,
            "height": self.grid.height,
            "pixel_metres": self.grid.pixel_metres(),
            "bands": [
                {name: getattr(band, name) for name in _BAND_FIELDS_IN_SUMMARY}
                for band in self.bands
            ],
        }


def _band_to_json(band: Band, source: str) -> Mapping[str, object]:
    return vars(band) | {"path": band.path.replace(source, _SOURCE_MARK, 1)}


def _band_from_json(stored: dict[str, Any], source: str) -> Band:
    fields = dict(stored)
    fields["path"] = stored["path"].replace(_SOURCE_MARK, source)
    fields["shape"] = tuple(stored["shape"])
    return Band(**fields)


def _grid_from_json(stored: dict[str, Any]) -> Grid:
    fields = dict(stored)
    fields["transform"] = tuple(stored["transform"]) if stored["transform"] else None
    fields["control"] = tuple(tuple(point) for point in stored["control"])
    return Grid(**fields)
