"""GeoJSON, GeoPackage and Shapefile features, in degrees of longitude and latitude."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import shapely
from shapely.geometry import shape

from imgret.errors import InputError
from imgret.io.files import PathLike
from imgret.io.tables import read_text

VECTOR_SUFFIXES = (".geojson", ".json", ".gpkg", ".shp")
_SIGNATURES = {".gpkg": b"SQLite format 3\0", ".shp": b"\0\0\x27\x0a"}
_MALFORMED = (OSError, RuntimeError, ValueError, LookupError, TypeError, AttributeError, shapely.errors.ShapelyError)

Feature = tuple[Any, dict[str, Any]]


def read_features(path: PathLike) -> list[Feature]:
    """The geometry and attributes of each feature of every layer, whatever its CRS."""
    features = []
    try:
        for crs, layer in _gdal_layers(Path(path)) if Path(path).suffix.lower() in _SIGNATURES else [_geojson(path)]:
            if crs is None:
                raise InputError(f"{path} names no CRS. Save it with one (for a Shapefile, keep its .prj beside it).")
            layer = [(geometry, values) for geometry, values in layer if geometry]
            moved = in_degrees([geometry for geometry, _ in layer], crs)
            features += [
                (shapely.make_valid(geometry), values) for geometry, (_, values) in zip(moved, layer, strict=True)
            ]
    except _MALFORMED as error:
        raise InputError(f"Cannot read {path} as a vector file ({error}). Check the path, or save it again.") from error
    if not features:
        raise InputError(f"{path} holds no shapes. Draw some, and save the layer.")
    west, south, east, north = shapely.total_bounds([geometry for geometry, _ in features])
    if not (west >= -360 and east <= 360 and south >= -90 and north <= 90):
        raise InputError(f"{path} has coordinates that do not fit its CRS. Save it with the right CRS.")
    return features


def in_degrees(geometries: Any, crs: str) -> Any:
    from pyproj import Transformer

    return shapely.transform(geometries, Transformer.from_crs(crs, 4326, always_xy=True).transform, interleaved=False)


def _geojson(path: PathLike) -> tuple[str, list[Feature]]:
    try:
        document = json.loads(read_text(path))
    except ValueError as error:
        raise ValueError(f"it is not GeoJSON: {error}") from error
    features = document.get("features", [document if document["type"] == "Feature" else {"geometry": document}])
    crs = document["crs"]["properties"]["name"] if document.get("crs") else "EPSG:4326"
    return crs, [(item["geometry"] and shape(item["geometry"]), item.get("properties") or {}) for item in features]


def _gdal_layers(path: Path) -> Iterator[tuple[str | None, list[Feature]]]:
    import pyogrio

    # GDAL picks a driver by content, so the content must be what the suffix says: no VRT in disguise.
    signature, source = _SIGNATURES[path.suffix.lower()], str(path.absolute())
    with path.open("rb") as stream:
        if stream.read(len(signature)) != signature:
            raise ValueError(f"it is not a {path.suffix} file")
    for layer in [name for name, kind in pyogrio.list_layers(source) if kind]:
        meta, _, shapes, columns = pyogrio.raw.read(source, layer=layer, force_2d=True, datetime_as_string=True)
        rows = [
            {name: column[at] for name, column in zip(meta["fields"], columns, strict=True)}
            for at in range(len(shapes))
        ]
        yield meta["crs"], list(zip(shapely.from_wkb(shapes), rows, strict=True))
