"""The values that describe a scene before any of its pixels are read."""

import datetime
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Literal

from imgret.errors import SceneError
from imgret.geo.grid import Grid
from imgret.scenes.sensors import STAND_INS

# "picture" is 8-bit display colour; "raw" is anything else that is not known to be reflectance.
Unit = Literal["reflectance", "picture", "raw"]


@dataclass(frozen=True)
class Product:
    """The files of one scene, found without opening a raster. `stamp` changes when they do."""

    source: str
    kind: str
    files: tuple[str, ...] = ()
    stamp: str = ""
    metadata: str = ""
    problem: str = ""


@dataclass(frozen=True)
class Calibration:
    """What the user says of files: their bands in order, and value = scale * number + offset.

    It overrides the files' own tags when given for this run, and fills their gaps when remembered by an archive.
    `wanted` are the roles to look for, where they are not the usual six.
    """

    bands: tuple[str, ...] = ()
    scale: float | None = None
    offset: float | None = None
    overrides: bool = True
    wanted: tuple[str, ...] = ()

    def overridden(self, bands: Sequence[str], scale: float | None, offset: float | None) -> "Calibration":
        """What applies when the user gives these now; this very one if they give none."""
        if not bands and scale is None and offset is None:
            return self
        return Calibration(tuple(bands) or self.bands, scale, offset, wanted=self.wanted)


@dataclass(frozen=True)
class Band:
    """One band of one file. `origin` tells where its scale and offset came from."""

    role: str
    path: str
    index: int
    shape: tuple[int, int]
    unit: Unit = "raw"
    scale: float = 1.0
    offset: float = 0.0
    origin: str = "none declared"
    fill: float | None = None
    masked: bool = False
    alpha: int | None = None
    palette: bool = False


@dataclass(frozen=True)
class Scene:
    """One acquisition. Its bands cover the extent of `grid`, each at its own pixel size.

    `acquisition` names the observation and `processing` orders its versions, where a product has them.
    """

    source: str
    name: str
    grid: Grid
    bands: tuple[Band, ...]
    date: datetime.date | None = None
    sensor: str | None = None
    cloud: Band | None = None
    acquisition: str = ""
    processing: str = ""
    date_origin: str = ""
    named_by_user: bool = False

    def band(self, role: str) -> Band | None:
        by_role = {band.role: band for band in reversed(self.bands)}
        return by_role.get(role) or by_role.get(STAND_INS.get(role, ""))

    def only(self, roles: Sequence[str]) -> "Scene":
        """The same scene with just these bands, in this order."""
        found = {role: band for role in roles if (band := self.band(role))}
        if missing := [role for role in roles if role not in found]:
            raise SceneError(
                f"it lacks the archive's bands {', '.join(missing)} (it has {', '.join(b.role for b in self.bands)}). "
                "Name its bands with --bands, or use an archive of its own"
            )
        bands = (band if band.role == role else replace(band, role=role) for role, band in found.items())
        return replace(self, bands=tuple(bands))

    def layout(self) -> str:
        """The grid and bands as JSON, without the source's path, so that similar files share one text."""

        def relative(band: Band) -> Mapping[str, object]:
            return vars(band) | {"path": band.path.replace(self.source, "\0", 1)}

        cloud = relative(self.cloud) if self.cloud else None
        return json.dumps({"grid": vars(self.grid), "bands": [relative(band) for band in self.bands], "cloud": cloud})

    @classmethod
    def from_layout(cls, layout: str, source: str, name: str, day: datetime.date | None, sensor: str | None) -> "Scene":
        stored = json.loads(layout)
        bands = [
            Band(**band | {"path": band["path"].replace("\0", source), "shape": tuple(band["shape"])}) if band else None
            for band in [*stored["bands"], stored["cloud"]]
        ]
        grid = stored["grid"]
        grid |= {
            "transform": grid["transform"] and tuple(grid["transform"]),
            "control": tuple(map(tuple, grid["control"])),
        }
        return cls(source, name, Grid(**grid), tuple(band for band in bands[:-1] if band), day, sensor, bands[-1])

    def summary(self) -> dict[str, object]:
        """What `ingest --dry-run` shows."""
        shown = ("role", "path", "unit", "scale", "offset", "origin")
        return {
            "scene": self.name,
            "sensor": self.sensor,
            "date": self.date and self.date.isoformat(),
            "date_origin": self.date_origin or None,
            "width": self.grid.width,
            "height": self.grid.height,
            "pixel_metres": self.grid.pixel_metres(),
            "bands": [{key: asdict(band)[key] for key in shown} for band in self.bands],
        }
