"""Pictures of whole scenes, in the squares that a zooming map asks for."""

from dataclasses import replace

from PIL import Image

from imgret.archive.freshness import open_source
from imgret.archive.scene_table import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.errors import SceneError
from imgret.features.colours import channels
from imgret.pictures.heat import hot_mask
from imgret.pictures.rendering import placeholder, render_with_heat

# The side of a square, as Leaflet has it.
SIDE = 256
# By then one square holds any scene.
MAX_HALVINGS = 20


def scene_square(
    snapshot: Snapshot, record: SceneRecord, halvings: int, column: int, row: int, view: str
) -> Image.Image:
    """One square of a scene that is zoomed out from the archive's resolution."""
    square = Image.new("RGBA", (SIDE, SIDE))
    span = SIDE << min(halvings, MAX_HALVINGS)
    height = min(span, record.height - row * span)
    width = min(span, record.width - column * span)
    if min(height, width) <= 0:
        return square
    box = snapshot.frame(record).scene_box(row * span, column * span, (height, width))
    rows, cols = (max(1, round(side * SIDE / span)) for side in (height, width))
    bands = snapshot.settings.bands
    roles = [bands[index] for index in sorted(set(channels(bands, infrared=view != "true")))]
    scene = replace(record.scene.only(roles), cloud=None, saturation=None)
    try:
        with open_source(snapshot, record, scene, preview=True) as read:
            values = read(box, (rows, cols)).values
        hot = hot_mask(snapshot, record, box, values, marked=view == "heat")
        square.paste(render_with_heat(values, hot, roles, view))
    except SceneError as error:
        square.paste(placeholder(max(rows, cols), error).crop((0, 0, cols, rows)))
    return square
