"""The usual recipe on scenes with objects: tiles in a flat index, and a crop to ask with."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import recipe

from imgret.geo.tiling import origins

# A scene's name, and a column, row, width and height in it.
Window = tuple[str, Sequence[float]]


class TiledScenes:
    def __init__(self, folder: Path, tile: int) -> None:
        self._images = {path.name: recipe.read_image(path) for path in sorted(folder.iterdir())}
        self._windows = [
            (name, (col, row, tile, tile))
            for name, image in self._images.items()
            for row in origins(image.shape[0], tile, 0).tolist()
            for col in origins(image.shape[1], tile, 0).tolist()
        ]
        self._index = recipe.flat_index(recipe.embed_cached(self._crops(self._windows)))

    def search(self, examples: Sequence[Window], count: int) -> list[Window]:
        """The tiles nearest to the mean of the examples."""
        query = recipe.embed(self._crops(examples)).mean(0, keepdims=True)
        _, nearest = self._index.search(query, min(count, len(self._windows)))
        return [self._windows[number] for number in nearest[0]]

    def _crops(self, windows: Sequence[Window]) -> list[np.ndarray]:
        return [
            self._images[name][row : row + height, col : col + width]
            for name, (col, row, width, height) in windows
        ]
