"""GeoJSON, GeoPackage and Shapefile features, in degrees of longitude and latitude."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import shapely
from shapely.geometry import shape
from shapely.geometry.base import BaseGeometry

from imgret.errors import InputError
from imgret.geo.grid import DEGREES
from imgret.io.paths import PathLike
from imgret.io.tables import read_text

VECTOR_SUFFIXES = (".geojson", ".json", ".gpkg", ".shp")
# The first bytes of each format that GDAL reads for us.
_SIGNATURES = {".gpkg": b"SQLite format 3\0", ".shp": b"\0\0\x27\x0a"}
# What reading a file of the wrong structure raises. pyogrio and pyproj raise RuntimeErrors.
_MALFORMED = (
    OSError,
    RuntimeError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    shapely.errors.ShapelyError,
)


class Feature(NamedTuple):
    """A shape and its attributes."""

    geometry: BaseGeometry
    attributes: dict[str, Any]


@dataclass(frozen=True)
class _Layer:
    """Features as their file has them: in its CRS, and some perhaps without a shape."""

    crs: str | None
    features: list[Feature]


def read_features(path: PathLike) -> list[Feature]:
    """Read the features of every layer that have a shape, as valid geometries in degrees."""
    features = []
    try:
        for layer in _layers(path):
            if layer.crs is None:
                raise InputError(
                    f"{path} names no CRS. "
                    "Save it with one (for a Shapefile, keep its .prj beside it)."
                )
            features += _features_in_degrees(layer.features, layer.crs)
    except _MALFORMED as error:
        raise InputError(
            f"Cannot read {path} as a vector file ({error}). Check the path, or save it again."
        ) from error
    if not features:
        raise InputError(f"{path} holds no shapes. Draw some, and save the layer.")
    west, south, east, north = shapely.total_bounds([feature.geometry for feature in features])
    # Longitudes may run past 180, as they do in a shape drawn across the antimeridian.
    if not (west >= -360 and east <= 360 and south >= -90 and north <= 90):
        raise InputError(
            f"{path} has coordinates that do not fit its CRS. Save it with the right CRS."
        )
    return features


def in_degrees(geometries: BaseGeometry | list[BaseGeometry], crs: str) -> Any:
    """Bring a geometry to longitude and latitude. A list of them comes back as an array."""
    from pyproj import Transformer

    transformer = Transformer.from_crs(crs, DEGREES, always_xy=True)
    return shapely.transform(geometries, transformer.transform, interleaved=False)


def _features_in_degrees(features: list[Feature], crs: str) -> list[Feature]:
    with_shapes = [feature for feature in features if feature.geometry]
    geometries = in_degrees([feature.geometry for feature in with_shapes], crs)
    return [
        Feature(shapely.make_valid(geometry), feature.attributes)
        for geometry, feature in zip(geometries, with_shapes, strict=True)
    ]


def _layers(path: PathLike) -> Iterable[_Layer]:
    if Path(path).suffix.lower() in _SIGNATURES:
        return _gdal_layers(Path(path))
    return [_geojson_layer(path)]


def _geojson_layer(path: PathLike) -> _Layer:
    """Read a FeatureCollection, one Feature or a bare geometry."""
    try:
        document = json.loads(read_text(path))
    except ValueError as error:
        raise ValueError(f"it is not GeoJSON: {error}") from error
    declared_crs = document.get("crs")
    lone_entry = document if document["type"] == "Feature" else {"geometry": document}
    crs = declared_crs["properties"]["name"] if declared_crs else DEGREES
    features = []
    for entry in document.get("features", [lone_entry]):
        geometry = shape(entry["geometry"]) if entry["geometry"] else None
        features.append(Feature(geometry, entry.get("properties") or {}))
    return _Layer(crs, features)


def _gdal_layers(path: Path) -> Iterator[_Layer]:
    import pyogrio

    _check_signature(path)
    source = str(path.absolute())
    for layer, geometry_type in pyogrio.list_layers(source):
        if not geometry_type:  # a plain table
            continue
        meta, _, shapes, columns = pyogrio.raw.read(
            source, layer=layer, force_2d=True, datetime_as_string=True
        )
        fields = dict(zip(meta["fields"], columns, strict=True))
        features = [
            Feature(geometry, {name: column[row] for name, column in fields.items()})
            for row, geometry in enumerate(shapely.from_wkb(shapes))
        ]
        yield _Layer(meta["crs"], features)


def _check_signature(path: Path) -> None:
    """GDAL picks a driver by content, so a VRT under another suffix could send it anywhere."""
    signature = _SIGNATURES[path.suffix.lower()]
    with path.open("rb") as stream:
        if stream.read(len(signature)) != signature:
            raise ValueError(f"it is not a {path.suffix} file")
