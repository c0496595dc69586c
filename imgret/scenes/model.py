"""The values that describe a scene before any of its pixels are read."""

import datetime
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from imgret.errors import SceneError
from imgret.geo.grid import Grid
from imgret.scenes.sensors import STAND_INS

# "picture" is 8-bit display colour; "raw" is anything else that is not known to be reflectance.
Unit = Literal["reflectance", "picture", "raw"]

# Degrees. With a lower sun it is night: all light is emitted, and reflectance is not divided by
# the sun's height.
NIGHT_ELEVATION = 3

# The origin of a band's scale and offset while nothing has set them.
_NO_ORIGIN = "none declared"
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
    """

    source: str
    kind: str
    files: tuple[str, ...] = ()
    stamp: str = ""
    metadata: str = ""
    problem: str = ""


@dataclass(frozen=True)
class Calibration:
    """What the user says of files: their bands, and value = scale * number + offset.

    Attributes:
        bands: The labels of a file's bands, in order.
        scale: The scale, if the user gave one.
        offset: The offset, if the user gave one.
        overrides: True if it was given for this run, and beats the files' own tags. False if an
            archive remembered it, and it only fills their gaps.
        wanted: The roles to look for, where they are not the usual six.
    """

    bands: tuple[str, ...] = ()
    scale: float | None = None
    offset: float | None = None
    overrides: bool = True
    wanted: tuple[str, ...] = ()

    def overridden(
        self, bands: Sequence[str], scale: float | None, offset: float | None
    ) -> "Calibration":
        """The calibration that applies when the user gives these now; itself if they give none."""
        if not bands and scale is None and offset is None:
            return self
        return Calibration(
            bands=tuple(bands) or self.bands, scale=scale, offset=offset, wanted=self.wanted
        )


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
        named_by_user: Whether the roles of its bands are the ones that the user gave.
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
    named_by_user: bool = False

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
                "Name its bands with --bands, or use an archive of its own"
            )
        bands = tuple(
            band if band.role == role else replace(band, role=role) for role, band in found.items()
        )
        return replace(self, bands=bands)

    def layout(self) -> str:
        """The grid and bands as JSON, without the source's path, so that like files share it."""
        return json.dumps(
            {
                "grid": vars(self.grid),
                "bands": [_band_to_json(band, self.source) for band in self.bands],
                "cloud": _band_to_json(self.cloud, self.source) if self.cloud else None,
                "saturation": self.saturation and _band_to_json(self.saturation, self.source),
            }
        )

    @classmethod
    def from_layout(
        cls, layout: str, source: str, name: str, day: datetime.date | None, sensor: str | None
    ) -> "Scene":
        """Rebuild a scene from its `layout`, and what the archive stores beside that."""
        stored = json.loads(layout)
        saturation = stored.get("saturation")  # format 1 has none
        return cls(
            source=source,
            name=name,
            grid=_grid_from_json(stored["grid"]),
            bands=tuple(_band_from_json(band, source) for band in stored["bands"]),
            date=day,
            sensor=sensor,
            cloud=_band_from_json(stored["cloud"], source) if stored["cloud"] else None,
            saturation=_band_from_json(saturation, source) if saturation else None,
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
