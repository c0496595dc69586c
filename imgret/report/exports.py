"""Hits as files. The name's ending chooses the format."""

import json
from collections import Counter
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from imgret.errors import SceneError
from imgret.io.files import output_file
from imgret.io.paths import PathLike
from imgret.options.outputs import is_folder
from imgret.search.hits import Hit
from imgret.search.results import Results

# A table with no hit still has these columns.
_HIT_COLUMNS = [field.name for field in fields(Hit) if field.name != "attributes"]
# These hold text, though every hit may lack a value to show it.
_OPTIONAL_TEXT_COLUMNS = ("date", "sensor")
# A GeoPackage layer has these of its own, so a user's attribute cannot take their names.
_GEOPACKAGE_COLUMNS = ("fid", "geom")


def write_export(results: Results, path: PathLike, *, vectors: bool, view: str) -> None:
    """`vectors` applies only to GeoParquet, and `view` only to a contact sheet."""
    suffix = Path(path).suffix.lower()
    if is_folder(path):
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
    from imgret.pictures.tiles import read_views
    from imgret.scenes.chips import write_chip

    snapshot = results.snapshot
    views = results.views()
    unwritten = dict(enumerate(results))
    tile_counts = Counter(hit.tile for hit in results)
    for index, values, _ in read_views(snapshot, views):
        hit = unwritten.pop(index)
        name = hit.tile if tile_counts[hit.tile] == 1 else f"{hit.tile}_{hit.rank}"
        scene, box, _ = views[index]
        with output_file(folder / f"{name}.tif") as temporary:
            write_chip(temporary, values, scene.scene, box, snapshot.settings.ranges)
    if unwritten:
        first = next(iter(unwritten.values()))
        raise SceneError(
            f"{len(unwritten)} chips were not written, because sources such as {first.source} "
            "cannot be read. Restore those, or ingest their new place."
        )
