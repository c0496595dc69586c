"""A rectangle of pixels."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import numpy as np


class Box(NamedTuple):
    """Edges in the pixels of a scene's grid, where (0, 0) is the first pixel's outer corner."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def of_size(cls, width: float, height: float) -> "Box":
        """The whole of a raster."""
        return cls(0.0, 0.0, float(width), float(height))

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def grown(self, across: float, down: float) -> "Box":
        """With a margin on each side."""
        return Box(self.left - across, self.top - down, self.right + across, self.bottom + down)

    def within(self, other: "Box") -> "Box":
        """The part that lies in another box."""
        return Box(
            left=max(self.left, other.left),
            top=max(self.top, other.top),
            right=min(self.right, other.right),
            bottom=min(self.bottom, other.bottom),
        )

    def holds(self, x: "np.ndarray", y: "np.ndarray") -> "np.ndarray":
        """Which points lie in it. Its right and bottom edges are outside."""
        return (x >= self.left) & (x < self.right) & (y >= self.top) & (y < self.bottom)
