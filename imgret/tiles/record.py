"""What an archive keeps of each tile."""

import numpy as np

from imgret.heat import pixels as heat

UNKNOWN_CLOUD = 255
# `valid` and `cloud` are percentages. `corners` are degrees, anticlockwise from the top left; NaN if not on Earth.
# `own_area` is the hot area that no later tile covers too, so that it can be summed.
TILE = np.dtype(
    [
        ("scene", "<i4"), ("row", "<i4"), ("col", "<i4"), ("lon", "<f4"), ("lat", "<f4"), ("corners", "<f4", (4, 2)),
        *heat.MEASURES.descr, ("own_area", "<f4"), ("valid", "u1"), ("cloud", "u1"),
    ],
    align=True,
)  # fmt: skip


def tile_id(scene_key: str, row: int, col: int) -> str:
    return f"{scene_key}-{row}-{col}"
