import numpy as np
import pytest

from imgret.geo.grid import DEGREES, Grid
from imgret.scenes.identity import identify
from imgret.scenes.model import Band, Product, Scene


@pytest.mark.parametrize(
    ("points_per_side", "released_key"),
    [
        (2, "65dfda25ac173388"),
        (4, "45e83f68927e0862"),
        (6, "65dfda25ac173388"),
    ],
)
def test_a_product_with_control_points_keeps_its_key(points_per_side, released_key):
    steps = np.linspace(0, 1000, points_per_side).tolist()
    control = tuple(
        (row, col, 10 + col / 1e3 + 0.01 * np.sin(row / 150), 5 - row / 1e3)
        for row in steps
        for col in steps
    )
    band = Band("vv", "s3://bucket/s.tif", 1, (1000, 1000))
    scene = Scene("s", "s", Grid(1000, 1000, DEGREES, control=control), (band,), acquisition="a")
    assert identify(Product("s", "stac"), scene).key == released_key
