"""Which of an example's tiles stand for it. The network is not needed to choose them."""

from dataclasses import dataclass

import numpy as np

from imgret.errors import SceneError
from imgret.features.colours import brightness
from imgret.features.statistics import spectrum
from imgret.geo.tiling import crossed
from imgret.heat.block import asks_for_heat
from imgret.heat.seams import Findings
from imgret.scenes.pixels import Reader
from imgret.search.inside import Masks, has_clear_ground, mirrored_from
from imgret.search.regions import Region
from imgret.search.resolved import most_distinctive, why_chosen, with_other_heat
from imgret.tiles.cutting import Cut, cut_tiles, locate
from imgret.tiles.heat import SceneHeat

# More than ten whole Sentinel-2 products.
MAX_EXAMPLE_TILES = 100_000
# A drawn region is the mean of at most so many tiles, each with this share of the fullest's ground.
MAX_BLENDED = 32
LEAST_SHARE = 0.5
# A box with more of its ground than this is described as it is, just like a stored tile.
NEARLY_WHOLE = 0.75


@dataclass(frozen=True)
class Choice:
    """Some tiles, and the end of a sentence about the first.

    Attributes:
        weights: If given, the example is this mean of them all. Otherwise each stands alone.
    """

    tiles: np.ndarray
    pixels: np.ndarray
    words: str
    weights: np.ndarray | None = None


def choose_tiles(read: Reader, heat: SceneHeat, region: Region, *, counter: bool) -> Choice:
    """The hottest; or else all the clear ground of a drawn region; or else the most distinctive."""
    origins = crossed(*heat.frame.lattice(heat.settings.overlap))
    if len(origins) > MAX_EXAMPLE_TILES:
        raise SceneError(f"it spans more than {MAX_EXAMPLE_TILES:,} tiles. Give a window of it")
    findings: list[Findings] = []
    records, spectra, shares = [], [], []
    for cut in cut_tiles(read, heat, origins, findings):
        records.append(cut.tiles)
        spectra.append(spectrum(brightness(cut.pixels)))
        shares.append(Masks.of(cut, heat.frame, region.polygon).shares())
    if not any(part.any() for part in shares):
        raise SceneError("it holds no valid pixel. Choose another")
    tiles = np.concatenate(records)
    locate(tiles, heat.scene.grid, heat.frame)
    heat.measure(findings, tiles)

    def cut_again(chosen: np.ndarray) -> list[Cut]:
        if len(records) == 1:
            return [cut[position] for position in chosen[:, None]]
        origins = np.stack([tiles["row"], tiles["col"]], 1)[chosen]
        return [next(cut_tiles(read, heat, origin[None])) for origin in origins]

    if region.is_drawn and not asks_for_heat(tiles).any():
        is_clear = has_clear_ground(np.concatenate(shares))
        ground = np.concatenate(shares)[:, int(is_clear)]
        chosen = _fullest(ground, tiles)
        pixels = [_ground_alone(one, heat, region, is_clear) for one in cut_again(chosen)]
        words = _what_is_inside(tiles[chosen], region, is_clear)
        return Choice(tiles[chosen], np.array(pixels), words, ground[chosen])
    first = most_distinctive(tiles, np.concatenate(spectra))
    chosen = with_other_heat(tiles, first) if counter else np.array([first])
    pixels = [one.pixels[0] for one in cut_again(chosen)]
    return Choice(tiles[chosen], np.array(pixels), why_chosen(len(origins), tiles[chosen]))


def _fullest(ground: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    """Positions, spread evenly. The first is the fullest and, among equals, the most central."""
    full = np.flatnonzero(ground >= LEAST_SHARE * ground.max())
    full = full[np.linspace(0, len(full) - 1, min(len(full), MAX_BLENDED)).astype(int)]
    rows, cols = tiles["row"][full], tiles["col"][full]
    from_middle = np.hypot(rows - rows.mean(), cols - cols.mean())
    return full[np.lexsort((from_middle, -ground[full]))]


def _ground_alone(cut: Cut, heat: SceneHeat, region: Region, is_clear: bool) -> np.ndarray:
    masks = Masks.of(cut, heat.frame, region.polygon)
    (wanted,) = masks.clear if is_clear else masks.inside
    if wanted.all() or (region.polygon is None and wanted.mean() > NEARLY_WHOLE):
        return np.asarray(cut.pixels[0])
    return mirrored_from(cut.pixels[0], wanted)


def _what_is_inside(tiles: np.ndarray, region: Region, is_clear: bool) -> str:
    words = why_chosen(1, tiles[:1])
    if region.polygon is not None:
        words += ", inside the polygon"
    if len(tiles) > 1:
        words += f"; with {len(tiles) - 1} more tiles of {'clear ground' if is_clear else 'cloud'}"
    return words
