import json
import warnings

import numpy as np
import pytest
import rasterio
import shapely
from builders import (
    UTM,
    archive_of,
    at,
    ground,
    scene,
    write,
)
from hypothesis import given
from hypothesis import strategies as st
from rasterio.control import GroundControlPoint

from imgret.geo.grid import Grid
from imgret.scenes.model import Scene


@given(st.floats(0, 360), st.floats(0, 100), st.floats(0, 100))
def test_places_and_pixels_are_inverse_on_a_rotated_grid(angle, col, row):
    grid = Grid(100, 100, UTM, tuple(at() * rasterio.Affine.rotation(angle))[:6])
    assert np.allclose(grid.to_pixels(*grid.to_degrees(col, row)), (col, row), atol=1e-4)


PLACES = {
    "south-up": (
        {"transform": rasterio.Affine(20, 0, 500_000, 0, 20, 4_180_000)},
        (15.0073, 37.7731),
    ),
    "rotated": ({"transform": at() * rasterio.Affine.rotation(90)}, (14.9927, 37.7615)),
    "antimeridian": (
        {"crs": "EPSG:4326", "transform": rasterio.Affine(0.001, 0, 179.97, 0, -0.001, 0.032)},
        (-179.998, 0),
    ),
    "pole": (
        {"crs": "EPSG:3031", "transform": rasterio.Affine(1000, 0, -32_000, 0, -1000, 33_000)},
        (0, -89.9908),
    ),
    "control points": (
        {
            "crs": "EPSG:4326",
            "transform": None,
            "gcps": [
                GroundControlPoint(r, c, 10 + c / 1e3, 5 - r / 1e3)
                for r in (0, 64)
                for c in (0, 64)
            ],
        },
        (10.032, 4.968),
    ),
}


@pytest.mark.parametrize("kind", PLACES)
def test_unusual_grids_are_found_where_they_lie(tmp_path, kind):
    profile, (lon, lat) = PLACES[kind]
    archive = archive_of(scene(tmp_path / "s.tif", ground(0, 64, 64), **profile), tmp_path / "a")
    hits = archive.query(f"{lon},{lat}")
    assert (hits[0].lon, hits[0].lat) == pytest.approx((lon, lat), abs=2e-4)
    assert hits.footprints()[0].contains(shapely.Point(lon, lat))
    assert not archive.list(bbox="-20,20,-10,30")


def test_a_raster_with_no_place_is_still_searched(tmp_path):
    path = write(
        tmp_path / "s.png",
        (ground()[3] * 400).astype(np.uint8),
        driver="PNG",
        crs=None,
        transform=None,
    )
    (hit,) = archive_of(path, tmp_path / "a").query(f"{path}@64,0,64,64", k=1)
    assert (hit.lon, hit.distance) == (None, 0) and hit.tile.endswith("-0-64")


def test_affine_is_the_stored_transform_and_stays_out_of_the_layout():
    transform = (20.0, 1.0, 500_000.0, 2.0, -20.0, 4_180_000.0)
    grid = Grid(100, 50, UTM, transform)
    with warnings.catch_warnings(action="error"):  # affine 3 warns of `*`
        assert grid.affine == rasterio.Affine(*transform)
        assert grid.to_map(np.array(10), np.array(5)) == (500_205, 4_179_920)
        grid.to_pixels(15, 37)
    assert json.loads(Scene("s", "s", grid, ()).layout())["grid"] == {
        "width": 100,
        "height": 50,
        "crs": UTM,
        "transform": list(transform),
        "control": [],
    }
    assert Grid(100, 50).affine is None


@pytest.mark.parametrize("grid", [Grid(9, 9), Grid(9, 9, UTM, (0.0, 0.0, 5.0, 0.0, 0.0, 5.0))])
def test_no_pixel_is_found_in_a_grid_that_has_no_extent(grid):
    assert np.isnan(grid.to_pixels(15, 37)).all()
