"""A look for a cold example that lacks some of the archive's bands."""

from collections.abc import Sequence

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.errors import SceneError
from imgret.features.colours import brightness
from imgret.features.statistics import spectrum

# So many of the archive's tiles are compared, which takes some tens of milliseconds.
SAMPLE = 5000


def nearest_in_colour(pixels: np.ndarray, roles: Sequence[str], snapshot: Snapshot) -> np.ndarray:
    """The row, as an array of one, of the cold tile most like these pixels in their bands."""
    bands = snapshot.settings.bands
    whole = np.full((1, len(bands), *pixels.shape[1:]), np.nan, np.float32)
    whole[0, [bands.index(role) for role in roles]] = pixels
    (own,) = spectrum(brightness(whole))
    known = np.isfinite(own)
    is_sound = ~np.isin(snapshot.column("scene"), [scene.serial for scene in snapshot.damaged])
    rows = np.flatnonzero(snapshot.live_mask() & is_sound & (snapshot.column("confidence") == 0))
    if not (known.any() and len(rows)):
        raise SceneError(
            "it lacks some of the archive's bands, and has no heat to search by instead. "
            "Choose an example with heat, or with all the bands"
        )
    rows = rows[:: len(rows) // SAMPLE + 1]
    spectra = snapshot.descriptors(rows)["spectrum"][:, known].astype(np.float32)
    spread = spectra.std(0) + np.finfo(np.float16).eps
    return rows[[np.square((spectra - own[known]) / spread).sum(1).argmin()]]
