import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod

from imgret.errors import InputError
from imgret.geo.areas import WORLD, circle
from imgret.geo.sphere import metres_between


def assert_is_circle(lon, lat, metres):
    area = circle(lon, lat, metres)
    assert area.is_valid and WORLD.covers(area)
    azimuths = np.arange(0.0, 360, 3)
    each = np.ones_like(azimuths)
    for share, inside in ((0.3, True), (0.98, True), (1.02, False)):
        lons, lats, _ = Geod(ellps="WGS84").fwd(
            lon * each, lat * each, azimuths, share * metres * each
        )
        assert (shapely.intersects_xy(area, lons, lats) == inside).all()


@given(st.floats(-180, 180), st.floats(-90, 90), st.floats(1, 7))
def test_a_circle_holds_what_is_within_its_radius(lon, lat, log_metres):
    assert_is_circle(lon, lat, 10**log_metres)


@pytest.mark.parametrize(
    ("lon", "lat", "metres"),
    [
        pytest.param(179.99, -16, 5000, id="across the antimeridian"),
        pytest.param(-180, 52, 5000, id="on the antimeridian"),
        pytest.param(0.1, 89.99, 5000, id="round the north pole"),
        pytest.param(167.15, -77.53, 2e6, id="round the south pole"),
        pytest.param(30, 90, 5000, id="on the north pole"),
        pytest.param(30, -90, 5000, id="on the south pole"),
        pytest.param(30, 89, 111_000, id="just short of a pole"),
        pytest.param(30, 5, 15e6, id="round both poles"),
    ],
)
def test_circles_where_degrees_break(lon, lat, metres):
    assert_is_circle(lon, lat, metres)


def test_a_circle_round_a_pole_has_no_seam():
    assert circle(0.1, 89.99, 5000).geom_type == "Polygon"


def test_the_smallest_and_the_largest_circle():
    assert circle(15, 37, 0) == shapely.Point(15, 37)
    assert circle(15, 37, 3e7).equals(WORLD)
    with pytest.raises(InputError, match="not a longitude"):
        circle(37, 115, 100)


def test_distances_are_those_of_the_ellipsoid():
    # A degree of the equator, and the meridian from the equator to a pole.
    assert metres_between(0, 0, [1, 0], [0, 90]) == pytest.approx([111_319.49, 10_001_965.73])
    assert metres_between(179.5, 0, -179.5, 0) == pytest.approx(111_319.49)


def test_distances_keep_the_shape_of_their_places():
    lons = np.zeros((2, 3), np.float32)
    assert metres_between(0, 0, lons, lons).shape == (2, 3)
    assert metres_between(0, 0, [], []).shape == (0,)
    assert np.isnan(metres_between(0, 0, [np.nan], [np.nan])).all()
