"""Hits as files. The name's ending chooses the format."""

import io
import json
from collections import Counter
from contextlib import ExitStack
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from imgret.errors import ChangedSourceError, SceneError
from imgret.io.files import output_file
from imgret.io.paths import PathLike
from imgret.options.outputs import is_folder
from imgret.search.hits import OCCASIONAL, Hit
from imgret.search.results import Results

# A table with no hit still has these columns.
_HIT_COLUMNS = [
    field.name for field in fields(Hit) if field.name not in ("attributes", *OCCASIONAL)
]
# These hold text, though every hit may lack a value to show it.
_OPTIONAL_TEXT_COLUMNS = ("date", "sensor", "place", "whereabouts")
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
    # In memory, since GDAL does not report every write that a full disk refuses.
    content = io.BytesIO()
    pyogrio.raw.write(
        content,
        geometry=shapely.to_wkb(np.array(results.footprints(), object)),
        field_data=[_column(name, [record.get(name) for record in records]) for name in names],
        fields=[f"scene_{name}" if name in _GEOPACKAGE_COLUMNS else name for name in names],
        layer="hits",
        driver="GPKG",
        geometry_type="MultiPolygon",
        crs="EPSG:4326",
        promote_to_multi=True,
    )
    path.write_bytes(content.getvalue())


def _column(name: str, values: list[object]) -> np.ndarray:
    """An array whose type tells pyogrio the column's."""
    if name in _OPTIONAL_TEXT_COLUMNS or any(isinstance(value, str) for value in values):
        return np.array(values, object)
    if None in values:
        return np.array(values, float)  # None becomes NaN
    return np.array(values)


def _write_chips(results: Results, folder: Path) -> None:
    """All that can be read appear together, or none do. An error then tells of the rest."""
    from imgret.pictures.tiles import Unseen, read_views
    from imgret.scenes.chips import chip_bytes

    snapshot = results.snapshot
    views = results.views(tight=True)
    tile_counts = Counter(hit.tile for hit in results)
    unseen = []
    with ExitStack() as written:
        for outcome in read_views(snapshot, views):
            if isinstance(outcome, Unseen):
                unseen.append(outcome)
                continue
            hit = results[outcome.position]
            name = hit.tile if tile_counts[hit.tile] == 1 else f"{hit.tile}_{hit.rank}"
            scene, box = views[outcome.position][:2]
            chip = chip_bytes(outcome.values, scene.scene, box, snapshot.settings.ranges)
            written.enter_context(output_file(folder / f"{name}.tif")).write_bytes(chip)
    if unseen:
        position, error = unseen[0]
        cause = (
            error
            if isinstance(error, ChangedSourceError)
            else f"sources such as {results[position].source} cannot be read. "
            "Restore those, or ingest their new place"
        )
        raise SceneError(f"{len(unseen)} chips were not written, because {cause}.")
