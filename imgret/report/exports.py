"""Hits as files. The name's ending chooses the format."""

import json
import os
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from imgret.errors import InputError, SceneError
from imgret.io.files import PathLike, check_outputs, output_file
from imgret.search.hits import Hit, Results

SUFFIXES = (".png", ".csv", ".json", ".geojson", ".gpkg", ".parquet")
# A table with no hit still has these columns.
_HIT_COLUMNS = [field.name for field in fields(Hit) if field.name != "attributes"]
# These hold text, though every hit may lack a value to show it.
_OPTIONAL_TEXT_COLUMNS = ("date", "sensor")
# A GeoPackage layer has these of its own, so a user's attribute cannot take their names.
_GEOPACKAGE_COLUMNS = ("fid", "geom")


def check_targets(paths: Iterable[PathLike], inputs: Iterable[object] = ()) -> None:
    """Refuse, before any work, a file of no known format or one that is among the `inputs`."""
    files = [path for path in paths if not _is_folder(path)]
    check_outputs(files, SUFFIXES, inputs)


def export(results: Results, path: PathLike, *, vectors: bool = False, view: str = "auto") -> None:
    """Write hits to a file, or as chips to a folder.

    Args:
        results: What a query or a list returned, or a slice of it.
        path: A contact sheet (.png), .csv, .json, .geojson, .gpkg or GeoParquet (.parquet) file.
            A folder, or a name that ends in a slash, gets a GeoTIFF chip of each hit.
        vectors: Whether to add each tile's vector. Only GeoParquet can hold it.
        view: The colours of a contact sheet: "auto", "true" or "heat".

    Raises:
        InputError: The format is unknown or cannot hold vectors, or the file cannot be written.
        SceneError: Some chips were not written, because their sources cannot be read.
    """
    if not isinstance(results, Results):
        raise InputError(
            "Only the results of a query or a list, or a slice of them, can be exported."
        )
    check_targets([path])
    suffix = Path(path).suffix.lower()
    if vectors and suffix != ".parquet":
        raise InputError(
            f"Vectors go only into GeoParquet, which {path} is not. End its name in .parquet."
        )
    if _is_folder(path):
        _write_chips(results, Path(path))
    elif suffix == ".csv":
        _write_csv(results, path)
    else:
        with output_file(path) as temporary:
            if suffix == ".png":
                _write_sheet(results, temporary, view)
            elif suffix == ".json":
                _write_json(results.to_dict(), temporary)
            elif suffix == ".geojson":
                _write_json(feature_collection(results), temporary)
            elif suffix == ".gpkg":
                _write_geopackage(results, temporary)
            else:
                results.to_geodataframe(vectors=vectors).to_parquet(temporary)


def feature_collection(results: Results) -> dict[str, Any]:
    """The hits as GeoJSON. One that has no place on the Earth has no geometry."""
    import shapely

    features = []
    for record, footprint in zip(results.records(), results.footprints(), strict=True):
        # RFC 7946 wants outer rings to run anticlockwise.
        geometry = shapely.orient_polygons(footprint).__geo_interface__ if footprint else None
        features.append({"type": "Feature", "properties": record, "geometry": geometry})
    return {
        "type": "FeatureCollection",
        "metric_version": results.metric_version,
        "features": features,
    }


def _is_folder(path: PathLike) -> bool:
    return os.fspath(path).endswith(("/", os.sep)) or Path(path).is_dir()


def _write_csv(results: Results, path: PathLike) -> None:
    from imgret.io.tables import write_csv

    write_csv(path, results.records(), () if results else _HIT_COLUMNS)


def _write_json(content: object, path: Path) -> None:
    path.write_text(json.dumps(content), encoding="utf-8")


def _write_sheet(results: Results, path: Path, view: str) -> None:
    from imgret.report.sheet import contact_sheet

    contact_sheet(results, view).save(path, "PNG")


def _write_geopackage(results: Results, path: Path) -> None:
    import pyogrio
    import shapely

    records = results.records()
    names = list(dict.fromkeys(name for record in records for name in record)) or _HIT_COLUMNS
    pyogrio.raw.write(
        str(path),
        geometry=shapely.to_wkb(np.array(results.footprints(), object)),
        field_data=[_column(name, [record.get(name) for record in records]) for name in names],
        fields=[f"scene_{name}" if name in _GEOPACKAGE_COLUMNS else name for name in names],
        layer="hits",
        driver="GPKG",
        geometry_type="MultiPolygon",
        crs="EPSG:4326",
        promote_to_multi=True,
    )


def _column(name: str, values: list[object]) -> np.ndarray:
    """An array whose type tells pyogrio the column's."""
    if name in _OPTIONAL_TEXT_COLUMNS or any(isinstance(value, str) for value in values):
        return np.array(values, object)
    if None in values:
        return np.array(values, float)  # None becomes NaN
    return np.array(values)


def _write_chips(results: Results, folder: Path) -> None:
    """Write every chip that can be read, before complaining of the rest."""
    from imgret.pictures.tiles import tile_pixels
    from imgret.scenes.chips import write_chip

    snapshot = results.snapshot
    serials = snapshot.tiles(results.rows)["scene"].tolist()
    unwritten = dict(enumerate(results))
    for index, pixels, box in tile_pixels(snapshot, results.rows):
        hit = unwritten.pop(index)
        scene = snapshot.scene(serials[index]).scene
        with output_file(folder / f"{hit.tile}.tif") as temporary:
            write_chip(temporary, pixels.values, scene, box, snapshot.settings.ranges)
    if unwritten:
        first = next(iter(unwritten.values()))
        raise SceneError(
            f"{len(unwritten)} chips were not written, because sources such as {first.source} "
            "cannot be read. Restore those, or ingest their new place."
        )
