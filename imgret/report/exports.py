"""Hits as files. The name's ending chooses the format."""

import json
import os
from collections.abc import Callable, Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from imgret.errors import InputError, SceneError
from imgret.io.files import PathLike, check_outputs, output_file
from imgret.search.hits import Hit, Results

SUFFIXES = (".png", ".csv", ".json", ".geojson", ".gpkg", ".parquet")
_COLUMNS = [field.name for field in fields(Hit) if field.name != "attributes"]


def check_targets(paths: Iterable[PathLike], inputs: Iterable[object] = ()) -> None:
    check_outputs([path for path in paths if not _is_folder(path)], SUFFIXES, inputs)


def export(results: Results, path: PathLike, *, vectors: bool = False, view: str = "auto") -> None:
    """Write a contact sheet (.png), .csv, .json, .geojson, .gpkg, GeoParquet (.parquet), or a folder of GeoTIFF chips.

    `vectors` adds each tile's vector to GeoParquet. `view` is "auto", "true" or "heat", for a contact sheet.
    """
    if not isinstance(results, Results):
        raise InputError("Only the results of a query or a list, or a slice of them, can be exported.")
    check_targets([path])
    suffix = Path(path).suffix.lower()
    if vectors and suffix != ".parquet":
        raise InputError(f"Vectors go only into GeoParquet, which {path} is not. End its name in .parquet.")
    if _is_folder(path):
        _write_chips(results, Path(path))
    elif suffix == ".csv":
        from imgret.io.tables import write_csv

        write_csv(path, results.records(), () if results else _COLUMNS)
    else:
        writers: dict[str, Callable[[Path], Any]] = {
            ".png": lambda target: _write_sheet(results, target, view),
            ".json": lambda target: target.write_text(json.dumps(results.to_dict()), encoding="utf-8"),
            ".geojson": lambda target: target.write_text(json.dumps(feature_collection(results)), encoding="utf-8"),
            ".gpkg": lambda target: _write_geopackage(results, target),
            ".parquet": lambda target: results.to_geodataframe(vectors=vectors).to_parquet(target),
        }
        with output_file(path) as temporary:
            writers[suffix](temporary)


def _is_folder(path: PathLike) -> bool:
    return os.fspath(path).endswith(("/", os.sep)) or Path(path).is_dir()


def _write_sheet(results: Results, path: Path, view: str) -> None:
    from imgret.report.sheet import contact_sheet

    contact_sheet(results, view).save(path, "PNG")


def feature_collection(results: Results) -> dict[str, Any]:
    import shapely

    features = [
        {
            "type": "Feature",
            "properties": record,
            "geometry": shape and shapely.orient_polygons(shape).__geo_interface__,
        }
        for record, shape in zip(results.records(), results.footprints(), strict=True)
    ]
    return {"type": "FeatureCollection", "metric_version": results.metric_version, "features": features}


def _write_geopackage(results: Results, path: Path) -> None:
    import pyogrio
    import shapely

    records = results.records()
    names = list(dict.fromkeys(name for record in records for name in record)) or _COLUMNS
    columns = []
    for name in names:
        values = [record.get(name) for record in records]
        is_text = any(isinstance(value, str) for value in values) or name in ("date", "sensor")
        columns.append(np.array(values, object if is_text else float if None in values else None))
    shapes = shapely.to_wkb(np.array(results.footprints(), object))
    names = [f"scene_{name}" if name in ("fid", "geom") else name for name in names]  # GeoPackage's own columns
    pyogrio.raw.write(
        str(path),
        shapes,
        columns,
        names,
        layer="hits",
        driver="GPKG",
        geometry_type="MultiPolygon",
        crs="EPSG:4326",
        promote_to_multi=True,
    )


def _write_chips(results: Results, folder: Path) -> None:
    from imgret.pictures.tiles import tile_pixels
    from imgret.scenes.chips import write_chip

    snapshot, missing = results.snapshot, dict(enumerate(results))
    serials = snapshot.tiles(results.rows)["scene"].tolist()
    for index, pixels, box in tile_pixels(snapshot, results.rows):
        hit = missing.pop(index)
        with output_file(folder / f"{hit.tile}.tif") as temporary:
            write_chip(temporary, pixels.values, snapshot.scene(serials[index]).scene, box, snapshot.settings.ranges)
    if missing:
        source = next(iter(missing.values())).source
        raise SceneError(
            f"{len(missing)} chips were not written, because sources such as {source} cannot be read. "
            "Restore those, or ingest their new place."
        )
