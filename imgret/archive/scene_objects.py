"""The likely hot objects of scenes, whatever format they were described under."""

from collections.abc import Sequence

import numpy as np

from imgret.archive.scene_table import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.heat.figures import Figures
from imgret.tiles.hot_objects import ObjectRecord, Place, event_numbers
from imgret.tiles.record import own_figures


def likely_objects(
    snapshot: Snapshot, scenes: Sequence[SceneRecord]
) -> dict[int, list[ObjectRecord]]:
    """By serial, for those of the scenes that have any."""
    objects = snapshot.catalogue.objects.likely_in(scene.serial for scene in scenes)
    for scene in scenes:
        if scene.format == 1 and (hot_tiles := _hot_tiles(snapshot, scene)):
            objects[scene.serial] = hot_tiles
    return objects


def _hot_tiles(snapshot: Snapshot, scene: SceneRecord) -> list[ObjectRecord]:
    """Format 1 knows no outlines, so each hot tile stands for an object. Neighbours are joined."""
    tiles = snapshot.tiles(snapshot.rows_of(scene.serial))
    positions = np.flatnonzero(tiles["hot_pixels"])
    if not len(positions):
        return []
    import shapely

    from imgret.geo.areas import footprints

    tiles = tiles[positions]
    frame = snapshot.frame(scene)
    outlines = [shapely.box(*frame.scene_box(*origin)) for origin in tiles[["row", "col"]].tolist()]
    events = event_numbers(outlines, gaps=0.5)  # of a pixel, which is more than any rounding
    shapes = shapely.to_wkb(shapely.make_valid(footprints(np.nan_to_num(tiles["corners"]))))
    on_earth = np.isfinite(tiles["corners"]).all((1, 2))
    figures = own_figures(tiles).tolist()
    places = tiles[["lon", "lat"]].tolist()
    return [
        ObjectRecord(
            event=events[index],
            figures=Figures(*figures[index]),
            middle=Place(*places[index]),
            hottest=Place(np.nan, np.nan),
            outline=outlines[index].wkb,
            footprint=shapes[index] if on_earth[index] else None,
            tiles=[position],
        )
        for index, position in enumerate(positions.tolist())
    ]
